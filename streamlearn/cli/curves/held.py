"""The input rows that may yet become vertices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamlearn.cli.reader import Batch


@dataclass(frozen=True)
class Rows:
    """Rows of the input: their numbers, times, coordinates and original text."""

    numbers: NDArray[np.int64]
    times: NDArray[Any]
    points: NDArray[np.float64]
    text: pl.DataFrame

    @classmethod
    def of(cls, batch: Batch) -> "Rows":
        points = np.column_stack(list(batch.values.values()))
        return cls(batch.numbers, batch.times, points, batch.text)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.points for part in parts]),
            pl.concat([part.text for part in parts], rechunk=True),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, at: NDArray[np.intp]) -> "Rows":
        return Rows(self.numbers[at], self.times[at], self.points[at], self.text[at])

    def numbered(self, numbers: NDArray[np.int64]) -> "Rows":
        """The rows with these numbers, out of rows that are in order."""
        return self[np.searchsorted(self.numbers, numbers)]

    def detached(self) -> "Rows":
        """A copy. Text picked out of a chunk would otherwise keep all of that chunk alive."""
        return Rows(
            self.numbers, self.times, self.points, self.text.select(pl.all() + "").rechunk()
        )
