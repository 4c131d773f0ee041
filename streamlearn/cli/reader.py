"""The reader that the commands share: a source in, checked arrays out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.cells import BadCell, DateStyle, TimeParser, numbers
from streamlearn.cli.columns import Columns, Request, choose, is_header
from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.source import Source
from streamlearn.cli.table import Cells, Table
from streamlearn.inputs.clock import TIME_LIMIT
from streamlearn.inputs.values import VALUE_LIMIT

# Each key holds a tracker. More than this is nearly always --by on the wrong column.
KEY_LIMIT = 100_000


@dataclass
class Batch:
    """Rows that each have a time and at least one reading."""

    times: NDArray[Any]
    values: dict[str, NDArray[np.float64]]
    keys: pl.Series | None
    dates: DateStyle | None

    def groups(self) -> Iterator[tuple[str | None, NDArray[np.int64]]]:
        """Each key with its rows, in order of first appearance."""
        if self.keys is None:
            yield None, np.arange(len(self.times))
            return
        frame = self.keys.to_frame("key").with_row_index("row")
        grouped = frame.group_by("key", maintain_order=True).agg("row")
        rows = grouped["row"].explode().to_numpy().astype(np.int64)
        ends = grouped["row"].list.len().cum_sum().to_numpy()
        yield from zip(grouped["key"], np.split(rows, ends[:-1]), strict=True)


class Reader:
    """Yields a batch for each chunk of rows. A bad cell is raised after the rows before it."""

    def __init__(self, source: Source, request: Request) -> None:
        self.rows = 0
        self.rows_skipped = 0
        self._source = source
        self._request = request
        self._times: TimeParser | None = None
        self._keys: set[str] = set()

    def __iter__(self) -> Iterator[Batch]:
        names = columns = None
        for cells in Table(self._source, self._request.separator):
            if names is None:
                names = cells.first_row()
                if is_header(names, self._request):
                    cells = cells[1:]
                else:
                    names = [str(index + 1) for index in range(len(names))]
            if len(cells):
                columns = columns or choose(names, cells.first_row(), self._request)
                yield from self._batches(cells, columns)
        if names and not columns:
            choose(names, [""] * len(names), self._request)  # A wrong name is still wrong.

    def _batches(self, cells: Cells, columns: Columns) -> Iterator[Batch]:
        rows = cells
        values = {}
        try:
            for column in columns.values:
                values[_label(columns, column)] = numbers(cells.column(column), VALUE_LIMIT)
            kept = ~np.logical_and.reduce([np.isnan(each) for each in values.values()])
            if not kept.all():
                rows = cells[kept]
                values = {name: each[kept] for name, each in values.items()}
            if columns.time is None:
                runs = [self.rows + np.flatnonzero(kept)]
            else:
                column = columns.time
                runs = self._parse_times(rows.column(column)) if len(rows) else []
        except BadCell as bad:
            line = rows.lines[bad.row]
            if line > cells.lines[0]:
                # An earlier row may be bad in another way, and is then the one reported.
                yield from self._batches(cells[cells.lines < line], columns)
            text, name = quoted(rows.column(column)[bad.row] or ""), quoted(columns.names[column])
            raise CommandError(f"line {line}: {text} in column {name} {bad.reason}") from None
        keys = None if columns.by is None else self._counted(rows.column(columns.by), columns)
        self.rows += len(cells)
        self.rows_skipped += len(cells) - len(rows)
        start = 0
        for times in filter(len, runs):
            run = slice(start, start + len(times))
            yield Batch(
                times,
                {name: each[run] for name, each in values.items()},
                None if keys is None else keys[run],
                self._times.dates if self._times else None,
            )
            start = run.stop

    def _parse_times(self, text: pl.Series) -> list[NDArray[Any]]:
        self._times = self._times or TimeParser(text[0] or "", TIME_LIMIT)
        return self._times.parse(text)

    def _counted(self, keys: pl.Series, columns: Columns) -> pl.Series:
        keys = keys.fill_null("")
        self._keys.update(keys.unique())
        if len(self._keys) > KEY_LIMIT:
            raise CommandError(
                f"column {quoted(columns.names[columns.by or 0])} has more than {KEY_LIMIT:,} "
                "different keys; --by should name the sensor, not the row"
            )
        return keys


def _label(columns: Columns, index: int) -> str:
    """The column's name, or its number where the name is not enough to tell it apart."""
    name = columns.names[index]
    return name if columns.names.count(name) == 1 else f"{name} ({index + 1})"
