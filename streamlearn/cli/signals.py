"""A tracker for each key and value column of a table, and their pieces as rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn import SignalTracker
from streamlearn.cli.cells import DateStyle
from streamlearn.cli.reader import Batch
from streamlearn.plotting.sketch import SignalSketch

FIELDS = (
    *("start", "end", "count", "degree"),
    *("start_value", "end_value", "slope", "rmse", "max_error"),
)
# More panels than this cannot be read in one picture.
PLOTTED_SIGNALS = 8

Columns = dict[str, NDArray[Any]]


@dataclass
class Signal:
    """One column of values for one key."""

    number: int
    key: str | None
    column: str
    tracker: SignalTracker
    sketch: SignalSketch | None
    points_settled: int = 0


class Signals:
    """Feeds batches to the trackers, and hands back the pieces that each batch settled."""

    def __init__(
        self, new_tracker: Callable[[], SignalTracker], labels: list[str], degree: int, plot: bool
    ) -> None:
        """`labels` are the fields, of "key" and "column", that say whose a piece is."""
        self.all: dict[tuple[str | None, str], Signal] = {}
        self.n_pieces = 0
        self.worst_error = 0.0
        self._new_tracker = new_tracker
        self._labels = labels
        self._degree = degree
        self._plot = plot
        self._time_type: np.dtype[Any] = np.dtype(np.int64)
        self._dates: DateStyle | None = None

    def update(self, batch: Batch) -> pl.DataFrame | None:
        """Track a batch. Pieces come in the order of the rows that settled them."""
        self._time_type, self._dates = batch.times.dtype, batch.dates
        taken, places = [], []
        for key, rows in batch.groups():
            for position, (column, values) in enumerate(batch.values.items()):
                signal = self.all.get((key, column)) or self._add(key, column)
                y = values[rows]
                present = ~np.isnan(y)
                before = signal.tracker.n_points
                t = batch.times[rows]
                signal.tracker.update_many(t, y)
                if signal.sketch:
                    signal.sketch.add_points(t[present], y[present])
                if pieces := self._take(signal):
                    taken.append((signal, pieces))
                    settling = pieces["last_point"] + pieces["lag"] - before
                    places.append(rows[present][settling] * len(batch.values) + position)
        if not taken:
            return None
        frame = self._frame(taken)
        return frame[np.argsort(np.concatenate(places), kind="stable")] if len(taken) > 1 else frame

    def finish(self) -> pl.DataFrame:
        """Settle what is open, signal by signal in order of first appearance."""
        taken = []
        for signal in self.all.values():
            signal.tracker.finish()
            if pieces := self._take(signal):
                taken.append((signal, pieces))
        return self._frame(taken)

    def _add(self, key: str | None, column: str) -> Signal:
        number = len(self.all)
        label = column if key is None else f"{key}: {column}"
        sketch = SignalSketch(label) if self._plot and number < PLOTTED_SIGNALS else None
        signal = self.all[key, column] = Signal(number, key, column, self._new_tracker(), sketch)
        return signal

    def _take(self, signal: Signal) -> Columns | None:
        settled = signal.tracker.take_settled()
        if not len(settled):
            return None
        pieces = dict(settled.columns())
        pieces["last_point"] = signal.points_settled + np.cumsum(pieces["count"]) - 1
        signal.points_settled = int(pieces["last_point"][-1]) + 1
        if signal.sketch:
            signal.sketch.add_pieces(pieces)
        return pieces

    def _frame(self, taken: list[tuple[Signal, Columns]]) -> pl.DataFrame:
        parts = [pieces for _, pieces in taken] or [self._new_tracker().pieces.columns()]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in FIELDS}
        for name in ("start", "end"):
            columns[name] = columns[name].astype(self._time_type)
        if self._degree > 1:
            powers = [part["coefficients"][:, : self._degree + 1] for part in parts]
            columns["coefficients"] = np.concatenate(powers)
        self.n_pieces += len(columns["count"])
        self.worst_error = float(columns["max_error"].max(initial=self.worst_error))
        owners = np.repeat(np.arange(len(taken)), [len(pieces["count"]) for _, pieces in taken])
        labels = {
            name: pl.Series([getattr(signal, name) for signal, _ in taken], dtype=pl.String)[owners]
            for name in self._labels
        }
        frame = pl.DataFrame({**labels, **columns})
        if self._dates:
            frame = frame.with_columns(
                start=self._dates.spell("start"), end=self._dates.spell("end")
            )
        return frame
