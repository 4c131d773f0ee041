"""Watching the current regime, a line, for the first points that refuse to merge into it.

Each point's miss from the line so far is standardised. While nothing changes those misses are
independent, so their sums over recent windows have a known spread. Real signals wander and repeat,
so the spread at each length of window is also learnt.
"""

import math

import numpy as np

from streamlearn.numerics.compile import EPSILON, Array, Record, helper, inlined, kernel, record
from streamlearn.numerics.medians import NORMAL_MEDIAN, lower_median

RING = 1024  # points remembered; a power of two
_WINDOWS = np.array([3, 4, 5, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 362, 512])
_OCTAVES = np.ceil(np.log2(_WINDOWS)).astype(np.int64)
_SCALES = 10
_SETTLING = 12  # points of a new regime from which its line is first drawn, robustly
_LAG = 16  # points by which the noise is learnt late, so that a change is not taken for noise
_LOUDER = 2.5  # a new regime whose noise has this many times the variance replaces the estimate
_HORIZON = 2000.0  # points over which the noise is averaged
_CLIP = 3.5  # deviations beyond which a miss counts no more, so that it takes three to alert
# A window's squared sum, in its own variances, that is a change: higher is later and quieter. It is
# doubled while the noise is known from only _DOUBT points.
_EVIDENCE, _DOUBT = 32.0, 20.0
_CAP = 1.5  # deviations: however a signal wanders, staying this far out for long is a change
# An alert waits this many points, plus a third of the change so far, for a step or a bend to
# explain this many variances more than the other.
_PATIENCE, _CLEAR = 3, 5.0
NOTHING, LEVEL, SLOPE, FULL = 0, 1, 2, 4

REGIME = record(
    given="i8",  # values so far, missing ones included
    seen="i8",
    # The line: its count, and the moments of the points' indexes and values.
    count="i8",
    mean_t="f8",
    mean_y="f8",
    spread_t="f8",
    product="f8",
    # The noise: how many misses it is from, and their moments.
    heard="f8",
    variance="f8",
    covariance="f8",  # of one miss with the next
    skew="f8",
    quantum="f8",  # the smallest step between values...
    steps="i8",  # ...and how often it has been taken
    batches=("f8", _SCALES),  # for windows of 2**k: how many have been summed, and their variance
    spreads=("f8", _SCALES),
    rises=("f8", len(_WINDOWS)),  # the sums past which each window is a change
    falls=("f8", len(_WINDOWS)),
    # A change that is certain, but not yet its kind: the points waited, and the window that fired.
    waited="i8",
    window="i8",
    # The last change.
    onset="i8",
    jump="f8",
    # Rings: every value given; and for those seen, indexes, values, misses and summed scores.
    inputs=("f8", RING),
    indexes=("f8", RING),
    values=("f8", RING),
    misses=("f8", RING),
    sums=("f8", RING),
    scratch=("f8", _SETTLING),
)


@inlined
def _at(seen: int) -> int:
    return seen & (RING - 1)


@inlined
def _join(regime: Record, t: float, y: float) -> None:
    regime.count += 1
    dt, share = t - regime.mean_t, 1 / regime.count
    regime.mean_t += dt * share
    regime.mean_y += (y - regime.mean_y) * share
    regime.spread_t += dt * (t - regime.mean_t)
    regime.product += dt * (y - regime.mean_y)


@inlined
def _line(regime: Record, t: float) -> float:
    return regime.mean_y + regime.product / regime.spread_t * (t - regime.mean_t)


@inlined
def _deviation(regime: Record, y: float) -> float:
    """Of the noise, but no less than rounding, or than one flicker of a quantised signal."""
    rounding = 1e4 * EPSILON * (abs(y) + abs(regime.mean_y)) + 1e-150
    flicker = regime.quantum**2 / (regime.heard + 2) if regime.steps >= 4 else 0.0
    return max(math.sqrt(max(regime.variance, flicker)), rounding)


@inlined
def _limit(regime: Record) -> float:
    """The largest miss that is learnt from. One step of a quantised signal is never an outlier."""
    return max(_CLIP * math.sqrt(regime.variance), regime.quantum if regime.steps >= 4 else 0.0)


