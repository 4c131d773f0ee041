"""Following a signal down to its noise.

The last segment absorbs each point that plainly fits it. Any other point prompts a review of the
few open segments: pairs that could merge go to the `Merger`, new boundaries are polished, and the
oldest segment settles once enough has happened since. Every decision is made on meeting a
particular point, so batching cannot change it.
"""

import math
from copy import copy
from typing import Self

import numpy as np

from streamlearn.merging.stopping import ErrorLevel
from streamlearn.numerics.compile import Array, Record, helper, kernel, record
from streamlearn.numerics.fits import add_point, assign, empty_fit
from streamlearn.tracking.shelf import Shelf, copied
from streamlearn.tracking.signal.noise import noise_variance
from streamlearn.tracking.signal.polish import dissolve, slide, split_gain
from streamlearn.tracking.signal.segments import (
    SCORING,
    SEGMENT,
    SLOPE_PRICE,
    Atoms,
    assess,
    coalesce,
    describe,
    merge_cost,
    prices_of,
    refit,
    rise,
    score_of,
)
from streamlearn.tracking.window import WINDOW, Window, overdue

# A point is absorbed if it costs at most this share of the penalty. Less means more merges to make.
_ABSORB = 0.6
_CAPACITY = 12  # open segments
_FOLLOWERS = 2  # a segment settles when this many follow it: more is slower, and slightly better
_PLAIN_BOUNDARY = 20  # penalties saved by a boundary that further points are unlikely to move
# The noise is first estimated from _WARM_UP points, later from the last _NOISE_SPAN. Every _GLANCE
# points, noise that has grown _LOUDER times in variance replaces the estimate at once.
_WARM_UP, _NOISE_SPAN, _GLANCE, _LOUDER = 64, 1024, 32, 25.0
_DOUBT = 48  # points whose noise estimate is taken at twice its value
_SHORTEST_STREAM = 1000  # the penalty assumes that a young stream will go on at least this long
_MOST_SPLITS = 64  # in one review, which guarantees that it ends

_STATE = record(
    cursor="i8",  # the next point to look at
    open="i8",
    folded="i8",  # 1 if atom 0 is the summary of the oldest segment's early points
    reviewing="?",
    priced="?",  # whether it is known that no pair could merge
    splits="i8",
    settled="i8",  # segments written in this call
    # The pairs that could merge lie among the segments from low to high.
    low="i8",
    high="i8",
    seen="i8",
    heard="i8",  # points that the noise estimate has used, which at first is more than `seen`
    next_glance="i8",
    next_estimate="i8",
    quiet_since="i8",  # points before this one say nothing of today's noise
    opened="i8",  # segments begun since the last glance
    lowest="f8",
    highest="f8",
    floor="f8",  # the least penalty
)
_DONE, _MERGE, _AGAIN = range(3)

Points = tuple[Array, Array, Array]


@helper
def _warm_up(
    state: Record, oldest: complex, points: Points, max_delay: float, closing: bool
) -> int:
    """How many points ahead the first estimate may use, or -1 if it should wait for more."""
    times, _, fresh = points
    wanted = _WARM_UP - state.seen
    for ahead in range(wanted):
        i = state.cursor + ahead
        if i == len(times):
            return ahead if closing else -1
        if (fresh[i] and state.seen + ahead > 0) or overdue(oldest, times[i], max_delay):
            return ahead + 1
    return wanted


@helper
def _listen(state: Record, scoring: Record, points: Points, ahead: int, scratch: Array) -> None:
    """Bring the noise estimate, and so the penalty, up to date."""
    times, values, fresh = points
    stop, seen = state.cursor + ahead, state.seen + ahead
    for i in range(max(state.cursor - _GLANCE, 0), stop):
        state.lowest, state.highest = min(state.lowest, values[i]), max(state.highest, values[i])
    due = ahead > 0 or seen >= state.next_estimate
    if due or state.opened >= _GLANCE // 4:
        span = min(seen - state.quiet_since, _NOISE_SPAN) if due else _GLANCE
        part, extent = slice(stop - span, stop), state.highest - state.lowest
        variance = noise_variance(times[part], values[part], fresh[part], extent, scratch)
        if due or variance > _LOUDER * scoring.variance:
            state.quiet_since, state.next_estimate = seen - span, seen + span
            scoring.variance = variance
            occam = 3 * math.log(max(seen, _SHORTEST_STREAM)) * variance
            doubt = 1 + _DOUBT / span  # an estimate from few points may be far too low
            scoring.penalty = max(occam * doubt, state.floor)
    state.heard = seen
    state.next_glance, state.opened = seen + (0 if ahead else _GLANCE), 0


