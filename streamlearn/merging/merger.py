"""The one best-first engine."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from sortedcontainers import SortedList

from streamlearn.merging.neighbourhoods import Chain, Neighbourhood
from streamlearn.merging.stopping import Rule

P = TypeVar("P")
_Entry = tuple[float, int, int]


class Merger(Generic[P]):
    """Merges neighbouring pieces, cheapest pair first, for as long as a rule allows.

    Pieces may be added, replaced and removed between steps. Each of those, and each step, takes
    O(log n) for every neighbour of the pieces involved. If `cost` or `merge` raises, the merger is
    left as it was. Among pairs of equal cost, the oldest merges first.

    Parameters
    ----------
    cost
        What merging two pieces would lose. Infinity means that they may not merge.
    merge
        The piece that stands for both.
    stop
        `ErrorLevel`, `Budget`, `Occam` or a function like them. Without one, everything that may
        merge does.
    neighbourhood
        Which pieces may merge. By default a `Chain`.

    Examples
    --------
    >>> from streamlearn import ErrorLevel, Merger
    >>> merger = Merger(
    ...     cost=lambda a, b: max(a + b) - min(a + b),
    ...     merge=lambda a, b: a + b,
    ...     stop=ErrorLevel(2),
    ... )
    >>> ids = merger.extend([value] for value in (1, 2, 1, 9, 8, 4))
    >>> merger.run()
    3
    >>> merger.pieces
    [[1, 2, 1], [9, 8], [4]]

    References
    ----------
    S. M. Omohundro, Best-first model merging for dynamic learning and recognition, 1992.
    """

    def __init__(
        self,
        cost: Callable[[P, P], float],
        merge: Callable[[P, P], P],
        stop: Rule | None = None,
        neighbourhood: Neighbourhood | None = None,
    ) -> None:
        self.cost = cost
        self.merge = merge
        self.stop = stop
        self.neighbourhood = Chain() if neighbourhood is None else neighbourhood
        self._pieces: dict[int, P] = {}
        self._entries: dict[int, dict[int, _Entry]] = {}  # queued pairs, by each of their ids
        self._queue: SortedList[_Entry] = SortedList()
        self._next_id = 0

    def __len__(self) -> int:
        return len(self._pieces)

    def __contains__(self, id: int) -> bool:
        return id in self._pieces

    def __getitem__(self, id: int) -> P:
        return self._pieces[id]

    @property
    def ids(self) -> list[int]:
        """The pieces' ids, in the neighbourhood's order. An id is never used twice."""
        return list(self.neighbourhood)

    @property
    def pieces(self) -> list[P]:
        """The pieces, in the neighbourhood's order."""
        return [self._pieces[id] for id in self.neighbourhood]

    @property
    def cheapest(self) -> tuple[float, int, int] | None:
        """The cost and the two ids of the best merge, if any pair may merge."""
        return self._queue[0] if self._queue else None

    def add(self, piece: P) -> int:
        """Add a piece, and return its id."""
        return self._exchange((), self._next_id, piece)

    def extend(self, pieces: Iterable[P]) -> list[int]:
        """Add pieces in turn, and return their ids."""
        return [self.add(piece) for piece in pieces]

    def replace(self, id: int, piece: P) -> int:
        """Put a piece in the place of another, and return its id."""
        self._require(id)
        return self._exchange((id,), self._next_id, piece)

    def remove(self, id: int) -> P:
        """Take a piece out, and return it."""
        piece = self._require(id)
        self._exchange((id,), None, None)
        return piece

    def step(self) -> int | None:
        """Make the cheapest merge if the rule allows it, and return the new piece's id."""
        if not self._queue:
            return None
        cost, a, b = self._queue[0]
        pieces = self._pieces
        if self.stop is not None and not self.stop(cost, len(pieces)):
            return None
        return self._exchange((a, b), self._next_id, self.merge(pieces[a], pieces[b]))

    def run(self) -> int:
        """Step until the rule says stop, and return the number of merges."""
        merges = 0
        while self.step() is not None:
            merges += 1
        return merges

    def _require(self, id: int) -> P:
        if id not in self._pieces:
            raise KeyError(f"no piece has id {id!r}: it may have been merged, replaced or removed")
        return self._pieces[id]

    def _exchange(self, gone: tuple[int, ...], new: int | None, piece: Any) -> Any:
        pieces, entries, queue = self._pieces, self._entries, self._queue
        priced = []
        for a, b in self.neighbourhood.pairs(gone, new, piece):
            cost = self.cost(piece if a == new else pieces[a], piece if b == new else pieces[b])
            if cost < math.inf:
                priced.append((cost, a, b))
            elif cost != math.inf:  # NaN would corrupt the queue's order without a sign
                raise ValueError(f"the cost of merging pieces {a} and {b} is {cost}")

        self.neighbourhood.exchange(gone, new, piece)
        for old in gone:
            del pieces[old]
            for other, entry in entries.pop(old).items():
                del entries[other][old]
                queue.remove(entry)
        if new is not None:
            pieces[new], entries[new] = piece, {}
            self._next_id += 1
        for entry in priced:
            _, a, b = entry
            if b not in entries[a]:
                entries[a][b] = entries[b][a] = entry
                queue.add(entry)
        return new

    def _check(self) -> None:
        """Assert the invariants, in O(n log n)."""
        assert sorted(self.neighbourhood) == sorted(self._pieces) == sorted(self._entries)
        listed = [entry for entries in self._entries.values() for entry in entries.values()]
        assert sorted(listed) == sorted(2 * list(self._queue))
        assert all(self._entries[a][b] == self._entries[b][a] for _, a, b in self._queue)
