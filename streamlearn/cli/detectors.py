"""The work of `streamlearn changes`: a detector for each signal, and its alerts or regimes."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import is_missing
from streamlearn.cli.notices import counted
from streamlearn.cli.reader import Batch, Reader
from streamlearn.cli.signal_job import Columns, Signal, SignalJob
from streamlearn.cli.table import Cells
from streamlearn.cli.timeline import Indexes, Timeline, rate
from streamlearn.plotting.sketch import SignalSketch
from streamlearn.tracking.changes.detector import Change, ChangeDetector
from streamlearn.tracking.changes.regime import RING

# Enough for a detector to start summarising its history, which has kernels of its own.
WARM_UP_VALUES = 20_000


class HoleReader(Reader):
    """Passes on missing readings too: with its holes closed up, a steady trend would have steps."""

    def _kept(self, cells: Cells, time: int | None, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if time is None or usable.all():
            return np.ones_like(usable)
        timed: NDArray[np.bool_] = ~is_missing(cells.column(time)).to_numpy()
        return usable | timed


@dataclass
class Watch:
    detector: ChangeDetector = field(default_factory=ChangeDetector)
    timeline: Timeline = field(default_factory=Timeline)


class _Detectors(SignalJob[Watch]):
    reader_type = HoleReader
    noun: str
    needs_history = False
    resumed = (*SignalJob.resumed, "_written")
    _written = 0

    def warm_up(self) -> None:
        self._start_tracker().detector.update_many(np.sin(np.arange(WARM_UP_VALUES) / 50))

    def summary(self) -> str:
        reader, found = self._reader, counted(self._written, self.noun)
        self._tally.trackers = len(self._all)
        rows = counted(reader.rows, "row")
        return self._tally.line(rows, reader.rows_skipped, "signal", found=found)

    def _start_tracker(self) -> Watch:
        return Watch(ChangeDetector(history=self.needs_history))

    def _feed(self, signal: Signal[Watch], batch: Batch, rows: Indexes) -> list[Change]:
        values = batch.values[signal.column][rows]
        places = np.flatnonzero(~np.isnan(values))
        present = rows[places]
        times = batch.times[present]
        self._tally.steps_back += signal.tracker.timeline.extend(
            signal.points_fed + places, times, batch.numbers[present]
        )
        signal.points_fed += len(rows)
        if len(places) < len(rows):
            # A row with no reading at all is counted as skipped instead.
            holes = np.delete(rows, places)
            others = [~np.isnan(each[holes]) for each in batch.values.values()]
            self._tally.missing += int(np.count_nonzero(np.any(others, axis=0)))
        if signal.sketch and self._window:
            signal.sketch.add_points(times, values[places])
            self._window.show(signal.sketch)
        return signal.tracker.detector.update_many(values)

    def _frame(self, taken: list[tuple[Signal[Watch], Columns]], empty: Columns) -> pl.DataFrame:
        parts = [part for _, part in taken] or [empty]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in empty}
        frame = self._table(columns, taken)
        self._written += len(frame)
        return frame


class Alerts(_Detectors):
    """Writes each alert with the batch that raised it."""

    noun = "alert"
    time_fields = ("onset", "detected_at")

    def update(self, batch: Batch) -> None:
        """Alerts come in the order of the rows that raised them."""
        taken, places = [], []
        for signal, rows, position in self._split(batch):
            if changes := self._feed(signal, batch, rows):
                alerts = _alerts(changes, signal.tracker.timeline)
                taken.append((signal, alerts))
                places.append(alerts["detected_row"] * len(batch.values) + position)
                if signal.sketch:
                    signal.sketch.add_alerts(alerts["onset"])
            signal.tracker.timeline.keep_last(RING)
        if taken:
            frame = self._frame(taken, _alerts([], Timeline()))
            self._writer.write(frame[np.argsort(np.concatenate(places))])

    def finish(self) -> None:
        """Nothing is held back, but a CSV with no alerts still needs its header."""
        self._writer.write(self._frame([], _alerts([], Timeline())))

    def _start_sketch(self, label: str) -> SignalSketch:
        return SignalSketch(label, alerting=True)


class Segments(_Detectors):
    """Writes each signal's regimes at the end. Any reading may start one, so all times are kept."""

    noun = "segment"
    needs_history = True

    def update(self, batch: Batch) -> None:
        for signal, rows, _ in self._split(batch):
            self._feed(signal, batch, rows)

    def finish(self) -> None:
        """Signal by signal, in order of first appearance."""
        taken = []
        for signal in self._all.values():
            segments = _segments(signal.tracker)
            if len(segments["count"]):
                taken.append((signal, segments))
                if signal.sketch:
                    line = [segments["start_value"], np.nan_to_num(segments["slope"])]
                    signal.sketch.add_pieces({**segments, "coefficients": np.column_stack(line)})
        self._writer.write(self._frame(taken, _segments(Watch())))


def _alerts(changes: list[Change], timeline: Timeline) -> Columns:
    first = np.array([change.onset for change in changes], np.int64)
    last = np.array([change.detected_at for change in changes], np.int64)
    kind = np.array([change.kind for change in changes], str)
    size = np.array([change.size for change in changes], float)
    (onset, onset_row), (detected_at, detected_row) = timeline.find(first), timeline.find(last)
    return {
        "onset": onset,
        "detected_at": detected_at,
        "onset_row": onset_row,
        "detected_row": detected_row,
        "kind": kind,
        "size": np.where(kind == "slope", rate(size * (last - first), onset, detected_at), size),
    }


def _segments(watch: Watch) -> Columns:
    regimes = watch.detector.regimes.columns()
    (start, start_row), (end, end_row) = (watch.timeline.find(regimes[x]) for x in ("start", "end"))
    return {
        "start": start,
        "end": end,
        "start_row": start_row,
        "end_row": end_row,
        **{name: regimes[name] for name in ("count", "degree", "start_value", "end_value")},
        "slope": rate(regimes["end_value"] - regimes["start_value"], start, end),
        "rmse": regimes["rmse"],
    }
