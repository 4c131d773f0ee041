"""Merging basis functions best-first, priced by the rise in the network's training error."""

import math

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.nearest import Nearest
from streamlearn.numerics.compile import Array, kernel
from streamlearn.numerics.nearest import squared_distances
from streamlearn.regression.rbf_basis import bump, design

_NEIGHBOURS = 2  # more finds cheaper merges, and prices more pairs
_STALE = 1.5  # how far a price may have risen before it queues again: less is truer and slower


@kernel
def _column(axes: Array, places: Array, a: int, b: int, share: float, column: Array) -> None:
    """Put a bump between two others in the last place, and its heights at the column's start."""
    place, count = places[len(places) - 1], axes.shape[1]
    for k in range(len(place)):
        place[k] = places[a, k] + share * (places[b, k] - places[a, k])
    squared_distances(axes, place, column[:count])
    for at in range(count):
        column[at] = bump(column[at])


@kernel
def _price(
    duals: Array, weights: Array, misses: Array, parts: Array, rest: Array, a: int, b: int
) -> tuple[float, int]:
    """The least cost of a merge, and the slot to keep, or -1 if the newcomer is best."""
    aa = ab = bb = left = along = 0.0
    for at in range(len(rest)):
        first, second = duals[a, at], duals[b, at]
        aa, ab, bb = aa + first * first, ab + first * second, bb + second * second
        left, along = left + rest[at] * rest[at], along + rest[at] * misses[at]
    wa, wb, ua, ub = weights[a], weights[b], parts[a], parts[b]
    cost, kept = (wb * wb / bb, a) if wb * wb / bb <= wa * wa / aa else (wa * wa / aa, b)
    weight = along / left
    wa, wb = wa - weight * ua, wb - weight * ub
    aa, ab, bb = aa + ua * ua / left, ab + ua * ub / left, bb + ub * ub / left
    apart = bb - ab * ab / aa
    if apart > 0:
        loss = wa * wa / aa + (wb - wa * ab / aa) ** 2 / apart - weight * weight * left
        if loss < cost:
            return loss, -1
    return cost, kept


class Network:
    """A ridge regression on bumps that can price a merge, or make it, in O(examples x bumps).

    A piece is a slot. Slot 0 is the constant, and one slot is always spare. Beside each slot's
    column it keeps that row of the pseudo-inverse (Greville's updates), as the inverse of ΦᵀΦ
    would lose twice as many digits.
    """

    def __init__(self, points: Array, centers: Array, targets: Array, ridge: float) -> None:
        size = len(centers) + 1
        self._points, self._axes = points, np.ascontiguousarray(points.T)
        self._root, self._spare = math.sqrt(ridge), size
        self.places = np.zeros((size + 2, centers.shape[1]))  # the last is for a trial
        self.places[1:size] = centers
        self.shares = np.eye(size + 1, size - 1, -1)  # each slot as a mean of the first centres
        self._counts = [1] * (size + 1)
        columns = np.vstack([design(points, centers), self._root * np.eye(size + 1, size)])
        q, r = np.linalg.qr(columns)
        self._columns, self._duals = np.zeros((2, size + 1, len(columns)))
        self._columns[:size], self._duals[:size] = columns.T, np.linalg.inv(r) @ q.T
        self._targets = np.append(targets, np.zeros(size + 1))
        self._solve()

    def cost(self, a: int, b: int) -> float:
        return self._plan(a, b)[0]

    def merge(self, a: int, b: int) -> int:
        """The new bump is at the mean of the two, or at either, whichever fits best."""
        kept, duals = self._plan(a, b)[1], self._duals
        if kept == self._spare:
            self._columns[kept], parts, rest = self._newcomer(a, b)
            self.places[kept] = self.places[-1]
            first, second = self.shares[a], self.shares[b]
            self.shares[kept] = first + self._share(a, b) * (second - first)
            duals[kept] = rest / (rest @ rest)
            duals -= np.outer(parts, duals[kept])
            self._spare = a
        self._counts[kept] = self._counts[a] + self._counts[b]
        for gone in (a, b):
            if gone != kept:
                dual = duals[gone]
                duals -= np.outer(duals @ dual / (dual @ dual), dual)
                duals[gone] = self._columns[gone] = duals[:, len(self._points) + gone] = 0
        self._solve()
        return kept

    def _solve(self) -> None:
        self._weights = self._duals @ self._targets
        self._misses = self._targets - self._weights @ self._columns
        self.error = float(self._misses @ self._misses)
        self._plans: dict[tuple[int, int], tuple[float, int]] = {}

    def _share(self, a: int, b: int) -> float:
        return self._counts[b] / (self._counts[a] + self._counts[b])

    def _newcomer(self, a: int, b: int) -> tuple[Array, Array, Array]:
        """The column of a bump at the mean, its projection on the others, and what is left."""
        column = np.zeros(len(self._targets))
        _column(self._axes, self.places, a, b, self._share(a, b), column)
        column[len(self._points) + self._spare] = self._root
        parts = self._duals @ column
        return column, parts, column - parts @ self._columns

    def _plan(self, a: int, b: int) -> tuple[float, int]:
        """The cost of the best way to merge, and the slot that would hold the result."""
        a, b = min(a, b), max(a, b)
        if (a, b) not in self._plans:
            _, parts, rest = self._newcomer(a, b)
            cost, kept = _price(self._duals, self._weights, self._misses, parts, rest, a, b)
            self._plans[a, b] = cost, self._spare if kept < 0 else kept
        return self._plans[a, b]


def merged(
    points: Array, centers: Array, targets: Array, ridge: float, budget: int, allowed: float
) -> Array:
    """Merge down to the budget, and on while the squared error is below what is `allowed`.

    Each row of the result gives one remaining centre as a weighted mean of the first ones.
    """
    if len(centers) <= budget and not allowed:
        return np.eye(len(centers))
    network = Network(points, centers, targets, ridge)
    neighbourhood = Nearest(lambda slot: np.append(network.places[slot], 0), _NEIGHBOURS)
    # The merger prices a new piece's pairs after `merge`, so they see the updated network.
    merger = Merger(network.cost, network.merge, neighbourhood=neighbourhood)
    merger.extend(range(1, len(centers) + 1))
    while merger.cheapest is not None:
        queued, a, b = merger.cheapest
        # A price depends on the whole network, so any merge since may have changed it.
        cost = network.cost(merger[a], merger[b])
        if cost > queued + (_STALE - 1) * abs(queued):
            merger.replace(b, merger[b])
        elif len(merger) > budget or network.error + cost < allowed:
            merger.step()
        else:
            break
    return network.shares[merger.pieces]
