"""Delimited text as chunks of cells, the same however the bytes were cut up."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.dialect import UNSTATED, Dialect
from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.source import Source

ROW_LIMIT_BYTES = 1_000_000
# Rarest in ordinary text first: a semicolon-separated header may well hold a comma.
SEPARATORS = "\t;,"
TOO_LONG = "the row is longer than 1 MB; is a line break or a closing quotation mark missing?"
CSV_FAULTS = {
    "field larger": TOO_LONG,
    "new-line character": "a line ends in a bare carriage return; use LF or CRLF",
}


@dataclass
class Cells:
    """Rows of text, null where a cell is empty, and the line on which each row starts."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Cells":
        frame = self.frame[rows] if isinstance(rows, slice) else self.frame.filter(rows)
        return Cells(frame, self.lines[rows])

    def column(self, index: int) -> pl.Series:
        return self.frame.to_series(index)

    def first_row(self) -> list[str]:
        return [cell or "" for cell in self.frame.row(0)]


class Table:
    """Splits a source into rows as wide as its first, leaving out the empty ones.

    A fault is raised only after every row before it has been yielded.
    """

    def __init__(self, source: Source, dialect: Dialect = UNSTATED) -> None:
        self._source = source
        self._chosen_separator = dialect.separator
        self._separator = ","
        self._names: list[str] = []
        self._line = 1
        self._pending = b""

    def __iter__(self) -> Iterator[Cells]:
        for block in self._source.blocks():
            self._pending += block
            yield from self._complete_rows()
        if self._source.interrupt:
            return  # What is left is a half-written row.
        self._pending += b"\n"
        yield from self._complete_rows()
        if self._pending:
            raise CommandError(f"line {self._line}: a quotation mark is never closed")

    def _complete_rows(self) -> Iterator[Cells]:
        if self._line == 1:
            self._pending = self._pending.removeprefix(codecs.BOM_UTF8)
        data = self._pending
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
        too_long = np.flatnonzero(np.diff(ends, prepend=0) > ROW_LIMIT_BYTES)
        if len(too_long):
            ends = ends[: too_long[0]]
        first_line = self._line
        if len(ends) and not self._names:
            yield from self._parse_any(data[: ends[-1]], only_first=True)
        done = self._line - first_line
        if done < len(ends):
            start = ends[done - 1] if done else 0
            yield from self._parse(data[start : ends[-1]], ends[done:] - start)
        done = self._line - first_line
        self._pending = data[ends[done - 1] :] if done else data
        if len(self._pending) > ROW_LIMIT_BYTES:
            raise CommandError(f"line {self._line}: {TOO_LONG}")

    def _parse(self, data: bytes, ends: NDArray[np.int64]) -> Iterator[Cells]:
        """Plain rows go to polars, which is fast but pads short rows and cannot name a line."""
        if not self._is_plain(data, ends):
            yield from self._parse_any(data)
            return
        # The made-up header stops polars from taking a chunk's first bytes for a file signature.
        header = self._separator.join(self._names).encode() + b"\n"
        frame = pl.read_csv(
            header + data, separator=self._separator, quote_char=None, infer_schema=False
        )
        lines = np.arange(self._line, self._line + len(ends))
        self._line += len(ends)
        yield from _tidied(Cells(frame, lines), strip=b" " in data or b"\t" in data)

    def _is_plain(self, data: bytes, ends: NDArray[np.int64]) -> bool:
        """Is it UTF-8 without quotes or stray returns, with the right cell count on each line?"""
        if not self._names or b'"' in data:
            return False
        if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
            return False
        try:
            data.decode()
        except UnicodeDecodeError:
            return False
        marks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(self._separator))
        each = len(self._names) - 1
        if len(marks) != each * len(ends):
            return False
        return each == 0 or bool(
            (marks[each - 1 :: each] < ends).all() and (marks[each::each] >= ends[:-1]).all()
        )

    def _parse_any(self, data: bytes, only_first: bool = False) -> Iterator[Cells]:
        rows: list[list[str]] = []
        lines: list[int] = []
        fault = None
        try:
            for line, row in self._records(data):
                if not "".join(row).strip():
                    continue
                self._names = self._names or [f"column{index}" for index in range(len(row))]
                rows.append(row if len(row) == len(self._names) else self._trimmed(row, line))
                lines.append(line)
                if only_first:
                    break
        except CommandError as error:
            fault = error
        if rows:
            schema = dict.fromkeys(self._names, pl.String)
            frame = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
            yield from _tidied(Cells(frame, np.array(lines)), strip=True)
        if fault:
            raise fault

    def _records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each complete record with its line. One whose quotes are still open is left to wait."""
        if not self._names:
            self._separator = self._chosen_separator or _separator_of(data)
        exhausted = False

        def text_lines() -> Iterator[str]:
            nonlocal exhausted
            yield from map(bytes.decode, io.BytesIO(data))
            exhausted = True

        csv.field_size_limit(ROW_LIMIT_BYTES)
        reader = csv.reader(
            text_lines(), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        first_line = self._line
        try:
            for row in reader:
                line, self._line = self._line, first_line + reader.line_num
                yield line, row
        except UnicodeDecodeError as error:
            raise CommandError(
                f"line {self._line} is not UTF-8 text; save the table as CSV in UTF-8"
            ) from error
        except csv.Error as error:
            if not exhausted:
                known = (cause for start, cause in CSV_FAULTS.items() if start in str(error))
                cause = next(known, f"badly quoted cell ({error})")
                raise CommandError(f"line {self._line}: {cause}") from error

    def _trimmed(self, row: Sequence[str], line: int) -> list[str]:
        """Drop empty cells past the last column, and refuse any other ragged row."""
        width = len(self._names)
        if len(row) < width or "".join(row[width:]).strip():
            text = quoted(self._separator.join(row))
            raise CommandError(
                f"line {line}: {text} has {len(row)} cell{'s' * (len(row) != 1)}, but the first "
                f"row has {width}; the table must have no title, notes or decimal commas"
            )
        return list(row[:width])


def _separator_of(data: bytes) -> str:
    """The separator of the first row that is not blank, ignoring what is in quotes."""
    unquoted = re.sub(rb'"[^"]*("|$)', b"x", data[:ROW_LIMIT_BYTES])
    row = next((line for line in io.BytesIO(unquoted) if line.strip()), b"")
    return next((mark for mark in SEPARATORS if mark.encode() in row), ",")


def _tidied(cells: Cells, strip: bool) -> Iterator[Cells]:
    """Cells without surrounding spaces, and rows with at least one cell."""
    if strip:
        frame = cells.frame.select(pl.all().str.strip_chars(" \t"))
        cells = Cells(frame.select(pl.when(pl.all() != "").then(pl.all())), cells.lines)
    if cells.column(0).has_nulls():
        filled = cells.frame.select(pl.any_horizontal(pl.all().is_not_null()))
        cells = cells[filled.to_series().to_numpy()]
    if len(cells):
        yield cells
