"""A radial basis function network whose centres are chosen by merging."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlearn.inputs.settings import amount, whole
from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array
from streamlearn.numerics.outliers import tame
from streamlearn.regression.base import RowRegressor
from streamlearn.regression.rbf_basis import (
    Basis,
    absorb,
    carried,
    error,
    fitted,
    respond,
    solved,
    tune,
)
from streamlearn.regression.rbf_merging import merged

_EAGER = 24  # examples that each get a review: more suits tiny data, and slows the start
_GROWTH = 1.4  # of the stream between reviews: less adapts the centres sooner, and takes longer
_LONGEST_WAIT = 5000  # examples between reviews on a long stream
_HORIZON = 20  # in memories, beyond which examples fade: more averages noise, less follows drift
_FRESH = 0.5  # new bumps in a review, as a share of the budget: more is better and slower
_FEWEST_FRESH = 24
_FIRST_RIDGE = 0.01  # only where the search starts
_SPREAD = 1e-14  # of a feature's size, below which its variation is rounding


class RBFRegressor(RowRegressor):
    """Gaussian basis functions that start at examples and merge, with least-squares weights.

    The pair whose merge raises the training error least is merged first, so centres gather where
    the function varies and not only where the data is dense. Every example updates the output
    weights, in O(`max_centers`²). Centres and widths change in reviews, which become rarer as the
    stream grows. Features need no scaling, and a missing one is taken to be at its mean.

    Parameters
    ----------
    max_centers
        The most basis functions.
    tolerance
        Go on merging while the root mean squared error on the remembered examples stays below
        this, in the target's units. The budget wins if both cannot be met.
    width
        The standard deviation of every basis function, in the features' own units. By default a
        width is chosen for each feature, and is large for those that do not matter.
    memory
        How many examples to remember. The weights and the costs of merges are exact up to this
        many. Afterwards a sample of this size is kept, and they are approximate.

    Examples
    --------
    >>> import math
    >>> from streamlearn import RBFRegressor
    >>> model = RBFRegressor(max_centers=8)
    >>> for i in range(300):
    ...     hour = i * 7.3 % 24
    ...     model.learn_one({"hour": hour}, 15 + 5 * math.sin(hour / 4))
    >>> round(model.predict_one({"hour": 6.3}), 1)
    20.0
    >>> len(model.centers)
    8

    References
    ----------
    S. M. Omohundro, Best-first model merging for dynamic learning and recognition, 1992.
    """

    def __init__(
        self,
        max_centers: int = 40,
        tolerance: float | None = None,
        width: float | None = None,
        memory: int = 1000,
    ) -> None:
        super().__init__()
        self.max_centers = whole("max_centers", max_centers)
        self.tolerance = None if tolerance is None else amount("tolerance", tolerance)
        self.width = None if width is None else amount("width", width)
        if self.width is not None and self.width < 1e-100:
            raise ValueError(f"width must be more than 0 (at least 1e-100), not {width!r}")
        self.memory = whole("memory", memory)
        self._rows, self._targets = np.empty((0, 0)), np.empty(0)
        self._seen, self._streak, self._next_review = 0, 0, 1
        self._reviewed, self._weight = 0, 0.0  # examples at the last review, and their faded count
        self._offset, self._variance, self._ridge = 0.0, 0.0, _FIRST_RIDGE
        self._stretch = np.empty(0)  # log(standard deviation / width), NaN until a feature varies
        self._triangle, self._weights = np.eye(1, 2), np.zeros(1)
        self._use(Basis(np.empty(0), np.empty(0), np.empty((0, 0))))

    @property
    def centers(self) -> list[dict[Hashable, float]]:
        """Where the basis functions are, in the features' own names and units."""
        names = self._features.names
        return [dict(zip(names, center, strict=True)) for center in self._centers.T.tolist()]

    @property
    def widths(self) -> dict[Hashable, float]:
        """The basis functions' standard deviation along each feature: infinite if it is ignored."""
        pairs = zip(self._features.names, self._scales.tolist(), strict=True)
        return {name: 1 / scale if scale else math.inf for name, scale in pairs}

    @property
    def weights(self) -> list[float]:
        """The height of each basis function, in the order of `centers`."""
        return list(self._weights[1:].tolist())

    @property
    def intercept(self) -> float:
        """The prediction far from every centre."""
        return self._offset + self._weights.item(0)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_placed", "_work")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._use(self._basis)

    @property
    def _basis(self) -> Basis:
        return Basis(self._origin, self._scales, self._centers)

    def _use(self, basis: Basis) -> None:
        self._origin: Array = basis.origin
        self._scales: Array = basis.scales
        self._centers: Array = basis.centers
        self._placed = np.ascontiguousarray(basis.place(basis.centers.T).T)
        self._work = np.empty(sum(basis.centers.shape) + 2)

    def _widen(self, values: Array) -> None:
        dims = len(self._origin) + len(values)
        self._rows = grown(self._rows, (len(self._rows), dims), math.nan)
        self._stretch = grown(self._stretch, (dims,), math.nan)
        centers = np.vstack([self._centers, np.outer(values, np.ones(self._centers.shape[1]))])
        self._use(Basis(np.append(self._origin, values), grown(self._scales, (dims,)), centers))

    def _predict(self, rows: Array) -> Array:
        out = np.empty(len(rows))
        respond(rows, self._origin, self._scales, self._placed, self._weights, self._work, out)
        return out + self._offset

    def _learn(self, rows: Array, targets: Array) -> None:
        for at, y in enumerate(targets.tolist()):
            row, miss = rows[at], y - self._offset
            tamed, self._streak = absorb(
                row,
                miss,
                self._origin,
                self._scales,
                self._placed,
                self._weights,
                self._triangle,
                self._work,
                self._variance,
                self._seen,
                self._streak,
            )
            self._remember(row, y if tamed == miss else tamed + self._offset)
            if self._seen == self._next_review:
                self._review()

    def _remember(self, row: Array, y: float) -> None:
        """Keep a random sample, in which examples beyond the horizon fade."""
        slot = self._seen
        if slot >= self.memory:
            slot = _scrambled(slot) % min(slot + 1, _HORIZON * self.memory)
        elif slot == len(self._targets):
            room = min(2 * slot + 32, self.memory)
            self._rows = grown(self._rows, (room, len(row)), math.nan)
            self._targets = grown(self._targets, (room,))
        if slot < self.memory:
            self._rows[slot], self._targets[slot] = row, y
        self._seen += 1

    def _review(self) -> None:
        """Start bumps at examples, merge them with the old ones, and fit the result."""
        seen, old = self._seen, self._basis
        rows, targets = self._rows[:seen], self._targets[:seen]
        if seen == _EAGER and _tame_the_wildest(targets):
            self._stretch[:], self._ridge = math.nan, _FIRST_RIDGE  # they were tuned to it
        if seen <= self.memory:
            self._offset = float(np.median(targets))
        if seen >= _EAGER:
            self._variance = float(targets.var())
        targets = targets - self._offset
        unit = float(np.abs(targets).max()) or 1.0
        origin, spread = _mean_and_spread(rows, old.origin)
        filled, before = np.where(np.isnan(rows), origin, rows), old.values(rows)

        if len(rows) <= self.max_centers:
            starts = filled
        else:
            fresh = max(int(_FRESH * self.max_centers), _FEWEST_FRESH)
            # Drawn in proportion to squared error: the very worst would all be in one place.
            draws = np.random.default_rng(seen).exponential(size=len(rows))
            worst = np.argsort(-((targets - before @ self._weights) ** 2) / draws, kind="stable")
            starts = np.vstack([old.centers.T, filled[worst[:fresh]]])

        # Widths are tuned on as many bumps as will remain, as fewer bumps must be wider.
        known = starts if len(starts) <= self.max_centers else old.centers.T
        basis = self._tuned(Basis(origin, spread, known.T), rows, targets / unit)
        level = (self.tolerance or 0.0) / unit
        shares = merged(
            basis.place(rows),
            basis.place(starts),
            targets / unit,
            self._ridge,
            self.max_centers,
            len(rows) * level * level,
        )
        basis = Basis(origin, basis.scales, (origin + shares @ (starts - origin)).T.copy())
        after = basis.values(rows)
        if self.tolerance is None and len(basis.centers.T) == len(old.centers.T):
            # Greedy merging can end worse than it began.
            unmoved = basis._replace(centers=old.centers)
            values = unmoved.values(rows)
            if error(values, targets, self._ridge) < error(after, targets, self._ridge):
                basis, after = unmoved, values
        self._refit(before, after, targets)
        self._use(basis)
        wait = 1 if seen < _EAGER else min(int(seen * (_GROWTH - 1)), _LONGEST_WAIT)
        self._next_review = min(seen + wait, self.memory) if seen < self.memory else seen + wait

    def _tuned(self, standard: Basis, rows: Array, targets: Array) -> Basis:
        """Choose the ridge and the widths, given a basis whose scales are 1 / deviation."""
        if self.width is not None:
            basis = standard._replace(scales=np.full(len(standard.origin), 1 / self.width))
            points, centers = basis.place(rows), basis.place(basis.centers.T)
            self._ridge = float(tune(points, centers, targets, None, self._ridge)[1])
            return basis
        varies = standard.scales > 0
        points, centers = standard.place(rows), standard.place(standard.centers.T)
        start = np.nan_to_num(self._stretch[varies], nan=-0.5 * math.log(varies.sum() or 1))
        stretch, ridge = tune(points[:, varies], centers[:, varies], targets, start, self._ridge)
        self._stretch[varies], self._ridge = stretch, float(ridge)
        return standard._replace(scales=standard.scales * np.exp(np.nan_to_num(self._stretch)))

    def _refit(self, before: Array, after: Array, targets: Array) -> None:
        weight = self._weight + self._seen - self._reviewed
        self._reviewed, self._weight = self._seen, min(weight, _HORIZON * self.memory)
        if self._seen <= self.memory:
            self._triangle = fitted(after, targets, self._ridge)
        else:
            faded = self._triangle * math.sqrt(self._weight / weight)
            stands_for = self._weight / len(targets)
            self._triangle = carried(faded, before, after, targets, stands_for, self._ridge)
        self._weights = solved(self._triangle)


