"""Which of a mixture's pieces lie on the same hill of its density."""

from statistics import median
from typing import NamedTuple

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.neighbourhoods import Links
from streamlearn.merging.stopping import ErrorLevel
from streamlearn.mixtures.gaussians import Gaussians
from streamlearn.mixtures.terrain import climb, squared_gaps, survey
from streamlearn.numerics.compile import Array

# Pieces that a dip of at most this share of the depth parts are on one slope, and need no merging.
# More is faster, and may put a piece on the wrong side of a valley.
_SLOPE = 0.5
# A piece is light with fewer examples than this, or than this share of the mean piece's. Larger
# values keep noise from bridging clusters, and lose thin ones.
_FEW, _LIGHT = 2.5, 0.1
_REMOTE = (
    4.0  # while most pieces are light, a stray is this many times the usual gap from any other
)


class Hill(NamedTuple):
    members: list[int]  # its slopes
    peak: float  # the log density at the highest of their centres
    passes: dict[int, float]  # the log density of the highest way to each slope nearby


def hills(pool: Gaussians, depth: float) -> list[list[int]]:
    """The positions of the pieces, but for strays, in sets that valleys deeper than `depth` part.

    The pool must have one group. A valley's depth is the fall in log density from the lower peak.
    """
    state, rows = pool.state, pool.rows
    centres, counts = state.centres[rows], state.moments.counts[rows]
    if len(counts) == 1:
        return [[0]]
    size = len(counts)
    gaps, peaks, tops = np.empty((size, size)), np.empty(size), np.empty(size, np.int64)
    squared_gaps(centres, gaps)
    kept = np.flatnonzero(~_strays(counts, gaps.min(axis=1)))
    passes = np.full((size, size), -np.inf)
    survey(state, kept, gaps, np.empty((size, size)), np.empty((3, size)), peaks, passes)
    climb(kept, peaks, passes, _SLOPE * depth, tops)

    slopes: dict[int, list[int]] = {}
    for at, top in zip(kept.tolist(), tops[kept].tolist(), strict=True):
        slopes.setdefault(top, []).append(at)
    order = list(slopes)
    peaks, passes = peaks[order], passes[order][:, order]
    # Merging only raises peaks, so a pass that is too low now will never join two hills.
    linked = np.minimum(peaks, peaks[:, None]) - passes <= depth
    np.fill_diagonal(linked, False)
    found = [Hill([at], peak, {}) for at, peak in enumerate(peaks.tolist())]
    for a, b in zip(*(each.tolist() for each in linked.nonzero()), strict=True):
        found[a].passes[b] = passes.item(a, b)
    if linked.any():
        links = Links([list(hill.passes) for hill in found])
        merger = Merger(_valley, _joined, ErrorLevel(depth), links)
        merger.extend(found)
        merger.run()
        found = merger.pieces
    return [[at for slope in hill.members for at in slopes[order[slope]]] for hill in found]


def _strays(counts: Array, squares: Array) -> Array:
    light = counts < max(_FEW, _LIGHT * counts.sum() / len(counts))
    if 2 * light.sum() < len(light) or 4 * counts[light].sum() < counts.sum():
        return light
    return light & (squares > _REMOTE**2 * median(squares.tolist()))


def _valley(a: Hill, b: Hill) -> float:
    if len(a.members) < len(b.members):
        a, b = b, a
    return min(a.peak, b.peak) - max([a.passes[at] for at in b.members if at in a.passes])


def _joined(a: Hill, b: Hill) -> Hill:
    passes = a.passes | b.passes
    for at in a.passes.keys() & b.passes.keys():
        passes[at] = max(a.passes[at], b.passes[at])
    return Hill(a.members + b.members, max(a.peak, b.peak), passes)
