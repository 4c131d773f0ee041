"""A read-only list of pieces that keeps them in an array."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar, overload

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
