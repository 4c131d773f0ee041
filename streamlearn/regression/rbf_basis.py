"""Gaussian bumps and a constant: their values, their widths, and their output weights."""

import math
from typing import NamedTuple

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, kernel
from streamlearn.numerics.nearest import squared_distances
from streamlearn.numerics.outliers import tame

LEAST_RIDGE = 1e-8  # less fits clean data more closely, until rounding takes over
_FARTHEST = 1e100  # in widths: keeps squared distances finite
_FAINTEST = 200.0  # an exponent beyond which products of bumps would be denormal, and slow
_STEPS = 8  # of the width search in one review: more finds widths sooner, and takes longer
_FIRST_STEP = 0.15  # in log width
_PRIOR = 0.5  # holds each log width near the usual one: more suits few examples, less many inputs


class Basis(NamedTuple):
    origin: Array  # each feature's mean, which stands in when it is missing
    scales: Array  # 1 / width for each feature, or 0 if it is ignored
    centers: Array  # one column each, in the features' own units

    def place(self, rows: Array) -> Array:
        """Rows in units of the width."""
        placed: Array = (rows - self.origin) * self.scales
        placed[np.isnan(placed)] = 0
        return placed.clip(-_FARTHEST, _FARTHEST)

    def values(self, rows: Array) -> Array:
        """A column of ones, and a column for each bump."""
        return design(self.place(rows), self.place(self.centers.T))


@inlined
def bump(square: float) -> float:
    """A bump's height at a squared distance."""
    return math.exp(-min(0.5 * square, _FAINTEST))


@kernel
def _exponents(points: Array, columns: Array, out: Array) -> None:
    for at in range(len(points)):
        row = out[at]
        squared_distances(columns, points[at], row[1:])
        row[0] = 0.0
        for i in range(len(row)):
            row[i] = -min(0.5 * row[i], _FAINTEST)


def design(points: Array, centers: Array) -> Array:
    values = np.empty((len(points), len(centers) + 1))
    _exponents(np.ascontiguousarray(points), np.ascontiguousarray(centers.T), values)
    return np.exp(values, out=values)  # numpy's is vectorised, and numba's is not


def tune(
    points: Array, centers: Array, targets: Array, stretch: Array | None, ridge: float
) -> tuple[Array, float]:
    """Climb the marginal likelihood in the ridge and in the log of each axis's scale.

    A `stretch` of None keeps the scales. Steps follow the gradient's sign (Rprop), as its size
    varies by many orders between clean and noisy data. The best setting seen is returned.
    """
    count, dims = points.shape
    usual = -0.5 * math.log(max(dims, 1))
    logs = np.zeros(dims) if stretch is None else stretch
    steps, last = np.full(dims, _FIRST_STEP), np.zeros(dims)
    best = math.inf, logs, ridge
    for _ in range(_STEPS if count > 2 and targets.any() else 0):
        at, around = points * np.exp(logs), centers * np.exp(logs)
        values = design(at, around)
        powers, axes = np.linalg.eigh(values.T @ values)
        powers = np.maximum(powers, 0)
        inverse = (axes / (powers + ridge)) @ axes.T
        weights = axes @ (targets @ values @ axes / (powers + ridge))
        misses = targets - values @ weights
        noise = (misses @ misses + ridge * weights @ weights) / count
        loss = count * math.log(noise) + np.log1p(powers / ridge).sum()
        loss += _PRIOR * ((logs - usual) ** 2).sum()
        if loss < best[0]:
            best = loss, logs, ridge
        used = (powers / (powers + ridge)).sum()
        ridge = min(max(used * noise / max(weights @ weights, 1e-300), LEAST_RIDGE), count)
        if stretch is not None:
            pull = ((np.outer(misses / noise, weights) - values @ inverse) * values)[:, 1:]
            slope = pull.sum(1) @ at**2 + pull.sum(0) @ around**2
            slope -= 2 * (at * (pull @ around)).sum(0)
            sign = np.sign(slope + _PRIOR * (logs - usual))
            steps = steps * np.where(sign * last < 0, 0.5, 1.2)
            logs, last = logs - sign * steps, sign
    return best[1], best[2]


def fitted(values: Array, targets: Array, ridge: float) -> Array:
    """The triangle R of the least-squares problem, with Qᵀ times the targets as its last column."""
    size = values.shape[1]
    rows = np.vstack(
        [np.column_stack([values, targets]), math.sqrt(ridge) * np.eye(size, size + 1)]
    )
    return np.ascontiguousarray(np.linalg.qr(rows, mode="r")[:size])


def solved(triangle: Array) -> Array:
    return np.linalg.solve(triangle[:, :-1], triangle[:, -1])


def error(values: Array, targets: Array, ridge: float) -> float:
    """The squared error of the best weights, with their penalty."""
    weights = solved(fitted(values, targets, ridge))
    return float(((values @ weights - targets) ** 2).sum() + ridge * weights @ weights)


def carried(
    triangle: Array, old: Array, new: Array, targets: Array, stands_for: float, ridge: float
) -> Array:
    """The triangle for a new basis, given both bases' values on a sample of the examples.

    What the old basis can represent of the new one inherits every example's evidence. The rest is
    known only on the sample, each of which `stands_for` several examples.
    """
    wanted, size = np.column_stack([new, targets]), old.shape[1]
    q, r = np.linalg.qr(np.vstack([old, math.sqrt(ridge / stands_for) * np.eye(size)]))
    projection = np.linalg.solve(r, q[: len(old)].T @ wanted)
    rest = math.sqrt(stands_for) * (wanted - old @ projection)
    values = np.vstack([triangle[:, :-1] @ projection[:, :-1], rest[:, :-1]])
    return fitted(values, np.concatenate([triangle[:, -1], rest[:, -1]]), ridge)


@helper
def _respond(
    row: Array, origin: Array, scales: Array, placed: Array, weights: Array, work: Array
) -> float:
    """The network's output. The basis's values are left at the start of `work`."""
    size = len(weights)
    point = work[size + 1 :]
    for k in range(len(row)):
        point[k] = 0.0 if math.isnan(row[k]) else (row[k] - origin[k]) * scales[k]
    squared_distances(placed, point, work[1:size])
    work[0] = 1.0
    total: float = weights[0]
    for i in range(1, size):
        work[i] = bump(work[i])
        total += weights[i] * work[i]
    return total


@kernel
def respond(
    rows: Array,
    origin: Array,
    scales: Array,
    placed: Array,
    weights: Array,
    work: Array,
    out: Array,
) -> None:
    for at in range(len(rows)):
        out[at] = _respond(rows[at], origin, scales, placed, weights, work)


@kernel
def absorb(
    row: Array,
    y: float,
    origin: Array,
    scales: Array,
    placed: Array,
    weights: Array,
    triangle: Array,
    work: Array,
    variance: float,
    seen: int,
    streak: int,
) -> tuple[float, int]:
    """Rotate an example into the triangle and solve again, in O(K²). Returns what `tame` does."""
    size = len(weights)
    y, streak = tame(
        y, _respond(row, origin, scales, placed, weights, work), variance, seen, streak
    )
    work[size] = y
    for i in range(size):
        upper, lower = triangle[i, i:], work[i : size + 1]
        length = math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
    for i in range(size - 1, -1, -1):
        total = triangle[i, size]
        for j in range(i + 1, size):
            total -= triangle[i, j] * weights[j]
        weights[i] = total / triangle[i, i]
    return y, streak
