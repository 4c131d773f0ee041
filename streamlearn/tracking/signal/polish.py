"""Moving the boundaries between segments to where they fit best.

Merging never revisits a boundary, and the earliest ones are chosen on the least evidence. Each move
here scans the atoms once in each direction, and is made only if it lowers the total score.
"""

import math

from streamlearn.numerics.compile import Array, Record, helper
from streamlearn.numerics.fits import assign, empty_fit
from streamlearn.tracking.signal.segments import (
    Atoms,
    assess,
    extend,
    prices_of,
    refit,
    scan,
    score_of,
)

# A move must save this share of the penalty, so that rounding never decides between equals.
_MARGIN = 1e-6
_NEAR = 12  # atoms on each side of a boundary that are searched before the rest


@helper
def best_cut(
    before: Record,
    after: Record,
    first: int,
    stop: int,
    scoring: Record,
    atoms: Atoms,
    scores: Array,
) -> tuple[int, float]:
    """The best place among the atoms from `first` to `stop` for a boundary, and the score then.

    `before` and `after` are fits of what lies on either side of those atoms, and may be empty.
    """
    leading, trailing, fit = scores[0, 1:], scores[1], empty_fit()
    assign(fit, before)
    scan(fit, scoring, atoms, first, stop, 1, leading)
    assign(fit, after)
    scan(fit, scoring, atoms, first, stop, -1, trailing)
    scores[0, first] = score_of(before, scoring) if before.count else math.inf
    scores[1, stop] = score_of(after, scoring) if after.count else math.inf
    cut, best, margin = first, math.inf, _MARGIN * scoring.penalty
    for i in range(first, stop + 1):
        score = scores[0, i] + scores[1, i]
        if score < best - margin:
            cut, best = i, score
    return cut, best


@helper
def best_split(
    first: int, stop: int, scoring: Record, atoms: Atoms, scores: Array
) -> tuple[int, float]:
    return best_cut(empty_fit(), empty_fit(), first, stop, scoring, atoms, scores)


@helper
def split_gain(segment: Record, scoring: Record, atoms: Atoms, scores: Array) -> tuple[int, float]:
    """The best place to split a segment, and the score that it would save."""
    cut, score = best_split(segment.first, segment.stop, scoring, atoms, scores)
    whole, _, rounding = assess(segment.fit, scoring.terms, prices_of(scoring))
    return cut, whole - score - 8 * rounding


@helper
def _recut(left: Record, right: Record, cut: int, scoring: Record, atoms: Atoms) -> None:
    if cut < left.stop:
        refit(left, scoring, atoms, left.first, cut)
    else:
        extend(left, scoring, atoms, cut)
    if cut != right.first:
        refit(right, scoring, atoms, cut, right.stop)


@helper
def slide(left: Record, right: Record, scoring: Record, atoms: Atoms, scores: Array) -> bool:
    """Move the boundary between two segments to its best place."""
    if right.fresh:
        return False
    boundary, before, after = right.first, empty_fit(), empty_fit()
    first = max(left.first, boundary - _NEAR - (right.stop - boundary) // 8)
    stop = min(right.stop, boundary + _NEAR + (boundary - left.first) // 8)
    scan(before, scoring, atoms, left.first, first, 1, scores[0, :0])
    scan(after, scoring, atoms, stop, right.stop, -1, scores[0, :0])
    cut, score = best_cut(before, after, first, stop, scoring, atoms, scores)
    # A best place near the edge of the search may be beaten beyond it.
    if min(cut - first, stop - cut) < (stop - first) // 8 and (before.count or after.count):
        cut, score = best_split(left.first, right.stop, scoring, atoms, scores)
    now = score_of(left.fit, scoring) + score_of(right.fit, scoring)
    if cut == boundary or not score < now - _MARGIN * scoring.penalty:
        return False
    _recut(left, right, cut, scoring, atoms)
    return True


@helper
def dissolve(three: Array, scoring: Record, atoms: Atoms, scores: Array) -> bool:
    """Share the middle segment's atoms between its neighbours, if it is not worth its penalty."""
    left, middle, right = three[0], three[1], three[2]
    cut, score = best_cut(left.fit, right.fit, middle.first, middle.stop, scoring, atoms, scores)
    now = score_of(left.fit, scoring) + score_of(middle.fit, scoring) + score_of(right.fit, scoring)
    if not score < now + scoring.penalty:
        return False
    _recut(left, right, cut, scoring, atoms)
    return True
