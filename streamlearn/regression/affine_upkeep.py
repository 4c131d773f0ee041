"""What happens between runs of examples: forgetting, a new metric, and a review of the pieces."""

import math

import numpy as np

from streamlearn.numerics.moments import add_point, clear
from streamlearn.regression.affine_learn import regroup
from streamlearn.regression.affine_merge import justified, keep_rows, merge_down
from streamlearn.regression.affine_metric import refresh_metric
from streamlearn.regression.affine_state import FIRST, RECENT, WHOLE, State, Work, with_room

_INTERVAL = 100  # examples between refreshes, or a sixth of those so far if that is fewer
_HORIZON = 20_000  # examples over which old ones fade
# If a line through the latest examples has under this share of the pieces' error, the world has
# changed. Higher notices a smaller change, and may throw away a past that still holds.
_DRIFT = 0.7
_PATIENCE = 1500  # examples for which the whole budget is used, so that structure can show
# Pieces allowed for each one that is justified, and spare ones with which to find more.
_MARGIN, _SPARE = 2, 2
_SHRINK = 0.6  # the least share of its allowance that a review leaves
_TURNOVER = 0.1  # share of the allowance that a review frees for examples that surprise
_REACH = 4.0  # squared radii of the usual piece beyond which an example starts its own


def refresh(state: State, work: Work, budget: int) -> State:
    tally = state.tally[0]
    seen = int(tally.seen)
    _forget(state)
    changed = (
        seen - tally.oldest > 2 * _INTERVAL and tally.lately_error < _DRIFT * tally.pooled_error
    )
    if changed:
        _start_over(state, budget)
    refresh_metric(state)
    due = changed or seen >= max(tally.next_review, 2 * budget)
    if due:
        _review(state, work, budget)
    if due or tally.pieces >= tally.room:
        merge_down(state, math.ceil((1 - _TURNOVER) * tally.allowance))
    return schedule(state, budget)


def schedule(state: State, budget: int) -> State:
    """Set the next refresh, and make room for the examples until then."""
    tally = state.tally[0]
    seen, pieces = int(tally.seen), slice(FIRST, FIRST + tally.pieces)
    counts = state.moments.counts[pieces]
    tally.reach = max(_REACH * (state.radii[pieces] @ counts) / counts.sum(), tally.spacing)
    step = min(seen // 6 + 1, _INTERVAL)
    tally.refreshed, tally.next_refresh = seen, seen + step
    tally.room = min(tally.allowance + tally.allowance // 8, budget) + 1
    return with_room(state, min(tally.room, tally.pieces + step), seen + step)


def _forget(state: State) -> None:
    tally, (counts, _, scatters) = state.tally[0], state.moments
    keep = math.exp(-int(tally.seen - tally.refreshed) / _HORIZON)
    # A piece that nothing visits stops fading, for it is all that is known of its place.
    keeps = np.where(counts * keep < 1e-3, 1.0, keep)
    keeps[WHOLE + 1 : FIRST] = 1.0
    counts *= keeps
    scatters *= keeps[:, None, None]


def _start_over(state: State, budget: int) -> None:
    """Keep only the latest examples. The review that follows makes pieces of them."""
    tally = state.tally[0]
    tally.oldest, tally.allowance = tally.seen - _INTERVAL, budget
    tally.noise = tally.whole_error = tally.pooled_error = tally.lately_error
    clear(state.moments, WHOLE)
    for seen in range(tally.oldest, tally.seen):
        add_point(state.moments, WHOLE, state.recent[seen % RECENT], 1.0, 1.0)


def _review(state: State, work: Work, budget: int) -> None:
    tally = state.tally[0]
    age = tally.seen - tally.oldest
    tally.next_review = tally.seen + min(max(age // 5, 2 * _INTERVAL), 20 * _INTERVAL)
    if age <= RECENT:
        seeds = np.linspace(tally.oldest, tally.seen - 1, tally.pieces).astype(int)
        state.centres[:, FIRST : FIRST + tally.pieces] = state.places[:, seeds % RECENT]
        for _ in range(2):
            regroup(state, work)
            used = np.flatnonzero(state.moments.counts[FIRST : FIRST + tally.pieces])
            keep_rows(state, FIRST + used)
    if age > _PATIENCE:
        needed = justified(state) if tally.noise < tally.whole_error else 1
        tally.allowance = min(max(_MARGIN * needed + _SPARE, _SHRINK * tally.allowance), budget)
