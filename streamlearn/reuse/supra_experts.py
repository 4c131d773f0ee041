"""What the experts draw from the remembered pieces: units, column weights and a linear rule."""

import math

import numpy as np

from streamlearn.numerics.compile import Array, kernel
from streamlearn.reuse.supra_memory import Exemplars
from streamlearn.reuse.supra_vote import EXPERTS, PLAIN, RELEVANT, SUPPORTS, clipped, standardise

SAME_UNITS = 3.0  # spreads within this factor of the median keep their ratio; others are rescaled
SHRINKAGE = 0.3  # imagined examples a feature: more steadies the linear expert, and blunts it
TAIL = 0.05  # the share of pieces at each end that may be outliers
FENCE = 5.0  # in ranges of the rest: lower tames outliers more, and flattens long tails


class Experts:
    """A fit to the pieces, which holds them in standard units, a column of `points` each.

    Parameters
    ----------
    pieces
        At least one piece of every class.
    clocks
        For each feature, whether it has only ever risen.
    """

    def __init__(self, pieces: Exemplars, clocks: Array) -> None:
        size, raw, width = len(pieces), pieces.raw, pieces.values.shape[1]
        values, counts, classes = pieces.values[:size], pieces.counts[:size], pieces.classes[:size]
        self.low, self.high = np.full(width, -np.inf), np.full(width, np.inf)
        kinds = int(classes.max()) + 1
        ordered = np.sort(values[:, :raw], 0)
        _set_fences(values, ordered, classes, clocks, self.low[:raw], self.high[:raw])

        self.centre, self.relevant, spread = np.empty(width), np.empty(width), np.zeros(width)
        seen, offsets = np.zeros((kinds, width)), np.zeros((kinds, width))
        _moments(values, counts, classes, self.low, self.high, self.centre, seen, offsets, spread)
        _describe(pieces.lost_squares, seen, self.centre, offsets, spread, self.relevant)
        self.gain = np.zeros(width)
        _set_gains(spread, np.sort(spread[:raw]), self.gain)

        self.plain = ((spread[:raw] > 0) & ~clocks).astype(float)
        self.shares = np.zeros(len(EXPERTS))  # of each one's squared distance, in that of `places`
        self.shares[PLAIN] = 0.5 / (self.plain.sum() or 1)
        self.shares[RELEVANT] = 0.5 / (self.relevant[:raw].sum() or 1)
        self.shares[SUPPORTS] = 1 / (self.relevant[raw:].sum() or 1)

        self.points = np.zeros((width, len(pieces.counts)), np.float32)
        self.place(values, self.points, 0)

        gain = self.gain[:raw]
        centres, gaps = offsets[:, :raw] * gain, np.empty((size, raw))
        _class_gaps(self.points, centres, classes, counts, gaps)
        varying, units = int(np.count_nonzero(spread[:raw])) or 1, spread[:raw] * gain
        imagined, variance = SHRINKAGE * varying, units.dot(units) / varying or 1.0
        pooled = gaps.T @ gaps + pieces.lost_scatter * gain * gain[:, None]
        pooled.flat[:: raw + 1] += imagined * variance
        # Halved, because a discriminant from few examples is too sure of itself.
        slopes = np.linalg.solve(pooled, centres.T).T * ((counts.sum() - kinds + imagined) / 2)
        self.slopes = np.empty((kinds, raw + 1))
        self.slopes[:, :raw], self.slopes[:, raw] = slopes, (slopes * centres).sum(1) / -2

    def place(self, values: Array, points: Array, start: int) -> None:
        """Write rows of values, in standard units, as columns of `points` from `start` on."""
        standardise(values, self.low, self.high, self.centre, self.gain, points, start)

    def places(self, size: int) -> Array:
        """The pieces in one space, where the features and the supports count equally."""
        raw, places = len(self.plain), np.nan_to_num(self.points[:, :size].T)
        weights = self.relevant * self.shares[SUPPORTS]
        weights[:raw] = (
            self.relevant[:raw] * self.shares[RELEVANT] + self.plain * self.shares[PLAIN]
        )
        return np.ascontiguousarray(places * np.sqrt(weights), np.float32)


@kernel
def _moments(
    values: Array,
    counts: Array,
    classes: Array,
    low: Array,
    high: Array,
    origin: Array,
    seen: Array,
    sums: Array,
    squares: Array,
) -> None:
    """Sums by class, taken from each column's first value so that a large offset costs nothing."""
    for j in range(len(origin)):
        origin[j] = 0
        for i in range(len(values)):
            if not math.isnan(values[i, j]):
                origin[j] = min(max(values[i, j], low[j]), high[j])
                break
    for i in range(len(values)):
        row, own_seen, own_sums, weight = values[i], seen[classes[i]], sums[classes[i]], counts[i]
        for j in range(len(row)):  # without a branch, so that it vectorises
            there = row[j] == row[j]
            gap = clipped(row[j], low[j], high[j]) - origin[j]
            gap = gap if there else 0.0
            own_seen[j] += weight if there else 0.0
            own_sums[j] += weight * gap
            squares[j] += weight * gap * gap


