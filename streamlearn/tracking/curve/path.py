"""The points of a curve as kernels see them, and their distances from a chord."""

import math
from typing import NamedTuple

from streamlearn.numerics.compile import Array, helper, inlined, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.curve.geodesy import draw_map, map_error


class Path(NamedTuple):
    times: Array
    values: Array  # the caller's coordinates, then three more if geographic
    fresh: Array
    marks: Array
    coords: Array  # Euclidean: the values themselves, or if geographic the last map drawn
    dims: int
    timed: bool
    # One item if `dims` is 2, else none. A tuple's length is part of its type, so the plane gets
    # kernels of its own, with no loops over the axes.
    planar: tuple[bool, ...]

    def part(self, first: int, stop: int) -> "Path":
        times, values, fresh, marks, coords = (array[first:stop] for array in self[:5])
        return Path(times, values, fresh, marks, coords, *self[5:])


SPAN = record(
    first="i8",  # where a piece's ends are in the path
    last="i8",
    curved="?",
    error="f8",  # the largest distance of a point from it
    score="f8",  # its squared error, where that is what decides
    settled_at="i8",  # the input index of the point that settled it
)


@inlined
def dims_of(path: Path) -> int:
    return 2 if len(path.planar) else path.dims


@inlined
def is_geographic(path: Path) -> bool:
    return path.values.shape[1] > path.dims


@inlined
def frame(path: Path, anchor: int, first: int, stop: int) -> None:
    """Make `coords` hold for an anchor and for a range of points."""
    if is_geographic(path):
        draw_map(path.values, anchor, first, stop, path.coords)


@inlined
def frame_error(path: Path, last: int) -> float:
    return map_error(path.coords[last, 0], path.coords[last, 1]) if is_geographic(path) else 0.0


@inlined
def squared_distance(path: Path, a: int, b: int) -> float:
    total = 0.0
    for k in range(dims_of(path)):
        total += (path.coords[b, k] - path.coords[a, k]) ** 2
    return total


class Chord(NamedTuple):
    """The segment between two points. A place on it is a number from 0 to `length`."""

    first: int
    last: int
    by_time: bool  # whether a point's place is set by its time, or is the nearest one
    length: float  # its duration or its squared length, unless that is 0
    inverse: float


@inlined
def chord_of(path: Path, first: int, last: int) -> Chord:
    duration = elapsed(path.times[first], path.times[last]) if path.timed else 0.0
    length = duration if duration > 0 else squared_distance(path, first, last)
    length = length if length > 1e-300 else 1.0
    # A position that is plainly not negative spares every read a test for counting from the end.
    return Chord(max(first, 0), max(last, 0), duration > 0, length, 1 / length)


@inlined
def place_of(path: Path, chord: Chord, i: int) -> float:
    a, b = chord.first, chord.last
    if chord.by_time:
        return elapsed(path.times[a], path.times[i])
    along = 0.0
    for k in range(dims_of(path)):
        along += (path.coords[i, k] - path.coords[a, k]) * (path.coords[b, k] - path.coords[a, k])
    return min(max(along, 0.0), chord.length)


@inlined
def residual(path: Path, chord: Chord, i: int, place: float, k: int) -> float:
    """Dividing last makes it exactly 0 for whole numbers that lie on the chord."""
    origin = path.coords[chord.first, k]
    across = (path.coords[i, k] - origin) * chord.length - place * (
        path.coords[chord.last, k] - origin
    )
    return across * chord.inverse


@inlined
def squared_miss(path: Path, chord: Chord, i: int) -> float:
    place, total = place_of(path, chord, i), 0.0
    for k in range(dims_of(path)):
        total += residual(path, chord, i, place, k) ** 2
    return total


@inlined
def farthest(path: Path, first: int, last: int, stop: int) -> tuple[float, int]:
    """The distance and the position of the point before `stop` that is farthest from a chord."""
    chord, worst, at = chord_of(path, first, last), -1.0, first
    for i in range(chord.first + 1, stop):
        miss = squared_miss(path, chord, i)
        if miss > worst:
            worst, at = miss, i
    return math.sqrt(max(worst, 0.0)), at


@inlined
def slack_at(path: Path, i: int) -> float:
    return max(path.marks[i].slack, path.marks[i + 1].slack)


@inlined
def measure(path: Path, first: int, last: int) -> tuple[float, int]:
    """The error of a line, counting points that were thinned out, and where it is worst."""
    marks = path.marks
    error, at = farthest(path, first, last, last)
    if last > first and marks[last].index - marks[first].index > last - first:
        chord = chord_of(path, first, last)
        error = max(error, marks[last].slack)
        for i in range(first + 1, last):
            slack = slack_at(path, i)
            if slack > 0:
                slack += math.sqrt(squared_miss(path, chord, i))
                if slack > error:
                    error, at = slack, i
    if last > first + 1:
        error += frame_error(path, last)
    return error, at


@helper
def line_error(path: Path, first: int, last: int) -> float:
    frame(path, first, first, last + 1)
    return measure(path, first, last)[0]
