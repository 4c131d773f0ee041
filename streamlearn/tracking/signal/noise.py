"""The noise in a stretch of signal, unmoved by its steps, corners and outliers."""

import math

from streamlearn.numerics.compile import EPSILON, Array, helper
from streamlearn.numerics.instants import elapsed

_NORMAL_MEDIAN = 0.6745  # of the absolute value of a standard normal
# Noise below this share of the change from one point to the next is taken for rounding.
_ROUNDING = 1e-6
# A smooth signal has no noise to stop at, and is followed to this share of its range.
_SMOOTH_LEVEL = 1e-4


@helper
def _lower_median(values: Array) -> float:
    """Hoare's selection, in place, with a partition free of branches."""
    low, high, target = 0, len(values), (len(values) - 1) // 2
    while True:
        a, b, c = values[low], values[(low + high) // 2], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = low
        for i in range(low, high):
            value = values[i]
            values[i], values[below] = values[below], value
            below += value < pivot
        if target < below:
            high = below
            continue
        if below == low:  # the pivot is the least: set its equals aside, or nothing would shrink
            for i in range(low, high):
                value = values[i]
                values[i], values[below] = values[below], value
                below += value <= pivot
            if target < below:
                return pivot
        low = below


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
    variance = _lower_median(scratch[:count]) / _NORMAL_MEDIAN**2
    if 4 * flat > count:
        variance = max(variance, _quantum(values) ** 2 / 12)
    # Noise makes consecutive bends alternate. Only a smooth curve keeps bending the same way.
    if agreeing >= 16 and agreeing > 0.9 * count:
        variance = max(variance, (_SMOOTH_LEVEL * extent) ** 2)
    return variance
