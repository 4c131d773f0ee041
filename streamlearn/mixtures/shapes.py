"""A Gaussian piece's covariance, from its moments, and its density.

Moments are in the caller's units. Everything else is in standard units: offsets from `origin`,
divided by `scales`. A piece is round until it has the data for axes of its own, and then for any.
"""

import math
from typing import NamedTuple

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, kernel, record
from streamlearn.numerics.linear import cholesky, forward, solve
from streamlearn.numerics.moments import Moments

ROUND, AXES, FULL = range(3)
WHOLE, SPARE, FIRST = range(3)  # rows: every example, room to try a merge in, and then the pieces

SETTINGS = record(
    budget="i8",  # pieces in a group, after merging
    remembered="i8",  # examples of a group that are kept one by one before the first merge
    strength="f8",  # of the prior on a covariance, in examples
    width="f8",  # that prior's variance; if 0, it is as wide as the piece's neighbours and examples
    floor="f8",  # added to every variance
    tails="f8",  # Student's degrees of freedom; infinite for Gaussians
    richest="i8",  # the shape that a piece may be promoted to
    half_life="f8",  # in examples
    # The rest is not set, but kept.
    pieces="i8",
    seen="i8",
    refreshed="i8",
    next_refresh="i8",
)
PIECE = record(
    group="i8",
    form="i8",  # ROUND, AXES or FULL
    width="f8",  # the variance that its neighbours suggested at the start
    log_volume="f8",  # half the log of its covariance's determinant
    factored="f8",  # its count when its whitener was last worked out
)
GROUP = record(pieces="i8", seen="i8", credit="f8", surprise="f8")


class State(NamedTuple):
    settings: Array
    moments: Moments
    pieces: Array
    groups: Array
    origin: Array
    scales: Array
    base: Array  # the shape of the prior of a full piece
    centres: Array
    whiteners: Array  # row j is what a unit along axis j adds to a piece's whitened offset
    # Room to work in.
    matrix: Array
    vectors: Array
    whitened: Array


POINT, PLACE, SOLVED = range(3)  # rows of `State.vectors`


@kernel
def covariance(state: State, at: int, out: Array) -> int:
    """Write a row's covariance, and return its form."""
    settings, dims, scales = state.settings[0], len(state.scales), state.scales
    count, scatter = state.moments.counts[at], state.moments.scatters[at]
    form = min(ROUND if count < 2.5 else AXES if count < 3.5 + dims / 8 else FULL, settings.richest)
    share, spread = 1 / (max(count - 1, 0.0) + settings.strength), 0.0
    for i in range(dims):
        spread += scatter[i, i] / (scales[i] * scales[i] * dims)
    width = settings.width or (settings.strength * state.pieces[at].width + spread) * share
    prior = settings.strength * width * share
    for i in range(dims):
        own = share / scales[i]
        for j in range(dims):
            full = scatter[i, j] * own / scales[j] + prior * state.base[i, j]
            out[i, j] = full if form == FULL else 0.0
        if form != FULL:
            along = scatter[i, i] * own / scales[i] if form == AXES else spread * share
            out[i, i] = along + prior * state.base[i, i]
        out[i, i] = out[i, i] * (1 + 1e-9) + settings.floor
    return form


@helper
def factor(state: State, at: int) -> tuple[int, float]:
    """Leave the Cholesky factor of a row's covariance in `matrix`. Returns form and log volume."""
    matrix, dims = state.matrix, len(state.scales)
    form, log_volume = covariance(state, at, matrix), 0.0
    if form != FULL or not cholesky(matrix, dims):
        covariance(state, at, matrix)
        form = min(form, AXES)
        for i in range(dims):
            matrix[i, i] = math.sqrt(matrix[i, i])
    for i in range(dims):
        log_volume += math.log(matrix[i, i])
    return form, log_volume


@helper
def prepare(state: State, at: int) -> None:
    """Work out what evaluating a piece needs."""
    piece, matrix, dims = state.pieces[at], state.matrix, len(state.scales)
    piece.form, piece.log_volume = factor(state, at)
    piece.factored, column = state.moments.counts[at], state.vectors[SOLVED]
    for j in range(dims):
        state.centres[at, j] = (state.moments.means[at, j] - state.origin[j]) / state.scales[j]
        for i in range(dims):
            column[i] = 0.0
        column[j] = 1.0
        if piece.form == FULL:
            forward(matrix[j:, j:], dims - j, column[j:])
        else:
            column[j] /= matrix[j, j]
        for i in range(dims):
            state.whiteners[at, j, i] = column[i]


@kernel
def prepare_all(state: State) -> None:
    for at in range(FIRST, FIRST + state.settings[0].pieces):
        prepare(state, at)


