"""Which of a mixture's pieces lie on the same hill of its density."""

from typing import NamedTuple

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.neighbourhoods import Links
from streamlearn.merging.stopping import ErrorLevel
from streamlearn.mixtures.gaussians import Gaussians
from streamlearn.numerics.compile import Array

_NEIGHBOURS = 5  # more finds more passes between hills, and costs time
_STEPS = np.linspace(0, 1, 7)[1:-1, None, None]  # where to look for the low point between pieces
# A piece is light with fewer examples than this, or than this share of the mean piece's. Larger
# values keep noise from bridging clusters, and lose thin ones.
_FEW, _LIGHT = 2.5, 0.1
_REMOTE = (
    4.0  # while most pieces are light, a stray is this many times the usual gap from any other
)


class Hill(NamedTuple):
    members: list[int]
    peak: float  # the log density at the highest of their centres
    passes: dict[int, float]  # the log density of the highest way to each piece nearby


def hills(pool: Gaussians, depth: float) -> list[list[int]]:
    """The positions of the pieces, but for strays, in sets that valleys deeper than `depth` part.

    The pool must have one group. A valley's depth is the fall in log density from the lower peak.
    """
    state, rows = pool.state, pool.rows
    centres, counts = state.centres[rows], state.moments.counts[rows]
    if len(counts) == 1:
        return [[0]]
    squares = np.square(centres[:, None] - centres).sum(axis=2)
    np.fill_diagonal(squares, np.inf)
    kept = np.flatnonzero(~_strays(counts, squares.min(axis=1)))
    nearest = squares[np.ix_(kept, kept)].argsort(axis=1, kind="stable")
    near = nearest[:, : min(_NEIGHBOURS, len(kept) - 1)].tolist()
    pairs = sorted({(min(a, b), max(a, b)) for a, others in enumerate(near) for b in others})

    means = state.moments.means[rows][kept]
    starts, ends = means[np.array(pairs, int).reshape(-1, 2).T]
    ways = np.concatenate(starts + _STEPS * (ends - starts))
    lows = pool.log_sums(ways).reshape(len(_STEPS), len(pairs)).min(axis=0)
    found = [Hill([at], peak, {}) for at, peak in enumerate(pool.log_sums(means)[:, 0].tolist())]
    for (a, b), low in zip(pairs, lows.tolist(), strict=True):
        found[a].passes[b] = found[b].passes[a] = low

    merger = Merger(_valley, _joined, ErrorLevel(depth), Links(near))
    merger.extend(found)
    merger.run()
    return [kept[hill.members].tolist() for hill in merger.pieces]


def _strays(counts: Array, squared_gaps: Array) -> Array:
    light = counts < max(_FEW, _LIGHT * counts.mean())
    if 2 * light.sum() < len(light) or 4 * counts[light].sum() < counts.sum():
        return light
    return light & (squared_gaps > _REMOTE**2 * np.median(squared_gaps))


def _valley(a: Hill, b: Hill) -> float:
    if len(a.members) < len(b.members):
        a, b = b, a
    return min(a.peak, b.peak) - max([a.passes[at] for at in b.members if at in a.passes])


def _joined(a: Hill, b: Hill) -> Hill:
    passes = a.passes | b.passes
    for at in a.passes.keys() & b.passes.keys():
        passes[at] = max(a.passes[at], b.passes[at])
    return Hill(a.members + b.members, max(a.peak, b.peak), passes)