@kernel
def _describe(
    lost: Array, seen: Array, origin: Array, sums: Array, squares: Array, relevant: Array
) -> None:
    """Turn `_moments` into each column's mean, its classes' offsets from that, and its spread."""
    for j in range(len(origin)):
        count = total = between = kinds = 0.0
        for k in range(len(seen)):
            count, total, kinds = count + seen[k, j], total + sums[k, j], kinds + (seen[k, j] > 0)
        count = max(count, 1.0)
        mean = total / count
        for k in range(len(seen)):
            own = sums[k, j] / max(seen[k, j], 1.0)
            between += sums[k, j] * own
            sums[k, j] = own - mean if seen[k, j] > 0 else 0.0
        scatter = max(squares[j] + lost[j] - count * mean**2, 0.0)
        within = max(squares[j] + lost[j] - between, 0.0)
        origin[j], squares[j], relevant[j] = origin[j] + mean, math.sqrt(scatter / count), 0.0
        if squares[j] > 0:
            # The share of variance that lies between classes, less what chance would put there.
            chance = within / scatter * (count - 1) / (count - kinds) if count > kinds else 1.0
            relevant[j] = max(1 - chance, 0.0) + 1 / count


@kernel
def _set_gains(spread: Array, ordered: Array, gain: Array) -> None:
    """One over each varying column's unit. `ordered` holds the features' spreads, sorted.

    Features of like spread probably share a unit, and a few examples would only misjudge it. The
    supports' log-odds are known to.
    """
    raw, constant, varying, total = len(ordered), 0, 0, 0.0
    for j in range(raw):
        constant += ordered[j] == 0
    for j in range(raw, len(spread)):
        varying, total = varying + (spread[j] > 0), total + spread[j] ** 2
    for j in range(len(spread)):
        if spread[j] > 0 and j >= raw:
            gain[j] = 1 / math.sqrt(total / varying)
        elif spread[j] > 0:
            usual = ordered[constant + (raw - constant) // 2]
            alike = usual / SAME_UNITS <= spread[j] <= usual * SAME_UNITS
            gain[j] = 1 / (usual if alike else spread[j])


@kernel
def _class_gaps(points: Array, centres: Array, classes: Array, counts: Array, gaps: Array) -> None:
    """Each piece's weighted offset from its class's centre, with 0 where a feature is missing."""
    for i in range(len(gaps)):
        for j in range(gaps.shape[1]):
            gap = (points[j, i] - centres[classes[i], j]) * math.sqrt(counts[i])
            gaps[i, j] = 0.0 if math.isnan(gap) else gap


def _set_fences(
    values: Array, ordered: Array, classes: Array, clocks: Array, low: Array, high: Array
) -> None:
    """Limits for each feature, so that one wild value cannot set its unit."""
    reach = np.zeros(len(low))
    if _fence(ordered, low, high, reach):
        # A rare class that lies far out is no outlier.
        beyond = np.flatnonzero(reach)
        for klass in range(classes.max() + 1):
            own = np.sort(values[:, beyond][classes == klass], 0)
            middle = own[np.maximum((~np.isnan(own)).sum(0) - 1, 0) // 2, np.arange(len(beyond))]
            low[beyond] = np.fmin(low[beyond], middle - reach[beyond])
            high[beyond] = np.fmax(high[beyond], middle + reach[beyond])
    # A clock is always about to leave the range that was learnt, where no slope can be trusted.
    for j in clocks.nonzero()[0]:
        low[j] = np.maximum(low[j], ordered[0, j])
        high[j] = np.minimum(high[j], np.fmax.reduce(ordered[:, j]))


@kernel
def _fence(ordered: Array, low: Array, high: Array, reaches: Array) -> bool:
    """Fence sorted columns. Those with a value outside get a reach; returns whether any did."""
    found = False
    for j in range(len(low)):
        last = len(ordered) - 1
        while last and math.isnan(ordered[last, j]):
            last -= 1
        tail = math.ceil(TAIL * last)
        reach = FENCE * (ordered[last - tail, j] - ordered[tail, j])
        if reach > 0:
            low[j], high[j] = ordered[tail, j] - reach, ordered[last - tail, j] + reach
            if ordered[0, j] < low[j] or ordered[last, j] > high[j]:
                reaches[j], found = reach, True
    return found