@helper
def standardise(state: State, row: Array) -> int:
    """Write a row's `PLACE`, and return how many of its features are missing."""
    missing = 0
    for j in range(len(row)):
        place = (row[j] - state.origin[j]) / state.scales[j]
        missing += math.isnan(place)
        state.vectors[PLACE, j] = place if math.isnan(place) else min(max(place, -1e12), 1e12)
    return missing


@inlined
def _offset(place: Array, centre: Array, j: int) -> np.float32:
    there = j < len(centre) and not math.isnan(place[j])
    return np.float32(place[j] - centre[j] if there else 0.0)


@inlined
def distance(state: State, at: int, missing: int) -> tuple[float, float]:
    """The squared Mahalanobis distance of `PLACE` from a piece, and the piece's log volume.

    Both are over the features that are there. The likeliest offsets of the others are left in
    `SOLVED`.
    """
    place, centre, whitener = state.vectors[PLACE], state.centres[at], state.whiteners[at]
    dims, piece, whitened = len(centre), state.pieces[at], state.whitened
    squared, log_volume = 0.0, piece.log_volume
    if piece.form != FULL:
        for j in range(dims):
            if missing and math.isnan(place[j]):
                log_volume += math.log(whitener[j, j])
            else:
                squared += ((place[j] - centre[j]) * whitener[j, j]) ** 2
        for k in range(missing):
            state.vectors[SOLVED, k] = 0.0
        return squared, log_volume
    for i in range(dims):
        whitened[i] = 0
    for j in range(0, dims, 4):  # four axes at a time, for the rows are too short to pay for a loop
        a, b, c, d = j, min(j + 1, dims - 1), min(j + 2, dims - 1), min(j + 3, dims - 1)
        p, q = _offset(place, centre, j), _offset(place, centre, j + 1)
        r, s = _offset(place, centre, j + 2), _offset(place, centre, j + 3)
        for i in range(dims):
            whitened[i] += (p * whitener[a, i] + q * whitener[b, i]) + (
                r * whitener[c, i] + s * whitener[d, i]
            )
    for i in range(dims):
        squared += whitened[i] * 1.0 * whitened[i]
    if missing:
        gain, volume = _marginalise(state, whitener, missing)
        squared, log_volume = max(squared - gain, 0.0), log_volume + volume
    return squared, log_volume


@helper
def _marginalise(state: State, whitener: Array, missing: int) -> tuple[float, float]:
    place, solved, matrix = state.vectors[PLACE], state.vectors[SOLVED], state.matrix
    dims, row = len(whitener), 0
    for j in range(dims):
        if math.isnan(place[j]):
            solved[row], column = 0.0, 0
            for i in range(j, dims):
                solved[row] -= 1.0 * whitener[j, i] * state.whitened[i]
            for k in range(j + 1):
                if math.isnan(place[k]):
                    total = 0.0
                    for i in range(j, dims):
                        total += 1.0 * whitener[j, i] * whitener[k, i]
                    matrix[row, column] = total * (1 + 1e-9 * (k == j))
                    column += 1
            matrix[missing, row] = solved[row]
            row += 1
    gain = volume = 0.0
    cholesky(matrix, missing)
    solve(matrix, missing, solved)
    for k in range(missing):
        gain, volume = gain + solved[k] * matrix[missing, k], volume + math.log(matrix[k, k])
    return gain, volume


@inlined
def log_height(state: State, at: int, missing: int) -> tuple[float, float]:
    """The log of a piece's count times its density at `PLACE`, less a constant; the distance."""
    squared, log_volume = distance(state, at, missing)
    tails, dims = state.settings[0].tails, len(state.scales) - missing
    fall = squared if tails == math.inf else (tails + dims) * math.log1p(squared / tails)
    return math.log(state.moments.counts[at]) - log_volume - fall / 2, squared


@helper
def log_sums(state: State, row: Array, out: Array) -> None:
    """For each group, the log of its count times its density at a row, in the caller's units."""
    missing, tails = standardise(state, row), state.settings[0].tails
    dims = len(row) - missing
    constant = -dims / 2 * math.log(2 * math.pi)
    if tails < math.inf:
        constant += math.lgamma((tails + dims) / 2) - math.lgamma(tails / 2)
        constant -= dims / 2 * math.log(tails / 2)
    for j in range(len(row)):
        constant -= 0.0 if math.isnan(row[j]) else math.log(state.scales[j])
    for group in range(len(out)):
        out[group] = -math.inf
    for at in range(FIRST, FIRST + state.settings[0].pieces):
        height, group = log_height(state, at, missing)[0] + constant, state.pieces[at].group
        high, low = max(height, out[group]), min(height, out[group])
        out[group] = high + math.log1p(math.exp(low - high)) if low > high - 20 else high


@kernel
def evaluate(state: State, rows: Array, out: Array) -> None:
    """`log_sums` of each row."""
    for i in range(len(rows)):
        log_sums(state, rows[i], out[i])
