"""The work of `streamlearn track`: a tracker for each key and value column, and their pieces."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

import streamlearn
from streamlearn.cli.columns import Request
from streamlearn.cli.live import LiveWindow
from streamlearn.cli.loop import WARM_UP_POINTS
from streamlearn.cli.notices import counted
from streamlearn.cli.reader import Batch
from streamlearn.cli.settings import Settings
from streamlearn.cli.signal_job import Columns, Signal, SignalJob
from streamlearn.cli.source import Source
from streamlearn.cli.timeline import rate
from streamlearn.cli.writer import Writer


class Signals(SignalJob[Any]):
    """Feeds batches to the trackers, and writes the pieces that each batch settled."""

    fields: ClassVar[tuple[str, ...]] = (
        *("start", "end", "count", "degree"),
        *("start_value", "end_value", "slope", "rmse", "max_error"),
    )

    def __init__(
        self,
        source: Source,
        request: Request,
        settings: Settings,
        degree: int,
        writer: Writer,
        window: LiveWindow | None,
    ) -> None:
        super().__init__(source, request, writer, window)
        self._settings = settings
        self._degree = degree
        self._new_tracker(settings)  # Bad settings are refused before any input is awaited.

    def _start_tracker(self) -> Any:
        return self._new_tracker(self._settings)

    def _new_tracker(self, settings: Settings) -> Any:
        return settings.build(streamlearn.SignalTracker, max_degree=self._degree)

    def _feed(self, tracker: Any, t: NDArray[Any], y: NDArray[np.float64]) -> None:
        tracker.update_many(t, y)

    def _described(self, pieces: Columns, signal: Signal[Any]) -> Columns:
        """A tracker's columns with all the fields, and the point that settled each piece."""
        ends = signal.points_settled + np.cumsum(pieces["count"])
        signal.points_settled += int(pieces["count"].sum())
        return {**pieces, "settled_at": ends - 1 + pieces["lag"]}

    def warm_up(self) -> None:
        tracker = self._new_tracker(replace(self._settings, max_delay=None, max_gap=None))
        t = np.arange(WARM_UP_POINTS)
        self._feed(tracker, t, np.sin(t / 50) * 10 * (self._settings.tolerance or 1.0))
        tracker.finish()
        tracker.take_settled().columns()

    def update(self, batch: Batch) -> None:
        """Pieces come in the order of the rows that settled them."""
        self._settings.check_units(dated=batch.dates is not None)
        taken, places = [], []
        for signal, rows, position in self._split(batch):
            values = batch.values[signal.column]
            present = rows[~np.isnan(values[rows])]
            self._tally.missing += len(rows) - len(present)
            t, y = batch.times[present], values[present]
            self._feed(signal.tracker, t, y)
            if signal.sketch and self._window:
                signal.sketch.add_points(t, y)
                self._window.show(signal.sketch, signal.tracker)
            if pieces := self._take(signal):
                taken.append((signal, pieces))
                settling = present[pieces["settled_at"] - signal.points_fed]
                places.append(settling * len(batch.values) + position)
            signal.points_fed += len(present)
        if taken:
            frame = self._frame(taken)
            if len(taken) > 1:
                frame = frame[np.argsort(np.concatenate(places), kind="stable")]
            self._writer.write(frame)

    def finish(self) -> None:
        """Signal by signal, in order of first appearance."""
        taken = []
        for signal in self._all.values():
            signal.tracker.finish()
            self._tally.add_tracker(signal.tracker)
            if pieces := self._take(signal):
                taken.append((signal, pieces))
        self._writer.write(self._frame(taken))

    def summary(self) -> str:
        reader = self._reader
        return self._tally.line(counted(reader.rows, "row"), reader.rows_skipped, "signal")

    def _take(self, signal: Signal[Any]) -> Columns | None:
        settled = signal.tracker.take_settled()
        if not len(settled):
            return None
        pieces = settled.columns()
        if signal.sketch:
            signal.sketch.add_pieces(pieces)
        return self._described(pieces, signal)

    def _frame(self, taken: list[tuple[Signal[Any], Columns]]) -> pl.DataFrame:
        parts = [pieces for _, pieces in taken]
        if not parts:
            idle = Signal(None, "", self._new_tracker(self._settings), None)
            parts = [self._described(idle.tracker.pieces.columns(), idle)]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in self.fields}
        if self._degree > 1:
            powers = [part["coefficients"][:, : self._degree + 1] for part in parts]
            columns["coefficients"] = np.concatenate(powers)
        self._tally.add_pieces(columns["max_error"])
        return self._table(columns, taken)


class JoinedSignals(Signals):
    """Each signal as a timed curve in one dimension, so that its pieces meet at its points."""

    fields = tuple(name for name in Signals.fields if name != "rmse")

    def _new_tracker(self, settings: Settings) -> Any:
        return settings.build(streamlearn.CurveTracker)

    def _feed(self, tracker: Any, t: NDArray[Any], y: NDArray[np.float64]) -> None:
        tracker.update_many(y[:, None], t)

    def _described(self, pieces: Columns, signal: Signal[Any]) -> Columns:
        start, end = pieces["start_point"].ravel(), pieces["end_point"].ravel()
        slope = rate(end - start, pieces["start"], pieces["end"])
        count = pieces["last"] - pieces["first"] + 1
        return {**pieces, "count": count, "start_value": start, "end_value": end, "slope": slope}
