"""What `track` and `changes` share: a signal for each key and value column, named and drawn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import DateStyle
from streamlearn.cli.columns import Columns as InputColumns
from streamlearn.cli.columns import Request
from streamlearn.cli.live import LiveWindow
from streamlearn.cli.reader import Batch, Key, Reader
from streamlearn.cli.source import Source
from streamlearn.cli.summary import Tally
from streamlearn.cli.writer import Writer
from streamlearn.plotting.sketch import SignalSketch

# More panels than this cannot be read in one picture.
PLOTTED_SIGNALS = 8

Columns = dict[str, NDArray[Any]]
T = TypeVar("T")


@dataclass
class Signal(Generic[T]):
    """One column of values for one key."""

    key: str | None
    column: str
    tracker: T
    sketch: SignalSketch | None
    points_fed: int = 0
    points_settled: int = 0


class SignalJob(Generic[T]):
    """Splits batches into signals, and makes one table of what they give."""

    reader_type: ClassVar[type[Reader]] = Reader
    time_fields: ClassVar[tuple[str, ...]] = ("start", "end")
    resumed: ClassVar[tuple[str, ...]] = ("_all", "_tally", "_time_type", "_dates", "_writer")

    def __init__(
        self, source: Source, request: Request, writer: Writer, window: LiveWindow | None
    ) -> None:
        """Sketches are kept only if there is a `window`, even one that does not open."""
        self._reader = self.reader_type(source, request)
        self._labels = ["key"] * bool(request.by) + ["column"] * (len(request.values) > 1)
        self._writer = writer
        self._window = window
        self._all: dict[tuple[Key, str], Signal[T]] = {}
        self._tally = Tally()
        self._time_type: np.dtype[Any] = np.dtype(np.int64)
        self._dates: DateStyle | None = None

    @property
    def columns(self) -> InputColumns | None:
        return self._reader.columns

    def batches(self) -> Iterable[Batch]:
        return self._reader

    def plot(self, path: Path, title: str) -> None:
        from streamlearn.plotting.signals import save_signals

        sketches = [signal.sketch for signal in self._all.values() if signal.sketch]
        if len(sketches) < len(self._all):
            title += f": the first {len(sketches)} of {len(self._all):,} signals"
        save_signals(sketches, path, title)

    def _start_tracker(self) -> T:
        raise NotImplementedError

    def _start_sketch(self, label: str) -> SignalSketch:
        return SignalSketch(label)

    def _split(self, batch: Batch) -> Iterator[tuple[Signal[T], NDArray[np.int64], int]]:
        """Each signal in the batch, with its rows and its position among the value columns."""
        self._time_type, self._dates = batch.times.dtype, batch.dates
        for key, rows in batch.groups():
            for position, column in enumerate(batch.values):
                yield self._all.get((key, column)) or self._add(key, column), rows, position

    def _add(self, key: Key, column: str) -> Signal[T]:
        drawn = self._window and len(self._all) < PLOTTED_SIGNALS
        sketch = self._start_sketch(": ".join([*key, column])) if drawn else None
        signal = Signal(key[0] if key else None, column, self._start_tracker(), sketch)
        self._all[key, column] = signal
        return signal

    def _table(self, columns: Columns, taken: Sequence[tuple[Signal[T], Columns]]) -> pl.DataFrame:
        """The columns, which join those `taken`, with their owners and the input's own times."""
        times = {name: columns[name].astype(self._time_type) for name in self.time_fields}
        counts = [len(part[self.time_fields[0]]) for _, part in taken]
        owners = np.repeat(np.arange(len(taken)), counts)
        labels = {
            name: pl.Series([getattr(signal, name) for signal, _ in taken], dtype=pl.String)[owners]
            for name in self._labels
        }
        frame = pl.DataFrame({**labels, **columns, **times}, nan_to_null=True)
        if self._dates:
            frame = frame.with_columns(**{name: self._dates.spell(name) for name in times})
        return frame