def _mean_and_spread(rows: Array, anchor: Array) -> tuple[Array, Array]:
    """Each feature's mean, and 1 / its standard deviation, or 0 if it does not vary."""
    counts = np.isfinite(rows).sum(0).clip(1)
    mean = anchor + np.nansum(rows - anchor, 0) / counts
    mean += np.nansum(rows - mean, 0) / counts  # the anchor may have been far off
    deviation = np.sqrt(np.nansum((rows - mean) ** 2, 0) / counts)
    return mean, 1 / np.where(deviation > _SPREAD * np.abs(mean), deviation, math.inf)


def _tame_the_wildest(targets: Array) -> bool:
    """Clip the first targets, which came before there was a spread to judge them by. Were any?"""
    middle, found = float(np.median(targets)), False
    order = np.abs(targets - middle).argsort()
    usual = len(targets) - len(targets) // 8
    variance = float(targets[order[:usual]].var())
    for at in order[usual:]:
        # A streak of 1 widens the test, as a spread without its tail is too small.
        if tame(targets[at], middle, variance, len(targets), 1)[1]:
            targets[at], found = tame(targets[at], middle, variance, len(targets), 0)[0], True
    return found


def _scrambled(number: int) -> int:
    """A hash that stands in for a random generator, which would be state to save."""
    number = number * 0x9E3779B97F4A7C15 % 2**64
    return ((number ^ number >> 31) * 0xBF58476D1CE4E5B9 % 2**64) >> 16
