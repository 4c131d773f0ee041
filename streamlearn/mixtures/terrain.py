"""The height of a mixture's density at its pieces, and on the ways between them."""

import math

from streamlearn.mixtures.shapes import FIRST, PLACE, State, distance
from streamlearn.numerics.compile import Array, helper, kernel

_NEIGHBOURS = 5  # more finds more passes between hills, and costs time
_STEPS = 6  # the parts of the way between two pieces: more find its low point better, and cost time
_SLIGHT = 9.0  # a term this far below the largest in its log is left out: more is exacter, slower
_TERMS, _LOGS, _BENDS = range(3)  # rows of `room`


@kernel
def squared_gaps(centres: Array, out: Array) -> None:
    """The squared distance between each two centres, with infinity on the diagonal."""
    for a in range(len(centres)):
        out[a, a] = math.inf
        for b in range(a):
            total = 0.0
            for j in range(centres.shape[1]):
                total += (centres[a, j] - centres[b, j]) ** 2
            out[a, b] = out[b, a] = total


@helper
def _falls(state: State, a: int, b: int, out: Array) -> None:
    """Half each piece's squared Mahalanobis distance from the midpoint of two pieces."""
    for j in range(len(state.scales)):
        state.vectors[PLACE, j] = (state.centres[FIRST + a, j] + state.centres[FIRST + b, j]) / 2
    for at in range(len(out)):
        out[at] = distance(state, FIRST + at, 0)[0] / 2


@helper
def _log_sum(terms: Array) -> float:
    top, total = -math.inf, 0.0
    for at in range(len(terms)):
        top = max(top, terms[at])
    for at in range(len(terms)):
        if terms[at] > top - _SLIGHT:
            total += math.exp(terms[at] - top)
    return top + math.log(total)


@helper
def _low_point(state: State, a: int, b: int, falls: Array, room: Array) -> float:
    """Along a line each fall is a parabola, which its ends and its middle settle."""
    terms, logs, bends, low = room[_TERMS], room[_LOGS], room[_BENDS], math.inf
    _falls(state, a, b, bends)
    for at in range(len(terms)):
        bends[at] = 2 * (falls[a, at] + falls[b, at]) - 4 * bends[at]
    for step in range(1, _STEPS):
        t = step / _STEPS
        for at in range(len(terms)):
            fall = (1 - t) * falls[a, at] + t * falls[b, at] - t * (1 - t) * bends[at]
            terms[at] = logs[at] - max(fall, 0.0)
        low = min(low, _log_sum(terms))
    return low


@kernel
def survey(
    state: State, kept: Array, gaps: Array, falls: Array, room: Array, peaks: Array, passes: Array
) -> None:
    """Write the log density, less a constant, at each kept piece and on the ways to its neighbours.

    `passes` must start at minus infinity. For n pieces, `gaps` holds `squared_gaps` and is used up,
    and `falls` (n, n) and `room` (3, n) are working space.
    """
    for at in range(len(peaks)):
        count, piece = state.moments.counts[FIRST + at], state.pieces[FIRST + at]
        room[_LOGS, at] = math.log(count) - piece.log_volume
    for a in kept:
        _falls(state, a, a, falls[a])
        for at in range(len(peaks)):
            room[_TERMS, at] = room[_LOGS, at] - falls[a, at]
        peaks[a] = _log_sum(room[_TERMS])
    for a in kept:
        for _ in range(min(_NEIGHBOURS, len(kept) - 1)):
            b = a
            for other in kept:
                if gaps[a, other] < gaps[a, b]:
                    b = other
            gaps[a, b] = math.inf
            if b != a and passes[a, b] == -math.inf:
                passes[a, b] = passes[b, a] = _low_point(state, a, b, falls, room)


@kernel
def climb(kept: Array, peaks: Array, passes: Array, dip: float, tops: Array) -> None:
    """Write the piece that each reaches by going uphill, on ways that fall by at most `dip`.

    A top's passes become the highest of all the pieces that reach it.
    """
    for a in kept:
        tops[a], highest = a, peaks[a] - dip
        for b in kept:
            if peaks[b] > peaks[a] and passes[a, b] > highest:
                tops[a], highest = b, passes[a, b]
    for a in kept:
        while tops[tops[a]] != tops[a]:
            tops[a] = tops[tops[a]]
    for a in kept:
        for b in kept:
            passes[tops[a], tops[b]] = max(passes[tops[a], tops[b]], passes[a, b])
