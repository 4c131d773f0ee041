"""A tracker for each curve of an input, and the rows that those trackers still need."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamlearn import CurveTracker
from streamlearn.cli.cells import DateStyle
from streamlearn.cli.columns import Columns, Request, listing
from streamlearn.cli.curves.document import Document
from streamlearn.cli.curves.geojson import GeoJsonDocument
from streamlearn.cli.curves.gpx import GpxDocument
from streamlearn.cli.curves.held import Rows
from streamlearn.cli.curves.kept import Identity, Settled
from streamlearn.cli.curves.layout import Points
from streamlearn.cli.curves.outputs import DocumentOutput, KeptRows, Output, PieceLines
from streamlearn.cli.curves.svg import SvgOutput
from streamlearn.cli.curves.table import Reading, TablePoints
from streamlearn.cli.curves.text import as_text
from streamlearn.cli.destination import Destination
from streamlearn.cli.errors import OptionError
from streamlearn.cli.live import LiveWindow
from streamlearn.cli.loop import WARM_UP_POINTS
from streamlearn.cli.notices import counted
from streamlearn.cli.options import CurveFormat, InputFormat
from streamlearn.cli.reader import Batch, Key
from streamlearn.cli.settings import Settings
from streamlearn.cli.source import Source
from streamlearn.cli.summary import Tally
from streamlearn.plotting.curve_sketch import CurveSketch

# Rows that are no longer needed are dropped once there are about this many, or half of all.
SPARE_ROWS = 10_000
WRITTEN_COLUMNS = (
    *("first", "last", "degree", "max_error", "starts_run"),
    *("start_point", "handles", "end_point"),
)

Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Plan:
    """What the options ask for."""

    input_form: InputFormat
    request: Request
    reading: Reading
    settings: Settings
    bezier: bool
    form: CurveFormat

    def in_file_order(self, source: Source) -> bool:
        """Whether kept rows wait for the end, so that those of several curves stay in order."""
        return self.form is CurveFormat.CSV and bool(self.request.by) and not source.live


@dataclass
class Curve:
    """A tracker, with the input's row number for each index that it may still mention."""

    identity: Identity
    tracker: CurveTracker
    fed: int = 0
    indexes: Indexes = field(default_factory=lambda: np.empty(0, np.int64))
    rows: Indexes = field(default_factory=lambda: np.empty(0, np.int64))

    def feed(self, points: NDArray[np.float64], times: NDArray[Any], rows: Indexes) -> None:
        self.tracker.update_many(points, times if self.identity.timed else None)
        self.indexes = np.concatenate([self.indexes, self.fed + np.arange(len(rows))])
        self.rows = np.concatenate([self.rows, rows])
        self.fed += len(rows)

    def rows_of(self, indexes: Indexes) -> Indexes:
        return self.rows[np.searchsorted(self.indexes, indexes)]

    def forget(self) -> None:
        """Drop the rows that can no longer become vertices."""
        pending = self.tracker.pending
        self.indexes, self.rows = pending, self.rows_of(pending)


@dataclass(frozen=True)
class Taken:
    """The pieces that one curve has just settled, and the rows that settled them."""

    identity: Identity
    pieces: Any
    columns: dict[str, NDArray[Any]]
    places: Indexes


