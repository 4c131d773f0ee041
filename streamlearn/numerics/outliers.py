"""Keeping one wild target from spoiling a model, while letting a real jump through."""

import math

from streamlearn.numerics.compile import inlined

_DEVIATIONS = 5.0  # of the targets so far, beyond which a miss is clipped
_TRUSTED = 8  # examples before their spread means anything
_PATIENCE = 4.0  # the limit widens this many times with each clipped target in a row


@inlined
def tame(y: float, predicted: float, variance: float, seen: int, streak: int) -> tuple[float, int]:
    """The target to learn from, and the new count of clipped targets in a row."""
    limit = _DEVIATIONS * math.sqrt(variance) * _PATIENCE ** min(streak, 200)
    if seen < _TRUSTED or limit == 0 or abs(y - predicted) <= limit:
        return y, 0
    return predicted + math.copysign(limit, y - predicted), streak + 1
