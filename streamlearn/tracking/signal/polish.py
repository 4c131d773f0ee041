"""Moving the boundaries between segments to where they fit best.

Merging never revisits a boundary, and the earliest ones are chosen on the least evidence. Each move
here scans the atoms once in each direction, and is made only if it lowers the total score.
"""

import math

from streamlearn.numerics.compile import Array, Record, helper
from streamlearn.tracking.signal.segments import Atoms, assess, include, refit, score_of

# A move must save this share of the penalty, so that rounding never decides between equals.
_MARGIN = 1e-6


@helper
def best_cut(
    before: Record, after: Record, first: int, stop: int, scoring: Record, atoms: Atoms, scores: Array
) -> tuple[int, float]:
    """The best place among the atoms from `first` to `stop` for a boundary, and the score then.

    `before` and `after` are fits of what lies on either side of those atoms, and may be empty.
    """
    terms, penalty = scoring.terms, scoring.penalty
    scoring.work = before
    fit = scoring.work
    scores[first] = assess(fit, terms, penalty)[0] if fit.count else math.inf
    for i in range(first, stop):
        include(fit, terms, atoms, i)
        scores[i + 1] = assess(fit, terms, penalty)[0]
    scoring.work = after
    cut, best = stop, scores[stop] + assess(fit, terms, penalty)[0] if fit.count else math.inf
    margin = _MARGIN * penalty
    for i in range(stop - 1, first - 1, -1):
        include(fit, terms, atoms, i)
        score = scores[i] + assess(fit, terms, penalty)[0]
        if score < best - margin:
            cut, best = i, score
    return cut, best


@helper
def best_split(first: int, stop: int, scoring: Record, atoms: Atoms, scores: Array) -> tuple[int, float]:
    return best_cut(scoring.nothing, scoring.nothing, first, stop, scoring, atoms, scores)


@helper
def split_gain(segment: Record, scoring: Record, atoms: Atoms, scores: Array) -> tuple[int, float]:
    """The best place to split a segment, and the score that it would save."""
    cut, score = best_split(segment.first, segment.stop, scoring, atoms, scores)
    whole, _, rounding = assess(segment.fit, scoring.terms, scoring.penalty)
    return cut, whole - score - 8 * rounding


@helper
def _recut(left: Record, right: Record, cut: int, terms: int, atoms: Atoms) -> None:
    refit(left, terms, atoms, left.first, cut)
    refit(right, terms, atoms, cut, right.stop)


@helper
def slide(left: Record, right: Record, scoring: Record, atoms: Atoms, scores: Array) -> bool:
    """Move the boundary between two segments to its best place."""
    if right.fresh:
        return False
    cut, score = best_split(left.first, right.stop, scoring, atoms, scores)
    now = score_of(left.fit, scoring) + score_of(right.fit, scoring)
    if cut == right.first or not score < now - _MARGIN * scoring.penalty:
        return False
    _recut(left, right, cut, scoring.terms, atoms)
    return True


@helper
def dissolve(three: Array, scoring: Record, atoms: Atoms, scores: Array) -> bool:
    """Share the middle segment's atoms between its neighbours, if it is not worth its penalty."""
    left, middle, right = three[0], three[1], three[2]
    cut, score = best_cut(left.fit, right.fit, middle.first, middle.stop, scoring, atoms, scores)
    now = score_of(left.fit, scoring) + score_of(middle.fit, scoring) + score_of(right.fit, scoring)
    if not score < now + scoring.penalty:
        return False
    _recut(left, right, cut, scoring.terms, atoms)
    return True
