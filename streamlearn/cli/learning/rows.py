"""A table's names and its rows, from the shared reader."""

from collections.abc import Iterator, Sequence
from itertools import chain

from streamlearn.cli.columns import Request, likely_times
from streamlearn.cli.dialect import Dialect
from streamlearn.cli.errors import CommandError
from streamlearn.cli.reader import label
from streamlearn.cli.source import Source
from streamlearn.cli.table import Cells, Table

# Rows that are encoded at once. More spread polars' overhead, and take more memory as dicts.
CHUNK_ROWS = 8192


class Rows:
    """Waits for the first row. `expected` names help to tell whether that is a header.

    There are no rows until `use` is called. `closed` refuses late fields in JSON Lines.
    """

    def __init__(
        self, source: Source, dialect: Dialect, expected: Sequence[str], closed: bool = True
    ) -> None:
        self._source = source
        self._table = table = Table(source, dialect, closed)
        self._first = table.start(Request(values=expected, dialect=dialect))
        self._count = 0
        self._blocks: Iterator[Cells] = iter(())
        names = [name or str(at + 1) for at, name in enumerate(table.names)]
        self.names = [label(names, at) for at in range(len(names))]
        self.headed = table.headed

    def use(self, columns: Sequence[int], target: int | None = None) -> None:
        """Read these columns' numbers and dates in one spelling, and the others as written."""
        if self._first:
            times = likely_times(self.names, self._first, [at for at in columns if at != target])
            time = times[0] if len(times) == 1 else None
            self._blocks = self._counted(self._table.cleaned(columns, time))

    @property
    def estimated_total(self) -> float | None:
        """How many rows a finished file has, from those that were read so far."""
        return None if self._source.live else self._count / max(self._source.fraction_read, 1e-9)

    def sample(self, count: int) -> Cells | None:
        """The first rows, however the input was cut up. They are still to be iterated over."""
        held: list[Cells] = []
        while self._count < count and (cells := next(self._blocks, None)) is not None:
            held.append(cells)
        if not held:
            return None
        joined = Cells.joined(held)
        self._blocks = chain([joined], self._blocks)
        return joined[:count]

    def __iter__(self) -> Iterator[Cells]:
        for cells in self._blocks:
            for start in range(0, len(cells), CHUNK_ROWS):
                yield cells[start : start + CHUNK_ROWS]

    def _counted(self, blocks: Iterator[Cells]) -> Iterator[Cells]:
        for cells in filter(len, blocks):
            self._count += len(cells)
            yield cells


class BadRow(CommandError):
    """A fault in one of some rows, which the rows before it do not share."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")
        self.line = line
