"""The command from outside: a long file, a live pipe and the first run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from bench.table import Row

TRACK = (sys.executable, "-m", "streamlearn", "track")
ROWS = 2_000_000
REPEATS = 3
LIVE_PIECES = 50


def rows(data: Path) -> Iterator[Row]:
    """The rows of the table. The inputs are generated, so `data` is not read."""
    with tempfile.TemporaryDirectory() as folder, cached_bytecode(Path(folder)):
        yield from _long_files(Path(folder))
        yield from _live_pipe()
        yield from _first_runs(Path(folder))


@contextmanager
def cached_bytecode(folder: Path) -> Iterator[None]:
    """An installed program has its bytecode cached, even if this shell forbids writing it."""
    with mock.patch.dict(os.environ, PYTHONPYCACHEPREFIX=str(folder / "bytecode")):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield


def _timed(*line: str | Path, env: dict[str, str] | None = None) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        line, env=env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    return time.perf_counter() - start, done.stderr


def _write_walk(path: Path, size: int, dated: bool) -> str:
    """Write a noisy random walk, and return 1% of its range."""
    random = np.random.default_rng(0)
    y = random.normal(size=size).cumsum() + random.normal(scale=3, size=size)
    t = np.arange(size)
    times = np.datetime64("2025-01-01", "ms") + 1000 * t if dated else t
    table = pl.DataFrame({"time": times, "value": y})
    table.write_csv(path, float_precision=3, datetime_format="%Y-%m-%dT%H:%M:%S")
    return str(np.ptp(y) / 100)


def _long_files(folder: Path) -> Iterator[Row]:
    path = folder / "long.csv"
    load = (sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path)
    for times in ("numeric", "ISO"):
        tolerance = _write_walk(path, ROWS, dated=times == "ISO")
        peer = ROWS / min(_timed(*load)[0] for _ in range(2)) / 1e6
        for mode, options in {"tolerance": ("--tolerance", tolerance), "default": ()}.items():
            rate = ROWS / min(_timed(*TRACK, path, *options)[0] for _ in range(REPEATS)) / 1e6
            yield Row(
                f"command, 2 million rows, {times} times, {mode} mode",
                f"{rate:.2f} M rows/s",
                f"pandas, only reading: {peer:.2f}",
                "at least 1 M rows/s",
                rate >= 1,
            )


def _live_delays() -> list[float]:
    """Seconds from starting to the first piece, then from each settling row to its piece."""
    start = time.perf_counter()
    line = (*TRACK, "--tolerance", "1", "--quiet")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin
        assert child.stdout
        child.stdin.write(b"time,value\n0,0\n1,0\n2,0\n")
        delays = []
        for step in range(1, LIVE_PIECES):
            child.stdin.write("".join(f"{3 * step + i},{step % 2}00\n" for i in range(3)).encode())
            child.stdout.readline()
            delays.append(time.perf_counter() - start)
            time.sleep(0.01)
            start = time.perf_counter()
        child.communicate()
    return delays


def _live_pipe() -> Iterator[Row]:
    runs = [_live_delays() for _ in range(REPEATS)]
    first = min(run[0] for run in runs)
    worst = max(max(run[1:]) for run in runs) * 1000
    yield Row("command, live pipe, first output", f"{first:.2f} s", "", "1.5 s", first <= 1.5)
    yield Row(
        "command, live pipe, slowest later piece", f"{worst:.1f} ms", "", "50 ms", worst <= 50
    )


def _first_runs(folder: Path) -> Iterator[Row]:
    path = folder / "short.csv"
    tolerance = _write_walk(path, 10_000, dated=False)
    for mode, options in {"tolerance": ("--tolerance", tolerance), "default": ()}.items():
        env = {**os.environ, "NUMBA_CACHE_DIR": str(folder / mode)}
        cold, cold_text = _timed(*TRACK, path, *options, env=env)
        warm, warm_text = _timed(*TRACK, path, *options, env=env)
        said = "Compiling" in cold_text and "Compiling" not in warm_text
        yield Row(
            f"command, first run, {mode} mode",
            f"compiles for {cold - warm:.1f} s, {'announced' if said else 'wrongly announced'}",
            "",
            "15 s, announced",
            said and cold - warm <= 15,
        )
