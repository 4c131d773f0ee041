"""Weighted counts, means and centred scatters: all that a piece in many dimensions keeps."""

from typing import NamedTuple

import numpy as np

from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, helper, kernel


class Moments(NamedTuple):
    """One row for each piece."""

    counts: Array
    means: Array
    scatters: Array  # sums of the outer products of the offsets from the mean

    @classmethod
    def zeros(cls, size: int, dims: int) -> "Moments":
        return cls(np.zeros(size), np.zeros((size, dims)), np.zeros((size, dims, dims)))

    def take(self, rows: Array | slice) -> "Moments":
        """A copy of some rows."""
        return Moments(*(np.array(array[rows]) for array in self))

    def with_room(self, size: int) -> "Moments":
        return Moments(*(grown(array, (size, *array.shape[1:])) for array in self))

    def along(self, axes: Array) -> "Moments":
        """A copy with its axes in another order."""
        arrays = self.counts, self.means[:, axes], self.scatters[:, axes][:, :, axes]
        return Moments(*(np.array(array, order="C") for array in arrays))

    def with_axes(self, at: int, values: Array) -> "Moments":
        """Insert axes on which every example so far had these values."""
        places = [at] * len(values)
        scatters = np.insert(np.insert(self.scatters, places, 0, axis=1), places, 0, axis=2)
        means = np.insert(self.means, places, values, axis=1)
        return Moments(self.counts, np.ascontiguousarray(means), np.ascontiguousarray(scatters))


def spread_of(moments: Moments, at: int, axes: Array) -> tuple[Array, Array]:
    """A row's means and variances along some axes."""
    return moments.means[at, axes], moments.scatters[at, axes, axes] / (moments.counts[at] or 1)


def scales_of(moments: Moments, at: int) -> tuple[Array, Array]:
    """A row's standard deviations, and which of them are more than rounding."""
    scales = np.sqrt(moments.scatters[at].diagonal() / moments.counts[at])
    return scales, scales > np.maximum(1e-14 * np.abs(moments.means[at]), 1e-140)


@kernel
def clear(moments: Moments, at: int) -> None:
    moments.counts[at] = 0.0
    scatter = moments.scatters[at]
    for i in range(len(scatter)):
        moments.means[at, i] = 0.0
        for j in range(len(scatter)):
            scatter[i, j] = 0.0


@kernel
def add_point(moments: Moments, at: int, point: Array, weight: float, keep: float) -> None:
    """Add a point to a row, after multiplying the weight of its earlier ones by `keep`."""
    before, mean, scatter = keep * moments.counts[at], moments.means[at], moments.scatters[at]
    share = weight / (before + weight)
    for i in range(len(mean)):
        pull, row = before * share * (point[i] - mean[i]), scatter[i]
        for j in range(len(mean)):
            row[j] = keep * row[j] + pull * (point[j] - mean[j])
    for i in range(len(mean)):
        mean[i] = mean[i] + share * (point[i] - mean[i]) if before else point[i]
    moments.counts[at] = before + weight


@helper
def add_row(moments: Moments, at: int, other: Moments, source: int, weight: float) -> None:
    """Add all the points of another row, each with its weight multiplied."""
    before, mean, scatter = moments.counts[at], moments.means[at], moments.scatters[at]
    added, theirs = weight * other.counts[source], other.means[source]
    if added == 0:
        return
    share = added / (before + added)
    for i in range(len(mean)):
        pull, row, their_row = (
            before * share * (theirs[i] - mean[i]),
            scatter[i],
            other.scatters[source, i],
        )
        for j in range(len(mean)):
            row[j] += weight * their_row[j] + pull * (theirs[j] - mean[j])
    for i in range(len(mean)):
        mean[i] = mean[i] + share * (theirs[i] - mean[i]) if before else theirs[i]
    moments.counts[at] = before + added
