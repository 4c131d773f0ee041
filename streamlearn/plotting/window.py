"""The process behind `--live`: it draws the latest frame that has come in on standard input.

It prints `READY` once there is a window. If it fails, its last line of errors says why.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from matplotlib import pyplot
from matplotlib.figure import Figure

from streamlearn.plotting.panel import Panel, caption, printable, styled
from streamlearn.plotting.scene import Scene

POLL_MILLISECONDS = 15
# More panels than this are set in two columns.
ONE_COLUMN = 4


class View:
    """A figure with a panel for each scene."""

    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        self.panels: list[Panel] = []

    def show(self, title: str, scenes: Sequence[Scene]) -> None:
        if len(scenes) != len(self.panels):
            self.figure.clear()
            columns = 1 if len(scenes) <= ONE_COLUMN else 2
            grid = self.figure.add_gridspec(-(-len(scenes) // columns), columns)
            self.panels = [
                Panel(self.figure.add_subplot(grid[i]), live=True) for i in range(len(scenes))
            ]
        for panel, scene in zip(self.panels, scenes, strict=True):
            panel.show(scene)
        caption(self.figure, title, self.panels)
        if self.figure.canvas.manager:
            self.figure.canvas.manager.set_window_title(f"streamlearn: {printable(title)}")
        self.figure.canvas.draw_idle()


def open_figure(size: tuple[float, float] = (10, 6.5)) -> Figure:
    """A figure in a window. Raises `RuntimeError`, with the reason, if there can be none."""
    try:
        figure = pyplot.figure(figsize=size, layout="constrained")
    except Exception as error:  # Each toolkit has its own.
        raise RuntimeError(printable(str(error))) from error
    if figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise RuntimeError("matplotlib found no display, or no toolkit such as Tk or Qt")
    return figure


def _receive(latest: deque[tuple[str, list[Scene]]]) -> None:
    # Not `sys.stdin`: Python aborts at exit if a thread is still reading that.
    with open(os.dup(0), "rb") as frames, suppress(EOFError, pickle.UnpicklingError):
        while True:
            latest.append(pickle.load(frames))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        view = View(open_figure())
    except RuntimeError as error:
        sys.exit(str(error))
    print("READY", flush=True)
    latest: deque[tuple[str, list[Scene]]] = deque(maxlen=1)
    threading.Thread(target=_receive, args=(latest,), daemon=True).start()

    def refresh() -> None:
        try:
            if latest:
                view.show(*latest.pop())
        except Exception:  # A toolkit would swallow it, and leave a frozen picture.
            traceback.print_exc()
            os._exit(1)

    timer = view.figure.canvas.new_timer(POLL_MILLISECONDS)
    timer.add_callback(refresh)
    timer.start()
    pyplot.show()


if __name__ == "__main__":
    with styled():
        main()
