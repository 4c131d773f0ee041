"""Following a curve within a tolerance."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.tracking.curve.bezier import new_work
from streamlearn.tracking.curve.cubics import plan_cubics
from streamlearn.tracking.curve.lines import new_plan, plan_lines, shift, simplify
from streamlearn.tracking.curve.path import SPAN, Path
from streamlearn.tracking.curve.pieces import shelve
from streamlearn.tracking.curve.thinning import ends_of, every_few, keep_only
from streamlearn.tracking.shelf import Shelf, copied
from streamlearn.tracking.window import WINDOW, Window

# Shares of the tolerance that may be given up to thin a piece whose points are too many to keep.
_THINNING = (1 / 256, 1 / 16, 1 / 2)
# Quantised points tie with the bound exactly, and rounding must not decide those against it.
_INSIDE = 1 - 1e-9


class ToleranceFitter:
    def __init__(
        self, view: Callable[[Window], Path], dims: int, tolerance: float, bezier: bool
    ) -> None:
        self._view = view
        self._tolerance = tolerance * _INSIDE
        self._bezier = bezier
        self._plans, self._cones = new_plan(self._tolerance, dims, WINDOW)

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        path = self._view(window)
        out = np.empty(len(window) + 1, SPAN)
        handles = np.empty((len(out) * self._bezier, 2, path.dims))
        arguments = self._plans, self._cones, path, out, max_delay, closing
        while True:
            if self._bezier:
                count = plan_cubics(*arguments, handles, new_work(path))
            else:
                count = plan_lines(*arguments)
            if count:
                shelve(path, out[:count], handles, settled)
            if len(window) <= WINDOW or not self._plans["stalled"][0]:
                return 0 if closing else shift(self._plans)
            self._thin(path)

    def fork(self) -> Self:
        twin = copy(self)
        twin._plans, twin._cones = copied(self._plans), copied(self._cones)
        return twin

    def _thin(self, path: Path) -> None:
        plan = self._plans[0]
        part = path.part(plan.anchor, plan.horizon)
        plan.stalled, plan.thinned = False, True
        for kept in self._thinner(part):
            if len(kept) <= WINDOW // 2:
                plan.anchor += keep_only(part, kept, False)
                plan.sweeps["anchor"], plan.fitted, plan.thinned = -1, 0, False
                return

    def _thinner(self, path: Path) -> Iterator[Array]:
        kept = np.empty(WINDOW, np.int64)
        count = every_few(path, _THINNING[0] * self._tolerance, kept)
        if 0 < count <= WINDOW // 16:  # beyond that they would crowd out the new points
            yield kept[:count]
        for share in _THINNING:
            yield ends_of(simplify(path, share * self._tolerance))
