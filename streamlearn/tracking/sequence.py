"""A read-only list of pieces that keeps them in an array."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar, overload

import numpy as np

from streamlearn.inputs.clock import Clock
from streamlearn.numerics.compile import Array

P = TypeVar("P")
_BATCH = 256  # objects made at a time while iterating
_SHOWN = 6  # pieces that a repr shows at each end


class PieceSequence(Sequence[P]):
    """Compares and adds like a list."""

    def __init__(self, records: Array, clock: Clock) -> None:
        self._records = records
        self._clock = clock

    @abstractmethod
    def _objects(self, records: Array) -> Sequence[P]: ...

    @abstractmethod
    def columns(self) -> dict[str, Array]: ...

    def to_pandas(self) -> Any:
        """A data frame with a row for each piece. An array of numbers becomes a column for each."""
        import pandas as pd

        frame = pd.DataFrame(self._flat_columns())
        for name in ("start", "end") if self._clock.zone else ():
            frame[name] = frame[name].dt.tz_localize("UTC").dt.tz_convert(self._clock.zone)
        return frame

    def to_polars(self) -> Any:
        """As `to_pandas`. Dates with a time zone are in UTC."""
        import polars as pl

        columns = self._flat_columns()
        for name in ("start", "end") if self._clock.unit == "s" else ():
            columns[name] = columns[name].astype(f"{columns[name].dtype.kind}8[ms]")
        frame = pl.DataFrame(columns)
        if self._clock.zone:
            return frame.with_columns(pl.col("start", "end").dt.replace_time_zone("UTC"))
        return frame

    def _flat_columns(self) -> dict[str, Array]:
        return {
            "_".join([name, *map(str, at)]): values[:, *at]
            for name, values in self.columns().items()
            if name not in ("lag", "settled_at")
            for at in np.ndindex(values.shape[1:])
        }

    def _repr_html_(self) -> str:
        return self.to_polars()._repr_html_()

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int) -> P: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> P | Self:
        if isinstance(index, slice):
            return type(self)(self._records[index], self._clock)
        at = range(len(self))[index]
        return self._objects(self._records[at : at + 1])[0]

    def __iter__(self) -> Iterator[P]:
        for start in range(0, len(self._records), _BATCH):
            yield from self._objects(self._records[start : start + _BATCH])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __add__(self, other: Sequence[Any]) -> list[P]:
        return [*self, *other]

    def __radd__(self, other: list[P]) -> list[P]:
        return [*other, *self]

    def __repr__(self) -> str:
        if len(self) <= 2 * _SHOWN:
            lines = [*map(repr, self)]
        else:
            hidden = f"... {len(self) - 2 * _SHOWN:,} more"
            lines = [*map(repr, self[:_SHOWN]), hidden, *map(repr, self[-_SHOWN:])]
        return "[" + ",\n ".join(lines) + "]"
