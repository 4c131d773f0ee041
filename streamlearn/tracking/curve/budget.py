"""The best summary of a whole curve in a given number of pieces.

A long curve is kept as many times more vertices than the budget, each weighted by the points that
it stands for. They are merged down to the budget only when the summary is read.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Self

import numpy as np

from streamlearn.merging.stopping import Budget
from streamlearn.numerics.compile import Array
from streamlearn.tracking.curve.lines import simplify
from streamlearn.tracking.curve.noise import Noise
from streamlearn.tracking.curve.path import Path
from streamlearn.tracking.curve.promotion import merge_cubics, settle
from streamlearn.tracking.curve.squares import merge_lines, score_lines, slide
from streamlearn.tracking.curve.thinning import ends_of, keep_only
from streamlearn.tracking.shelf import Shelf
from streamlearn.tracking.window import WINDOW, Window

_POINTS_PER_PIECE = 32  # kept for each piece of the budget, or WINDOW in all if that is more
# Multiples of the budget to merge down to, sliding the vertices after each. The first is how many
# lines the points are absorbed into.
_STAGES = (6, 3, 2, 1.5, 1.2, 1)
_CUBIC_STAGE = 3  # from here on, merged pieces may be cubics
_FINEST = 1e-9  # share of the curve's size below which nothing is worth a vertex


class BudgetFitter:
    def __init__(
        self, view: Callable[[Window], Path], axes: int, max_pieces: int, bezier: bool
    ) -> None:
        self._view = view
        self._budget = max_pieces
        self._bezier = bezier
        self._noise = Noise(axes)
        self._heard = 0  # points in the window that the noise estimate has used
        self._capacity = max(WINDOW, _POINTS_PER_PIECE * max_pieces)
        self._level = 0.0  # the tolerance to which the kept points were last thinned

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        if len(window) < self._capacity and not closing:
            return 0
        path, start = self._view(window), 0
        while len(window) - start >= self._capacity:
            start += self._thin(path.part(start, start + self._capacity))
        if closing and len(window):
            self._noise.listen(path, self._heard, len(window))
            self._summarise(path, settled)
        return start

    def fork(self) -> Self:
        return deepcopy(self)

    def _thin(self, path: Path) -> int:
        size = len(path.times)
        self._noise.listen(path, self._heard, size)
        fixed = 2 * int(np.count_nonzero(path.fresh))  # the ends of runs
        self._level = max(self._level, _FINEST * self._noise.size)
        while 2 * len(kept := ends_of(simplify(path, self._level))) > size + fixed:
            self._level = 2 * self._level or _FINEST
        self._heard = len(kept)
        self._capacity = max(self._capacity, 3 * len(kept) // 2)
        return keep_only(path, kept, True)

    def _absorbed(self, path: Path) -> Array:
        wanted = _STAGES[0] * self._budget + int(np.count_nonzero(path.fresh))
        level = self._noise.size / wanted
        while len(spans := simplify(path, level)) < wanted and level > _FINEST * self._noise.size:
            level /= 2 if 4 * len(spans) > wanted else 4
        return spans

    def _summarise(self, path: Path, settled: Shelf) -> None:
        spans, sums = self._absorbed(path), np.empty(2 * path.dims)
        penalty = self._noise.penalty(self._noise.variance)
        score_lines(spans, path, sums, False)
        for multiple in _STAGES[1:]:
            rule = Budget(math.ceil(multiple * self._budget))
            if self._bezier and multiple < _CUBIC_STAGE:
                spans = merge_cubics(spans, path, penalty, Budget(self._budget))
                break
            spans = merge_lines(spans, path, False, rule)
            if slide(spans, path, sums, False) and multiple == 1:
                slide(spans, path, sums, False)
        spans["settled_at"] = path.marks["index"][-1]
        settle(spans, path, penalty, settled)
