"""Signals and their pieces, one panel each."""

import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from streamlearn.plotting.sketch import SignalSketch

POINT_COLOUR = "#8fa3b5"
PIECE_COLOUR = "#d1401f"
# Up to this many, points and the ends of pieces are drawn large enough to tell apart.
FEW_POINTS = 3_000
FEW_PIECES = 300
# Matplotlib fails if even the margin of an axis leaves these dates.
DRAWABLE_DAYS = date2num(np.array(["0001-01-01", "9999-12-31"], "datetime64[D]"))  # type: ignore[no-untyped-call]
STYLE = {
    "text.parse_math": False,  # Labels are the user's text, dollar signs and all.
    "text.usetex": False,
    "svg.fonttype": "none",
    "date.converter": "concise",
    "axes.xmargin": 0.01,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "agg.path.chunksize": 10_000,
}


def save_signals(sketches: Sequence[SignalSketch], path: Path, title: str) -> None:
    """Write a picture in the format that the path's suffix names."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        rows = max(len(sketches), 1)
        figure = Figure(figsize=(12, 2 + 2.2 * rows), dpi=130, layout="constrained")
        panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
        for axes, sketch in zip(panels, sketches, strict=False):
            draw_signal(axes, sketch)
        if any(sketch.dated for sketch in sketches):
            panels[0].set_xlim(*np.clip(panels[0].get_xlim(), *DRAWABLE_DAYS))
        if sketches:
            handles, labels = panels[0].get_legend_handles_labels()
            figure.legend(handles, labels, loc="outside upper right", ncols=2, frameon=False)
        figure.suptitle(_printable(title), x=0.01, ha="left")
        figure.savefig(path)


def draw_signal(axes: Axes, sketch: SignalSketch) -> None:
    """Draw the points, and over them the pieces."""
    t, y, _ = sketch.points.points()
    piece_t, piece_y, stroke = sketch.pieces.points()
    breaks = np.flatnonzero(np.diff(stroke)) + 1
    if sketch.pieces.thinned:
        # Pieces narrower than a pixel are drawn as one line, broken where time steps back.
        breaks = np.flatnonzero(np.diff(piece_t) < 0) + 1
    piece_t, piece_y = (
        np.insert(piece_t, breaks, piece_t[breaks]),
        np.insert(piece_y, breaks, np.nan),
    )
    if sketch.dated:
        t, piece_t = ((each * 1e6).astype("datetime64[us]") for each in (t, piece_t))
    size = 4 if len(t) <= FEW_POINTS else 2
    axes.plot(t, y, ".", color=POINT_COLOUR, ms=size, label="points", rasterized=size == 2)
    few = sketch.n_pieces <= FEW_PIECES
    axes.plot(piece_t, piece_y, color=PIECE_COLOUR, lw=1.5 if few else 0.7, label="pieces")
    if few:
        starts = np.r_[0, breaks + np.arange(len(breaks)) + 1][: len(piece_t)]
        axes.plot(piece_t[starts], piece_y[starts], "o", color=PIECE_COLOUR, ms=2.5)
    counts = f"points: {sketch.n_points:,}, pieces: {sketch.n_pieces:,}"
    axes.set_title(f"{_printable(sketch.label)}  ({counts})", loc="left", fontsize=10)
    axes.grid(alpha=0.25)


def _printable(text: str) -> str:
    """One short line with no control characters, which XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return next(iter(textwrap.wrap(text, 100)), "")
