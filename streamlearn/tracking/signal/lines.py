"""A constant or a line that absorbs points for as long as it can stay within a tolerance."""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.signal.corridor import clearance, middle_line, narrow, restart
from streamlearn.tracking.signal.minimax import slack_for

LINE = record(
    start="c16",
    end="c16",
    count="i8",
    origin="f8",  # the first value
    lowest="f8",
    highest="f8",
    tilts="?",  # whether the corridor still holds a line
    # Sums for the squared error. r is the value less origin + trend * x, which keeps them small.
    trend="f8",
    x="f8",
    xx="f8",
    r="f8",
    xr="f8",
    rr="f8",
)


@inlined
def begin(line: Record, sides: Array, time: complex, value: float, tolerance: float) -> None:
    line.start = line.end = time
    line.count = 1
    line.origin = line.lowest = line.highest = value
    line.trend = line.x = line.xx = line.r = line.xr = line.rr = 0.0
    slack = slack_for(tolerance, value, value)
    restart(sides[0], -slack)
    restart(sides[1], -slack)


@inlined
def _level_error(lowest: float, highest: float) -> float:
    """The worst error of the best constant, as it will be rounded, so it may equal the bound."""
    level = (lowest + highest) / 2
    return max(highest - level, level - lowest)


@inlined
def absorb(line: Record, sides: Array, time: complex, value: float, tolerance: float) -> bool:
    x, y = elapsed(line.start, time), value - line.origin
    lowest, highest = min(line.lowest, value), max(line.highest, value)
    slack = slack_for(tolerance, line.origin, value)
    if not (line.tilts and narrow(sides, x, y - slack, y + slack)):
        if _level_error(lowest, highest) > tolerance:
            return False
        line.tilts = False
    line.lowest, line.highest, line.end = lowest, highest, time
    line.count += 1
    r = y - line.trend * x
    line.x += x
    line.xx += x * x
    line.r += r
    line.xr += x * r
    line.rr += r * r
    if line.count >= 16 and line.count & (line.count - 1) == 0 and x > 0:
        _retrend(line, r / x)
    return True


@inlined
def _retrend(line: Record, change: float) -> None:
    line.trend += change
    line.rr += change * (change * line.xx - 2 * line.xr)
    line.xr -= change * line.xx
    line.r -= change * line.x


@helper
def describe(line: Record, sides: Array, tolerance: float, piece: Record) -> None:
    """Write the piece: a constant if one fits, and by least squares if that keeps the bound."""
    n = line.count
    mean_x, mean_r = line.x / n, line.r / n
    xx, xr = line.xx - line.x * mean_x, line.xr - line.x * mean_r
    c = piece.coefficients
    c[1] = c[2] = c[3] = 0.0
    piece.start, piece.end, piece.count, piece.degree = line.start, line.end, n, 0
    error = _level_error(line.lowest, line.highest)
    if error <= tolerance or sides[0].run == 0:
        mean = line.origin + mean_r + line.trend * mean_x
        by_mean = max(line.highest - mean, mean - line.lowest)
        c[0] = (line.lowest + line.highest) / 2
        if by_mean <= tolerance:
            c[0], error = mean, by_mean
    else:
        slope = line.trend + xr / xx
        intercept = mean_r - xr / xx * mean_x
        room = clearance(sides, intercept, slope)
        if not room >= 0:
            intercept, slope = middle_line(sides)
            room = clearance(sides, intercept, slope)
        c[0], c[1], piece.degree = line.origin + intercept, slope, 1
        error = min(max(tolerance * (1 - 1e-9) - room, 0.0), tolerance)
    tilt = c[1] - line.trend
    bias = c[0] - line.origin + tilt * mean_x - mean_r
    squares = line.rr - line.r * mean_r + tilt * (tilt * xx - 2 * xr) + n * bias * bias
    piece.max_error = error
    piece.rmse = min(math.sqrt(max(squares, 0.0) / n), error)