class Curves:
    """Feeds batches to the trackers, and writes the pieces that each batch settled."""

    resumed = ("_open", "_held", "_needed", "_dates", "_sketch", "_tally", "_output")

    def __init__(
        self, source: Source, plan: Plan, destination: Destination, window: LiveWindow | None
    ) -> None:
        """A sketch is kept only if there is a `window`, even one that does not open."""
        plan.settings.build(CurveTracker, bezier=plan.bezier)  # Refused before input is awaited.
        self._plan = plan
        self._window = window
        self._points = _read(source, plan)
        self._document = self._points if isinstance(self._points, Document) else None
        lines = self._document.lines if self._document else []
        self._line_numbers: dict[Key, int] = {line.key: n for n, line in enumerate(lines)}
        self._output = self._new_output(destination, source)
        self._open: dict[Key, Curve] = {}
        self._held: Rows | None = None
        self._needed = 0
        self._dates: DateStyle | None = None
        self._sketch: CurveSketch | None = None
        self._tally = Tally()

    def _new_output(self, destination: Destination, source: Source) -> Output:
        form, points = self._plan.form, self._points
        if form is CurveFormat.JSONL:
            return PieceLines(destination, points)
        if form is CurveFormat.CSV:
            return KeptRows(destination, points, at_end=self._plan.in_file_order(source))
        if form is CurveFormat.SVG:
            return SvgOutput(destination, points)
        return DocumentOutput(destination, points, form, self._refit)

    def _new_tracker(self, settings: Settings, geographic: bool) -> CurveTracker:
        return settings.build(CurveTracker, bezier=self._plan.bezier, geographic=geographic)

    @property
    def _unlimited(self) -> Settings:
        return replace(self._plan.settings, max_delay=None, max_gap=None)

    def warm_up(self) -> None:
        t = np.arange(WARM_UP_POINTS)
        size = self._plan.settings.tolerance or 1.0
        tracker = self._new_tracker(self._unlimited, geographic=False)
        tracker.update_many(np.column_stack([t, np.sin(t / 50) * 10]) * min(size, 1e90))
        tracker.finish()
        tracker.take_settled().columns()

    @property
    def columns(self) -> Columns:
        return self._points.layout.columns

    def batches(self) -> Iterator[Batch]:
        return iter(self._points)

    def update(self, batch: Batch) -> None:
        """Pieces come in the order of the rows that settled them."""
        rows = Rows.of(batch)
        if self._held is None:
            self._begin(batch)
        self._held = Rows.joined([self._held, rows]) if self._held else rows
        taken = []
        for key, at in batch.groups():
            curve = self._open.get(key) or self._add(key)
            curve.feed(rows.points[at], rows.times[at], rows.numbers[at])
            if self._sketch and self._window:
                self._sketch.add_points(rows.points[at])
                self._window.show(self._sketch, curve.tracker)
            # A document's lines are whole, so only one of them needs a tracker at a time.
            taken += self._close(key) if self._document else self._take(curve)
        self._write(taken)
        if len(self._held) > 2 * self._needed + SPARE_ROWS and self._open:
            for curve in self._open.values():
                curve.forget()
            needed = np.sort(np.concatenate([curve.rows for curve in self._open.values()]))
            self._held, self._needed = self._held.numbered(needed).detached(), len(needed)

    def finish(self) -> None:
        """Curve by curve, in order of first appearance."""
        self._write([each for key in list(self._open) for each in self._close(key)])
        self._output.close()

    def _begin(self, batch: Batch) -> None:
        layout = self._points.layout
        self._plan.settings.check_units(batch.dates is not None, layout.columns.time is not None)
        if self._plan.form is CurveFormat.GPX and not layout.geographic:
            raise OptionError("GPX holds longitudes and latitudes, but these points are x and y")
        self._dates = batch.dates
        if self._window:
            x, y, *_ = layout.labels(layout.columns.values)
            self._sketch = CurveSketch(layout.geographic, axis_names=(x, y))

    def _add(self, key: Key) -> Curve:
        layout, settings = self._points.layout, self._plan.settings
        timed = layout.columns.time is not None
        if self._document:
            number = self._line_numbers[key]
            line = self._document.lines[number]
            name = as_text(line.properties.get("name")) or ""
            own = self._document.is_timed(line.start)
            identity = Identity(number, key, name, line.properties, own, line.start)
            if line.ring or own != timed:
                settings = self._unlimited  # A duration is not a count of this line's points.
        else:
            properties = dict(zip(layout.labels(layout.columns.by), key, strict=True))
            identity = Identity(len(self._open), key, ", ".join(key), properties, timed)
        curve = self._open[key] = Curve(identity, self._new_tracker(settings, layout.geographic))
        return curve

    def _close(self, key: Key) -> list[Taken]:
        curve = self._open.pop(key)
        curve.tracker.finish()
        self._tally.add_tracker(curve.tracker)
        return self._take(curve, closed=True)

    def _take(self, curve: Curve, closed: bool = False) -> list[Taken]:
        pieces = curve.tracker.take_settled()
        if not len(pieces):
            return []
        columns = dict(pieces.columns())
        if self._sketch:
            self._sketch.add_pieces(columns)
        self._tally.add_pieces(columns["max_error"])
        columns |= {end: curve.rows_of(columns[end]) for end in ("first", "last")}
        places = np.zeros(len(pieces), np.int64) if closed else curve.rows_of(columns["settled_at"])
        return [Taken(curve.identity, pieces, columns, places)]

    def _write(self, taken: list[Taken]) -> None:
        if not taken or self._held is None:
            return
        order = np.argsort(np.concatenate([each.places for each in taken]), kind="stable")
        columns = {
            name: np.concatenate([each.columns[name] for each in taken])[order]
            for name in WRITTEN_COLUMNS
        }
        owners = np.repeat(np.arange(len(taken)), [len(each.places) for each in taken])[order]
        curves, pieces = [each.identity for each in taken], [each.pieces for each in taken]
        self._output.write(Settled(columns, owners, curves, pieces, self._held, self._dates))

    def _refit(self, points: NDArray[np.float64]) -> Indexes:
        settings = replace(self._unlimited, max_pieces=self._plan.settings.max_pieces and 1)
        tracker = self._new_tracker(settings, self._points.layout.geographic)
        tracker.update_many(points)
        columns = tracker.pieces.columns()
        return np.union1d(columns["first"], columns["last"])

    def plot(self, path: Path, title: str) -> None:
        from streamlearn.plotting.curves import save_curves

        save_curves(self._sketch or CurveSketch(self._points.layout.geographic), path, title)

    def summary(self) -> str:
        points, layout = self._points, self._points.layout
        rows = counted(points.rows, "point" if self._document else "row")
        line = self._tally.line(rows, points.rows_skipped, "curve", " m" * layout.geographic)
        if points.rows:
            timed = [] if layout.columns.time is None else [layout.columns.time]
            names = layout.labels([*layout.columns.values, *timed])
            line += f"; tracked {listing(names)}"
        places = len(self._document.places) if self._document else 0
        if places and not isinstance(self._output, DocumentOutput):
            line += f"; {counted(places, 'waypoint')} left out, which gpx and geojson would keep"
        return line


def _read(source: Source, plan: Plan) -> Points:
    if plan.input_form is InputFormat.CSV:
        return TablePoints(source, plan.request, plan.reading)
    kind = GpxDocument if plan.input_form is InputFormat.GPX else GeoJsonDocument
    return kind(source, plan.reading)
