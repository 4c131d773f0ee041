"""`--live` fed at a steady rate through a pipe, with a real window on a virtual screen."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ImageGrab

from bench.screen import AVAILABLE, virtual_screen
from bench.table import Row

RATE = 10_000
SECONDS = 6
WRITES_A_SECOND = 100
LOOKS_A_SECOND = 25
# Keeping up means that the picture is complete this soon after the last row.
ALLOWED_LAG = 1.0
# The picture is taken to be complete once it has been still for this long.
STILL_SECONDS = 2.0
COMMANDS = {
    "track": ("--time", "t", "--value", "y"),
    "curve": ("--x", "x", "--y", "y"),
}


def rows(data: Path) -> Iterator[Row]:
    """The rows of the table. The input is generated, so `data` is not read."""
    for name, options in COMMANDS.items():
        what = f"--live keeps up with {RATE:,} points a second: {name}"
        target = f"no row lost, within {ALLOWED_LAG:g} s"
        if not AVAILABLE:
            yield Row(what, "needs Xvfb", "", target, None)
            continue
        with virtual_screen() as display:
            lag, frames, whole = _stream(display, name, *options)
        result = f"{frames:.1f} frames/s, last one {lag:.2f} s after the last row"
        yield Row(
            what, result + ", rows lost" * (not whole), "", target, whole and lag < ALLOWED_LAG
        )


def _chunks() -> list[bytes]:
    """A wandering pen: its heading is a random walk."""
    random = np.random.default_rng(0)
    heading = random.normal(scale=0.05, size=RATE * SECONDS).cumsum()
    pen = np.exp(1j * heading).cumsum()
    lines = [f"{t},{z.real:.2f},{z.imag:.2f}\n" for t, z in enumerate(pen.tolist())]
    size = RATE // WRITES_A_SECOND
    return ["".join(lines[i : i + size]).encode() for i in range(0, len(lines), size)]


def _watch(display: str, changes: list[float], stop: threading.Event) -> None:
    """Note each time that the screen has changed."""
    before = None
    while not stop.wait(1 / LOOKS_A_SECOND):
        now = ImageGrab.grab(xdisplay=display).tobytes()
        if now != before:
            changes.append(time.perf_counter())
        before = now


def _stream(display: str, *options: str) -> tuple[float, float, bool]:
    """The picture's lag, its frames a second, and whether every row was tracked."""
    line = (sys.executable, "-m", "streamlearn", *options, "--tolerance", "2", "--live")
    chunks, changes, stop = _chunks(), [], threading.Event()
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, bufsize=0
    ) as child:
        assert child.stdin
        # More blank lines than a pipe holds: the write ends once the command has started reading.
        child.stdin.write(b"t,x,y\n" + b"\n" * 100_000)
        threading.Thread(target=_watch, args=(display, changes, stop), daemon=True).start()
        start = time.perf_counter()
        for i, chunk in enumerate(chunks):
            time.sleep(max(start + i / WRITES_A_SECOND - time.perf_counter(), 0))
            child.stdin.write(chunk)
        summary = child.communicate()[1].decode()
    while time.perf_counter() - changes[-1] < STILL_SECONDS:
        time.sleep(0.1)
    stop.set()
    end = start + SECONDS  # By the schedule, so that a writer held up counts as lag.
    frames = sum(change <= end for change in changes) / SECONDS
    return changes[-1] - end, frames, f"{RATE * SECONDS:,} rows" in summary