@helper
def _absorb(
    segment: Record, scoring: Record, points: Points, stop: int, start: complex, max_delay: float
) -> int:
    """Extend a segment over the points before `stop` that plainly fit it. Returns their number."""
    times, values, fresh = points
    terms, penalty, first = scoring.terms, scoring.penalty, segment.stop
    fit = empty_fit()
    assign(fit, segment.fit)
    before, i = score_of(fit, scoring), first
    while i < stop and not (fresh[i] or overdue(start, times[i], max_delay)):
        add_point(fit, terms, times[i], values[i])
        score, _, rounding = assess(fit, terms, prices_of(scoring))
        if rise(score, rounding, before) > _ABSORB * penalty:
            break
        assign(segment.fit, fit)
        before, i = score, i + 1
    segment.stop = i
    return i - first


@helper
def _could_merge(state: Record, segments: Array, scoring: Record) -> bool:
    state.low = state.high = 0
    for k in range(state.open - 1, 0, -1):
        if merge_cost(segments[k - 1], segments[k], scoring) <= scoring.penalty:
            state.low, state.high = k - 1, max(state.high, k + 1)
    return state.high > 0


@helper
def _remove(state: Record, segments: Array, at: int) -> None:
    state.open -= 1
    for k in range(at, state.open):
        segments[k] = segments[k + 1]


@helper
def _polish(state: Record, segments: Array, scoring: Record, atoms: Atoms, scores: Array) -> bool:
    """Examine segments that are new or have grown by a quarter, until one changes."""
    for k in range(state.open):
        segment = segments[k]
        if 4 * segment.fit.count <= 5 * segment.polished:
            continue
        penalty = scoring.penalty
        roomy = state.open < _CAPACITY - 1 and state.splits < _MOST_SPLITS
        if roomy and score_of(segment.fit, scoring) > penalty:
            cut, gain = split_gain(segment, scoring, atoms, scores)
            if gain > 1.01 * penalty:
                for j in range(state.open, k, -1):
                    segments[j] = segments[j - 1]
                right = segments[k + 1]
                refit(right, scoring, atoms, cut, segment.stop)
                refit(segment, scoring, atoms, segment.first, cut)
                segment.polished, right.polished, right.fresh = 0, 0, False
                state.open += 1
                state.splits += 1
                return True
        if k > 1 and dissolve(segments[k - 2 :], scoring, atoms, scores):
            _remove(state, segments, k - 1)
            return True
        moved = k > 0 and slide(segments[k - 1], segment, scoring, atoms, scores)
        segment.polished = segment.fit.count
        if moved:
            return True
    return False


@helper
def _confirmed(state: Record, segments: Array, scoring: Record) -> bool:
    """Whether the oldest segment's end is unlikely to move again."""
    if state.open > _FOLLOWERS:
        return True
    since = state.cursor - segments[0].stop
    if state.open < 2 or since < _GLANCE:
        return False
    saved = merge_cost(segments[0], segments[1], scoring)
    return (
        since >= max(segments[0].fit.count, 4 * _GLANCE)
        or saved > _PLAIN_BOUNDARY * scoring.penalty
    )


