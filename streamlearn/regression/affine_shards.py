"""Pooling two models that learnt apart."""

import numpy as np

from streamlearn.inputs.shards import fair_sample
from streamlearn.numerics.compile import Array
from streamlearn.numerics.moments import add_row
from streamlearn.regression.affine_learn import rehearse
from streamlearn.regression.affine_merge import merge_down
from streamlearn.regression.affine_metric import refresh_metric
from streamlearn.regression.affine_state import (
    FIRST,
    LATELY,
    RECENT,
    SCORES,
    WHOLE,
    State,
    new_work,
    with_room,
)
from streamlearn.regression.affine_upkeep import schedule

_MEANS = ("spacing", "noise", "whole_error", "pooled_error", "lately_error", "error")


def pooled(state: State, other: State, order: Array, budget: int) -> State:
    """Add the other's pieces and examples. Its feature `order[k]` is this one's feature k."""
    tally, theirs, axes = state.tally[0], other.tally[0], np.append(order, len(order))
    seen = np.array([tally.seen, theirs.seen])
    held, share = np.minimum(seen, RECENT), seen[1] / seen.sum()
    chosen = fair_sample(np.repeat(seen / np.maximum(held, 1), held), RECENT)
    recent = np.r_[state.recent[: held[0]], other.recent[: held[1], axes]][chosen]
    errors = np.r_[state.errors[: held[0]], other.errors[: held[1]]][chosen]
    scores = np.r_[state.scores[: max(seen[0] - 1, 0)], other.scores[: seen[1] - 1]]

    first = FIRST + tally.pieces
    state = with_room(state, tally.pieces + theirs.pieces, RECENT)
    state.recent[: len(chosen)], state.errors[: len(chosen)] = recent, errors
    state.scores[:] = np.resize(scores[fair_sample(np.ones(len(scores)), SCORES)], SCORES)
    moments = other.moments.along(axes)
    add_row(state.moments, WHOLE, moments, WHOLE, 1.0)
    for ours, added in zip(state.moments, moments, strict=True):
        ours[first : first + theirs.pieces] = added[FIRST : FIRST + theirs.pieces]
        ours[LATELY] = ours[WHOLE]
    state.variation[:] += share * (other.variation[np.ix_(order, order)] - state.variation)
    for name in _MEANS:
        tally[name] += share * (theirs[name] - tally[name])
    tally.seen, tally.oldest, tally.pieces = seen.sum(), 0, tally.pieces + theirs.pieces
    tally.allowance = min(tally.allowance + theirs.allowance, budget)

    # What each shard learnt about the metric and the corrections held only for its own part.
    work = new_work(len(order), len(state.radii))
    for merged in (False, False, True):
        refresh_metric(state)
        if merged:
            merge_down(state, int(tally.allowance))
        state.slopes[LATELY], state.stack[:] = state.slopes[WHOLE], 0
        if seen.sum() > 2:
            rehearse(state, work)
    tally.last_miss = tally.bias = 0.0
    tally.lately_error = tally.pooled_error
    tally.next_review = tally.seen + RECENT // 10
    return schedule(state, budget)
