"""The paper's rule: joined pieces merge by the least rise in squared distance.

A piece runs from one input point to another, and noise in those two tilts it. With `free`, a line
is scored as if its ends could move, so that noise at a vertex never justifies another.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.stopping import Rule
from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel
from streamlearn.tracking.curve.path import (
    Path,
    chord_of,
    dims_of,
    farthest,
    frame,
    line_error,
    place_of,
    residual,
    squared_distance,
)

# Squared error below this share of a piece's squared length, for each point, is rounding.
_ROUNDING = 1e-24
_MARGIN = 1 - 1e-9  # a move must gain more than rounding could


@helper
def line_score(path: Path, first: int, last: int, sums: Array, free: bool) -> float:
    """The squared error of a line. `sums` is room for two numbers an axis."""
    frame(path, first, first, last + 1)
    chord, marks, dims = chord_of(path, first, last), path.marks, dims_of(path)
    total = places = squared_places = 0.0
    for k in range(2 * dims):
        sums[k] = 0.0
    for i in range(chord.first, chord.last + 1):
        place = place_of(path, chord, i)
        share = place * chord.inverse
        places, squared_places = places + share, squared_places + share * share
        for k in range(dims):
            miss = residual(path, chord, i, place, k)
            total += marks[i].weight * miss * miss
            sums[k] += miss
            sums[dims + k] += miss * share
    if free:
        count = chord.last - chord.first + 1
        spread = squared_places - places * places / count
        for k in range(dims):
            total -= sums[k] ** 2 / count
            if spread > 0.1:
                total -= (sums[dims + k] - sums[k] * places / count) ** 2 / spread
    rounding = _ROUNDING * (last - first) * squared_distance(path, first, last)
    return total if total > rounding else 0.0


@kernel
def score_lines(spans: Array, path: Path, sums: Array, free: bool) -> None:
    for k in range(len(spans)):
        spans[k].score = line_score(path, spans[k].first, spans[k].last, sums, free)


@kernel
def measure_lines(spans: Array, path: Path) -> None:
    for k in range(len(spans)):
        spans[k].error = line_error(path, spans[k].first, spans[k].last)


@kernel
def _price_line(path: Path, sums: Array, free: bool, first: int, last: int) -> float:
    return line_score(path, first, last, sums, free)


Piece = tuple[int, int, float]
"""The positions of its ends, and its score."""


def merge_spans(spans: Array, score: Callable[[int, int], float], stop: Rule) -> Array:
    """Merge scored spans best-first. Those that merge are marked as curved, for `score` to tell."""
    scores: dict[tuple[int, int], float] = {}

    def cost(a: Piece, b: Piece) -> float:
        if a[1] != b[0]:
            return math.inf
        both = scores[a[0], b[1]] = score(a[0], b[1])
        return both - a[2] - b[2]

    merger: Merger[Piece] = Merger(cost, lambda a, b: (a[0], b[1], scores[a[0], b[1]]), stop)
    merger.extend(zip(*(spans[name].tolist() for name in ("first", "last", "score")), strict=True))
    if not merger.run():
        return spans
    firsts, lasts, totals = zip(*merger.pieces, strict=True)
    merged = spans[np.searchsorted(spans["first"], firsts)]
    merged["curved"] |= merged["last"] != lasts
    merged["last"], merged["score"] = lasts, totals
    return merged


def merge_lines(spans: Array, path: Path, free: bool, stop: Rule) -> Array:
    spans = merge_spans(spans, partial(_price_line, path, np.empty(2 * path.dims), free), stop)
    spans["curved"] = False
    return spans


@helper
def _best_vertex(
    path: Path, first: int, at: int, last: int, sums: Array, free: bool
) -> tuple[int, float, float]:
    """Search by ever smaller steps for the best vertex between two others, with both scores."""
    left, right = line_score(path, first, at, sums, free), line_score(path, at, last, sums, free)
    step = max(min(at - first, last - at) // 2, 2)
    while step:
        moved = False
        for to in (at - step, at + step):
            if first < to < last and not moved:
                before = line_score(path, first, to, sums, free)
                if before < left + right:
                    after = line_score(path, to, last, sums, free)
                    if before + after < (left + right) * _MARGIN:
                        at, left, right, moved = to, before, after, True
        step = step if moved else step // 2
    return at, left, right


@inlined
def _join(left: Record, right: Record, vertex: tuple[int, float, float]) -> None:
    left.last, left.score, right.score = vertex
    right.first = left.last


@kernel
def slide(spans: Array, path: Path, sums: Array, free: bool) -> bool:
    """Move each vertex to its best place, and say whether any moved."""
    moved = False
    for k in range(1, len(spans)):
        left, right = spans[k - 1], spans[k]
        if left.last == right.first and left.score + right.score > 0:
            vertex = _best_vertex(path, left.first, left.last, right.last, sums, free)
            moved |= vertex[0] != left.last
            _join(left, right, vertex)
    return moved


@kernel
def revise(spans: Array, out: Array, path: Path, sums: Array, penalty: float) -> tuple[int, bool]:
    """Copy one run's lines, making two of any three, or of any one, where that is worth it.

    Merging cannot remove a short line across a corner, nor find a corner inside a line. Returns the
    number written, and whether anything changed.
    """
    size, changed = 0, False
    for k in range(len(spans)):
        out[size] = spans[k]
        span = out[size]
        size += 1
        if size > 2:
            left, middle = out[size - 3], out[size - 2]
            if middle.last - middle.first < max(left.last - left.first, span.last - span.first):
                start = (middle.first + middle.last) // 2
                vertex = _best_vertex(path, left.first, start, span.last, sums, True)
                if vertex[1] + vertex[2] < left.score + middle.score + span.score + penalty:
                    middle.last = span.last
                    _join(left, middle, vertex)
                    size, changed = size - 1, True
                    continue
        if span.score > penalty:
            frame(path, span.first, span.first, span.last + 1)
            _, start = farthest(path, span.first, span.last, span.last)
            vertex = _best_vertex(path, span.first, start, span.last, sums, True)
            if vertex[1] + vertex[2] < span.score - 1.01 * penalty:
                out[size] = span
                _join(span, out[size], vertex)
                size, changed = size + 1, True
    return size, changed