@helper
def _draw_line(regime: Record) -> None:
    """From the first points of a regime, by medians, so that an outlier among them does no harm."""
    first, half, room = regime.seen - _SETTLING, _SETTLING // 2, regime.scratch
    ts, ys = regime.indexes, regime.values
    for k in range(half):
        a, b = _at(first + k), _at(first + k + half)
        room[k] = (ys[b] - ys[a]) / (ts[b] - ts[a])
    slope, start = lower_median(room[: half - 1]), ts[_at(first)]
    for k in range(_SETTLING):
        room[k] = ys[_at(first + k)] - slope * (ts[_at(first + k)] - start)
    level = lower_median(room[: _SETTLING - 1])
    for k in range(_SETTLING):
        room[k] = abs(ys[_at(first + k)] - level - slope * (ts[_at(first + k)] - start))
    own = 1.3 * lower_median(room[1:]) / NORMAL_MEDIAN
    limit = max(_limit(regime), _CLIP * own)
    regime.count, regime.mean_t, regime.mean_y, regime.spread_t, regime.product = 0, 0, 0, 0, 0
    for k in range(_SETTLING):
        at = _at(first + k)
        expected = level + slope * (ts[at] - start)
        room[k] = expected + min(max(ys[at] - expected, -limit), limit)
        _join(regime, ts[at], room[k])
        regime.sums[at] = 0.0
    variance = 0.0
    for k in range(_SETTLING):
        variance += (room[k] - _line(regime, ts[_at(first + k)])) ** 2 / (_SETTLING - 2)
    if regime.heard == 0 or variance > _LOUDER * regime.variance:
        regime.heard, regime.variance, regime.covariance = 4.0, variance, 0.0
    regime.heard = min(regime.heard, _HORIZON / 10)


@inlined
def _learn_noise(regime: Record, deviation: float) -> None:
    miss, before = (
        regime.misses[_at(regime.seen - _LAG)],
        regime.misses[_at(regime.seen - _LAG - 1)],
    )
    limit = _limit(regime)
    miss, before = min(max(miss, -limit), limit), min(max(before, -limit), limit)
    regime.heard = min(regime.heard + 1, _HORIZON)
    share, score = 1 / regime.heard, min(max(miss / deviation, -_CLIP), _CLIP)
    regime.variance += share * (miss * miss - regime.variance)
    regime.covariance += share * (miss * before - regime.covariance)
    regime.skew += share * (score * score * score - regime.skew)


@helper
def _set_limits(regime: Record) -> None:
    tested, last = regime.count - _SETTLING, regime.seen - 1
    for k in range(3, _SCALES - 1):
        size = 1 << k
        if tested % size or tested < 2 * size:
            break
        total = regime.sums[_at(last - size)] - regime.sums[_at(last - 2 * size)]
        regime.batches[k] = min(regime.batches[k] + 1, 40)
        regime.spreads[k] += (total * total / size - regime.spreads[k]) / regime.batches[k]
    memory = regime.covariance / regime.variance if regime.variance else 0.0
    memory = min(max(memory, 0.0), 0.999)
    memory = memory if memory * memory * regime.heard > 2 else 0.0
    evidence, learnt = _EVIDENCE * (1 + _DOUBT / regime.heard), 1.0
    for j in range(len(_WINDOWS)):
        size, k = _WINDOWS[j], _OCTAVES[j]
        if regime.batches[k]:
            learnt = max(regime.spreads[k] / (1 + 2 / math.sqrt(regime.batches[k])), 1.0)
        spread = size * max(min((1 + memory) / (1 - memory), size), learnt)
        # Bernstein's bound: a sum strays farther on the side of the longer tail.
        lean, least = evidence * regime.skew / 10, math.sqrt(evidence * size)
        cap = min(0.97 * _CLIP, _CAP + 8 / math.sqrt(size)) if size >= 16 else math.inf
        most, middle = max(cap * size, least), evidence * spread
        regime.rises[j] = min(
            max(lean, 0.0) + math.sqrt(max(lean, 0.0) ** 2 + middle), most + 2 * max(lean, 0.0)
        )
        regime.falls[j] = -min(
            max(-lean, 0.0) + math.sqrt(min(lean, 0.0) ** 2 + middle), most + 2 * max(-lean, 0.0)
        )


