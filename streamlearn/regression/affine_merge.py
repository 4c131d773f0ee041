"""Merging affine pieces, and asking how many of them the data justifies."""

import math
from functools import partial
from typing import Any

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.nearest import Nearest
from streamlearn.merging.stopping import Budget, Rule
from streamlearn.numerics.compile import Array, helper, kernel
from streamlearn.numerics.moments import Moments, add_row, clear
from streamlearn.regression.affine_metric import place_all
from streamlearn.regression.affine_predict import fit
from streamlearn.regression.affine_state import FIRST, POOL, WHOLE, State

_OCCAM = 0.65  # share of the Bayesian price of a piece's parameters that it must earn
_COMPACTNESS = 0.4  # what a merge pays for distance, beside what it pays for error
_NOISE_FLOOR = 1e-4  # of the targets' variance

Table = tuple[Moments, Array, Array, Array, Array, Array]
"""The pieces, their centres, their scores, the prior, the whole stream's slopes, and room."""


@helper
def _score(table: Table, at: int, noise: float, occam: float) -> float:
    """A row's squared error in units of the noise, and `occam` times its parameters' price."""
    moments, _, _, prior, centre, room = table
    dims = len(centre)
    slopes = room[dims + 1, :dims]
    score = fit(moments, at, prior, centre, room, slopes) / noise
    if occam:
        score += occam * math.log1p(moments.counts[at])
        for k in range(dims):
            score += 2 * occam * math.log(room[k, k])
            # Charging for the pull would let many flat pieces beat one steep one.
            for j in range(dims):
                score -= (slopes[k] - centre[k]) * prior[k, j] * (slopes[j] - centre[j]) / noise
    return score


@kernel
def _score_all(table: Table, stop: int, noise: float, occam: float) -> None:
    clear(table[0], POOL)
    for at in range(POOL, stop):
        table[2][at] = _score(table, at, noise, occam)


@helper
def _ward(moments: Moments, centres: Array, a: int, b: int) -> float:
    distance, counts = 0.0, moments.counts
    for k in range(centres.shape[1]):
        distance += (centres[a, k] - centres[b, k]) ** 2
    return distance * counts[a] * counts[b] / (counts[a] + counts[b])


@kernel
def _cost(table: Table, noise: float, occam: float, spread: float, a: int, b: int) -> float:
    moments, centres, scores = table[:3]
    clear(moments, POOL)
    add_row(moments, POOL, moments, a, 1.0)
    add_row(moments, POOL, moments, b, 1.0)
    rise = _score(table, POOL, noise, occam) + scores[POOL] - scores[a] - scores[b]
    cost = rise if occam else max(rise, 0.0) + spread * _ward(moments, centres, a, b) + 1e-300
    return cost if cost < 1e300 else 1e300


@kernel
def _merge(table: Table, noise: float, occam: float, a: int, b: int) -> int:
    moments, centres, scores = table[:3]
    share = moments.counts[b] / (moments.counts[a] + moments.counts[b])
    for k in range(centres.shape[1]):
        centres[a, k] += share * (centres[b, k] - centres[a, k])
    add_row(moments, a, moments, b, 1.0)
    scores[a] = _score(table, a, noise, occam)
    return a


def _merged(state: State, moments: Moments, occam: float, stop: Rule) -> list[int]:
    """Merge within `moments`, and return the rows that are left."""
    tally, dims = state.tally[0], len(state.origin)
    rows = FIRST + tally.pieces
    centres = np.array(state.centres[:, :rows].T, float, order="C")
    table = (
        moments,
        centres,
        np.empty(rows),
        state.prior,
        state.slopes[WHOLE],
        np.empty((dims + 2, dims + 1)),
    )
    variance = moments.scatters[WHOLE, dims, dims] / moments.counts[WHOLE]
    noise = float(max(tally.noise, _NOISE_FLOOR * variance, 1e-250))
    _score_all(table, rows, noise, occam)
    radius = np.average(state.radii[FIRST:rows], weights=moments.counts[FIRST:rows])
    spread = _COMPACTNESS / float(max(radius, 1e-9))
    merger: Merger[int] = Merger(
        partial(_cost, table, noise, occam, spread),
        partial(_merge, table, noise, occam),
        stop,
        Nearest(centres.__getitem__, 2),
    )
    merger.extend(range(FIRST, rows))
    merger.run()
    return sorted(merger.pieces)


def justified(state: State) -> int:
    """The number of pieces that explains the data best, on the way from all of them to one.

    It has to go all the way: many small merges may each lose a little, and then pay together.
    """
    pieces, costs = int(state.tally[0].pieces), [0.0]

    def note(cost: float, _: int) -> bool:
        costs.append(cost)
        return True

    _merged(state, state.moments.take(slice(FIRST + pieces)), _OCCAM, note)
    return pieces - int(np.cumsum(costs).argmin())


def merge_down(state: State, count: int) -> None:
    if state.tally["pieces"][0] > count:
        keep_rows(state, _merged(state, state.moments, 0.0, Budget(count)))


def keep_rows(state: State, kept: Any) -> None:
    for array in state.moments:
        array[FIRST : FIRST + len(kept)] = array[kept]
    state.tally["pieces"] = len(kept)
    place_all(state)
