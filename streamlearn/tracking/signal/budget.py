"""The best summary of a whole stream in a given number of pieces.

A short stream is kept point by point. A long one is kept as many times more segments than the
budget, which merge as they accumulate. Only when the summary is read are they merged down to the
budget and polished, so no early decision is final.
"""

import math
from copy import copy
from typing import Self

import numpy as np

from streamlearn.merging.stopping import Budget, ErrorLevel
from streamlearn.numerics.compile import Array, kernel
from streamlearn.tracking.shelf import Shelf, copied
from streamlearn.tracking.signal.polish import slide, split_gain
from streamlearn.tracking.signal.segmenter import Segmenter
from streamlearn.tracking.signal.segments import (
    SEGMENT,
    Atoms,
    coalesce,
    describe,
    refit,
    score_of,
)
from streamlearn.tracking.window import WINDOW, Window

# Segments kept for each piece of the budget, and at least. More place boundaries better on long
# streams, and take longer to read.
_FINENESS, _FEWEST = 8, 256
_POINTS_PER_PIECE = 64  # a stream is short up to this many points a piece, or WINDOW if more
# Each round splits this share more pieces than the budget allows, then merges back down.
_OVERSHOOTS = (1.0, 0.5, 0.25, 0.1, 0.0)
_SWEEPS = 4
_NO_POINTS = np.empty(0, complex), np.empty(0)


@kernel
def _slide_all(segments: Array, scorings: Array, atoms: Atoms, scores: Array) -> float:
    """Slide every boundary until none moves, and return the total score."""
    scoring = scorings[0]
    for k in range(len(segments)):
        segments[k].polished = 0  # here, the last sweep in which it changed
    for sweep in range(1, _SWEEPS + 1):
        for k in range(1, len(segments)):
            left, right = segments[k - 1], segments[k]
            changed = max(left.polished, right.polished) >= sweep - 1
            if changed and slide(left, right, scoring, atoms, scores):
                left.polished = right.polished = sweep
    total = 0.0
    for k in range(len(segments)):
        total += score_of(segments[k].fit, scoring)
    return total


@kernel
def _price_splits(
    segments: Array, scorings: Array, atoms: Atoms, scores: Array, cuts: Array, gains: Array
) -> None:
    for k in range(len(segments)):
        cuts[k], gains[k] = split_gain(segments[k], scorings[0], atoms, scores)


@kernel
def _rebuild(segments: Array, scorings: Array, atoms: Atoms, described: bool) -> None:
    for k in range(len(segments)):
        segment = segments[k]
        refit(segment, scorings[0], atoms, segment.first, segment.stop)
        if described:
            describe(segment, scorings[0], atoms)


class Summary:
    """A search for the best segments over fixed atoms."""

    def __init__(self, atoms: Atoms, fresh: Array, scorings: Array) -> None:
        self._atoms, self._fresh, self.scorings = atoms, fresh, scorings
        self._scores = np.empty((2, len(fresh) + 1))

    def segments(self, firsts: Array, described: bool = False) -> Array:
        segments = np.zeros(len(firsts), SEGMENT)
        segments["first"], segments["fresh"] = firsts, self._fresh[firsts]
        segments["stop"] = np.append(firsts[1:], len(self._fresh))
        _rebuild(segments, self.scorings, self._atoms, described)
        return segments

    def merged(self, segments: Array, count: int) -> tuple[Array, float]:
        size, refused = coalesce(segments, self.scorings, Budget(count), range(len(segments)))
        return segments[:size], refused

    def best(self, firsts: Array, count: int) -> Array:
        best, least = self.segments(firsts), math.inf
        for overshoot in (0.0, *_OVERSHOOTS):
            extra = int(overshoot * count) + (least < math.inf)
            segments, _ = self.merged(self._split(copied(best), count + extra), count)
            score = _slide_all(segments, self.scorings, self._atoms, self._scores)
            if score < least * (1 - 1e-9):
                best, least = segments, score
        # Sliding can leave neighbours that one piece would fit as well.
        return self.segments(self.merged(best, count)[0]["first"], described=True)

    def justified(self, firsts: Array, penalty: float, shortest: int) -> Array:
        """The segments of the least score, when each costs a penalty and none is too short."""
        best, least = self.segments(firsts), math.inf
        segments = copied(best)
        for extra in (0, 1, 2, 4, 8):
            segments = self._split(segments, len(segments) + extra)
            for level in (penalty / 4, penalty / 2, penalty, penalty):
                size, _ = coalesce(segments, self.scorings, ErrorLevel(level), range(len(segments)))
                segments = segments[:size]
                score = _slide_all(segments, self.scorings, self._atoms, self._scores)
            if score + penalty * size < least * (1 - 1e-9):
                best, least = copied(segments), score + penalty * size
        long = best["fit"]["count"] >= shortest
        best = self.segments(np.r_[0, best["first"][long][1:]])
        size, _ = coalesce(best, self.scorings, ErrorLevel(penalty), range(len(best)))
        return self.segments(best["first"][:size], described=True)

    def _split(self, segments: Array, count: int) -> Array:
        while len(segments) < count:
            cuts, gains = np.empty(len(segments), np.int64), np.empty(len(segments))
            _price_splits(segments, self.scorings, self._atoms, self._scores, cuts, gains)
            chosen = np.argsort(-gains, kind="stable")[: count - len(segments)]
            chosen = chosen[gains[chosen] > 0]
            if not len(chosen):
                break
            segments = self.segments(np.sort(np.append(segments["first"], cuts[chosen])))
            _slide_all(segments, self.scorings, self._atoms, self._scores)
        return segments


