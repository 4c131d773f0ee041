"""Flat patches, and the questions that they answer."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamlearn.numerics.compile import Array, helper, kernel
from streamlearn.numerics.linear import cholesky, forward, solve


@dataclass(frozen=True, eq=False)
class Patch:
    """A flat piece of a surface, in the features' own units.

    It is `center` plus any sum of the `spans`, each multiplied by a number from -1 to 1.
    """

    center: dict[Hashable, float]
    spans: list[dict[Hashable, float]]
    count: int

    @property
    def dimension(self) -> int:
        """0 for a point, 1 for a piece of a curve, 2 for a piece of a sheet, and so on."""
        return len(self.spans)


class Patches(NamedTuple):
    """One row for each patch, in coordinates that are `(features - origin) * scales`."""

    origin: Array
    scales: Array
    counts: Array
    centres: Array
    dimensions: Array
    axes: Array  # orthonormal rows, longest first
    extents: Array  # from the centre to the edge, along each axis
    covariances: Array

    def describe(self, names: list[Hashable]) -> list[Patch]:
        def named(values: Array) -> dict[Hashable, float]:
            return dict(zip(names, values.tolist(), strict=True))

        centres = self.origin + self.centres / self.scales
        spans = self.axes * self.extents[:, :, None] / self.scales
        return [
            Patch(named(centres[at]), list(map(named, spans[at, :size])), int(self.counts[at]))
            for at, size in enumerate(self.dimensions)
        ]

    def answer(self, rows: Array, project: bool) -> Array:
        """A copy of the rows with their gaps filled, and then projected if asked."""
        rows, dims = np.array(rows, order="C"), len(self.origin)
        _answer(*self, rows, project, np.empty((dims + 3, dims)))
        return rows


@helper
def _weigh(patches: Patches, at: int, point: Array, room: Array) -> int:
    """Factor a patch's covariance over the known features, put their offsets below, and count."""
    covariance, offsets, size = patches.covariances[at], room[len(point)], 0
    for i in range(len(point)):
        if not math.isnan(point[i]):
            column = 0
            for j in range(i + 1):
                if not math.isnan(point[j]):
                    room[size, column] = covariance[i, j]
                    column += 1
            offsets[size] = point[i] - patches.centres[at, i]
            size += 1
    cholesky(room, size)
    return size


@helper
def _complete(patches: Patches, point: Array, room: Array) -> None:
    """Fill the gaps from the one likeliest patch: a blend of two branches would lie on neither."""
    best, least, offsets = 0, math.inf, room[len(point)]
    for at in range(len(patches.counts)):
        size = _weigh(patches, at, point, room)
        forward(room, size, offsets)
        surprise = -math.log(patches.counts[at])
        for k in range(size):
            surprise += offsets[k] ** 2 / 2 + math.log(room[k, k])
        if surprise < least:
            best, least = at, surprise
    solve(room, _weigh(patches, best, point, room), offsets)
    filled = room[len(point) + 1]
    for i in range(len(point)):
        filled[i], known = patches.centres[best, i], 0
        for j in range(len(point)):
            if not math.isnan(point[j]):
                filled[i] += patches.covariances[best, i, j] * offsets[known]
                known += 1
    for i in range(len(point)):
        if math.isnan(point[i]):
            point[i] = filled[i]


@helper
def _along(patches: Patches, at: int, axis: int, point: Array) -> tuple[float, float]:
    """A point's coordinate on an axis of a patch, and the nearest one within the patch."""
    value, extent = 0.0, patches.extents[at, axis]
    for k in range(len(point)):
        value += patches.axes[at, axis, k] * (point[k] - patches.centres[at, k])
    return value, min(max(value, -extent), extent)


@helper
def _project(patches: Patches, point: Array, foot: Array) -> None:
    best, least = 0, math.inf
    for at in range(len(patches.counts)):
        distance = 0.0
        for k in range(len(point)):
            distance += (point[k] - patches.centres[at, k]) ** 2
        for axis in range(patches.dimensions[at]):
            value, within = _along(patches, at, axis, point)
            distance += (value - within) ** 2 - value**2
        if distance < least:
            best, least = at, distance
    for k in range(len(point)):
        foot[k] = patches.centres[best, k]
    for axis in range(patches.dimensions[best]):
        within = _along(patches, best, axis, point)[1]
        for k in range(len(point)):
            foot[k] += within * patches.axes[best, axis, k]


@kernel
def _answer(
    origin: Array,
    scales: Array,
    counts: Array,
    centres: Array,
    dimensions: Array,
    axes: Array,
    extents: Array,
    covariances: Array,
    rows: Array,
    project: bool,
    room: Array,
) -> None:
    patches = Patches(origin, scales, counts, centres, dimensions, axes, extents, covariances)
    dims = len(origin)
    point, foot = room[dims + 2], room[dims + 1]
    for at in range(len(rows)):
        row, partial = rows[at], False
        for k in range(dims):
            point[k] = (row[k] - origin[k]) * scales[k]
            partial |= math.isnan(row[k])
        if partial:
            _complete(patches, point, room)
        if project:
            _project(patches, point, foot)
        for k in range(dims):
            if project or math.isnan(row[k]):
                row[k] = origin[k] + (foot[k] if project else point[k]) / scales[k]
