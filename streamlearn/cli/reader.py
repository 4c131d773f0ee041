"""The reader that the commands share: a source in, checked arrays out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import BadCell, DateStyle, TimeParser, is_data, numbers
from streamlearn.cli.columns import Columns, Request, choose
from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.source import Source
from streamlearn.cli.table import Cells, Table
from streamlearn.inputs.clock import TIME_LIMIT
from streamlearn.inputs.values import VALUE_LIMIT

# Each key holds a tracker. More than this is nearly always --by on the wrong column.
KEY_LIMIT = 100_000
SECOND_HEADER = "; remove a row of units, or pass the lines above the header with --skip-lines"

Key = tuple[str, ...]


@dataclass
class Batch:
    """Rows that each have a time, or their number in its place, and the text they came from."""

    times: NDArray[Any]
    values: dict[str, NDArray[np.float64]]
    keys: pl.DataFrame | None
    dates: DateStyle | None
    numbers: NDArray[np.int64]
    text: pl.DataFrame

    def groups(self) -> Iterator[tuple[Key, NDArray[np.int64]]]:
        """Each key with its rows, in order of first appearance."""
        if self.keys is None:
            yield (), np.arange(len(self.times))
            return
        frame = self.keys.with_row_index("row")
        grouped = frame.group_by(self.keys.columns, maintain_order=True).agg("row")
        rows = grouped["row"].explode().to_numpy().astype(np.int64)
        ends = grouped["row"].list.len().cum_sum().to_numpy()
        yield from zip(grouped.drop("row").rows(), np.split(rows, ends[:-1]), strict=True)


class Reader:
    """Yields a batch for each chunk of rows. A bad cell is raised after the rows before it."""

    def __init__(self, source: Source, request: Request) -> None:
        self.rows = 0
        self.rows_skipped = 0
        self.columns: Columns | None = None
        self._source = source
        self._request = request
        self._times: TimeParser | None = None
        self._keys: set[Key] = set()

    def __iter__(self) -> Iterator[Batch]:
        table = Table(self._source, self._request.dialect, closed=not self._request.values)
        first_row = table.start(self._request)
        if first_row is None:
            if table.names:  # A wrong name is still wrong.
                self.columns = self._choose(table.names, [""] * len(table.names))
            return
        columns = self.columns = replace(self._choose(table.names, first_row), headed=table.headed)
        used = [index for index in (columns.time, *columns.values) if index is not None]
        for cells in table.cleaned(used, columns.time, columns.by, columns.clock):
            yield from self._batches(cells, columns)

    def _choose(self, names: Sequence[str], first_row: Sequence[str]) -> Columns:
        return choose(names, first_row, self._request)

    def _limit(self, position: int) -> float:
        """The largest size of a value in one of the chosen columns."""
        return VALUE_LIMIT

    def _usable(self, values: Sequence[NDArray[np.float64]]) -> NDArray[np.bool_]:
        """The rows that have something to track."""
        return ~np.logical_and.reduce([np.isnan(each) for each in values])

    @property
    def _keeps_unusable(self) -> bool:
        """Whether the other rows are passed on all the same."""
        return False

    def _kept(self, cells: Cells, time: int | None, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows that are passed on."""
        return usable | self._keeps_unusable

    def _batches(self, cells: Cells, columns: Columns) -> Iterator[Batch]:
        rows = cells
        values = {}
        try:
            for position, column in enumerate(columns.values):
                limit = self._limit(position)
                values[label(columns.names, column)] = numbers(cells.column(column), limit)
            usable = self._usable(list(values.values()))
            kept = self._kept(cells, columns.time, usable)
            row_numbers = self.rows + np.flatnonzero(kept)
            if not kept.all():
                rows = cells[kept]
                values = {name: each[kept] for name, each in values.items()}
            if columns.time is None:
                runs: list[NDArray[Any]] = [row_numbers]
            else:
                column = columns.time
                runs = self._parse_times(rows.column(column)) if len(rows) else []
        except BadCell as bad:
            row = bad.row if rows is cells else int(np.flatnonzero(kept)[bad.row])
            if row:
                # An earlier row may be bad in another way, and is then the one reported.
                yield from self._batches(cells[:row], columns)
            hint = "" if self.rows or any(map(is_data, cells.first_row())) else SECOND_HEADER
            raise cells.fault(row, column, columns.names, bad.reason + hint) from None
        keys = self._keys_of(rows, columns) if columns.by else None
        self.rows += len(cells)
        self.rows_skipped += len(cells) - int(np.count_nonzero(usable))
        start = 0
        for times in filter(len, runs):
            run = slice(start, start + len(times))
            yield Batch(
                times,
                {name: each[run] for name, each in values.items()},
                None if keys is None else keys[run],
                self._times.dates if self._times else None,
                row_numbers[run],
                rows.frame[run],
            )
            start = run.stop

    def _parse_times(self, text: pl.Series) -> list[NDArray[Any]]:
        self._times = self._times or TimeParser(text[0] or "", TIME_LIMIT)
        return self._times.parse(text)

    def _keys_of(self, rows: Cells, columns: Columns) -> pl.DataFrame:
        keys = pl.DataFrame([rows.column(index).fill_null("") for index in columns.by])
        self._keys.update(keys.unique().rows())
        if len(self._keys) > KEY_LIMIT:
            names = " with ".join(quoted(columns.names[index]) for index in columns.by)
            raise CommandError(
                f"column {names} has more than {KEY_LIMIT:,} "
                "different keys; --by should name the sensor, not the row"
            )
        return keys


def label(names: Sequence[str], index: int) -> str:
    """The column's name, or its number where the name is not enough to tell it apart."""
    name = names[index]
    return name if names.count(name) == 1 else f"{name} ({index + 1})"