class BudgetFitter:
    def __init__(self, max_pieces: int, max_degree: int) -> None:
        self._budget = max_pieces
        self._segmenter = Segmenter(max_degree)
        self._kept = Shelf(SEGMENT)
        self._target = max(_FINENESS * max_pieces, _FEWEST)
        self._limit = 2 * self._target
        self._short = True

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        if not closing:
            return self.absorb(window)
        self._note_length(window)
        summary, firsts, _ = self.summary(window)
        if len(firsts):
            settled.extend(summary.best(firsts, self._budget)["piece"])
        return 0

    def absorb(self, window: Window) -> int:
        """Take the window's new points, and return how many of its oldest to drop."""
        self._note_length(window)
        return 0 if self._short else self._collect(window, False)

    def summary(self, window: Window) -> tuple[Summary, Array, float]:
        """Close the stream. Returns its atoms, each segment's first, and the noise variance."""
        self._collect(window, True)
        noise = float(self._segmenter.scorings["variance"][0])
        if not self._short:
            return *self._over_kept(), noise
        times, values, fresh = window.arrays()
        counts = self._kept.records["fit"]["count"]
        atoms = self._kept.records[:0], times, values.ravel()
        return Summary(atoms, fresh, self._scorings()), np.cumsum(counts) - counts, noise

    def fork(self) -> Self:
        twin = copy(self)
        twin._segmenter, twin._kept = self._segmenter.fork(), Shelf(SEGMENT)
        twin._kept.extend(self._kept.records)
        return twin

    def _note_length(self, window: Window) -> None:
        self._short &= len(window) <= max(WINDOW, _POINTS_PER_PIECE * self._budget)

    def _collect(self, window: Window, closing: bool) -> int:
        kept, dropped = self._kept, 0
        while True:
            out = kept.room(min(self._limit - kept.size, WINDOW))
            dropped, written = self._segmenter.fill(window, dropped, out, math.inf, closing)
            kept.size += written
            if written < len(out):
                return dropped
            if kept.size == self._limit:
                self._halve()

    def _halve(self) -> None:
        summary, firsts = self._over_kept()
        runs = int(np.count_nonzero(self._kept.records["fresh"]))
        segments, refused = summary.merged(summary.segments(firsts), self._target + runs - 1)
        segments = summary.segments(segments["first"], described=True)
        self._kept.size = 0
        self._kept.extend(segments)
        self._limit = 2 * max(self._target, len(segments))
        self._segmenter.coarsen(refused)

    def _over_kept(self) -> tuple[Summary, Array]:
        kept = self._kept.records
        summary = Summary((kept, *_NO_POINTS), kept["fresh"], self._scorings())
        return summary, np.arange(len(kept))

    def _scorings(self) -> Array:
        """Under a budget, a higher degree need only stand out from the noise."""
        scorings = copied(self._segmenter.scorings)
        scorings["penalty"] = 3 * math.log(WINDOW) * scorings["variance"]
        return scorings
