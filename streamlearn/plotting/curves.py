"""Curves and their pieces, all on one pair of axes.

A command keeps one `CurveSketch` (from `plotting.curve_sketch`, which does not import matplotlib)
for all its strokes or vehicles::

    sketch = CurveSketch(geographic, axis_names=(x_column, y_column))  # the names are optional
    sketch.add_points(points)                             # each (n, d) batch, of any key
    sketch.add_pieces(tracker.take_settled().columns())   # each tracker's, as they settle
    save_curves(sketch, path, title)
"""

from pathlib import Path

from matplotlib.figure import Figure

from streamlearn.plotting.curve_sketch import CurveSketch
from streamlearn.plotting.panel import Panel, caption, styled


def save_curves(sketch: CurveSketch, path: Path, title: str) -> None:
    """Write a picture in the format that the path's suffix names."""
    with styled():
        figure = Figure(figsize=(10, 8), dpi=130, layout="constrained")
        panel = Panel(figure.subplots())
        panel.show(sketch.scene())
        caption(figure, title, [panel])
        figure.savefig(path)
