"""A virtual screen, for the benchmarks and tests that need a real window."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

AVAILABLE = shutil.which("Xvfb") is not None


@contextmanager
def virtual_screen() -> Iterator[str]:
    """Run Xvfb on a free display and point `DISPLAY` at it. Its windows end when it does."""
    line = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "1100x750x24",
    ]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            display = f":{int(server.stdout.readline())}"
            with mock.patch.dict(os.environ, DISPLAY=display):
                for name in ("MPLBACKEND", "WAYLAND_DISPLAY"):
                    os.environ.pop(name, None)
                yield display
        finally:
            server.terminate()
