"""A table as chunks of cells in one spelling, the same however the bytes were cut up."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from streamlearn.cli.columns import Request, is_header, is_units, likely_times, listing
from streamlearn.cli.dialect import UNSTATED, Dialect
from streamlearn.cli.errors import CommandError, OptionError
from streamlearn.cli.reading.chunks import Cells
from streamlearn.cli.reading.order import oldest_first
from streamlearn.cli.reading.patterns import is_data
from streamlearn.cli.reading.rows import Rows
from streamlearn.cli.reading.spellings import Spellings
from streamlearn.cli.reading.zones import from_epoch, from_zone
from streamlearn.cli.source import Source

__all__ = ["Cells", "Table"]


class Table:
    """Iterating gives the header, if there is one, and then the rows with every column cleaned.

    A caller that needs only some columns calls `start` and then `cleaned`, so that an ambiguity in
    the others does not matter. A fault is raised only after every row before it has been yielded.
    """

    def __init__(self, source: Source, dialect: Dialect = UNSTATED, closed: bool = True) -> None:
        self.names: list[str] = []
        self.headed = False
        self._source = source
        self._dialect = dialect
        self._rows = Rows(source, dialect, closed)
        self._body: Iterator[Cells] = iter(self._rows)
        self._top: Cells | None = None

    def __iter__(self) -> Iterator[Cells]:
        try:
            first_row = self.start(Request(dialect=self._dialect))
        except OptionError:
            if self._top is None or self.names:
                raise
            # The caller may know a name that settles it, so the row is passed on as it is.
            first_row = self._below(self._top, headed=True)
        if self._top and self.headed:
            yield self._top[:1]
        if first_row:
            everything = range(len(self.names))
            times = likely_times(self.names, first_row, everything)
            yield from self.cleaned(everything, times[0] if len(times) == 1 else None)

    def start(self, request: Request) -> list[str] | None:
        """Read the names, and return the first row below them as it is written, if there is one."""
        self._top = next(self._body, None)
        if self._top is None:
            return None
        return self._below(self._top, self._rows.named or is_header(self._top.first_row(), request))

    def _below(self, top: Cells, headed: bool) -> list[str] | None:
        row = top.first_row()
        self.headed = headed
        self.names = row if headed else [str(index + 1) for index in range(len(row))]
        cells = top[int(headed) :] or next(self._body, None)
        if cells is None:
            return None
        self._body = chain([cells], self._body)
        if headed and not self._rows.named and not any(map(is_data, cells.first_row())):
            return self._past_units()
        return cells.first_row()

    def _past_units(self) -> list[str]:
        """Drop the next row if it gives units, which takes the row after it to tell."""
        cells = next(self._body)
        row, rest = cells.first_row(), self._body
        try:
            below = cells[1:] or next(rest, None)
        except CommandError as error:
            below, rest = None, _failing(error)
        if below and is_units(row, below.first_row()):
            print(f"Line {cells.lines[0]} is taken for units: {listing(row)}.", file=sys.stderr)
            self._rows.units = row
            self._body = chain([below], rest)
            return below.first_row()
        self._body = chain([cells[:1]], [below] if below else [], rest)
        return row

    def cleaned(
        self,
        columns: Iterable[int],
        time: int | None,
        by: Sequence[int] = (),
        clock: int | None = None,
    ) -> Iterator[Cells]:
        """The rows oldest first, with ISO 8601 dates and decimal points in these columns."""
        dialect = self._dialect
        if time is None and (dialect.epoch or dialect.timezone):
            option = "--epoch" if dialect.epoch else "--timezone"
            raise OptionError(f"{option} needs one column of times, and none was found")
        chunks = self._body
        if time is not None and clock is not None:
            chunks = (
                cells.with_column(time, cells.column(time) + " " + cells.column(clock))
                for cells in chunks
            )
        chunks = Spellings(self._rows, self.names, columns, self.headed).rewrite(chunks)
        chunks = oldest_first(chunks, self._source, time, by, dialect.reverse)
        if time is not None and dialect.epoch:
            chunks = from_epoch(chunks, self.names, time, dialect.epoch)
        if time is not None and dialect.timezone:
            chunks = from_zone(chunks, self.names, time, by, dialect.timezone)
        return chunks


def _failing(error: CommandError) -> Iterator[Cells]:
    """Puts a fault off until the rows before it have been used."""
    yield from ()
    raise error
