"""Within a tolerance, promoting a line to a cubic where that saves pieces."""

import math

from streamlearn.numerics.compile import Array, Record, helper, kernel
from streamlearn.tracking.curve.bezier import Work, copy_handles, fit_within
from streamlearn.tracking.curve.lines import (
    OPEN,
    WAIT,
    accept,
    choose_line,
    look_ahead,
    should_thin,
)
from streamlearn.tracking.curve.path import Path, farthest, frame, squared_distance

# A line of this many points stays one unless a cubic is longer by this share.
_LONG_LINE, _WORTH = 16, 0.25
# A line this much closer than the tolerance, and this many tolerances long, is a real edge.
_STRAIGHT, _EDGE = 0.5, 8.0
_CORNER_ZONE = 6.0  # tolerances before and after a cubic's end in which to look for a corner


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
def _corner_before(path: Path, first: int, end: int, stop: int, tolerance: float) -> int:
    """The sharp corner that a cubic has just rounded, or else its end."""
    frame(path, first, first, stop + 1)
    zone = (_CORNER_ZONE * tolerance) ** 2
    before, after = end, end
    while before > first and squared_distance(path, before, end) < 4 * zone:
        before -= 1
    while after < stop and squared_distance(path, end, after) < zone:
        after += 1
    depth, corner = farthest(path, before, after, after)
    if not (before + 2 < corner < min(end, after - 2)):
        return end
    leading = farthest(path, before, corner, corner)[0]
    trailing = farthest(path, corner, after, after)[0]
    return corner if 6 * max(leading, trailing) < depth else end  # on an arc the ratio is 4


@helper
def _promote(plan: Record, path: Path, work: Work, span: Record) -> bool:
    a, tolerance, line = plan.anchor, plan.tolerance, plan.sweeps[0].reach
    end = a + plan.fitted
    frame(path, a, span.last, span.last + 1)
    straight = span.last - a > 3 and span.error < _STRAIGHT * tolerance
    if end <= line or (
        straight and squared_distance(path, a, span.last) > (_EDGE * tolerance) ** 2
    ):
        return False
    if plan.failed:
        if line - a >= _LONG_LINE and end - line < _WORTH * (line - a):
            return False
        corner = _corner_before(path, a, end, a + plan.failed, tolerance)
        if line < corner < end and fit_within(path, a, corner, tolerance, work) < math.inf:
            end = corner
    span.last, span.curved, span.error = end, True, fit_within(path, a, end, tolerance, work)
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
        if _promote(plan, path, work, span):
            copy_handles(path, span.first, work, handles[count])
            slot = 0
        if should_thin(plan, limit, span):
            break
        count += accept(plan, cones, path, slot, span)
    return count
