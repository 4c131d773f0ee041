"""Within a tolerance, promoting a line to a cubic where that saves pieces."""

import math

from streamlearn.numerics.compile import Array, Record, helper, kernel
from streamlearn.tracking.curve.bezier import Work, copy_handles, fit_within
from streamlearn.tracking.curve.lines import (
    OPEN,
    SPARE,
    WAIT,
    accept,
    choose_line,
    look_ahead,
    should_thin,
)
from streamlearn.tracking.curve.path import Path, farthest, frame, squared_distance
from streamlearn.tracking.curve.reach import extend

# A line of this many points stays one unless a cubic is longer by this share.
_LONG_LINE, _WORTH = 16, 0.25
# A line this much closer than the tolerance, and this many tolerances long, is a real edge.
_STRAIGHT, _EDGE = 0.5, 8.0
# A corner is this many tolerances from the chord across the lines on each side. An arc has 4.
_CORNER_DEPTH = 9.0


@helper
def _search(plan: Record, path: Path, work: Work, limit: int) -> bool:
    """Find the longest cubic, by longer and longer tries and then by halves. False to wait."""
    a, top = plan.anchor, plan.horizon - 1 - plan.anchor
    if plan.fitted == 0:
        plan.fitted, plan.failed = plan.sweeps[0].reach - a, 0
    while plan.failed == 0:
        length = plan.fitted + plan.fitted // 2 + 1
        if length > top and limit == OPEN:
            return False
        plan.seen = max(plan.seen, a + min(length, top + 1))
        length = min(length, top)
        if length <= plan.fitted:
            return True
        if fit_within(path, a, a + length, plan.tolerance, work) < math.inf:
            plan.fitted = length
        else:
            plan.failed = length
    low, high = plan.fitted, plan.failed
    while high - low > 1 + low // 64:
        length = (low + high) // 2
        if fit_within(path, a, a + length, plan.tolerance, work) < math.inf:
            low = length
        else:
            high = length
    plan.fitted = low
    return True


@helper
def _first_corner(plan: Record, cones: Array, path: Path, end: int, stop: int) -> int:
    """Follow lines from the anchor to the first sharp corner before `end`, or else return that."""
    sweep, before, vertex = plan.sweeps[SPARE], plan.anchor, plan.sweeps[0].reach
    skipped = False
    while before < vertex < stop:
        sweep.anchor = -1
        extend(sweep, cones[SPARE], path, vertex, stop + 1, plan.tolerance)
        after = max(sweep.plausible, vertex + 1)
        frame(path, before, before, after + 1)
        depth, corner = farthest(path, before, after, after)
        if depth > _CORNER_DEPTH * plan.tolerance:
            return min(corner, end)
        if vertex >= end:
            break
        # Noise can put a short line across a corner, so look past one.
        before = before if 3 * (after - vertex) < vertex - before and not skipped else vertex
        skipped, vertex = before != vertex, after
    return end


@helper
def _promote(plan: Record, cones: Array, path: Path, work: Work, span: Record) -> bool:
    a, tolerance, line = plan.anchor, plan.tolerance, plan.sweeps[0].reach
    end = a + plan.fitted
    frame(path, a, span.last, span.last + 1)
    edge = squared_distance(path, a, span.last) > (_EDGE * tolerance) ** 2
    if end <= line or (edge and span.last - a > 3 and span.error < _STRAIGHT * tolerance):
        return False
    if plan.failed and line - a >= _LONG_LINE and end - line < _WORTH * (line - a):
        return False
    corner = _first_corner(plan, cones, path, end, a + max(plan.failed, plan.fitted))
    if corner <= line:
        return False
    error = fit_within(path, a, corner, tolerance, work)
    if error == math.inf:
        corner, error = end, fit_within(path, a, end, tolerance, work)
    span.last, span.curved, span.error = corner, True, error
    return True


@kernel
def plan_cubics(
    plans: Array,
    cones: Array,
    path: Path,
    out: Array,
    max_delay: float,
    closing: bool,
    handles: Array,
    work: Work,
) -> int:
    """`plan_lines`, trying a cubic in the place of each line."""
    plan, count = plans[0], 0
    while plan.anchor < len(path.times):
        limit, span = look_ahead(plan, path, max_delay, closing), out[count]
        slot = choose_line(plan, cones, path, limit, span)
        if slot == WAIT or not _search(plan, path, work, limit):
            break
        if _promote(plan, cones, path, work, span):
            copy_handles(path, span.first, work, handles[count])
            slot = 0
        if should_thin(plan, limit, span):
            break
        count += accept(plan, cones, path, slot, span)
    return count
