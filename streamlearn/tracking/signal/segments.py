"""Least-squares pieces while they can still change: their score, and how they merge."""

import math
from functools import partial
from typing import TypeAlias

from streamlearn.merging.merger import Merger
from streamlearn.merging.stopping import Rule
from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel, record
from streamlearn.numerics.fits import (
    FIT,
    add_fit,
    add_point,
    assign,
    empty_fit,
    explained,
    solve,
    supports,
)
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.polynomials import value_at, widest_gap
from streamlearn.tracking.signal.pieces import PIECE

SEGMENT = record(
    fit=FIT,
    first="i8",  # its atoms
    stop="i8",
    fresh="?",  # whether it starts a run
    polished="i8",  # its count when its ends were last examined
    piece=PIECE,  # written by `describe`
)

SCORING = record(
    terms="i8",
    variance="f8",  # of the noise
    penalty="f8",  # the squared error that a piece must save to be worth having
    slope_price="f8",  # the share of that which a slope must save
)

Atoms: TypeAlias = tuple[Array, Array, Array]
"""What segments are made of: summaries, times and values.

Atom i is `summaries[i]`, a described segment whose points are gone, or else point i.
"""

# What promotion must save, as shares of the penalty. A slope is nearly free, so that lines are
# placed as least squares would place them; `describe` then asks more of it.
SLOPE_PRICE = 0.02
_CURVE_PRICE = 1 / 3
# Differences in squared error below this share of a fit's variation are rounding.
_ROUNDING = 1e-20


Prices: TypeAlias = tuple[float, float]


@inlined
def prices_of(scoring: Record) -> Prices:
    return scoring.penalty, scoring.slope_price


@inlined
def assess(fit: Record, terms: int, prices: Prices) -> tuple[float, int, float]:
    """A fit's score (squared error plus the price of its degree), that degree, and its rounding."""
    cubic, (penalty, slope_price) = fit.residual, prices
    quadratic = cubic + explained(fit, 3) if terms > 3 else cubic
    line = quadratic + explained(fit, 2) if terms > 2 else quadratic
    constant = line + explained(fit, 1)
    rounding = _ROUNDING * constant
    price = slope_price * penalty + rounding
    score, degree = min(constant, line + price), int(line + price < constant)
    if terms > 2 and supports(fit, 2):
        price += _CURVE_PRICE * penalty + rounding
        if quadratic + price < score:
            score, degree = quadratic + price, 2
        price += _CURVE_PRICE * penalty + rounding
        if terms > 3 and cubic + price < score and supports(fit, 3):
            score, degree = cubic + price, 3
    return score, degree, rounding


@inlined
def score_of(fit: Record, scoring: Record) -> float:
    return assess(fit, scoring.terms, prices_of(scoring))[0]


@inlined
def rise(score: float, rounding: float, before: float) -> float:
    """How much worse a fit scores than its parts did, if it is more than rounding."""
    return max(score - before - 4 * rounding, 0.0)


@inlined
def _scan_points(
    fit: Record, terms: int, prices: Prices, atoms: Atoms, span: range, scores: Array
) -> None:
    _, times, values = atoms
    held = empty_fit()
    assign(held, fit)
    for i in span:
        add_point(held, terms, times[i], values[i])
        if len(scores):
            scores[i] = assess(held, terms, prices)[0]
    assign(fit, held)


@helper
def scan(
    fit: Record, scoring: Record, atoms: Atoms, first: int, stop: int, step: int, scores: Array
) -> None:
    """Add the atoms from `first` to `stop` to a fit, forwards or (step -1) backwards.

    Unless `scores` is empty, it gets the fit's score after each atom, at the atom's index.
    """
    summaries, terms, prices = atoms[0], scoring.terms, prices_of(scoring)
    points = min(max(first, len(summaries)), stop)
    for summarised in (step > 0, step < 0):
        low, high = (first, points) if summarised else (points, stop)
        span = range(low, high) if step > 0 else range(high - 1, low - 1, -1)
        if summarised:
            for i in span:
                add_fit(fit, terms, summaries[i].fit)
                if len(scores):
                    scores[i] = score_of(fit, scoring)
        elif terms == 2:  # spelt out, so that lines get a loop of their own
            _scan_points(fit, 2, prices, atoms, span, scores)
        else:
            _scan_points(fit, terms, prices, atoms, span, scores)


@inlined
def extend(segment: Record, scoring: Record, atoms: Atoms, stop: int) -> None:
    no_scores = atoms[2][:0]
    scan(segment.fit, scoring, atoms, segment.stop, stop, 1, no_scores)
    segment.stop = stop


@helper
def refit(segment: Record, scoring: Record, atoms: Atoms, first: int, stop: int) -> None:
    segment.first = segment.stop = first
    segment.fit = empty_fit()
    extend(segment, scoring, atoms, stop)


@helper
def merge_cost(left: Record, right: Record, scoring: Record) -> float:
    if right.fresh:
        return math.inf
    both = empty_fit()
    assign(both, left.fit)
    add_fit(both, scoring.terms, right.fit)
    score, _, rounding = assess(both, scoring.terms, prices_of(scoring))
    return rise(score, rounding, score_of(left.fit, scoring) + score_of(right.fit, scoring))


@helper
def describe(segment: Record, scoring: Record, atoms: Atoms) -> None:
    """Write the segment's piece."""
    fit, piece = segment.fit, segment.piece
    _, degree, _ = assess(fit, scoring.terms, prices_of(scoring))
    if degree <= 1:
        _, degree, _ = assess(fit, min(scoring.terms, 2), (0.0, 0.0))
        if explained(fit, 1) <= math.log(fit.count) * scoring.variance:
            degree = 0
    piece.start, piece.end, piece.count, piece.degree = fit.start, fit.end, fit.count, degree
    piece.rmse = math.sqrt(solve(fit, degree, piece.coefficients) / fit.count)
    summaries, times, values = atoms
    worst = 0.0
    for i in range(segment.first, segment.stop):
        if i < len(summaries):
            part = summaries[i].piece
            span, offset = elapsed(part.start, part.end), elapsed(piece.start, part.start)
            error = part.max_error + widest_gap(part.coefficients, span, piece.coefficients, offset)
        else:
            error = abs(values[i] - value_at(piece.coefficients, elapsed(piece.start, times[i])))
        worst = max(worst, error)
    piece.max_error = worst


@kernel
def _cost(segments: Array, scorings: Array, left: int, right: int) -> float:
    return merge_cost(segments[left], segments[right], scorings[0])


@kernel
def _merge(segments: Array, scorings: Array, left: int, right: int) -> int:
    a, b = segments[left], segments[right]
    add_fit(a.fit, scorings[0].terms, b.fit)
    a.stop, a.polished = b.stop, max(a.polished, b.polished)
    b.fit.count = 0
    return left


@kernel
def _close_up(segments: Array) -> int:
    size = 0
    for k in range(len(segments)):
        if segments[k].fit.count:
            segments[size] = segments[k]
            size += 1
    return size


def coalesce(segments: Array, scorings: Array, stop: Rule, among: range) -> tuple[int, float]:
    """Merge some of the segments best-first, in place.

    Returns how many segments are left, and the cost of the merge that was refused (0 if none was).
    """
    merger: Merger[int] = Merger(
        partial(_cost, segments, scorings), partial(_merge, segments, scorings), stop
    )
    merger.extend(among)
    merger.run()
    refused = merger.cheapest
    return _close_up(segments), refused[0] if refused else 0.0
