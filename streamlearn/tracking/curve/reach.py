"""How far a line from a point can reach within a tolerance.

A sweep keeps the directions (with times, the velocities) that pass near every point so far, and
ends when there are none. It only proposes ends: a line is accepted once it has been measured.
"""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, local, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.curve.path import (
    Path,
    chord_of,
    dims_of,
    frame,
    is_geographic,
    measure,
    slack_at,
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
    worst="i8",  # the point with that error
    radius="f8",  # of the farthest point from the anchor
)

# For one pair of axes: a direction, and the least and the greatest slope from it. With times, for
# one axis: the least and the greatest velocity.
CONE = record(x="f8", y="f8", low="f8", high="f8")
_cone = local(CONE)

# Rounding must never make the sweep stricter than the measurement.
_FUZZ = 1e-12
# A sweep that has gone this far, and at each multiple after, must show a line of half its length.
_FIRST_AUDIT, _AUDIT_GROWTH = 128, 4
_MAP_BLOCK = 12  # the fewest points to map at a time


@inlined
def _narrow_cone(cone: Record, x: float, y: float, tolerance: float) -> tuple[bool, bool]:
    """Whether an offset lies in the cone, and whether any direction also passes near it."""
    near, squared = tolerance + _FUZZ * (abs(x) + abs(y)), x * x + y * y
    if cone.x == 0 and cone.y == 0:
        if squared <= near * near:
            return True, True
        cone.x, cone.y = x / (abs(x) + abs(y)), y / (abs(x) + abs(y))
    u, v = cone.x * x + cone.y * y, cone.x * y - cone.y * x
    inside = (cone.low * u <= v) & (v <= cone.high * u)
    if squared <= near * near:
        return inside, True
    # The two tangents to the circle around the offset. One that points backwards bounds nothing.
    along = math.sqrt(squared - near * near)
    left, right = max(u * along - v * near, 0.0), max(u * along + v * near, 0.0)
    cone.high = min(cone.high, (v * along + u * near) / left)
    cone.low = max(cone.low, (v * along - u * near) / right)
    return inside, (cone.low <= cone.high) & (left + right > 0)


@inlined
def _narrow_door(cone: Record, time: float, x: float, tolerance: float) -> tuple[bool, bool]:
    """`_narrow_cone` for the velocity along one axis."""
    if time == 0:
        return True, True
    near, rate = tolerance + _FUZZ * abs(x), 1 / time
    inside = (cone.low <= x * rate) & (x * rate <= cone.high)
    cone.high, cone.low = min(cone.high, (x + near) * rate), max(cone.low, (x - near) * rate)
    return inside, cone.low <= cone.high


@inlined
def _sweep(sweep: Record, cones: Array, path: Path, stop: int, tolerance: float) -> None:
    a, coords, dims = max(sweep.anchor, 0), path.coords, dims_of(path)
    plausible, radius = sweep.plausible, sweep.radius
    first = _cone()  # in registers
    first.x, first.y, first.low, first.high = cones[0].x, cones[0].y, cones[0].low, cones[0].high
    for i in range(max(sweep.cursor, 0), stop):
        x, near = coords[i, 0] - coords[a, 0], max(tolerance - path.marks[i].slack, 0.0)
        if path.timed:
            time = elapsed(path.times[a], path.times[i])
            inside, alive = _narrow_door(first, time, x, near)
            for k in range(1, dims):
                fits, left = _narrow_door(cones[k], time, coords[i, k] - coords[a, k], near)
                inside, alive = inside & fits, alive & left
        else:
            y = coords[i, 1] - coords[a, 1] if dims > 1 else 0.0
            inside, alive = _narrow_cone(first, x, y, near)
            for k in range(1, dims if dims > 2 else 0):
                j = k + 1 if k + 1 < dims else 0
                x, y = coords[i, k] - coords[a, k], coords[i, j] - coords[a, j]
                fits, left = _narrow_cone(cones[k], x, y, near)
                inside, alive = inside & fits, alive & left
            # A path that doubles back keeps its turning point, even if it then goes on.
            distance = math.sqrt(squared_distance(path, a, i))
            radius = max(radius, distance)
            inside &= radius - distance <= tolerance
            alive &= radius - distance <= 3 * tolerance
        plausible = i if inside else plausible
        if not alive:
            sweep.ended, stop = True, i
            break
    cones[0] = first
    sweep.cursor, sweep.plausible, sweep.radius = stop, plausible, radius


@inlined
def confirm(sweep: Record, path: Path, tolerance: float) -> None:
    """Measure the proposed ends, last first. What ruled out one end usually rules out the next."""
    a = sweep.anchor
    if sweep.plausible <= sweep.measured:
        return
    frame(path, a, a, sweep.plausible + 1)
    end = witness = older = sweep.plausible
    failures = 0
    while end > sweep.measured:
        if min(witness, older) < end:
            chord, worst = chord_of(path, a, end), 0.0
            for i in (witness, older):
                if i < end:
                    worst = max(worst, math.sqrt(squared_miss(path, chord, i)) + slack_at(path, i))
            if worst > tolerance and end > a + 1:
                end -= 1
                continue
        error, at = measure(path, a, end)
        if error <= tolerance or end == a + 1:
            sweep.reach, sweep.error, sweep.worst = end, error, at
            break
        witness, older, failures = at, witness, failures + 1
        # Ever longer strides keep the search from taking quadratic time.
        end = max(end - 1 - (1 << failures) // 8, min(end - 1, a + 1))
    sweep.measured = sweep.plausible


@helper
def _audit(sweep: Record, path: Path, tolerance: float) -> None:
    reach = sweep.plausible
    if dims_of(path) + path.timed > 2:  # only then is the cone much wider than the truth
        confirm(sweep, path, tolerance)
        reach = sweep.reach
    if 2 * (reach - sweep.anchor) < sweep.cursor - sweep.anchor:
        sweep.ended, sweep.cursor = True, sweep.cursor - 1


@inlined
def extend(
    sweep: Record, cones: Array, path: Path, anchor: int, stop: int, tolerance: float
) -> None:
    """Sweep from an anchor over the points before `stop`, carrying on from an earlier call."""
    if sweep.anchor != anchor:
        sweep.anchor = sweep.measured = sweep.reach = sweep.worst = anchor
        sweep.cursor, sweep.plausible, sweep.ended = anchor + 1, anchor, False
        sweep.radius = sweep.error = 0.0
        for k in range(dims_of(path)):
            cone = cones[k]
            cone.x, cone.y, cone.low, cone.high = 0.0, 0.0, -math.inf, math.inf
    while sweep.cursor < stop and not sweep.ended:
        done, audit = sweep.cursor - anchor, _FIRST_AUDIT
        while audit <= done:
            audit *= _AUDIT_GROWTH
        pause = min(stop, anchor + audit)
        if is_geographic(path):
            pause = min(pause, sweep.cursor + max(_MAP_BLOCK, done // 2))
        frame(path, anchor, sweep.cursor, pause)
        _sweep(sweep, cones, path, pause, tolerance)
        if sweep.cursor == anchor + audit:
            _audit(sweep, path, tolerance)
