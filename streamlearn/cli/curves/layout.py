"""What the fields of a point mean, whichever format they came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from streamlearn.cli.columns import Columns
from streamlearn.cli.reader import Batch, label

LONGITUDE_LIMIT = 360.0
LATITUDE_LIMIT = 90.0


@dataclass(frozen=True)
class Layout:
    """`columns.values` are the coordinates, and `columns.time` is set if it is tracked."""

    columns: Columns
    geographic: bool

    @property
    def others(self) -> list[int]:
        """The fields that only ride along."""
        columns = self.columns
        used = {columns.time, *columns.values, *columns.by}
        return [index for index in range(len(columns.names)) if index not in used]

    def labels(self, indexes: Sequence[int]) -> list[str]:
        """A name for each of these fields, by which it can be told from the rest."""
        return [label(self.columns.names, index) for index in indexes]


class Points(Protocol):
    """An input of `curve`. It has a layout by the time of its first batch."""

    rows: int
    rows_skipped: int

    @property
    def layout(self) -> Layout: ...

    def __iter__(self) -> Iterator[Batch]: ...
