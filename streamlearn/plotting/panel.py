"""Scenes on matplotlib axes, for a file or a window."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from streamlearn.plotting.scene import Floats, Scene

POINT_COLOUR = "#8fa3b5"
PIECE_COLOUR = "#d1401f"
OPEN_COLOUR = "#1560d4"
ALERT_COLOUR = "#7b2d9b"
# Up to this many, points and the ends of pieces are drawn large enough to tell apart.
FEW_POINTS = 3_000
FEW_VERTICES = 600
# Matplotlib fails if even the margin of an axis leaves these dates.
DRAWABLE_DAYS = date2num(np.array(["0001-01-01", "9999-12-31"], "datetime64[D]"))  # type: ignore[no-untyped-call]
EPOCH = np.datetime64(0, "s")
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


@contextmanager
def styled() -> Iterator[None]:
    """The settings under which panels are both made and drawn."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class _Longitudes(ScalarFormatter):
    """An axis may run on past the 180th meridian; its labels do not."""

    def __init__(self) -> None:
        super().__init__(useOffset=False)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(180 - (180 - x) % 360, pos)


class Panel:
    """Shows one scene after another. A `live` panel tells settled pieces from open ones."""

    def __init__(self, axes: Axes, live: bool = False) -> None:
        self.axes = axes
        self._live = live
        self._dated = False
        (self.points,) = axes.plot([], [], ".", color=POINT_COLOUR, label="points")
        self.settled, self.open = (
            [axes.plot([], [], style, color=colour, ms=size)[0] for style in "-o"]
            for colour, size in ((PIECE_COLOUR, 2.5), (OPEN_COLOUR, 4))
        )
        self.settled[0].set_label("settled" if live else "pieces")
        self.open[0].set_label("open" if live else "_open")
        (self.alerts,) = axes.plot(
            [], [], color=ALERT_COLOUR, lw=1, transform=axes.get_xaxis_transform()
        )
        axes.grid(alpha=0.25)

    def show(self, scene: Scene) -> None:
        """Replace what is shown. The view follows the scene unless the user has zoomed."""
        self._label(scene)
        many = len(scene.points) > FEW_POINTS
        self.points.set(data=self._placed(scene.points).T, ms=2 if many else 4, rasterized=many)
        for (line, dots), outline in ((self.settled, scene.settled), (self.open, scene.open)):
            few = len(outline.vertices) <= FEW_VERTICES
            line.set(data=self._placed(outline.path).T, lw=1.5 if few else 0.7)
            dots.set(data=self._placed(outline.vertices).T, visible=few)
        lines = [np.repeat(scene.alerts, 3), np.tile([0, 1, np.nan], len(scene.alerts))]
        self.alerts.set_data(self._placed(np.column_stack(lines)).T)
        self.alerts.set_label("alerts" if len(scene.alerts) else "_alerts")
        self._frame(scene)

    def _label(self, scene: Scene) -> None:
        axes = self.axes
        if scene.dated and not self._dated:
            axes.xaxis.update_units(EPOCH)  # type: ignore[no-untyped-call]
            self._dated = True
        if scene.geographic:
            axes.xaxis.set_major_formatter(_Longitudes())
            axes.ticklabel_format(useOffset=False)
        if scene.aspect:
            axes.set_aspect(scene.aspect, adjustable="datalim")
            axes.set_xmargin(0.05)
        pieces = "settled pieces" if self._live else "pieces"
        title = f"points: {scene.n_points:,}, {pieces}: {scene.n_pieces:,}"
        if scene.n_alerts is not None:
            title = f"points: {scene.n_points:,}, alerts: {scene.n_alerts:,}"
            self.settled[0].set_label("_settled")
            self.open[0].set_label("_open")
        if scene.label:
            title = f"{printable(scene.label)}  ({title})"
        axes.set_title(title, loc="left", fontsize=10)
        axes.set(xlabel=printable(scene.axis_names[0]), ylabel=printable(scene.axis_names[1]))

    def _frame(self, scene: Scene) -> None:
        shown = np.concatenate([scene.points, scene.settled.path, scene.open.path])
        shown[:, 0] = np.maximum(shown[:, 0], scene.since)
        self.axes.ignore_existing_data_limits = True
        self.axes.update_datalim(self._placed(shown))
        self.axes.autoscale_view()
        if self._dated:
            self.axes.set_xlim(*np.clip(self.axes.get_xlim(), *DRAWABLE_DAYS), auto=None)

    def _placed(self, xy: Floats) -> Floats:
        """Matplotlib counts dates in days, from an epoch that can be configured."""
        if not self._dated:
            return xy
        return np.column_stack([xy[:, 0] / 86_400 + date2num(EPOCH), xy[:, 1]])  # type: ignore[no-untyped-call]


def caption(figure: Figure, title: str, panels: Sequence[Panel]) -> None:
    """Give a figure its title, and one legend for all its panels."""
    lines = {str(line.get_label()): line for panel in panels for line in panel.axes.lines}
    named = [line for label, line in lines.items() if not label.startswith("_")]
    figure.legends.clear()
    if named:
        figure.legend(handles=named, loc="outside upper right", ncols=len(named), frameon=False)
    figure.suptitle(printable(title), x=0.01, ha="left")


def printable(text: str) -> str:
    """One short line with no control characters, which XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return next(iter(textwrap.wrap(text, 100)), "")
