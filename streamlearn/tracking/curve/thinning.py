"""Forgetting points that are too many to keep, without forgetting how far off they were."""

import numpy as np

from streamlearn.numerics.compile import Array, kernel
from streamlearn.tracking.curve.path import Path, line_error

STRIDE = 64


@kernel
def keep_only(path: Path, kept: Array, weighted: bool) -> int:
    """Close up the kept points against the last of them, and return where they now start.

    Each remembers as its slack how far from the chord before it the lost points were. If
    `weighted`, it also stands for half of those on each side.
    """
    marks = path.marks
    for k in range(1, len(kept)):
        first, last = kept[k - 1], kept[k]
        marks[last].slack = line_error(path, first, last)
        if weighted:
            for i in range(first + 1, last):
                marks[first].weight += marks[i].weight / 2
                marks[last].weight += marks[i].weight / 2
    to = kept[-1] + 1
    for k in range(len(kept) - 1, -1, -1):
        at, to = kept[k], to - 1
        path.times[to], path.fresh[to] = path.times[at], path.fresh[at]
        marks[to] = marks[at]
        for axis in range(path.values.shape[1]):
            path.values[to, axis] = path.values[at, axis]
    return to


@kernel
def every_few(path: Path, tolerance: float, kept: Array) -> int:
    """A quick choice of points to keep: one in `STRIDE`. Returns how many, or 0 if too few."""
    marks, size, kept[0] = path.marks, 1, 0
    for i in range(1, len(marks)):
        if marks[i].index // STRIDE > marks[i - 1].index // STRIDE or i == len(marks) - 1:
            if line_error(path, kept[size - 1], i) > tolerance:
                return 0
            kept[size] = i
            size += 1
    return size


def ends_of(spans: Array) -> Array:
    return np.union1d(spans["first"], spans["last"])
