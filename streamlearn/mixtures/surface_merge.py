"""Merging cells into flat patches, and finding each patch's dimension."""

import math

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.nearest import Nearest
from streamlearn.mixtures.surface_cells import join, separations, spacing
from streamlearn.mixtures.surface_patches import Patches
from streamlearn.numerics.compile import Array, Steady, kernel
from streamlearn.numerics.moments import Moments, add_row, clear, scales_of

_KERNEL = (
    0.05  # a patch's prior scatter, of the cells' squared spacing: less trusts few points more
)
_DOUBLING = 0.15  # nats an example that e times as many patches must win: less follows noise
_FLAT = 0.12  # a direction with less of the longest one's variance than this is across the patch
_CLEAR = 0.03, 0.4  # outside these shares, a direction is judged without the neighbours
_FEW = 20  # examples, below which a patch's own shape is never clear
_VOTERS = 7  # patches that settle a doubtful direction: more is steadier, and blurs junctions
_EXTENT = 2.0  # deviations from a patch's centre to its edge: less leaves gaps, more overhangs
_FAR = 20.0  # central ranges beyond which a few examples are strays, and set no scale
_FLOOR = 1e-12  # variance, in scaled units, that rounding cannot be told from


def without_strays(cells: Moments) -> Moments:
    """Leave out cells that are nearly empty beside the others, or light and very far away."""
    counts, means, _ = cells
    low, high = np.quantile(means, [0.05, 0.95], axis=0, method="nearest")
    far = ((np.maximum(low - means, means - high) > _FAR * (high - low)) & (high > low)).any(axis=1)
    if counts[far].sum() > 0.05 * counts.sum():
        far[:] = False
    return cells.take(~far & (counts >= math.sqrt(np.median(counts[~far])) / 2))


@kernel
def _pool(moments: Moments) -> None:
    for at in range(1, len(moments.counts)):
        add_row(moments, 0, moments, at, 1.0)


def units(cells: Moments, standardize: bool) -> tuple[Array, Array]:
    """The origin, and what to multiply each feature by to give it unit variance."""
    pooled = cells.take(slice(None))
    _pool(pooled)
    deviations, varies = scales_of(pooled, 0)
    widest = deviations[varies].max() if varies.any() else 1.0
    return pooled.means[0].copy(), 1 / np.where(varies & standardize, deviations, widest)


@kernel
def _volume(moments: Moments, prior: float, room: Array, at: int) -> float:
    """Half the count times the log determinant of the covariance."""
    count, dims, total = moments.counts[at], len(room), 0.0
    share = 1 / count
    for i in range(dims):
        row, scatter = room[i], moments.scatters[at, i]
        for j in range(i + 1):
            row[j] = scatter[j] * share
        row[i] += prior * share + _FLOOR * (1 + row[i])
    # Only the pivots are needed, and elimination vectorises where Cholesky's dot products do not.
    for last in range(dims - 1, -1, -1):
        pivots = room[last]
        if not pivots[last] > 0:
            return 1e100
        total += math.log(pivots[last])
        inverse = 1 / pivots[last]
        for i in range(last):
            row, factor = room[i], pivots[i] * inverse
            for j in range(i + 1):
                row[j] -= factor * pivots[j]
    return count * total / 2


@kernel
def _cost(moments: Moments, prior: float, room: Array, volumes: Array, a: int, b: int) -> float:
    spare = len(volumes)
    clear(moments, spare)
    add_row(moments, spare, moments, a, 1.0)
    add_row(moments, spare, moments, b, 1.0)
    return float(_volume(moments, prior, room, spare) - volumes[a] - volumes[b])


_VOLUME, _COST, _JOIN = Steady(_volume), Steady(_cost), Steady(join)


def _merged(cells: Moments, prior: float) -> Moments:
    """The best patches on the way from all the cells to one.

    Joining two halves of a flat patch loses as much in spread as it saves in saying which half an
    example is in, so what is left of a merge's cost measures the bend.
    """
    size, dims = cells.means.shape
    work, room = cells.with_room(size + 1), np.empty((dims, dims))
    volumes = np.array([_VOLUME.call(work, prior, room, at) for at in range(size)])
    price = dims * (dims + 3) / 2 + 1
    pairs, losses = [], [0.0]

    def merge(a: int, b: int) -> int:
        left, right, before = work.counts[a], work.counts[b], volumes[a] + volumes[b]
        volumes[a] = _VOLUME.call(work, prior, room, _JOIN.call(work, a, b))
        saved = left * math.log1p(right / left) + right * math.log1p(left / right)
        pairs.append((a, b))
        losses.append(volumes[a] - before - saved - price)
        return a

    def cost(a: int, b: int) -> float:
        return _COST.call(work, prior, room, volumes, a, b)

    merger: Merger[int] = Merger(cost, merge, None, Nearest(work.means.__getitem__, 4))
    merger.extend(range(size))
    merger.run()
    sizes = size - np.arange(len(losses))
    scores = np.cumsum(losses) + _DOUBLING * cells.counts.sum() * np.log(sizes)
    kept = np.ones(size, bool)
    for a, b in pairs[: scores.argmin()]:
        join(cells, a, b)
        kept[b] = False
    return cells.take(kept)


def _dimensions(counts: Array, centres: Array, variances: Array) -> Array:
    """Count the long directions. A narrow piece of a sheet is told from a curve by its company."""
    shares = variances / np.maximum(variances[:, :1], _FLOOR)
    if len(counts) >= _VOTERS:
        voters = np.argsort(separations(centres), axis=1, kind="stable")[:, :_VOTERS]
        doubtful = (shares > _CLEAR[0]) & (shares < _CLEAR[1]) | (counts < _FEW)[:, None]
        shares = np.where(doubtful, np.median(shares[voters], axis=1), shares)
    return np.asarray(np.cumprod(shares > _FLAT, axis=1).sum(axis=1), np.int64)


def patches_of(cells: Moments, standardize: bool) -> Patches:
    cells = without_strays(cells)
    origin, scales = units(cells, standardize)
    scaled = Moments(
        cells.counts, (cells.means - origin) * scales, cells.scatters * scales * scales[:, None]
    )
    prior = _KERNEL * spacing(scaled.means)
    counts, centres, scatters = _merged(scaled, prior)
    covariances = scatters / counts[:, None, None]
    variances, axes = np.linalg.eigh(covariances)
    variances = np.maximum(variances[:, ::-1], 0)
    ridges = prior / counts + _FLOOR * (1 + variances[:, 0])
    return Patches(
        origin,
        scales,
        counts,
        centres,
        _dimensions(counts, centres, variances),
        np.ascontiguousarray(axes[:, :, ::-1].transpose(0, 2, 1)),
        _EXTENT * np.sqrt(variances),
        covariances + ridges[:, None, None] * np.eye(len(origin)),
    )
