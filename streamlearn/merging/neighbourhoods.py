"""Which pieces may merge with which."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

Pair: TypeAlias = tuple[int, int]


class Neighbourhood(Protocol):
    """Knows the pieces by their ids.

    Every change is one exchange: the pieces `gone` leave, and `piece` arrives under the id `new`
    (`None` if nothing arrives). A pair lasts until one of its pieces leaves.
    """

    def pairs(self, gone: tuple[int, ...], new: int | None, piece: Any) -> Iterable[Pair]:
        """The pairs that the exchange would create. This must change nothing."""

    def exchange(self, gone: tuple[int, ...], new: int | None, piece: Any) -> None:
        """Make the exchange."""

    def __iter__(self) -> Iterator[int]:
        """The ids, in the order in which to list the pieces."""


_END = -1  # closes the ring: the first piece follows it, and the last precedes it


class Chain:
    """Pieces in a row, each a neighbour of the next. Every change takes O(1).

    A new piece joins the end. A merged piece takes the place of its parts, and the row closes over
    a removed one. In a pair, the earlier piece comes first.
    """

    def __init__(self) -> None:
        self._before = {_END: _END}
        self._after = {_END: _END}

    def pairs(self, gone: tuple[int, ...], new: int | None, piece: Any) -> list[Pair]:
        left, right = self._around(gone)
        if new is None:
            return [] if _END in (left, right) else [(left, right)]
        pairs = [] if left == _END else [(left, new)]
        if right != _END:
            pairs.append((new, right))
        return pairs

    def exchange(self, gone: tuple[int, ...], new: int | None, piece: Any) -> None:
        left, right = self._around(gone)
        before, after = self._before, self._after
        for old in gone:
            del before[old], after[old]
        if new is not None:
            after[left], before[new] = new, left
            left = new
        after[left], before[right] = right, left

    def __iter__(self) -> Iterator[int]:
        current = self._after[_END]
        while current != _END:
            yield current
            current = self._after[current]

    def _around(self, gone: tuple[int, ...]) -> Pair:
        if gone:
            return self._before[gone[0]], self._after[gone[-1]]
        return self._before[_END], _END


class Links:
    """Pieces whose neighbours are known in advance. A merged piece has those of both its parts.

    Parameters
    ----------
    neighbours
        For each piece, in the order of adding, the positions in that order of some that it may
        merge with. Add them all before the first merge.
    """

    def __init__(self, neighbours: Sequence[Iterable[int]]) -> None:
        self._earlier: list[set[int]] = [set() for _ in neighbours]
        for a, others in enumerate(neighbours):
            for b in others:
                if a != b:
                    self._earlier[max(a, b)].add(min(a, b))
        self._links: dict[int, set[int]] = {}

    def pairs(self, gone: tuple[int, ...], new: int | None, piece: Any) -> list[Pair]:
        return [] if new is None else [(other, new) for other in self._around(gone, new)]

    def exchange(self, gone: tuple[int, ...], new: int | None, piece: Any) -> None:
        links = self._links
        if new is not None:
            links[new] = self._around(gone, new)
            for other in links[new]:
                links[other].add(new)
        for old in gone:
            for other in links.pop(old):
                links[other].discard(old)

    def __iter__(self) -> Iterator[int]:
        return iter(self._links)

    def _around(self, gone: tuple[int, ...], new: int) -> set[int]:
        if not gone:
            return self._earlier[new]
        return (self._links[gone[0]] | self._links[gone[-1]]).difference(gone)
