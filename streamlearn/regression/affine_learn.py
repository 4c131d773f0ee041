"""Learning one example: it starts a piece or joins the nearest, and every running score moves."""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel
from streamlearn.numerics.linear import cholesky, solve
from streamlearn.numerics.moments import add_point, clear
from streamlearn.numerics.nearest import smallest, squared_distances
from streamlearn.numerics.outliers import tame
from streamlearn.regression.affine_predict import fit, predict
from streamlearn.regression.affine_state import (
    FIRST,
    HINTS,
    LATELY,
    POINT,
    POOL,
    RECENT,
    SCORES,
    SMOOTHED,
    SPARE,
    TAMED,
    TO_WHOLE,
    WHOLE,
    State,
    Work,
)
from streamlearn.regression.echoes import remember

# How many examples each running estimate remembers. Longer is steadier, and follows drift later.
_LONG, _SHORT, _SHORTEST = 1000.0, 100.0, 10.0
_WILD = 0.05  # an error this many times smaller than an example's halves that example's say
# The hints' weights start as if from this many examples, with this one for the smoothed misses.
_CAUTION, _FIRST_WEIGHT = 3.0, 0.7
_FEATURE_LATITUDE = 3.0  # a feature may stray this many times as far as a target before it is wild


@inlined
def _moved(mean: float, value: float, seen: int, horizon: float) -> float:
    """A mean that forgets, and forgets sooner while the stream is young."""
    return mean + (value - mean) / min(horizon, 1 + (seen - 1) / 3)


@helper
def _weigh_hints(state: State, work: Work, forecast: Record, miss: float) -> None:
    tally, stack, hints = state.tally[0], state.stack, forecast.hints
    keep = 1 - 1 / min(_LONG, 20 + tally.seen / 2)
    # Each example counts by the size of errors at its time, and a wild one counts less.
    size = tally.pooled_error + _WILD * miss * miss
    for i in range(HINTS):
        size += _WILD * hints[i] * hints[i]
    weight = 1 / size if size > 1e-290 else 0.0
    for i in range(HINTS):
        for j in range(i + 1):
            stack[i, j] = work.matrix[i, j] = keep * stack[i, j] + weight * hints[i] * hints[j]
        stack[HINTS, i] = keep * stack[HINTS, i] + weight * hints[i] * miss
        work.matrix[i, i] += _CAUTION
        stack[HINTS + 1, i] = stack[HINTS, i] + _CAUTION * _FIRST_WEIGHT * (i == SMOOTHED)
    cholesky(work.matrix, HINTS)
    solve(work.matrix, HINTS, stack[HINTS + 1])


@helper
def _score(state: State, work: Work, forecast: Record, given: float, y: float) -> None:
    tally, dims = state.tally[0], len(state.origin)
    seen, miss = tally.seen, y - forecast.pooled
    off = abs(given - forecast.value)
    state.scores[(seen - 1) % SCORES] = off / math.sqrt(forecast.variance) if off else 0.0
    _weigh_hints(state, work, forecast, miss)
    tally.noise = _moved(tally.noise, miss * miss, seen, _LONG)
    tally.whole_error = _moved(
        tally.whole_error, (miss - forecast.hints[TO_WHOLE]) ** 2, seen, _LONG
    )
    tally.pooled_error = _moved(tally.pooled_error, miss * miss, seen, _SHORT)
    tally.lately_error = _moved(tally.lately_error, (y - forecast.lately) ** 2, seen, _SHORT)
    tally.error = _moved(tally.error, (y - forecast.value) ** 2, seen, _SHORT / 2)
    tally.spacing = _moved(tally.spacing, forecast.spacing, seen, 2 * _SHORT)
    tally.last_miss, tally.bias = miss, _moved(tally.bias, miss, seen, _SHORTEST)
    difference, keep = work.vectors[SPARE], 1 - 1 / min(_LONG, 1 + (seen - tally.oldest) / 7)
    for i in range(dims):
        difference[i] = state.slopes[POOL, i] - state.slopes[WHOLE, i]
    for i in range(dims):
        row = state.variation[i]
        for j in range(dims):
            row[j] = keep * row[j] + (1 - keep) * difference[i] * difference[j]


