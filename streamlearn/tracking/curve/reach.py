"""How far a line from a point can reach within a tolerance.

A sweep keeps the directions (with times, the velocities) that pass near every point so far, and
ends when there are none. It only proposes ends: a line is accepted once it has been measured.
"""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.curve.path import (
    Path,
    chord_of,
    frame,
    is_geographic,
    measure,
    squared_distance,
    squared_miss,
)

SWEEP = record(
    anchor="i8",
    cursor="i8",  # the next point to look at, or the one that ended the sweep
    ended="?",
    plausible="i8",  # the last point that was in the cone
    measured="i8",  # ends up to here have been tried
    reach="i8",  # the farthest end that passed
    error="f8",
    radius="f8",  # squared, of the farthest point from the anchor
)

# Its edges as unit vectors, for one pair of axes. With times, `left_x` and `right_x` are the
# greatest and the least velocity along one axis.
CONE = record(narrowed="?", left_x="f8", left_y="f8", right_x="f8", right_y="f8")

# Rounding must never make the sweep stricter than the measurement.
_FUZZ = 1e-12
# A sweep that has gone this far, and at each multiple after, must show a line of half its length.
_FIRST_AUDIT, _AUDIT_GROWTH = 128, 4
_MAP_BLOCK = 12  # the fewest points to map at a time


@inlined
def _narrow_cone(cone: Record, x: float, y: float, tolerance: float) -> tuple[bool, bool]:
    """Whether an offset lies in the cone, and whether any direction also passes near it."""
    lx, ly, rx, ry = cone.left_x, cone.left_y, cone.right_x, cone.right_y
    inside = (rx * y >= ry * x) & (x * ly >= y * lx)
    near = tolerance + _FUZZ * (abs(x) + abs(y))
    squared = x * x + y * y
    if squared <= near * near:
        return inside, True
    along, scale = math.sqrt(squared - near * near), 1 / squared
    ax, ay = (x * along - y * near) * scale, (y * along + x * near) * scale
    bx, by = (x * along + y * near) * scale, (y * along - x * near) * scale
    if not cone.narrowed:
        cone.narrowed, cone.left_x, cone.left_y, cone.right_x, cone.right_y = True, ax, ay, bx, by
        return True, True
    left, right = ax * ly > ay * lx, rx * by > ry * bx
    lx, ly = (ax if left else lx), (ay if left else ly)
    rx, ry = (bx if right else rx), (by if right else ry)
    cone.left_x, cone.left_y, cone.right_x, cone.right_y = lx, ly, rx, ry
    return inside, rx * ly >= ry * lx


@inlined
def _narrow_door(cone: Record, time: float, x: float, tolerance: float) -> tuple[bool, bool]:
    """`_narrow_cone` for the velocity along one axis."""
    near = tolerance + _FUZZ * abs(x)
    if time == 0:
        return True, True
    if not cone.narrowed:
        cone.narrowed, cone.left_x, cone.right_x = True, math.inf, -math.inf
    rate = 1 / time
    inside = (cone.right_x <= x * rate) & (x * rate <= cone.left_x)
    cone.left_x = min(cone.left_x, (x + near) * rate)
    cone.right_x = max(cone.right_x, (x - near) * rate)
    return inside, cone.right_x <= cone.left_x


@inlined
def _sweep(sweep: Record, cones: Array, path: Path, dims: int, stop: int, tolerance: float) -> None:
    a, times, timed = sweep.anchor, path.times, path.timed
    plausible, radius = sweep.plausible, sweep.radius
    for i in range(sweep.cursor, stop):
        inside = alive = True
        if timed:
            time = elapsed(times[a], times[i])
            for k in range(dims):
                fits, left = _narrow_door(
                    cones[k], time, path.coords[i, k] - path.coords[a, k], tolerance
                )
                inside, alive = inside & fits, alive & left
        else:
            for k in range(dims if dims > 2 else dims - 1):
                j = k + 1 if k + 1 < dims else 0
                x, y = path.coords[i, k] - path.coords[a, k], path.coords[i, j] - path.coords[a, j]
                fits, left = _narrow_cone(cones[k], x, y, tolerance)
                inside, alive = inside & fits, alive & left
            squared = squared_distance(path, dims, a, i)
            if squared < radius:
                # A path that doubles back keeps its turning point, even if it then goes on.
                back = math.sqrt(radius) - math.sqrt(squared)
                inside, alive = inside & (back <= tolerance), alive & (back <= 3 * tolerance)
            radius = max(radius, squared)
        plausible = i if inside else plausible
        if not alive:
            sweep.ended, stop = True, i
            break
    sweep.cursor, sweep.plausible, sweep.radius = stop, plausible, radius


@helper
def _settle_reach(sweep: Record, path: Path, tolerance: float) -> None:
    """Measure the proposed ends, last first. What ruled out one end usually rules out the next."""
    a = sweep.anchor
    if sweep.plausible <= sweep.measured:
        return
    frame(path, a, a, sweep.plausible + 1)
    witness = older = oldest = sweep.plausible
    for end in range(sweep.plausible, sweep.measured, -1):
        if min(witness, older, oldest) < end:
            chord, worst = chord_of(path, a, end), 0.0
            for i in (witness, older, oldest):
                if i < end:
                    worst = max(worst, squared_miss(path, path.dims, chord, i))
            if math.sqrt(worst) > tolerance:
                continue
        error, at = measure(path, a, end)
        if error <= tolerance or end == a + 1:
            sweep.reach, sweep.error = end, error
            break
        witness, older, oldest = at, witness, older
    sweep.measured = sweep.plausible


@helper
def extend(
    sweep: Record, cones: Array, path: Path, anchor: int, stop: int, final: bool, tolerance: float
) -> bool:
    """Sweep from an anchor over the points before `stop`, carrying on from an earlier call.

    Returns whether `sweep.reach` is known: the sweep has ended, or the points are `final`.
    """
    if sweep.anchor != anchor:
        sweep.anchor = sweep.measured = sweep.reach = anchor
        sweep.cursor, sweep.plausible, sweep.ended = anchor + 1, anchor, False
        sweep.radius = sweep.error = 0.0
        for k in range(path.dims):
            cone = cones[k]
            cone.narrowed = False
            cone.left_x = cone.left_y = cone.right_x = cone.right_y = 0.0
    while sweep.cursor < stop and not sweep.ended:
        done, audit = sweep.cursor - anchor, _FIRST_AUDIT
        while audit <= done:
            audit *= _AUDIT_GROWTH
        pause = min(stop, anchor + audit)
        if is_geographic(path):
            pause = min(pause, sweep.cursor + max(_MAP_BLOCK, done // 2))
        frame(path, anchor, sweep.cursor, pause)
        if path.dims == 2:
            _sweep(sweep, cones, path, 2, pause, tolerance)
        else:
            _sweep(sweep, cones, path, path.dims, pause, tolerance)
        if sweep.cursor == anchor + audit:
            _settle_reach(sweep, path, tolerance)
            if 2 * (sweep.reach - anchor) < audit:
                sweep.ended, sweep.cursor = True, sweep.cursor - 1
    if sweep.ended or final:
        _settle_reach(sweep, path, tolerance)
    return sweep.ended or final
