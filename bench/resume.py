"""`--state`: runs killed at random moments against an unbroken one, and what checkpoints cost."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bench.command import REPEATS, ROWS, TRACK, _timed, _write_walk, cached_bytecode
from bench.table import Row

KILLS = 50
KILLED_ROWS = 400_000
MANY_KEYS = 1_000
# Small chunks with a checkpoint after each, so that many kills land in the middle of one.
EAGER = """
from streamlearn.cli import main, source
from streamlearn.cli.resuming import session
source.BLOCK_BYTES, session.CHECKPOINT_SECONDS, session.CHECKPOINT_SHARE = 1 << 16, 0, 1e9
main()
"""
# A kill comes up to this long after the run's first checkpoint.
KILL_SECONDS = 0.04


def rows(data: Path) -> Iterator[Row]:
    """The rows of the table. The inputs are generated, so `data` is not read."""
    with tempfile.TemporaryDirectory() as name, cached_bytecode(folder := Path(name)):
        yield from _speeds(folder)
        yield _kills(folder)


def _write_keyed(path: Path, size: int, keys: int) -> tuple[str, ...]:
    """Write a random walk for each key, and return the options that track them."""
    y = np.random.default_rng(0).normal(size=(size // keys, keys)).cumsum(axis=0).ravel()
    time, key = np.divmod(np.arange(size), keys)
    pl.DataFrame({"time": time, "key": key, "value": y}).write_csv(path, float_precision=3)
    return "--by", "key", "--tolerance", "5"


def _speeds(folder: Path) -> Iterator[Row]:
    path, state = folder / "long.csv", folder / "speed.state"

    def rate(*options: str | Path) -> float:
        state.unlink(missing_ok=True)
        return ROWS / _timed(*TRACK, path, "-o", folder / "speed.jsonl", *options)[0] / 1e6

    def row(what: str, options: tuple[str, ...], target: bool) -> Row:
        runs = [(rate(*options), rate(*options, "--state", state)) for _ in range(REPEATS)]
        plain, ours = np.max(runs, axis=0).tolist()
        return Row(
            f"--state, 2 million rows, {what}",
            f"{ours:.2f} M rows/s, a state of {state.stat().st_size / 1e3:,.0f} kB",
            f"without --state: {plain:.2f}",
            "at least 1 M rows/s" * target,
            ours >= 1 if target else None,
        )

    for times in ("numeric", "ISO"):
        tolerance = _write_walk(path, ROWS, dated=times == "ISO")
        yield row(f"{times} times", ("--tolerance", tolerance), target=True)
    yield row(f"{MANY_KEYS:,} keys", _write_keyed(path, ROWS, MANY_KEYS), target=False)


def _kills(folder: Path) -> Row:
    path, state, output = folder / "keyed.csv", folder / "kills.state", folder / "kills.csv"
    options = (path, *_write_keyed(path, KILLED_ROWS, 20), "--quiet")
    _timed(*TRACK, *options, "-o", unbroken := folder / "unbroken.csv")
    line = (sys.executable, "-c", EAGER, "track", *options, "-o", output, "--state", state)
    random, kills, same = np.random.default_rng(0), 0, []

    def saved_at() -> int:
        return state.stat().st_mtime_ns if state.exists() else 0

    while kills < KILLS or state.exists():
        before = saved_at()
        with subprocess.Popen(line) as child:
            while child.poll() is None and saved_at() == before:
                time.sleep(0.001)
            if kills < KILLS:
                time.sleep(random.uniform(0, KILL_SECONDS))
                child.kill()
        if child.returncode == -signal.SIGKILL:
            kills += 1
            continue
        same.append(child.returncode == 0 and output.read_bytes() == unbroken.read_bytes())
        if not same[-1]:
            break
        state.unlink()
    return Row(
        f"--state, {kills} kills at random moments",
        f"the same bytes in {sum(same)} of {len(same)} passes over the file",
        "an unbroken run",
        "no piece lost or repeated",
        all(same),
    )
