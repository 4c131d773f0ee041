"""`TrendForecaster`.

A forecast is the last value plus a share of each of three pulls: to the piece's level, along its
damped slope, and along the last step away from the piece. The shares are learnt for each of a few
horizons, by least absolute error, and all zero is repeating the last value.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from river.time_series.base import Forecaster

from streamlearn.inputs.clock import INTEGERS
from streamlearn.inputs.settings import whole
from streamlearn.inputs.values import as_value
from streamlearn.numerics.compile import Array, Record, Steady, helper, kernel, record
from streamlearn.storage.saving import Saved
from streamlearn.tracking.changes.follower import Follower

_HORIZONS = (1, 2, 3, 5, 8, 12, 20, 32, 64, 128)
_PULLS = 3
# Outcomes that the shares remember: fewer adapts sooner, and is noisier.
_MEMORY = 1000
# Errors below this share of the usual one count as squares: less is nearer the median, and slower.
_SOFT = 0.2
# Outcomes' worth of belief that the last value is best: more is safer on short series, and slower.
_CAUTION = 2.0

_ORIGIN = record(at="i8", value="f8", level="f8", slope="f8", swerve="f8", lasting="f8")
_TRUST = record(
    outcomes="f8",
    error="f8",  # the mean absolute one
    gram=("f8", (_PULLS, _PULLS)),
    moments=("f8", _PULLS),
    shares=("f8", _PULLS),
)


@helper
def _pulls(origin: Record, ahead: int) -> tuple[float, float, float]:
    # The steps that the piece can expect to last, if each ends it with the same chance.
    survival = origin.lasting / (origin.lasting + 1)
    steps = origin.lasting * (1 - survival**ahead)
    return origin.level - origin.value, origin.slope * steps, origin.swerve


@helper
def _score(trust: Record, pulls: tuple[float, float, float], change: float) -> None:
    """One step of reweighted least squares, and of coordinate descent within the shares' bounds."""
    miss, keep = change, 1 - 1 / _MEMORY
    for i in range(_PULLS):
        miss -= trust.shares[i] * pulls[i]
    trust.outcomes = keep * trust.outcomes + 1
    trust.error += (abs(miss) - trust.error) / trust.outcomes
    scale = abs(miss) + _SOFT * trust.error
    if scale < 1e-100:
        return
    for i in range(_PULLS):
        trust.moments[i] = keep * trust.moments[i] + pulls[i] * change / scale
        for j in range(_PULLS):
            trust.gram[i, j] = keep * trust.gram[i, j] + pulls[i] * pulls[j] / scale
    for _ in range(2):
        for i in range(_PULLS):
            if trust.gram[i, i] > 0:
                rest = trust.moments[i]
                for j in range(_PULLS):
                    rest -= trust.gram[i, j] * trust.shares[j] if j != i else 0.0
                share = rest / (trust.gram[i, i] * (1 + _CAUTION / trust.outcomes))
                trust.shares[i] = min(max(share, 0.0), 1.0)


@kernel
def _learn(
    origins: Array, trusts: Array, at: int, value: float, level: float, slope: float, lasting: float
) -> None:
    size = len(origins)
    for k in range(len(_HORIZONS)):
        ahead = _HORIZONS[k]
        past = origins[(at - ahead) % size]
        if at > ahead and past.at == at - ahead:
            _score(trusts[k], _pulls(past, ahead), value - past.value)
    before, now = origins[(at - 1) % size], origins[at % size]
    now.swerve = value - before.value - slope if at > 1 and before.at == at - 1 else 0.0
    now.at, now.value, now.level, now.slope, now.lasting = at, value, level, slope, lasting


@kernel
def _forecast(origins: Array, trusts: Array, at: int, missed: int, out: Array) -> None:
    origin, k = origins[at % len(origins)], 0
    for step in range(len(out)):
        ahead = missed + step + 1
        # A horizon with no outcomes yet borrows from the longest that has some.
        while k + 1 < len(trusts) and _HORIZONS[k] < ahead and trusts[k + 1].outcomes > 0:
            k += 1
        below, mix = max(k - 1, 0), 0.0
        if ahead < _HORIZONS[k]:
            mix = (_HORIZONS[k] - ahead) / (_HORIZONS[k] - _HORIZONS[below])
        pulls, out[step] = _pulls(origin, ahead), origin.value
        for i in range(_PULLS):
            out[step] += pulls[i] * (
                mix * trusts[below].shares[i] + (1 - mix) * trusts[k].shares[i]
            )


_LEARN, _FORECAST = Steady(_learn), Steady(_forecast)


class TrendForecaster(Saved, Forecaster):
    """Continues the current piece, damped by how long pieces have tended to last.

    It learns for each horizon how far to trust the piece over the last value, so on a random walk
    it comes to repeat the last value. It knows nothing of seasons, and ignores `x` and `xs`.

    Examples
    --------
    >>> from streamlearn import TrendForecaster
    >>> model = TrendForecaster()
    >>> for step in range(500):
    ...     model.learn_one(2 * step)
    >>> [round(value) for value in model.forecast(3)]
    [1000, 1002, 1004]
    """

    def __init__(self) -> None:
        self._follower = Follower()
        self._origins = np.zeros(_HORIZONS[-1] + 1, _ORIGIN)  # a ring of what was known when
        self._trusts = np.zeros(len(_HORIZONS), _TRUST)
        self._steps = self._latest = 0  # values given, and the last of them that was not missing

    def learn_one(self, y: float | None, x: Any = None) -> None:
        """Take the next value. NaN or `None` is a missing reading, for which time still passes."""
        value, piece = as_value(y, "y"), self._follower
        self._steps += 1
        if not math.isnan(value):
            self._latest = at = self._steps
            piece.follow(INTEGERS, complex(at), value)
            line = piece.level, piece.slope, piece.usual_count
            _LEARN.call(self._origins, self._trusts, at, value, *line)

    def forecast(self, horizon: int, xs: Sequence[Any] | None = None) -> list[float]:
        """The next `horizon` values. Before any has been learnt, they are 0."""
        out = np.empty(whole("horizon", horizon, 0))
        _FORECAST.call(self._origins, self._trusts, self._latest, self._steps - self._latest, out)
        values: list[float] = out.tolist()
        return values
