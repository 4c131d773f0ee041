"""A chunk of a table's rows, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.errors import CommandError, quoted

ROW_LIMIT_BYTES = 1_000_000
TOO_LONG = "the row is longer than 1 MB; is a line break or a closing quotation mark missing?"


@dataclass
class Cells:
    """Rows of text, null where a cell is empty, and the line on which each row starts."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> "Cells":
        schema = dict.fromkeys(column_labels(len(rows[0])), pl.String)
        frame = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
        return cls(frame, np.array(lines))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        lines = np.concatenate([part.lines for part in parts])
        return cls(pl.concat([part.frame for part in parts]), lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Cells":
        frame = self.frame[rows] if isinstance(rows, slice) else self.frame.filter(rows)
        return Cells(frame, self.lines[rows])

    def column(self, index: int) -> pl.Series:
        return self.frame.to_series(index)

    def first_row(self) -> list[str]:
        return [cell or "" for cell in self.frame.row(0)]

    def with_column(self, index: int, text: pl.Series) -> "Cells":
        return Cells(self.frame.with_columns(text.alias(self.frame.columns[index])), self.lines)

    def fault(self, row: int, index: int, names: Sequence[str], reason: str) -> CommandError:
        """The error for one cell. `reason` completes "the cell ..."."""
        text, name = quoted(self.column(index)[row] or ""), quoted(names[index])
        return CommandError(f"line {self.lines[row]}: {text} in column {name} {reason}")


def column_labels(width: int) -> list[str]:
    return [f"column{index}" for index in range(width)]


def first_true(marks: pl.Series) -> int | None:
    rows = marks.arg_true()
    return int(rows[0]) if len(rows) else None


def tidied(cells: Cells, strip: bool = True) -> Iterator[Cells]:
    """Cells without surrounding spaces, and rows with at least one cell."""
    if strip:
        frame = cells.frame.select(pl.all().str.strip_chars(" \t\xa0"))
        cells = Cells(frame.select(pl.when(pl.all() != "").then(pl.all())), cells.lines)
    if cells.column(0).has_nulls():
        filled = cells.frame.select(pl.any_horizontal(pl.all().is_not_null()))
        cells = cells[filled.to_series().to_numpy()]
    if len(cells):
        yield cells
