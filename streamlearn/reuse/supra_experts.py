"""What the experts draw from the remembered pieces: units, column weights and a linear rule."""

import math

import numpy as np

from streamlearn.numerics.compile import Array, kernel
from streamlearn.reuse.supra_memory import Exemplars
from streamlearn.reuse.supra_vote import EXPERTS, PLAIN, RELEVANT, SUPPORTS, standardise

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
        self.low[:raw], self.high[:raw] = _fences(values[:, :raw], classes, clocks)

        kinds, total = int(classes.max()) + 1, float(counts.sum())
        origin, squares = np.full(width, np.nan), np.zeros(width)
        seen, sums = np.zeros((kinds, width)), np.zeros((kinds, width))
        _moments(values, counts, classes, self.low, self.high, origin, seen, sums, squares)
        squares += pieces.lost_squares
        count, means = np.maximum(seen.sum(0), 1), sums / np.maximum(seen, 1)
        mean = sums.sum(0) / count
        scatter = np.maximum(squares - count * mean**2, 0)
        within = np.maximum(squares - (sums * means).sum(0), 0)
        spread = np.sqrt(scatter / count)
        self.centre = np.nan_to_num(origin) + mean
        self.gain = np.concatenate([_gains(spread[:raw]), _gains(spread[raw:], rescale=False)])

        # The share of variance that lies between classes, less what chance would put there.
        varies, free = spread > 0, count - (seen > 0).sum(0)
        chance = within / np.where(varies, scatter, 1) * (count - 1) / np.maximum(free, 1)
        self.relevant = varies * (np.maximum(1 - chance, 0) * (free > 0) + 1 / count)
        self.plain = (varies[:raw] & ~clocks).astype(float)
        self.shares = np.zeros(len(EXPERTS))  # of each one's squared distance, in that of `places`
        self.shares[PLAIN] = 0.5 / (self.plain.sum() or 1)
        self.shares[RELEVANT] = 0.5 / (self.relevant[:raw].sum() or 1)
        self.shares[SUPPORTS] = 1 / (self.relevant[raw:].sum() or 1)

        self.points = np.zeros((width, len(pieces.counts)), np.float32)
        self.place(values, self.points, 0)

        gain = self.gain[:raw]
        centres = np.where(seen > 0, means - mean, 0)[:, :raw] * gain
        gaps = (self.points[:raw, :size].T - centres[classes]) * np.sqrt(counts)[:, None]
        gaps[np.isnan(gaps)] = 0
        imagined = SHRINKAGE * max(int(varies[:raw].sum()), 1)
        variance = ((spread[:raw] * gain) ** 2).sum() / max(varies[:raw].sum(), 1) or 1.0
        pooled = gaps.T @ gaps + pieces.lost_scatter * gain * gain[:, None]
        pooled += imagined * variance * np.eye(raw)
        slopes = np.linalg.solve(pooled / (total - kinds + imagined), centres.T).T
        # Halved, because a discriminant from few examples is too sure of itself.
        self.slopes = np.ascontiguousarray(
            np.column_stack([slopes, -(slopes * centres).sum(1) / 2]) / 2
        )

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
    for i in range(len(values)):
        klass, count = classes[i], counts[i]
        for j in range(values.shape[1]):
            if not math.isnan(values[i, j]):
                value = min(max(values[i, j], low[j]), high[j])
                if math.isnan(origin[j]):
                    origin[j] = value
                gap = value - origin[j]
                seen[klass, j] += count
                sums[klass, j] += count * gap
                squares[j] += count * gap * gap


def _gains(spread: Array, rescale: bool = True) -> Array:
    """One over each column's unit.

    Columns of like spread probably share a unit, and a few examples would only misjudge it. Without
    `rescale`, as for log-odds, all are known to.
    """
    varying = np.sort(spread[spread > 0])
    if not len(varying):
        return np.zeros(len(spread))
    if not rescale:
        return (spread > 0) / math.sqrt(varying.dot(varying) / len(varying))
    usual = varying[len(varying) // 2]
    unlike = (spread > usual * SAME_UNITS) | (spread < usual / SAME_UNITS)
    return (spread > 0) / np.where(unlike & (spread > 0), spread, usual)


def _fences(values: Array, classes: Array, clocks: Array) -> tuple[Array, Array]:
    """Limits for each feature, so that one wild value cannot set its unit."""
    ordered, columns = np.sort(values, 0), np.arange(values.shape[1])
    last = np.maximum((~np.isnan(values)).sum(0) - 1, 0)
    tail = np.ceil(TAIL * last).astype(int)
    least, most = ordered[0], ordered[last, columns]
    low, high = ordered[tail, columns], ordered[last - tail, columns]
    reach = FENCE * (high - low)
    low, high = np.where(reach > 0, low - reach, -np.inf), np.where(reach > 0, high + reach, np.inf)
    beyond = np.flatnonzero((least < low) | (most > high))
    if len(beyond):
        # A rare class that lies far out is no outlier.
        for klass in range(classes.max() + 1):
            own = np.sort(values[classes == klass][:, beyond], 0)
            middle = own[np.maximum((~np.isnan(own)).sum(0) - 1, 0) // 2, np.arange(len(beyond))]
            low[beyond] = np.fmin(low[beyond], middle - reach[beyond])
            high[beyond] = np.fmax(high[beyond], middle + reach[beyond])
    # A clock is always about to leave the range that was learnt, where no slope can be trusted.
    return np.where(clocks, np.maximum(least, low), low), np.where(
        clocks, np.minimum(most, high), high
    )
