"""What happens between runs of examples: forgetting, a new metric, and a review of the pieces."""

import math

import numpy as np

from streamlearn.regression.affine_learn import regroup
from streamlearn.regression.affine_merge import justified, keep_rows, merge_down
from streamlearn.regression.affine_metric import refresh_metric
from streamlearn.regression.affine_state import FIRST, RECENT, WHOLE, State, Work, with_room

_INTERVAL = 100  # examples between refreshes, or a tenth of those so far if that is fewer
_HORIZON = 20_000  # examples over which old ones fade
# If a line through the latest examples has under this share of the pieces' error, the world has
# changed, and the past keeps only this much of its weight in each interval.
_DRIFT, _FORGETTING = 0.7, 0.5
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
    refresh_metric(state)
    due = seen >= max(tally.next_review, 2 * budget)
    if due:
        _review(state, work, budget)
    if due or tally.pieces >= tally.room:
        merge_down(state, math.ceil((1 - _TURNOVER) * tally.allowance))
    pieces = slice(FIRST, FIRST + tally.pieces)
    counts = state.moments.counts[pieces]
    tally.reach = _REACH * (state.radii[pieces] @ counts) / counts.sum()
    step = min(seen // 10 + 1, _INTERVAL)
    tally.refreshed, tally.next_refresh = seen, seen + step
    tally.room = min(tally.allowance + tally.allowance // 8, budget) + 1
    return with_room(state, min(tally.room, tally.pieces + step), seen + step)


def _forget(state: State) -> None:
    tally, (counts, _, scatters) = state.tally[0], state.moments
    since = int(tally.seen - tally.refreshed)
    keep = math.exp(-since / _HORIZON)
    if tally.seen > 2 * _INTERVAL and tally.lately_error < _DRIFT * tally.pooled_error:
        keep *= _FORGETTING ** (since / _INTERVAL)
        held = min(tally.seen - tally.oldest, RECENT)
        tally.oldest = tally.seen - max(int(keep * held), _INTERVAL)
    # A piece that nothing visits stops fading, for it is all that is known of its place.
    keeps = np.where(counts * keep < 1e-3, 1.0, keep)
    keeps[WHOLE + 1 : FIRST] = 1.0
    counts *= keeps
    scatters *= keeps[:, None, None]


def _review(state: State, work: Work, budget: int) -> None:
    tally = state.tally[0]
    tally.next_review = tally.seen + min(max(tally.seen // 5, 2 * _INTERVAL), 20 * _INTERVAL)
    if tally.seen <= RECENT:
        seeds = np.linspace(tally.oldest, tally.seen - 1, tally.pieces).astype(int)
        state.centres[:, FIRST : FIRST + tally.pieces] = state.places[:, seeds]
        for _ in range(2):
            regroup(state, work)
            used = np.flatnonzero(state.moments.counts[FIRST : FIRST + tally.pieces])
            keep_rows(state, FIRST + used)
    if tally.seen > _PATIENCE:
        needed = justified(state) if tally.noise < tally.whole_error else 1
        tally.allowance = min(max(_MARGIN * needed + _SPARE, _SHRINK * tally.allowance), budget)
