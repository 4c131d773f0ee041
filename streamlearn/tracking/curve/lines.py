"""Few joined lines that keep every point within a tolerance.

A line absorbs points for as long as it can. If that takes it round a corner, it ends on the corner
instead, provided that the next line reaches about as far from there.
"""

import math

import numpy as np

from streamlearn.numerics.compile import Array, Record, inlined, kernel, record
from streamlearn.tracking.curve.path import SPAN, Path, dims_of, line_error
from streamlearn.tracking.curve.reach import CONE, SWEEP, confirm, extend
from streamlearn.tracking.window import overdue

# Sweeps start from the anchor, the farthest end and the corner. One more would save a line in a
# hundred, for a third more time.
_CORNER, SPARE, SWEEPS = 2, 3, 4
_SHARP = 0.75  # a line that stops at a corner has at most this share of the error of one round it

PLAN = record(
    sweeps=(SWEEP, SWEEPS),
    tolerance="f8",
    capacity="i8",  # the most points that one piece may hold
    anchor="i8",  # where the next piece starts
    horizon="i8",  # points from here on have not been looked at, or cannot be in that piece
    seen="i8",  # the last point that any decision has depended on
    stalled="?",  # whether the piece is at its capacity, and thinning should be tried
    thinned="?",  # whether that was tried in vain
    # The search for a cubic: the farthest end that fits, and the first known not to.
    fitted="i8",
    failed="i8",
)
# Why no point from the horizon on can be in the piece.
OPEN, RUN_ENDS, OVERDUE, FULL = range(4)
WAIT = -1


@inlined
def look_ahead(plan: Record, path: Path, max_delay: float, closing: bool) -> int:
    """Move the horizon as far as the next piece may go, and say what stops it."""
    a, times, fresh = plan.anchor, path.times, path.fresh
    i, stop = max(plan.horizon, a + 1), min(len(times), a + plan.capacity)
    while i < stop and not (fresh[i] or overdue(times[a], times[i], max_delay)):
        i += 1
    plan.horizon = i
    if i == len(times):
        return RUN_ENDS if closing else OPEN
    return RUN_ENDS if fresh[i] else FULL if i == a + plan.capacity else OVERDUE


@inlined
def choose_line(plan: Record, cones: Array, path: Path, limit: int, span: Record) -> int:
    """Write the next line, and return the slot of the sweep from its end, or WAIT."""
    a, tolerance, main = plan.anchor, plan.tolerance, plan.sweeps[0]
    best = onward = far = 0
    for slot in range(SPARE):
        end = a if slot == 0 else main.worst if slot == _CORNER else far
        error = 0.0
        if slot == _CORNER:
            # The top of an arc is no corner, and no line from there would get as far.
            if end <= a or 5 * (far - end) > 5 + 2 * min(far - a, onward - far):
                break
            error = line_error(path, a, end)
            if error > _SHARP * main.error:
                break
        sweep = plan.sweeps[slot]
        extend(sweep, cones[slot], path, end, plan.horizon, tolerance)
        if not sweep.ended and limit == OPEN:
            return WAIT
        plan.seen = max(plan.seen, sweep.cursor)
        if slot == 0:
            confirm(main, path, tolerance)
            far = main.reach
            span.first, span.last, span.error, span.curved = a, far, main.error, False
            if far == a and limit == OVERDUE:
                span.last, span.error = a + 1, line_error(path, a, a + 1)
            if far <= a + 1 or (far == plan.horizon - 1 and limit != OPEN):
                break
        elif slot == 1:
            best, onward = slot, sweep.plausible
        else:
            # Ending on a corner is worth a little of the next line, and more if it is a clean one.
            clean = end - a > 3 and 8 * error < main.error
            if sweep.plausible + (far - end) // 4 + clean >= onward:
                best, span.last, span.error = slot, end, error
    return best


@inlined
def should_thin(plan: Record, limit: int, span: Record) -> bool:
    plan.stalled = (
        limit == FULL and not plan.thinned and 4 * (span.last - span.first) > 3 * plan.capacity
    )
    return plan.stalled


@inlined
def accept(plan: Record, cones: Array, path: Path, slot: int, span: Record) -> int:
    """Move on past a piece. Returns 1, or 0 if it held only the end of the piece before."""
    a = plan.anchor
    span.settled_at = path.marks[min(plan.seen, len(path.marks) - 1)].index
    plan.anchor, plan.thinned, plan.fitted = max(span.last, a + 1), False, 0
    if slot:
        plan.sweeps[0] = plan.sweeps[slot]
        for k in range(dims_of(path)):
            cones[0, k] = cones[slot, k]
    return int(span.last > a or path.fresh[a])


@kernel
def plan_lines(
    plans: Array, cones: Array, path: Path, out: Array, max_delay: float, closing: bool
) -> int:
    """Write the lines that can be settled, and return how many."""
    plan, count = plans[0], 0
    while plan.anchor < len(path.times):
        limit = look_ahead(plan, path, max_delay, closing)
        slot = choose_line(plan, cones, path, limit, out[count])
        if slot == WAIT or should_thin(plan, limit, out[count]):
            break
        count += accept(plan, cones, path, slot, out[count])
    return count


@kernel
def shift(plans: Array) -> int:
    """Count from the anchor, as the points before it are dropped, and return their number."""
    plan = plans[0]
    count = plan.anchor
    plan.anchor, plan.horizon, plan.seen = 0, plan.horizon - count, plan.seen - count
    for k in range(SWEEPS):
        sweep = plan.sweeps[k]
        sweep.anchor -= count
        sweep.cursor -= count
        sweep.plausible -= count
        sweep.measured -= count
        sweep.reach -= count
        sweep.worst -= count
    return count


@kernel
def _begin(plans: Array, tolerance: float, capacity: int) -> None:
    plan = plans[0]
    plan.tolerance, plan.capacity = tolerance, capacity
    for k in range(SWEEPS):
        plan.sweeps[k].anchor = -1


def new_plan(tolerance: float, dims: int, capacity: int) -> tuple[Array, Array]:
    plans = np.zeros(1, PLAN)
    _begin(plans, float(tolerance), capacity)
    return plans, np.zeros((SWEEPS, dims), CONE)


def simplify(path: Path, tolerance: float) -> Array:
    """The lines for a whole path."""
    out = np.empty(len(path.times) + 1, SPAN)
    plans, cones = new_plan(tolerance, path.dims, len(out))
    return out[: plan_lines(plans, cones, path, out, math.inf, True)]
