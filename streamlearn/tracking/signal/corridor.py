"""All the lines that pass within given distances of a growing row of points.

This is O'Rourke's algorithm (1981), at amortised constant time a point. A line must stay above each
point's floor and below its ceiling. Only the convex hull of the floors matters, and likewise of the
ceilings. The ceilings are stored upside down, as the floors of side 1, so one routine serves both.
The steepest line of a side rests on the first vertex of that side's hull.
"""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, record

# Vertices a hull may hold. Only a long, smooth arc fills it; it is then thinned, which gives up
# about a thousandth of the tolerance.
_CAPACITY = 256

SIDE = record(
    head="i8",
    tail="i8",
    run="f8",  # the direction of the steepest line
    rise="f8",
    coarseness="f8",  # how far thinning may raise the hull
    x=("f8", _CAPACITY),
    y=("f8", _CAPACITY),
)


@inlined
def restart(side: Record, floor: float) -> None:
    """Begin with one floor, at x = 0."""
    side.head, side.tail = 0, 1
    side.run, side.rise, side.coarseness = 0.0, 1.0, 0.0
    side.x[0], side.y[0] = 0.0, floor


@inlined
def _above(side: Record, x: float, y: float) -> float:
    """Positive if the point is above the side's steepest line, negative if below."""
    return (y - side.y[side.head]) * side.run - side.rise * (x - side.x[side.head])


@inlined
def narrow(sides: Array, x: float, low: float, high: float) -> bool:
    """Keep only the lines that pass between `low` and `high` at `x`, unless there are none."""
    upright, inverted = sides[0], sides[1]
    if x == 0:
        if low > -inverted.y[0] or high < upright.y[0]:
            return False
        upright.y[0] = max(upright.y[0], low)
        inverted.y[0] = max(inverted.y[0], -high)
        return True
    if _above(upright, x, low) > 0 or _above(inverted, x, -high) > 0:
        return False
    lowers, raises = _above(upright, x, high) < 0, _above(inverted, x, -low) < 0
    if lowers:
        _tilt(upright, x, high)
    if raises:
        _tilt(inverted, x, -low)
        _push(upright, x, low)
    if lowers:
        _push(inverted, x, -high)
    return True


@inlined
def _tilt(side: Record, x: float, ceiling: float) -> None:
    """Roll the steepest line along the hull until it passes through a new ceiling."""
    k = side.head
    run, rise = x - side.x[k], ceiling - side.y[k]
    while k + 1 < side.tail:
        next_run, next_rise = x - side.x[k + 1], ceiling - side.y[k + 1]
        if next_run <= 0 or next_rise * run > rise * next_run:
            break
        k, run, rise = k + 1, next_run, next_rise
    side.head, side.run, side.rise = k, run, rise


@inlined
def _push(side: Record, x: float, y: float) -> None:
    k = side.tail
    while k - side.head > 1:
        x0, y0 = side.x[k - 2], side.y[k - 2]
        if (side.y[k - 1] - y0) * (x - x0) > (y - y0) * (side.x[k - 1] - x0):
            break
        k -= 1
    side.x[k], side.y[k] = x, y
    side.tail = k + 1
    if side.tail == _CAPACITY:
        _make_room(side)


@helper
def _make_room(side: Record) -> None:
    """Move the hull to the front, and thin it to half the capacity.

    A short edge is replaced by the point where its two neighbours meet. That only raises the hull,
    so every line that remains is still within the bound.
    """
    x, y = side.x, side.y
    size = side.tail - side.head
    for k in range(size):
        x[k], y[k] = x[side.head + k], y[side.head + k]
    while size > _CAPACITY // 2:
        kept, k, least = 1, 1, math.inf
        while k < size:
            at, height = x[k], y[k]
            k += 1
            if k + 1 < size:
                width = x[k] - at
                slope = (y[k] - height) / width
                before = max((height - y[kept - 1]) / (at - x[kept - 1]) - slope, 0.0)
                after = max(slope - (y[k + 1] - y[k]) / (x[k + 1] - x[k]), 0.0)
                share = after / (before + after) if before > 0 and after > 0 else 0.5
                lift = before * share * width
                if lift > side.coarseness:
                    least = min(least, lift)
                else:
                    at, height = at + share * width, height + share * width * slope + lift
                    k += 1
            x[kept], y[kept] = at, height
            kept += 1
        if 8 * kept > 7 * size:
            side.coarseness = max(2 * side.coarseness, least)
        size = kept
    side.head, side.tail = 0, size


@helper
def middle_line(sides: Array) -> tuple[float, float]:
    """The intercept and slope halfway between the steepest line and the least steep."""
    intercept = slope = 0.0
    for k in range(2):
        side, half = sides[k], 0.5 - k
        steepest = side.rise / side.run
        slope += half * steepest
        intercept += half * (side.y[side.head] - steepest * side.x[side.head])
    return intercept, slope


@helper
def clearance(sides: Array, intercept: float, slope: float) -> float:
    """How far a line can move up or down and stay inside: negative if it is outside."""
    least = math.inf
    for k in range(2):
        side, sign = sides[k], 1 - 2 * k
        for j in range(side.head, side.tail):
            least = min(least, sign * (intercept + slope * side.x[j]) - side.y[j])
    return least