@helper
def _fold(state: Record, segments: Array, scoring: Record, atoms: Atoms) -> None:
    """Sum up the older half of the oldest segment's points, in the place of the last of them."""
    oldest, summary = segments[0], segments[state.open]
    refit(summary, scoring, atoms, oldest.first, oldest.first + WINDOW // 2)
    describe(summary, scoring, atoms)
    segments[_CAPACITY] = summary
    oldest.first, oldest.polished, state.folded = summary.stop - 1, 0, 1


@kernel
def _advance(
    states: Array,
    scorings: Array,
    segments: Array,
    points: Points,
    out: Array,
    scratch: Array,
    max_delay: float,
    closing: bool,
) -> int:
    """Take points until they run out, `out` is full, or there are merges to make."""
    state, scoring = states[0], scorings[0]
    times, values, fresh = points
    atoms = (segments[_CAPACITY : _CAPACITY + state.folded], times, values)
    while state.cursor < len(times) or (closing and state.open > 0):
        i, oldest = state.cursor, segments[0]
        if i < len(times) and state.seen >= state.next_glance:
            ahead = 0
            if state.seen < _WARM_UP:
                start = oldest.fit.start if state.open else times[i]
                ahead = _warm_up(state, start, points, max_delay, closing)
                if ahead < 0:
                    break
            _listen(state, scoring, points, ahead, scratch[0])
        if state.open > 0 and not state.reviewing:
            last = segments[state.open - 1]
            pause = min(len(times), i + max(state.next_glance - state.seen, 1))
            grown = i + max(2 * last.polished, _GLANCE) - last.fit.count
            stop = min(pause, grown, oldest.first + WINDOW)
            taken = _absorb(last, scoring, points, stop, oldest.fit.start, max_delay)
            state.cursor, state.seen = i + taken, state.seen + taken
            if taken and state.cursor == pause:
                continue
            state.reviewing, state.priced, state.splits = True, False, 0
        i = state.cursor
        if state.open > 0:
            due = i == len(times) or fresh[i] or overdue(oldest.fit.start, times[i], max_delay)
            full = i - oldest.first >= WINDOW
            if not state.priced and _could_merge(state, segments, scoring):
                return _MERGE
            state.priced = not _polish(state, segments, scoring, atoms, scratch)
            if not state.priced:
                continue
            if full and not due and oldest.stop - oldest.first > WINDOW // 2:
                _fold(state, segments, scoring, atoms)
                return _AGAIN
            if due or full or _confirmed(state, segments, scoring):
                describe(oldest, scoring, atoms)
                oldest.piece.lag = i - oldest.stop + max(state.heard - state.seen, 1)
                out[state.settled] = oldest
                _remove(state, segments, 0)
                state.settled, state.folded = state.settled + 1, 0
                atoms = (segments[:0], times, values)
                if state.settled == len(out):
                    return _AGAIN
                continue
        if state.open == 0 or not _absorb(
            segments[state.open - 1], scoring, points, i + 1, times[i], max_delay
        ):
            new = segments[state.open]
            refit(new, scoring, atoms, i, i + 1)
            new.fresh, new.polished = fresh[i], 0
            state.open, state.opened = state.open + 1, state.opened + 1
        state.cursor, state.seen, state.reviewing = i + 1, state.seen + 1, False
    return _DONE


@kernel
def _release(states: Array, segments: Array) -> tuple[int, int]:
    """Let go of points that are no longer needed. Returns their number, and `settled`."""
    state = states[0]
    count = max(state.cursor - _NOISE_SPAN, 0)
    if state.open:
        count = min(count, segments[0].first)
    state.cursor -= count
    for k in range(state.open):
        segments[k].first -= count
        segments[k].stop -= count
    settled, state.settled = state.settled, 0
    return count, settled


class Segmenter:
    """Points in, settled segments out."""

    def __init__(self, max_degree: int) -> None:
        self._states = np.zeros(1, _STATE)
        self._states["lowest"], self._states["highest"] = math.inf, -math.inf
        self.scorings = np.zeros(1, SCORING)
        self.scorings["terms"], self.scorings["slope_price"] = max_degree + 1, SLOPE_PRICE
        self._segments = np.zeros(_CAPACITY + 1, SEGMENT)  # the open ones, then the summary

    def fill(
        self, window: Window, dropped: int, out: Array, max_delay: float, closing: bool
    ) -> tuple[int, int]:
        """Write settled segments until `out` is full or there are no more.

        `dropped` is how many of the window's points earlier calls have let go of. Returns its new
        value, and the number of segments written.
        """
        times, values, fresh = window.arrays()
        states, scorings, segments = self._states, self.scorings, self._segments
        scratch, written, status = np.empty((2, len(times) + 1)), 0, _AGAIN
        while status != _DONE and written < len(out):
            points = times[dropped:], values[dropped:].ravel(), fresh[dropped:]
            arguments = states, scorings, segments, points, out[written:], scratch
            while (status := _advance(*arguments, max_delay, closing)) == _MERGE:
                self._merge()
            released, settled = _release(states, segments)
            dropped, written = dropped + released, written + settled
        return dropped, written

    def coarsen(self, penalty: float) -> None:
        """From now on, keep only boundaries that save at least this much."""
        self._states["floor"] = np.maximum(self._states["floor"], penalty)
        self.scorings["penalty"] = np.maximum(self.scorings["penalty"], penalty)

    def opened(self) -> Array:
        """A view of the open segments. There are none until the noise has been estimated."""
        return self._segments[: self._states["open"].item()]

    def fork(self) -> Self:
        twin = copy(self)
        twin._states, twin.scorings = copied(self._states), copied(self.scorings)
        twin._segments = copied(self._segments)
        return twin

    def _merge(self) -> None:
        states, rule = self._states, ErrorLevel(self.scorings["penalty"].item())
        count, among = states["open"], range(states["low"].item(), states["high"].item())
        count[0], _ = coalesce(self._segments[: count.item()], self.scorings, rule, among)


class NoiseFitter(Segmenter):
    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        out = np.empty(256, SEGMENT)
        dropped, written = 0, len(out)
        while written == len(out):
            dropped, written = self.fill(window, dropped, out, max_delay, closing)
            if written:
                settled.extend(out["piece"][:written])
        return dropped
