"""How far a job has got in its input, whatever the input's format and chunks."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from streamlearn.cli.reader import Batch


class OtherInput(Exception):
    """The input does not start with the rows that are done. The message says how it differs."""


class Place:
    """A count and checksums of the rows done in the current file, and how they are numbered.

    A later run reads the file again, and gives each batch to `new_part`. `numbered` says that the
    times are only row numbers.
    """

    resumed = (
        *("rows", "_checksums", "_first", "_shape"),
        *("_first_number", "_next_number", "_began_as_floats", "_floats"),
    )

    def __init__(self) -> None:
        self.rows = 0
        self.numbered = False
        self._checksums: list[int] = []
        self._first: list[int] = []  # the checksums of the first row alone
        self._shape: list[Any] = []
        # A reader that starts at a rotated file has not counted the rows of the files before it,
        # nor seen their times stop being integers.
        self._first_number = self._next_number = 0
        self._began_as_floats = self._floats = False
        self._shift: int | None = None
        self._seen = 0
        self._seen_checksums: list[int] = []

    @property
    def caught_up(self) -> bool:
        return self._seen >= self.rows

    def is_successor(self, batch: Batch) -> bool:
        """Whether this batch starts another file with the same columns."""
        if self._seen or not self.rows:
            return False
        return _shape(batch) == self._shape and self._summed(split(batch, 1)[0], []) != self._first

    def next_file(self) -> None:
        """The rows from here on are those of a file that has taken the place of the last."""
        self.rows = self._seen = 0
        self._checksums, self._began_as_floats = [], self._floats
        if self._shift is None:
            self._shift = self._next_number

    def new_part(self, batch: Batch) -> Batch:
        """The rows that are not yet done, as an unbroken run would have had them."""
        if self._shift is None:
            self._shift = self._first_number - int(batch.numbers[0]) if self.rows else 0
        times = batch.times + self._shift if self.numbered else batch.times
        if self._began_as_floats and times.dtype.kind == "i":
            times = times.astype(np.float64)
        batch = replace(batch, times=times, numbers=batch.numbers + self._shift)
        if not self.caught_up:
            done, batch = split(batch, self.rows - self._seen)
            self._pass_over(done)
        return batch

    def add(self, batch: Batch) -> None:
        """Count rows from `new_part` as done."""
        if not self.rows:
            self._first, self._shape = self._summed(split(batch, 1)[0], []), _shape(batch)
            self._first_number = int(batch.numbers[0])
        self.rows = self._seen = self.rows + len(batch.times)
        self._checksums = self._summed(batch, self._checksums)
        self._next_number = int(batch.numbers[-1]) + 1
        self._floats = batch.times.dtype.kind == "f"

    def _pass_over(self, batch: Batch) -> None:
        if not self._seen:
            # The rest of a pipe may be long in coming.
            if _shape(batch) != self._shape:
                raise OtherInput("its columns differ")
            if self._summed(split(batch, 1)[0], []) != self._first:
                raise OtherInput("its first row differs")
        self._seen_checksums = self._summed(batch, self._seen_checksums)
        seen = self._seen + len(batch.times)
        if seen == self.rows and self._seen_checksums != self._checksums:
            raise OtherInput(f"its first {self.rows:,} rows differ from those that are done")
        self._seen = seen

    def _summed(self, batch: Batch, checksums: list[int]) -> list[int]:
        """A running checksum for each column, so that it does not matter where batches end."""
        times = batch.times[:0] if self.numbered else batch.times
        times = times.view(np.int64) if times.dtype.kind == "M" else times.astype(np.float64)
        columns: list[Any] = [np.ascontiguousarray(x) for x in (times, *batch.values.values())]
        if batch.keys is not None:
            columns += [(key.str.join("\n").item() + "\n").encode() for key in batch.keys]
        so_far = checksums or [0] * len(columns)
        return [zlib.crc32(*each) for each in zip(columns, so_far, strict=True)]


def split(batch: Batch, count: int) -> tuple[Batch, Batch]:
    """The first `count` rows, and the others."""

    def part(rows: slice) -> Batch:
        return replace(
            batch,
            times=batch.times[rows],
            values={name: each[rows] for name, each in batch.values.items()},
            keys=None if batch.keys is None else batch.keys[rows],
            numbers=batch.numbers[rows],
            text=batch.text[rows],
        )

    count = min(count, len(batch.times))
    return part(slice(count)), part(slice(count, None))


def _shape(batch: Batch) -> list[Any]:
    return [list(batch.values), batch.text.width, batch.times.dtype.kind == "M"]
