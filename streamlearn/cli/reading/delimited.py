"""Delimited text as chunks of cells, the same however the bytes were cut up."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.errors import CommandError, quoted
from streamlearn.cli.reading.chunks import ROW_LIMIT_BYTES, TOO_LONG, Cells, column_labels, tidied
from streamlearn.cli.reading.head import ALIGNED, Head, split

SPACES = (b" ", b"\t", b"\xa0")


class Delimited:
    """Splits UTF-8 text into rows as wide as its first, leaving out the empty ones.

    A fault is raised only after every row before it has been yielded.
    """

    def __init__(self, head: Head, first_line: int) -> None:
        self._separator = head.separator
        self._width = head.width
        self._names: list[str] = []
        self._spare_column = False
        self._line = first_line
        self._pending = b""

    def read(self, blocks: Iterable[bytes]) -> Iterator[Cells]:
        for block in blocks:
            self._pending += block
            yield from self._complete_rows()

    def check_ended(self) -> None:
        if self._pending:
            raise CommandError(f"line {self._line}: a quotation mark is never closed")

    def _complete_rows(self) -> Iterator[Cells]:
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
        yield from tidied(Cells(frame, lines), strip=any(space in data for space in SPACES))

    def _is_plain(self, data: bytes, ends: NDArray[np.int64]) -> bool:
        """Is it without quotes or comments, with the right cell count on each line?"""
        if not self._names or self._separator == ALIGNED or b'"' in data:
            return False
        if b"#" in data and b"# " in data:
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
                if not "".join(row).strip() or self._is_comment(row):
                    continue
                if not self._names:
                    self._names, self._spare_column = column_labels(len(row)), not row[-1]
                rows.append(row if len(row) == len(self._names) else self._trimmed(row, line))
                lines.append(line)
                if only_first:
                    break
        except CommandError as error:
            fault = error
        if rows:
            yield from tidied(Cells.of(rows, lines))
        if fault:
            raise fault

    def _records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each complete record with its line. One whose quotes are still open is left to wait."""
        if self._separator == ALIGNED:
            for text in io.BytesIO(data):
                self._line += 1
                yield self._line - 1, split(text.decode(), ALIGNED, self._width)
            return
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
        except csv.Error as error:
            if not exhausted:
                cause = TOO_LONG if "field larger" in str(error) else f"badly quoted cell ({error})"
                raise CommandError(f"line {self._line}: {cause}") from error

    def _is_comment(self, row: Sequence[str]) -> bool:
        """A key may start with a hash too, but its row has the table's width."""
        if self._separator == ALIGNED:
            return row[0] == "#" and bool(self._names)
        return row[0].startswith("# ") and (len(row) == 1 or len(row) != len(self._names))

    def _trimmed(self, row: Sequence[str], line: int) -> list[str]:
        """Drop empty cells past the last column, and refuse any other ragged row."""
        width = len(self._names)
        if len(row) == width - 1 and self._spare_column:
            return [*row, ""]
        if len(row) < width or "".join(row[width:]).strip():
            text = quoted(self._separator.join(row))
            raise CommandError(
                f"line {line}: {text} has {len(row)} cell{'s' * (len(row) != 1)}, but the first "
                f"row has {width}; if the table starts lower or is split wrongly, give "
                "--skip-lines or --separator"
            )
        return list(row[:width])
