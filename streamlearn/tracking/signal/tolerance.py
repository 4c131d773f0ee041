"""The fewest pieces that keep every point within a tolerance.

A piece absorbs points for as long as some polynomial of its degree fits them all, and is promoted
to the next degree when none does. Making each piece as long as it can be gives the fewest, so no
two of them could merge.
"""

import math
from copy import copy
from typing import Self

import numpy as np

from streamlearn.numerics.compile import Array, Record, helper, kernel, record
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.polynomials import TERMS, value_at
from streamlearn.tracking.shelf import Shelf, copied
from streamlearn.tracking.signal.corridor import SIDE
from streamlearn.tracking.signal.lines import LINE, absorb, begin, describe
from streamlearn.tracking.signal.minimax import (
    EXCHANGE,
    GATE,
    make_gates,
    pass_through,
    slack_for,
)
from streamlearn.tracking.signal.pieces import PIECE
from streamlearn.tracking.window import WINDOW, Window, overdue

# A curve keeps its points until it settles, so it can stand for no more than this many.
LONGEST_CURVE = 8 * WINDOW

_STATE = record(
    tolerance="f8",
    max_degree="i8",
    first="i8",  # where the open piece starts in the window; negative once that point is dropped
    cursor="i8",  # the next point to look at
    farthest="i8",  # the last point that a curve was tried on, which may be past the cursor
    line=LINE,
    degree="i8",  # of the curve being tried; 0 while the line still grows
    reach="i8",  # how many points that curve is known to fit
    curve=("f8", TERMS),
    best=PIECE,  # the longest piece of a lower degree
    work=EXCHANGE,
)


@kernel
def grow_lines(
    states: Array,
    sides: Array,
    points: tuple[Array, Array, Array],
    out: Array,
    max_delay: float,
    closing: bool,
) -> int:
    """Settle lines until the points run out or a curve should be tried, and return how many."""
    state = states[0]
    times, values, fresh = points
    line, tolerance = state.line, state.tolerance
    i, settled = state.cursor, 0
    while i < len(times) or (closing and line.count > 0):
        if line.count == 0:
            begin(line, sides, times[i], values[i], tolerance)
            line.tilts = state.max_degree > 0
            state.first = i
            i += 1
        refused = False
        while i < len(times) and not (fresh[i] or overdue(line.start, times[i], max_delay)):
            if not absorb(line, sides, times[i], values[i], tolerance):
                refused = True
                break
            i += 1
        if i == len(times) and not closing:
            break
        promotable = refused and state.max_degree > 1 and line.count < LONGEST_CURVE
        describe(line, sides, tolerance, state.best if promotable else out[settled])
        line.count = 0
        if promotable:
            state.degree, state.reach = 2, 0
            break
        out[settled].lag = max(state.farthest - i, 0) + 1
        settled += 1
    state.cursor = i
    return settled


@helper
def _fit_curve(state: Record, times: Array, values: Array, gates: Array, enough: float) -> int:
    """Fit the points: 1 if a curve does, 0 if they are too few to support one, -1 if none does."""
    size = make_gates(times, values, state.tolerance, gates)
    if 0 < size < state.degree + 2:
        return 0
    if size < 0 or not pass_through(gates[:size], state.degree, state.work, enough):
        return -1
    for k in range(TERMS):
        state.curve[k] = state.work.coefficients[k]
    state.curve[0] += values[0]
    return 1


@helper
def _keep_curve(state: Record, times: Array, values: Array, gates: Array) -> None:
    """Make the curve the best piece so far."""
    _fit_curve(state, times, values, gates, 0.0)
    piece = state.best
    squares = worst = 0.0
    for i in range(len(times)):
        error = abs(values[i] - value_at(state.curve, elapsed(times[0], times[i])))
        squares += error * error
        worst = max(worst, error)
    if worst <= state.tolerance:
        for k in range(TERMS):
            piece.coefficients[k] = state.curve[k]
        piece.end, piece.count, piece.degree = times[-1], len(times), state.degree
        piece.rmse, piece.max_error = math.sqrt(squares / len(times)), worst


@kernel
def grow_curves(
    states: Array,
    sides: Array,
    points: tuple[Array, Array, Array],
    out: Array,
    max_delay: float,
    closing: bool,
    gates: Array,
) -> int:
    """`grow_lines`, trying each higher degree on a piece before it settles."""
    state = states[0]
    times, values, fresh = points
    settled = 0
    while True:
        if state.degree == 0:
            settled += grow_lines(states, sides, points, out[settled:], max_delay, closing)
        first, i = state.first, state.cursor
        if state.degree == 0 or (i == len(times) and not closing):
            return settled
        ended = i == len(times) or fresh[i] or overdue(times[first], times[i], max_delay)
        ended = ended or i - first >= LONGEST_CURVE
        if not ended:
            error = abs(values[i] - value_at(state.curve, elapsed(times[first], times[i])))
            fits = 1
            if state.reach == 0 or error > slack_for(state.tolerance, values[first], values[i]):
                fits = _fit_curve(state, times[first : i + 1], values[first : i + 1], gates, 0.5)
            if fits >= 0:
                state.cursor += 1
                state.reach = fits * (state.cursor - first)
                continue
        # A curve can always bend a point or two into a step. That is not support for it.
        gain, stop = state.reach - state.best.count, first + state.reach
        supported = gain > state.degree - state.best.degree or 4 * gain > state.best.count
        if gain > 0 and (ended or supported):
            _keep_curve(state, times[first:stop], values[first:stop], gates)
        state.degree, state.reach = state.degree + 1, 0
        if ended or state.degree > state.max_degree:
            state.degree, state.cursor = 0, first + state.best.count
            state.farthest = max(state.farthest, i)
            state.best.lag = state.farthest - state.cursor + 1
            out[settled] = state.best
            settled += 1


class ToleranceFitter:
    def __init__(self, tolerance: float, max_degree: int) -> None:
        self._states = np.zeros(1, _STATE)
        self._states["tolerance"], self._states["max_degree"] = tolerance, max_degree
        self._sides = np.zeros(2, SIDE)
        self._curves = max_degree > 1

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        times, values, fresh = window.arrays()
        points, out = (times, values.ravel(), fresh), settled.room(len(times) + 1)
        if self._curves:
            gates = np.empty(len(times), GATE)
            count = grow_curves(self._states, self._sides, points, out, max_delay, closing, gates)
        else:
            count = grow_lines(self._states, self._sides, points, out, max_delay, closing)
        settled.size += count
        return _release(self._states)

    def fork(self) -> Self:
        twin = copy(self)
        twin._states, twin._sides = copied(self._states), copied(self._sides)
        return twin


@kernel
def _release(states: Array) -> int:
    """Let go of the points that no curve will need."""
    state = states[0]
    promotable = state.max_degree > 1 and 0 < state.line.count < LONGEST_CURVE
    count = state.first if promotable or state.degree else state.cursor
    state.first -= count
    state.cursor -= count
    state.farthest -= count
    return count
