"""Few joined lines that keep every point within a tolerance.

A line absorbs points for as long as it can. Its end is then chosen among the farthest point, those
just before it and the corner, by how far the next line would reach from each.
"""

import math

import numpy as np

from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel, record
from streamlearn.tracking.curve.path import SPAN, Path, farthest, frame, line_error
from streamlearn.tracking.curve.reach import CONE, SWEEP, extend
from streamlearn.tracking.window import overdue

# Ends tried just before the farthest. Each more saves a line in a hundred, and costs a sweep.
_BEFORE = 1
SWEEPS = 3 + _BEFORE  # from the anchor, the farthest end, the corner, and those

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
def _reach(plan: Record, cones: Array, path: Path, slot: int, start: int, limit: int) -> int:
    sweep = plan.sweeps[slot]
    if not extend(sweep, cones[slot], path, start, plan.horizon, limit != OPEN, plan.tolerance):
        return WAIT
    plan.seen = max(plan.seen, sweep.cursor)
    return sweep.reach


@helper
def choose_line(plan: Record, cones: Array, path: Path, limit: int, span: Record) -> int:
    """Write the next line, and return the slot of the sweep from its end, or WAIT."""
    a, tolerance = plan.anchor, plan.tolerance
    far = _reach(plan, cones, path, 0, a, limit)
    if far == WAIT:
        return WAIT
    span.first, span.last, span.error, span.curved = a, far, plan.sweeps[0].error, False
    if far == a and limit == OVERDUE:
        span.last, span.error = a + 1, line_error(path, a, a + 1)
    if far <= a + 1 or far == plan.horizon - 1 and limit != OPEN and not plan.sweeps[0].ended:
        return 0
    best, onward = 1, _reach(plan, cones, path, 1, far, limit)
    if onward == WAIT:
        return WAIT
    frame(path, a, a, onward + 1)
    _, corner = farthest(path, a, onward, far + 1)
    for slot in range(2, SWEEPS):
        end = corner if slot == SWEEPS - 1 else far + 1 - slot
        if end <= a or end == far or (end == corner and slot < SWEEPS - 1):
            continue
        # The top of an arc is no corner, and no line from there would get as far.
        if end == corner and far - end > 2 + (min(far - a, onward - far) * 2) // 5:
            continue
        reach = _reach(plan, cones, path, slot, end, limit)
        if reach == WAIT:
            return WAIT
        # Ending on a corner is worth a little of the next line, the more if it is a clean one.
        allowance = (far - end) // 4 + 1 if end == corner else -1
        if reach + allowance < onward:
            continue
        error = line_error(path, a, end)
        clean = end - a > 3 and 8 * error < span.error
        if error <= tolerance and (end != corner or reach + allowance > onward or clean):
            best, onward, span.last, span.error = slot, max(reach, onward), end, error
    return best


@inlined
def should_thin(plan: Record, limit: int, span: Record) -> bool:
    plan.stalled = (
        limit == FULL and not plan.thinned and 4 * (span.last - span.first) > 3 * plan.capacity
    )
    return plan.stalled


@helper
def accept(plan: Record, cones: Array, path: Path, slot: int, span: Record) -> int:
    """Move on past a piece. Returns 1, or 0 if it held only the end of the piece before."""
    a = plan.anchor
    span.settled_at = path.marks[min(plan.seen, len(path.marks) - 1)].index
    plan.anchor, plan.thinned, plan.fitted = max(span.last, a + 1), False, 0
    if slot:
        plan.sweeps[0] = plan.sweeps[slot]
        for k in range(path.dims):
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
    return count


_BLANK = np.zeros(1, PLAN)
_BLANK["sweeps"]["anchor"] = -1


def new_plan(tolerance: float, dims: int, capacity: int) -> tuple[Array, Array]:
    plans = np.frombuffer(bytearray(_BLANK.data), PLAN)
    plans["tolerance"], plans["capacity"] = tolerance, capacity
    return plans, np.zeros((SWEEPS, dims), CONE)


def simplify(path: Path, tolerance: float) -> Array:
    """The lines for a whole path."""
    out = np.empty(len(path.times) + 1, SPAN)
    plans, cones = new_plan(tolerance, path.dims, len(out))
    return out[: plan_lines(plans, cones, path, out, math.inf, True)]
