"""The noise in a stretch of signal, unmoved by its steps, corners and outliers."""

import math

from streamlearn.numerics.compile import EPSILON, Array, helper
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.medians import NORMAL_MEDIAN, lower_median

# Noise below this share of the change from one point to the next is taken for rounding.
_ROUNDING = 1e-6
# A smooth signal has no noise to stop at, and is followed to this share of its range.
_SMOOTH_LEVEL = 1e-4


@helper
def _quantum(values: Array) -> float:
    """The step of a quantised signal, or 0.

    The smallest step counts as the quantum when it is common, and the signal either spans several
    or flickers by one. A clean square wave does neither.
    """
    step, lowest, highest = math.inf, values[0], values[0]
    for i in range(1, len(values)):
        change = abs(values[i] - values[i - 1])
        step = min(step, change if change > 0 else math.inf)
        lowest, highest = min(lowest, values[i]), max(highest, values[i])
    steps = flickers = 0
    for i in range(1, len(values) - 1):
        if 0 < abs(values[i] - values[i - 1]) < 1.01 * step:
            steps += 1
            flickers += values[i + 1] == values[i - 1]
    return step if flickers >= 3 or (steps >= 8 and highest - lowest > 3.5 * step) else 0.0


@helper
def noise_variance(
    times: Array, values: Array, fresh: Array, extent: float, scratch: Array
) -> float:
    """From the median distance of a point to the line through its two neighbours.

    `extent` is the range of the whole stream so far.
    """
    count = agreeing = flat = 0
    previous = 0.0
    for i in range(1, len(times) - 1):
        if fresh[i] or fresh[i + 1]:
            continue
        span = elapsed(times[i - 1], times[i + 1])
        share = elapsed(times[i - 1], times[i]) / span if span > 0 else 0.5
        change = values[i + 1] - values[i - 1]
        bend = values[i] - values[i - 1] - share * change
        rounding = max(_ROUNDING * abs(change), EPSILON * abs(values[i]))
        scratch[count] = max(bend * bend / (2 - 2 * share * (1 - share)), rounding * rounding)
        count += 1
        agreeing += bend * previous > 0
        flat += abs(bend) <= rounding
        previous = bend
    if count == 0:
        return 0.0
    variance = lower_median(scratch[:count]) / NORMAL_MEDIAN**2
    if 4 * flat > count:
        variance = max(variance, _quantum(values) ** 2 / 12)
    # Noise makes consecutive bends alternate. Only a smooth curve keeps bending the same way.
    if agreeing >= 16 and agreeing > 0.9 * count:
        variance = max(variance, (_SMOOTH_LEVEL * extent) ** 2)
    return variance