@helper
def _explain(regime: Record, window: int, deviation: float) -> int:
    """Find the step or the bend that best explains the latest misses, and start a new regime."""
    last = regime.seen - 1
    latest = abs(regime.values[_at(last)] - _line(regime, regime.indexes[_at(last)]))
    limit = max(_limit(regime), 1.5 * latest)
    total = moment = 0.0
    step = bend = (-math.inf, 0, 0.0)  # what it explains, its onset and its size
    for k in range(1, min(4 * window + 8 + regime.waited, regime.count - _SETTLING // 2, RING)):
        at = _at(last - k + 1)
        total += min(max(regime.values[at] - _line(regime, regime.indexes[at]), -limit), limit)
        moment += total  # the misses weighted 1, 2, 3... from the onset
        squares, onset = k * (k + 1) * (2 * k + 1) / 6, int(regime.indexes[at])
        if total * total / k > step[0]:
            step = total * total / k, onset, total / k
        if moment * moment / squares > bend[0]:
            bend = moment * moment / squares, onset, moment / squares
    # What shows within a few points is far more often a step.
    length = regime.given - step[1]
    lead = (bend[0] - step[0]) / (deviation * deviation) - 12 / length
    clear = lead < -_CLEAR or (lead > _CLEAR and regime.waited > 1)
    if not clear and regime.waited < _PATIENCE + length // 3:
        regime.waited, regime.window = regime.waited + 1, window
        return NOTHING
    kind, regime.waited = SLOPE if lead > 0 else LEVEL, 0
    _, regime.onset, regime.jump = bend if kind == SLOPE else step
    # A line that was bent from the start is a curve, or a season. Those are noise to get used to.
    if window > 5 and regime.count < 8 * window:
        extra = min(regime.variance, latest * latest)
        regime.variance, regime.covariance = regime.variance + extra, regime.covariance + extra
    regime.count = 0
    return kind


@inlined
def _note_step(regime: Record, step: float) -> None:
    if 0 < step < 0.99 * regime.quantum or regime.quantum == 0:
        regime.quantum, regime.steps = step, 0
    regime.steps += 0 < step < 1.01 * regime.quantum


@kernel
def watch(regimes: Array, y: float) -> int:
    """Take a value. Returns the kind of any change, plus `FULL` if `inputs` has just filled."""
    regime = regimes[0]
    t = float(regime.given)
    regime.inputs[_at(regime.given)] = y
    regime.given += 1
    status = NOTHING if _at(regime.given) else FULL
    if math.isnan(y):
        return status
    at, before = _at(regime.seen), _at(regime.seen - 1)
    _note_step(regime, abs(y - regime.values[before]) if regime.seen else 0.0)
    regime.indexes[at], regime.values[at] = t, y
    regime.seen += 1
    if regime.count < _SETTLING:
        regime.count += 1
        if regime.count == _SETTLING:
            _draw_line(regime)
            _set_limits(regime)
        return status

    expected, deviation = _line(regime, t), _deviation(regime, y)
    leverage = math.sqrt(1 + 1 / regime.count + (t - regime.mean_t) ** 2 / regime.spread_t)
    miss, limit = (y - expected) / leverage, _limit(regime)
    total = regime.sums[before] + min(max(miss / deviation, -_CLIP), _CLIP)
    regime.misses[at], regime.sums[at] = miss, total
    if regime.waited:
        return status + _explain(regime, regime.window, deviation)
    tested = regime.count + 1 - _SETTLING
    for j in range(len(_WINDOWS)):
        if _WINDOWS[j] > tested:
            break
        recent = total - regime.sums[_at(at - _WINDOWS[j])]
        if recent > regime.rises[j] or recent < regime.falls[j]:
            return status + _explain(regime, _WINDOWS[j], deviation)
    _join(regime, t, expected + leverage * min(max(miss, -limit), limit))
    if tested > _LAG + 1:
        _learn_noise(regime, deviation)
    if tested % 8 == 0:
        _set_limits(regime)
    return status