@helper
def _place(state: State, work: Work, forecast: Record, surprising: bool) -> None:
    """Absorb the example into the nearest piece, unless it should start one."""
    tally, moments, dims = state.tally[0], state.moments, len(state.origin)
    at, distance = forecast.chosen[0] if forecast.pieces else FIRST, 0.0
    for k in range(dims):
        distance += (work.place[k] - state.centres[k, at]) ** 2
    wanted = tally.pieces < tally.allowance and (
        surprising or tally.seen - tally.oldest < tally.allowance
    )
    if wanted or distance > tally.reach or tally.pieces == 0:
        at, distance = FIRST + tally.pieces, 0.0
        tally.pieces += 1
        clear(moments, at)
    add_point(moments, at, work.vectors[POINT], 1.0, 1.0)
    share = 1 / moments.counts[at]
    state.radii[at] = (1 - share) * (state.radii[at] + share * distance)
    for k in range(dims):
        state.centres[k, at] = (1 - share) * state.centres[k, at] + share * work.place[k]


@helper
def _tame_features(state: State, given: Array, row: Array) -> None:
    """One wild value, such as a sensor's -9999, must not set a feature's scale."""
    counts, means, scatters = state.moments
    for k in range(len(row)):
        row[k] = given[k]
        if state.tally[0].seen > 0 and not math.isnan(given[k]) and given[k] != 1:
            variance = _FEATURE_LATITUDE**2 * scatters[WHOLE, k, k] / counts[WHOLE]
            seen, streak = state.tally[0].seen, state.streaks[k]
            row[k], state.streaks[k] = tame(given[k], means[WHOLE, k], variance, seen, streak)


@kernel
def regroup(state: State, work: Work) -> None:
    """While every example that counts is remembered, share them out under today's metric."""
    tally, moments = state.tally[0], state.moments
    nearest = work.chosen[:1]
    for at in range(FIRST, FIRST + tally.pieces):
        clear(moments, at)
    for i in range(tally.oldest, tally.seen):
        for k in range(len(work.place)):
            work.place[k] = state.places[k, i % RECENT]
        distances = work.distances[: FIRST + tally.pieces]
        squared_distances(state.centres, work.place, distances)
        smallest(distances[FIRST:], nearest)
        add_point(moments, FIRST + nearest[0], state.recent[i % RECENT], 1.0, 1.0)


@kernel
def rehearse(state: State, work: Work) -> None:
    """Score the prediction of each remembered example, with that example out of sight."""
    forecast, dims = work.forecast[0], len(state.origin)
    for at in range(min(state.tally[0].seen, RECENT) if dims else 0):
        row, y, place = state.recent[at, :dims], state.recent[at, dims], state.places[0, at]
        forecast.valid, state.places[0, at] = False, math.inf
        predict(state, work, row)
        state.places[0, at] = place
        remember(state.echoes, state.loudness, row, y - forecast.pooled)
        _score(state, work, forecast, y, y)
    forecast.valid = False


@kernel
def learn_rows(state: State, work: Work, rows: Array, targets: Array) -> int:
    """Learn until a refresh is due. Returns how many rows that took, negated if one is due."""
    tally, forecast, moments = state.tally[0], work.forecast[0], state.moments
    dims, point = len(state.origin), work.vectors[POINT]
    for i in range(len(rows)):
        row = work.vectors[TAMED, :dims]
        _tame_features(state, rows[i], row)
        predict(state, work, row)
        forecast.valid, y, squared = False, targets[i], 0.0
        if tally.seen:
            variance = moments.scatters[WHOLE, dims, dims] / moments.counts[WHOLE]
            mean = moments.means[WHOLE, dims]
            expected = min(max(y, min(mean, forecast.value)), max(mean, forecast.value))
            y, tally.clipped = tame(y, expected, variance, tally.seen, tally.clipped)
            remember(state.echoes, state.loudness, row, y - forecast.pooled)
            _score(state, work, forecast, targets[i], y)
            squared = (y - forecast.value) ** 2
        point[dims], slot = y, tally.seen % RECENT
        _place(state, work, forecast, squared > tally.error)
        add_point(moments, WHOLE, point, 1.0, 1.0)
        add_point(moments, LATELY, point, 1.0, 1 - 1 / (_SHORT / 2 + _SHORTEST * dims))
        for k in range(dims):
            state.places[k, slot], state.recent[slot, k] = work.place[k], point[k]
        state.recent[slot, dims], state.errors[slot] = y, squared
        tally.seen += 1
        if tally.seen % (1 + dims // 4) == 0:
            slopes = state.slopes
            fit(moments, LATELY, state.prior, slopes[WHOLE], work.matrix, slopes[LATELY])
        if tally.seen >= tally.next_refresh or tally.pieces >= tally.room:
            return -(i + 1)
    return len(rows)
