"""A bounded summary of a stream: small, compact cells from which patches are merged."""

from functools import partial

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.nearest import Nearest
from streamlearn.merging.stopping import Budget
from streamlearn.numerics.compile import Array, kernel
from streamlearn.numerics.moments import Moments, add_point, add_row, clear
from streamlearn.numerics.nearest import squared_distances

_REACH = 3.0  # of a cell's variance: more starts fewer cells, and finds new ground later


@kernel
def _absorb(
    moments: Moments, size: int, scales: Array, reach: float, rows: Array, start: int, stop: int
) -> tuple[int, int]:
    """Learn rows until there is no room for a new cell. Returns the next row and the new size."""
    for at in range(start, stop):
        if size == len(moments.counts):
            return at, size
        point, best, least = rows[at], size, reach
        for cell in range(size):
            distance = 0.0
            for k in range(len(point)):
                distance += ((point[k] - moments.means[cell, k]) * scales[k]) ** 2
                if k % 8 == 7 and distance > least:
                    break
            if distance <= least:
                best, least = cell, distance
        if best == size:
            clear(moments, size)
            size += 1
        add_point(moments, best, point, 1.0, 1.0)
    return stop, size


@kernel
def join(moments: Moments, a: int, b: int) -> int:
    add_row(moments, a, moments, b, 1.0)
    return a


@kernel
def _ward(moments: Moments, scales: Array, a: int, b: int) -> float:
    distance, counts = 0.0, moments.counts
    for k in range(len(scales)):
        distance += ((moments.means[a, k] - moments.means[b, k]) * scales[k]) ** 2
    return min(distance * counts[a] * counts[b] / (counts[a] + counts[b]), 1e300)


@kernel
def _separate(centres: Array, columns: Array, table: Array) -> None:
    for at in range(len(centres)):
        squared_distances(columns, centres[at], table[at])


def separations(centres: Array) -> Array:
    """The squared distance between each two centres."""
    table = np.empty((len(centres), len(centres)))
    _separate(np.ascontiguousarray(centres), np.ascontiguousarray(centres.T), table)
    return table


def spacing(centres: Array) -> float:
    """The usual squared distance from a centre to the next."""
    if len(centres) < 2:
        return 0.0
    return float(np.median(np.partition(separations(centres), 1, axis=1)[:, 1]))


class Cells:
    """An example joins the nearest cell within reach, or starts one.

    `scales` multiply the features before any distance is taken.
    """

    def __init__(self, dims: int) -> None:
        self.moments = Moments.zeros(0, dims)
        self.size = 0
        self.reach = 0.0  # squared

    def live(self) -> Moments:
        return self.moments.take(slice(self.size))

    def absorb(self, rows: Array, start: int, stop: int, scales: Array, limit: int) -> int:
        """Learn rows until there are `limit` cells, and return the next row."""
        if self.size == len(self.moments.counts):
            self.moments = self.moments.with_room(min(2 * self.size + 8, limit))
        start, self.size = _absorb(self.moments, self.size, scales, self.reach, rows, start, stop)
        return start

    def hold(self, moments: Moments) -> None:
        self.moments, self.size = moments, len(moments.counts)

    def merge_down(self, count: int, scales: Array) -> None:
        moments = self.moments
        merger: Merger[int] = Merger(
            partial(_ward, moments, scales),
            partial(join, moments),
            Budget(count),
            Nearest(lambda at: (moments.means[at] * scales).clip(-1e150, 1e150), 2),
        )
        merger.extend(range(self.size))
        merger.run()
        self.hold(moments.take(np.sort(merger.pieces)))
        counts, means, scatters = self.moments
        variance = np.einsum("cii,i->", scatters, scales**2) / counts.sum()
        self.reach = max(spacing(means * scales), _REACH * float(variance))


def together(a: Moments, b: Moments) -> Moments:
    return Moments(*(np.concatenate(pair) for pair in zip(a, b, strict=True)))
