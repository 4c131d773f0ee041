"""The codes that a Hamming classifier remembers, within a budget."""

from functools import partial
from typing import Any

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.neighbourhoods import Links
from streamlearn.merging.stopping import Budget
from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array
from streamlearn.reuse.hamming import BLOCK, NEAREST, ROW, apart, link, pack, search, tabulate

_NO_TABLES = np.empty((0, 256), np.int64)
# The share of the budget that is freed at a time. More is faster, and remembers less.
_HEADROOM = 0.1


class Memory:
    """Each row is a code, a class, how many examples it stands for, and one of those examples."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.examples: list[dict[Any, Any]] = []
        self.width = 0  # columns
        self.classes = 0
        self._planes = np.zeros((1, 0, 0), np.uint64)
        self._rows = np.zeros(0, ROW)
        self._make_scratch()

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("budget", "examples", "width", "classes")}
        return state | {
            "_planes": self._planes[:, :, : len(self)].copy(),
            "_rows": self.rows.copy(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._make_scratch()

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def rows(self) -> Array:
        return self._rows[: len(self)]

    def weigh(self, weights: Array) -> None:
        """Make a difference in each column count this much, until the next `add`."""
        tables = np.empty((8 * self._planes.shape[1], 256), np.int64)
        tabulate(weights, tables)
        self._set_tables(tables)

    def search(self, code: Array) -> int:
        """The nearest class."""
        return search(self.index, len(self.examples), code, self.scratch, False)

    def survey(self, code: Array) -> tuple[int, list[tuple[int, int, int]]]:
        """The nearest class, and for every class the fields of `NEAREST`."""
        nearest = np.empty(self.classes, NEAREST)
        return search(self.index, len(self.examples), code, nearest, True), nearest.tolist()

    def add(self, code: Array, label: int, x: dict[Any, Any], count: int = 1) -> None:
        """Remember an example. In a column that is new, all the earlier ones have code 0."""
        size = len(self)
        self._fit(code, len(code), label + 1, size + 1)
        self._set_tables(_NO_TABLES)
        self.search(code)
        distance, _, row = self.scratch[label].item()
        if distance == 0:
            self._rows["count"][row] += count
            return
        pack(code, self._query)
        self._planes[:, :, size], self._rows[size] = self._query[:-1], (label, count)
        self.examples.append(x)
        if size >= max(self.budget, 2 * self.classes):
            self._shrink()

    def codes(self, rows: Any = slice(None)) -> Array:
        """Some rows' codes, unpacked."""
        words = np.ascontiguousarray(
            self._planes[:, :, : len(self)][:, :, rows].swapaxes(1, 2), "<u8"
        )
        bits = np.unpackbits(words.view(np.uint8), axis=2, count=self.width, bitorder="little")
        return sum(plane.astype(np.int32) << p for p, plane in enumerate(bits))  # type: ignore[return-value]

    def set_column(self, column: int, codes: Array) -> None:
        self._fit(codes, column + 1, 0, 0)
        self._set_tables(_NO_TABLES)
        word, bit = column // 64, np.uint64(column % 64)
        for p, plane in enumerate(self._planes[:, word, : len(self)]):
            plane &= ~(np.uint64(1) << bit)
            plane |= ((codes >> p) & 1).astype(np.uint64) << bit

    def _fit(self, codes: Array, width: int, classes: int, size: int) -> None:
        depth = int(codes.max()).bit_length() if len(codes) else 0
        full = size > len(self._rows)
        if full or depth > len(self._planes) or width > self.width or classes > self.classes:
            self.width, self.classes = max(self.width, width), max(self.classes, classes)
            room = 8 * (size * 3 // 16 + 1) if full else 0
            self._planes = grown(self._planes, (depth, -(-self.width // 64), room))
            self._rows = grown(self._rows, (room,))
            self._make_scratch()

    def _set_tables(self, tables: Array) -> None:
        self.index = self._planes, self._rows, tables, self._query, self._block
        self.weighed = tables is not _NO_TABLES

    def _make_scratch(self) -> None:
        self._query = np.zeros((len(self._planes) + 1, self._planes.shape[1]), np.uint64)
        self._block = np.zeros(BLOCK, np.int64)
        self._set_tables(_NO_TABLES)
        self.scratch = np.zeros(self.classes, NEAREST)

    def _shrink(self) -> None:
        """Merge within the classes that have the most rows, so that a rare one loses none."""
        labels = self.rows["label"]
        sizes, goal = np.bincount(labels), max((1 - _HEADROOM) * self.budget, self.classes)
        most = int(sizes.max())
        while np.minimum(sizes, most).sum() > goal:
            most -= 1
        keep = np.ones(len(self), bool)
        for label in np.flatnonzero(sizes > most):
            members = np.flatnonzero(labels == label)
            keep[members] = False
            keep[self._merged(members, most)] = True
        kept = np.flatnonzero(keep)
        self._planes[:, :, : len(kept)] = self._planes[:, :, kept]
        self._rows[: len(kept)] = self._rows[kept]
        self.examples = [self.examples[row] for row in kept.tolist()]

    def _merged(self, members: Array, count: int) -> Array:
        """Merge the nearest codes, each pair into the commoner, and return the rows left."""
        planes, counts = np.ascontiguousarray(self._planes[:, :, members]), self._rows["count"]
        neighbours = np.empty((len(members), 2), np.int64)
        link(planes, self._query, np.empty(len(members), np.int64), neighbours)

        def merge(a: int, b: int) -> int:
            a, b = (a, b) if counts[members[a]] > counts[members[b]] else (b, a)
            counts[members[a]] += counts[members[b]]
            return a

        merger = Merger(partial(apart, planes), merge, Budget(count), Links(neighbours.tolist()))
        merger.extend(range(len(members)))
        merger.run()
        return members[merger.pieces]
