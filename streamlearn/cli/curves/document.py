"""A GPX or GeoJSON document as a table of points, so that it is tracked as a table is."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import BadCell, DateStyle, TimeParser, numbers
from streamlearn.cli.columns import Columns
from streamlearn.cli.curves.layout import LATITUDE_LIMIT, LONGITUDE_LIMIT, Layout
from streamlearn.cli.curves.table import Reading
from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.options import CurveFormat
from streamlearn.cli.reader import Batch
from streamlearn.inputs.clock import TIME_LIMIT
from streamlearn.inputs.values import VALUE_LIMIT

# Every point has room for every field, and every line for every property.
CELL_LIMIT = 100_000_000

Runs = Sequence[NDArray[np.int64]]
"""The positions of a line's kept points, in one array for each unbroken run."""
Refit = Callable[[NDArray[np.float64]], NDArray[np.int64]]
"""Tracks points afresh, and gives the positions of those to keep."""


@dataclass
class Line:
    """A segment, route, line or ring. Its points are consecutive rows of the table."""

    key: tuple[str, str]
    properties: Mapping[str, Any]
    start: int
    size: int
    ring: bool = False


@dataclass
class Place:
    """A waypoint, or a point feature."""

    position: Sequence[float]
    properties: Mapping[str, Any]


class Fields:
    """Columns of text that most rows may lack."""

    def __init__(self) -> None:
        self._cells: dict[str, tuple[list[int], list[str | None]]] = defaultdict(lambda: ([], []))

    def add(self, name: str, start: int, texts: Sequence[str | None]) -> None:
        rows, cells = self._cells[name]
        rows.extend(range(start, start + len(texts)))
        cells.extend(texts)

    def add_row(self, row: int, texts: Mapping[str, str | None]) -> None:
        for name, text in texts.items():
            rows, cells = self._cells[name]
            rows.append(row)
            cells.append(text)

    def columns(self, size: int) -> dict[str, pl.Series]:
        if size * len(self._cells) > CELL_LIMIT:
            raise CommandError(
                f"{len(self._cells):,} different fields in {size:,} rows are more than the limit "
                f"of {CELL_LIMIT:,} cells"
            )
        columns = {}
        for name, (rows, cells) in self._cells.items():
            places = np.full(size, len(cells))
            places[rows] = np.arange(len(cells))
            columns[name] = pl.Series([*cells, None], dtype=pl.String).gather(places)
        return columns


class Document(ABC):
    """Yields all its lines as one batch. Subclasses parse, and then call `_tabulate`."""

    form: ClassVar[CurveFormat]
    key_names: ClassVar[tuple[str, str]]

    def __init__(self, reading: Reading) -> None:
        self.rows = self.rows_skipped = 0
        self.lines: list[Line] = []
        self.places: list[Place] = []
        self._reading = reading

    @abstractmethod
    def _where(self, row: int) -> str:
        """How to find a point in the document."""

    @abstractmethod
    def pruned(self, kept: Mapping[int, Runs], refit: Refit) -> bytes:
        """The document with only these points of each line, and all else as it was."""

    def _tabulate(self, position: Sequence[pl.Series], fields: dict[str, pl.Series]) -> None:
        """Take the text of the three coordinates and of the other fields, one of them "time"."""
        geographic = self._reading.geographic is not False
        axes = ("lon", "lat", "ele") if geographic else ("x", "y", "z")
        owners = np.repeat(np.arange(len(self.lines)), [line.size for line in self.lines])
        keys = [pl.Series([line.key[i] for line in self.lines], dtype=pl.String) for i in (0, 1)]
        if position[2].null_count() == self.rows:
            position = position[:2]
        names = [*self.key_names, *axes[: len(position)], *fields]
        cells = [*(key.gather(owners) for key in keys), *position, *fields.values()]
        self._text = pl.DataFrame({f"column{index}": each for index, each in enumerate(cells)})
        limits = (LONGITUDE_LIMIT, LATITUDE_LIMIT) if geographic else (VALUE_LIMIT,) * 2
        self._values = {
            name: self._coordinate(name, text, limit)
            for name, text, limit in zip(axes, position, (*limits, VALUE_LIMIT), strict=False)
        }
        # In the plane a point without its z would be skipped, so z counts only if all have one.
        if len(position) > 2 and (
            self._reading.flat or (not geographic and position[2].has_nulls())
        ):
            del self._values[axes[2]]
        time = None
        if self._reading.timed and "time" in fields and fields["time"].null_count() < self.rows:
            time = len(names) - len(fields) + list(fields).index("time")
        values = range(2, 2 + len(self._values))
        self.layout = Layout(Columns(names, time, values, (0, 1)), geographic)
        self._timed = np.zeros(self.rows, bool)
        self._times: NDArray[Any] = np.arange(self.rows)
        self._dates: DateStyle | None = None
        if time is not None:
            self._read_times(fields["time"], owners)

    def _coordinate(self, name: str, text: pl.Series, limit: float) -> NDArray[np.float64]:
        try:
            values = numbers(text, limit)
            if name not in ("ele", "z") and np.isnan(values).any():
                raise BadCell(int(np.isnan(values).argmax()), "is not a number")
        except BadCell as bad:
            cell = quoted(text[bad.row] or "")
            raise CommandError(f"{self._where(bad.row)}: {name} {cell} {bad.reason}") from None
        return values

    def _read_times(self, text: pl.Series, owners: NDArray[np.intp]) -> None:
        """A line has a time at every point or at none. Rings are shapes, and are never timed."""
        rings = np.array([line.ring for line in self.lines])[owners]
        self._timed = text.is_not_null().to_numpy() & ~rings
        lacking = ~self._timed & np.isin(owners, owners[self._timed])
        hint = "; --no-time tracks the shape alone"
        if lacking.any():
            place = self._where(int(lacking.argmax()))
            raise CommandError(f"{place}: this point has no time, unlike its neighbours{hint}")
        if not len(rows := np.flatnonzero(self._timed)):
            return
        parser = TimeParser(text[int(rows[0])], TIME_LIMIT)
        try:
            times = np.concatenate(parser.parse(text.gather(rows)))
        except BadCell as bad:
            row = int(rows[bad.row])
            fault = f"time {quoted(text[row])} {bad.reason}{hint}"
            raise CommandError(f"{self._where(row)}: {fault}") from None
        self._times, self._dates = np.zeros(self.rows, times.dtype), parser.dates
        self._times[rows] = times

    def is_timed(self, row: int) -> bool:
        return bool(self._timed[row])

    def points(self, line: Line) -> NDArray[np.float64]:
        rows = slice(line.start, line.start + line.size)
        return np.column_stack([each[rows] for each in self._values.values()])

    def __iter__(self) -> Iterator[Batch]:
        if self.rows:
            keys, numbers = self._text[:, :2], np.arange(self.rows)
            yield Batch(self._times, self._values, keys, self._dates, numbers, self._text)
