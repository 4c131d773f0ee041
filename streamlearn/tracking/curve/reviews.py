"""Following a curve down to its noise.

At intervals, the new points are absorbed into short lines, the open lines merge best-first and
their vertices are polished, and all but the last few settle. Reviews fall on particular points, so
batching cannot change them.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Self

import numpy as np

from streamlearn.merging.stopping import ErrorLevel
from streamlearn.numerics.compile import kernel
from streamlearn.tracking.curve.lines import simplify
from streamlearn.tracking.curve.noise import Noise
from streamlearn.tracking.curve.path import SPAN, Path
from streamlearn.tracking.curve.promotion import merge_cubics, settle
from streamlearn.tracking.curve.squares import merge_lines, revise, score_lines, slide
from streamlearn.tracking.curve.thinning import keep_only
from streamlearn.tracking.shelf import Shelf, joined
from streamlearn.tracking.window import WINDOW, Window, overdue

# Points between reviews: at least this many, or this share of those open. More is faster, later.
_INTERVAL, _GROWTH = 96, 0.5
_ABSORB = 4.0  # deviations of the noise within which points join a line without being merged
_FOLLOWERS = 2  # a piece settles when this many follow it
_ROUNDS = 4


@kernel
def _next_stop(path: Path, anchor: int, first: int, stop: int, max_delay: float) -> int:
    """The first point in a range that cannot share a piece with the anchor."""
    for i in range(max(first, anchor + 1), stop):
        if path.fresh[i] or overdue(path.times[anchor], path.times[i], max_delay):
            return i
    return stop


class NoiseFitter:
    def __init__(self, view: Callable[[Window], Path], axes: int, bezier: bool) -> None:
        self._view = view
        self._bezier = bezier
        self._noise = Noise(axes)
        self._firm = np.empty(0, SPAN)  # pieces whose vertices are final, which may become cubics
        self._lines = np.empty(0, SPAN)  # the pieces after those
        self._anchor = 0  # where the first of them starts
        self._cursor = 0  # the first point that no review has seen
        self._penalty = 0.0

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        path, size = self._view(window), len(window)
        while self._anchor < size:
            due = self._cursor + max(_INTERVAL, int(_GROWTH * (self._cursor - self._anchor)))
            stop = _next_stop(path, self._anchor, self._cursor, min(due, size), max_delay)
            if stop == size and not closing:
                break
            ends = stop == size or bool(path.fresh[stop])
            late = not ends and stop < due
            self._review(path, max(stop, self._anchor + 2) if late else stop)
            self._release(path, stop, ends, late, settled)
        dropped = self._anchor
        self._anchor, self._cursor = 0, self._cursor - dropped
        for spans in (self._firm, self._lines) if dropped else ():
            spans["first"] -= dropped
            spans["last"] -= dropped
        return dropped

    def fork(self) -> Self:
        return deepcopy(self)

    def _review(self, path: Path, stop: int) -> None:
        first, sums = max(self._cursor - 1, self._anchor), np.empty(2 * path.dims)
        if stop <= self._cursor:
            return
        self._noise.listen(path, self._cursor, stop)
        self._cursor = stop
        variance = self._noise.variance
        self._penalty = self._noise.penalty(variance)
        new = simplify(path.part(first, stop), _ABSORB * math.sqrt(variance))
        new["first"] += first
        new["last"] += first
        score_lines(new, path, sums, True)
        lines = joined(self._lines, new)
        for _ in range(_ROUNDS):
            lines = merge_lines(lines, path, True, ErrorLevel(self._penalty))
            moved, out = slide(lines, path, sums, True), np.empty(2 * len(lines), SPAN)
            size, changed = revise(lines, out, path, sums, self._penalty)
            lines = out[:size]
            if not (moved or changed):
                break
        self._lines = lines

    def _release(self, path: Path, stop: int, ends: bool, late: bool, settled: Shelf) -> None:
        """Settle what will not change, or must not wait."""
        crowded = not ends and stop - self._anchor > WINDOW and not self._thin(path)
        held = 0 if ends else _FOLLOWERS
        count = max(len(self._lines) - held, int((late or crowded) and not len(self._firm)), 0)
        ready, self._lines = self._lines[:count], self._lines[count:]
        if self._bezier:
            score_lines(ready, path, np.empty(2 * path.dims), False)
            firm = joined(self._firm, ready)
            if count:
                firm = merge_cubics(firm, path, self._penalty, ErrorLevel(self._penalty))
            count = max(len(firm) - held, int(late or crowded), 0)
            ready, self._firm = firm[:count], firm[count:]
        if len(ready):
            ready["settled_at"] = path.marks["index"][min(stop, len(path.marks) - 1)]
            settle(ready, path, self._penalty, settled)
            self._anchor = int(ready["last"][-1])
        if ends:
            self._anchor = stop

    def _thin(self, path: Path) -> bool:
        """If the oldest piece is a long line, keep an even sample of its points."""
        if len(self._firm) or self._lines[0]["last"] - self._anchor < WINDOW // 2:
            return False
        oldest = self._lines[0]
        indexes = path.marks["index"][self._anchor : oldest.last + 1]
        stride = 1 << int((indexes[-1] - indexes[0]) * 4 // WINDOW).bit_length()
        # The points near its end stay, for the vertex may still move.
        keep = np.diff(indexes // stride, prepend=-1) > 0
        keep[-WINDOW // 16 :] = True
        self._anchor = oldest.first = keep_only(path, self._anchor + np.flatnonzero(keep), False)
        score_lines(self._lines[:1], path, np.empty(2 * path.dims), True)
        return True
