"""The regimes of a whole series, from a bounded summary of it."""

import math

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.numerics.fits import explained
from streamlearn.tracking.signal.budget import BudgetFitter
from streamlearn.tracking.signal.pieces import PIECE
from streamlearn.tracking.window import Window

_REGIMES = 128  # the summary keeps eight to sixteen segments for each
# A regime must explain this many times ln n of the whole series' variance, and a slope this share
# of that. Lower finds more changes, and takes more of a series' wandering for them.
_REGIME_PRICE, _SLOPE_PRICE = 3.0, 0.08
# A series that is long lines plus white noise needs no such caution, and is judged by its noise.
_LONG, _WHITE, _CLEAN = 20, 1.1, 5.0
_SHORTEST = 3  # fewer values are outliers, not a regime
_SPIKES = 5  # the most values in a batch that can be lone outliers


def _drop_spikes(values: Array) -> None:
    """Level the few values that stand out from both neighbours far more than any others do."""
    if len(values) > 4 * _SPIKES:
        left, middle, right = values[:-2], values[1:-1], values[2:]
        level = np.clip(middle, np.minimum(left, right), np.maximum(left, right))
        excess = np.abs(middle - level)
        spikes = excess > 2 * np.partition(excess, -_SPIKES - 1)[-_SPIKES - 1]
        middle[spikes] = level[spikes]


class History:
    def __init__(self) -> None:
        self._window = Window()
        self._fitter = BudgetFitter(_REGIMES, 1)
        self._times, self._values = np.zeros(0, np.int64), np.zeros(0)
        self._squared_steps = 0.0

    def extend(self, first: int, values: Array, last: bool = False) -> None:
        """Add values, of which the last is held back until its neighbour on the right is known."""
        there = ~np.isnan(values)
        times = np.concatenate([self._times, first + np.flatnonzero(there)])
        values = np.concatenate([self._values, values[there]])
        _drop_spikes(values)
        start, stop = max(len(self._times) - 1, 0), len(times) - (not last)
        self._squared_steps += float((np.diff(values[start:]) ** 2).sum())
        self._times, self._values = times[-2:].copy(), values[-2:].copy()
        self._window.extend(times[start:stop], values[start:stop], math.inf)
        self._window.drop(self._fitter.absorb(self._window))

    def regimes(self) -> Array:
        """Their pieces. This uses the history up."""
        if self._window.tally["points"][0] == 0:
            return np.empty(0, PIECE)
        summary, firsts, noise = self._fitter.summary(self._window)
        (whole,) = summary.segments(firsts[:1])["fit"]
        count = int(whole.count)
        variance = (whole.residual + explained(whole, 1)) / count
        price = math.log(count)

        def best(penalty: float, slope_price: float) -> Array:
            summary.scorings["penalty"], summary.scorings["slope_price"] = penalty, slope_price
            return summary.justified(firsts, penalty, _SHORTEST)["piece"]

        noise = max(noise, self._squared_steps / (2 * count))
        if _CLEAN * noise < _REGIME_PRICE * variance:
            pieces = best(_CLEAN * price * noise, 1 / _CLEAN)
            counts = pieces["count"]
            white = counts @ pieces["rmse"] ** 2 <= _WHITE * noise * count
            if white and counts[counts >= _LONG].sum() >= 0.9 * count:
                return pieces
        return best(price * max(_REGIME_PRICE * variance, _CLEAN * noise), _SLOPE_PRICE)
