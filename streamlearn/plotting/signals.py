"""Signals and their pieces, one panel each.

A command keeps a `SignalSketch` for each signal, gives it `add_points(t, y)`,
`add_pieces(settled.columns())` (joined pieces too) and any `add_alerts(t)` as they come, and ends
with `save_signals`.
"""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from streamlearn.plotting.panel import Panel, caption, styled
from streamlearn.plotting.sketch import SignalSketch


def save_signals(sketches: Sequence[SignalSketch], path: Path, title: str) -> None:
    """Write a picture in the format that the path's suffix names."""
    with styled():
        rows = max(len(sketches), 1)
        figure = Figure(figsize=(12, 2 + 2.2 * rows), dpi=130, layout="constrained")
        grid = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
        panels = [Panel(axes) for axes in grid[: len(sketches)]]
        for panel, sketch in zip(panels, sketches, strict=True):
            panel.show(sketch.scene())
        caption(figure, title, panels)
        figure.savefig(path)
