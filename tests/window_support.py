"""Looking at a real window on a virtual screen, and working its mouse and keys."""

import importlib.util
import os
import shutil
import subprocess
import time
from collections.abc import Callable

import numpy as np
import pytest
from cli_support import PATIENCE_SECONDS
from matplotlib.colors import to_rgb
from PIL import ImageGrab

from bench.screen import AVAILABLE

needs_screen = pytest.mark.skipif(
    not (AVAILABLE and shutil.which("xdotool") and importlib.util.find_spec("_tkinter")),
    reason="needs Xvfb, xdotool and Tk",
)
# Rows of the screen that lie below a window's legend and above its toolbar.
PANELS = slice(45, 660)


def pixels(colour: str, rows: slice = PANELS) -> int:
    """How much of the screen has this colour."""
    screen = np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]), int)[rows, :, :3]
    return int((np.abs(screen - 255 * np.array(to_rgb(colour))).max(axis=2) < 25).sum())


def xdotool(*arguments: object) -> str:
    return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True).stdout


def window_named(pattern: str) -> bool:
    return bool(xdotool("search", "--onlyvisible", "--name", pattern))


def close_window() -> None:
    xdotool("mousemove", 300, 200, "click", 2, "key", "q")


def eventually(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
