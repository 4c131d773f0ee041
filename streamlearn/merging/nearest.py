"""The neighbourhood of pieces in many dimensions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from streamlearn.inputs.settings import whole
from streamlearn.merging.neighbourhoods import Pair
from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array
from streamlearn.numerics.nearest import nearest


class Nearest:
    """Each piece may merge with the `k` that are nearest when it arrives, and is never left alone.

    The nearest two pieces are always a pair, unless a removal or a merge has just made them so. A
    change scans all the positions, which takes about a microsecond for a few thousand numbers.

    Parameters
    ----------
    position
        A piece's place, as a sequence of numbers. Distances are Euclidean.
    k
        More finds cheaper merges, and prices more pairs.

    Examples
    --------
    >>> from streamlearn import Budget, Merger, Nearest
    >>> merger = Merger(
    ...     cost=lambda a, b: abs(a - b),
    ...     merge=lambda a, b: (a + b) / 2,
    ...     stop=Budget(2),
    ...     neighbourhood=Nearest(lambda z: (z.real, z.imag)),
    ... )
    >>> ids = merger.extend([0j, 9 + 9j, 1j, 9 + 7j])
    >>> merges = merger.run()
    >>> merger.pieces
    [0.5j, (9+8j)]
    """

    def __init__(self, position: Callable[[Any], Any], k: int = 3) -> None:
        self._position = position
        self._chosen = np.empty(whole("k", k) + 3, np.int64)  # the piece and two that are leaving
        self._columns = np.empty((0, 0))
        self._distances = np.empty(0)
        self._ids: list[int] = []  # by column
        self._slots: dict[int, int] = {}
        self._partners: dict[int, set[int]] = {}
        self._planned: tuple[Any, list[Pair]] = (None, [])

    def pairs(self, gone: tuple[int, ...], new: int | None, piece: Any) -> list[Pair]:
        place, pairs = None, []
        if new is not None:
            place = np.asarray(self._position(piece), float)
            if place.ndim != 1 or (self._ids and len(place) != len(self._columns)):
                raise ValueError(f"a position must be like the others, not shape {place.shape}")
            pairs = [(other, new) for other in self._near(place, gone)[: len(self._chosen) - 3]]
        for old in gone:
            for other in self._partners[old]:
                if other not in gone and self._partners[other].issubset(gone):
                    near = self._near(self._columns[:, self._slots[other]].copy(), (*gone, other))
                    partners = near[:1] if new is None else [*near[:1], new]
                    pairs += [(min(other, each), max(other, each)) for each in partners]
        self._planned = place, list(dict.fromkeys(pairs))
        return self._planned[1]

    def exchange(self, gone: tuple[int, ...], new: int | None, piece: Any) -> None:
        place, pairs = self._planned
        for old in gone:
            slot, moved = self._slots.pop(old), self._ids.pop()
            if moved != old:
                self._columns[:, slot] = self._columns[:, len(self._ids)]
                self._ids[slot], self._slots[moved] = moved, slot
            for other in self._partners.pop(old):
                self._partners[other].discard(old)
        if new is not None:
            slot = len(self._ids)
            if slot == len(self._distances):
                self._columns = grown(self._columns, (len(place), 2 * slot + 64))
                self._distances = np.empty(self._columns.shape[1])
            self._columns[:, slot], self._slots[new], self._partners[new] = place, slot, set()
            self._ids.append(new)
        for a, b in pairs:
            self._partners[a].add(b)
            self._partners[b].add(a)

    def __iter__(self) -> Iterator[int]:
        return iter(self._slots)

    def _near(self, place: Array, without: tuple[int, ...]) -> list[int]:
        ids = self._ids
        if not ids:
            return []
        found = nearest(self._columns, place, self._distances[: len(ids)], self._chosen)
        if not found:
            raise ValueError(f"a position must be finite, not {place}")
        return [ids[slot] for slot in self._chosen[:found].tolist() if ids[slot] not in without]
