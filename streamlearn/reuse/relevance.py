"""Each classifier's mutual information with the target, kept up to date example by example."""

import math
from typing import Any

import numpy as np

from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, inlined, kernel

_TABLED = 4096
_N_LOG_N = np.r_[0, np.arange(1, _TABLED) * np.log2(np.arange(1, _TABLED))]


@inlined
def _n_log_n(n: int) -> float:
    return _N_LOG_N[n] if n < _TABLED else n * math.log2(n)


@kernel
def _count(
    cells: Array, counts: Array, sums: Array, used: int, first: int, codes: Array, y: int, n: int
) -> int:
    """Count one code for the columns from `first` on. Returns the cells used, or -1 for no room."""
    needed = used
    for k in range(len(codes)):
        if codes[k] >= cells.shape[1]:
            return -1
        needed += cells[first + k, codes[k]] == 0
    if needed > len(counts):
        return -1
    for k in range(len(codes)):
        if cells[first + k, codes[k]] == 0:
            cells[first + k, codes[k]] = used
            used += 1
        row = counts[cells[first + k, codes[k]]]
        joint, alone = row[1 + y], row[0]
        sums[first + k] += (
            _n_log_n(joint + n) - _n_log_n(joint) - _n_log_n(alone + n) + _n_log_n(alone)
        )
        row[1 + y], row[0] = joint + n, alone + n
    return used


class Relevance:
    """Over `Coder`'s columns. Abstaining counts as one more label."""

    def __init__(self) -> None:
        self._cells = np.zeros(
            (0, 2), np.int32
        )  # each column's and code's row of counts; 0 is none
        self._counts = np.zeros((1, 1), np.int64)  # in all, then for each class
        self._used = 1
        self._sums = np.zeros(0)  # minus the examples' count times their entropy given the column
        self.totals: list[int] = []  # for each class

    def update(self, code: Array, y: int, n: int = 1) -> None:
        """Count n examples. In a column that is new, all the earlier ones had code 0."""
        known = len(self._sums)
        if len(code) > known:
            self.recount(
                known,
                np.zeros((len(self.totals), len(code) - known), np.int32),
                range(len(self.totals)),
                self.totals,
            )
        self.totals += [0] * (y + 1 - len(self.totals))
        self.totals[y] += n
        self._add(0, code, y, n)

    def recount(self, first: int, codes: Array, classes: Any, weights: Any) -> None:
        """Count some columns afresh, from a row of their codes for each remembered example."""
        stop = first + codes.shape[1]
        self._cells = grown(self._cells, (stop, 0))
        self._sums = grown(self._sums, (stop,))
        self._sums[first:stop] = 0
        self._counts[self._cells[first:stop]] = 0
        for code, y, weight in zip(np.ascontiguousarray(codes), classes, weights, strict=True):
            self._add(first, code, int(y), int(weight))

    @property
    def bits(self) -> Array:
        """The mutual information of each column."""
        count = sum(self.totals)
        entropy = -sum(n * math.log2(n / count) for n in self.totals if n)
        bits = (self._sums + entropy) / max(count, 1)
        return np.where(bits > 1e-12, bits, 0.0)

    def _add(self, first: int, code: Array, y: int, n: int) -> None:
        if y + 1 >= self._counts.shape[1]:
            self._counts = grown(self._counts, (0, y + 2))
        while (
            used := _count(self._cells, self._counts, self._sums, self._used, first, code, y, n)
        ) < 0:
            if code.max() >= self._cells.shape[1]:
                self._cells = grown(self._cells, (0, 2 * int(code.max())))
            else:
                self._counts = grown(self._counts, (3 * self._used // 2 + len(code), 0))
        self._used = used
