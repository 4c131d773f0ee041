"""The points that a tracker still needs, cut into runs at gaps and steps back in time."""

import math
from typing import Any

import numpy as np

from streamlearn.numerics.compile import EPSILON, Array, Record, inlined, kernel, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.shelf import raw

# The most points that a piece keeps one by one. More would place the ends of very long pieces
# better and let longer curves be fitted, at 25 bytes a point.
WINDOW = 16_384
# A step in time this small cannot be divided by, so it starts a run.
_TINY_STEP = 1e-30

_TALLY = record(
    latest="c16",
    running="?",  # whether the next point can continue a run
    points="i8",
    missing="i8",
    steps_back="i8",
    gaps="i8",
)

_MARK = record(
    index="i8",  # in the input, missing points included
    slack="f8",  # how far from the chord to the point before were those thinned out between them
    weight="f8",  # how many points it stands for
)
_UNMARKED = np.empty(0, _MARK)


@inlined
def overdue(start: complex, now: complex, max_delay: float) -> bool:
    """Whether a piece that began at `start` must settle before the point at `now` is taken."""
    return elapsed(start, now) > max_delay


@kernel
def _admit(
    tallies: Array,
    points: tuple[Array, Array, Array, Array],
    needed: int,
    size: int,
    stop: int,
    max_gap: float,
) -> int:
    """Close up the points from `size` to `stop` over missing ones, and mark where runs start."""
    tally = tallies[0]
    times, values, fresh, marks = points
    latest = tally.latest
    first = size
    for i in range(size, stop):
        missing = False
        for axis in range(values.shape[1]):
            values[size, axis] = values[i, axis]
            missing |= axis < needed and math.isnan(values[i, axis])
        if missing:
            continue
        if len(marks):
            mark = marks[size]
            mark.index, mark.slack, mark.weight = tally.points + tally.missing + i - first, 0.0, 1.0
        now = times[size] = times[i]
        step = elapsed(latest, now)
        ordinary = _TINY_STEP < step <= max_gap or step == 0 or tally.points + size == first
        fresh[size] = not ordinary and _breaks(tally, now, step, max_gap)
        latest = now
        size += 1
    if size > first:
        fresh[first] |= not tally.running
        tally.running = True
    tally.latest = latest
    tally.points += size - first
    tally.missing += stop - size
    return size


@inlined
def _breaks(tally: Record, now: complex, step: float, max_gap: float) -> bool:
    if step < 0:
        tally.steps_back += 1
    elif step > max_gap:
        # Fractional times are rounded, so evenly spaced ones differ a little in their steps.
        fractional = step != np.floor(step)
        if fractional and step <= max_gap + 2 * EPSILON * (abs(now.real) + max_gap):
            return False
        tally.gaps += 1
    return True


class Window:
    """Recent points, oldest first: `times`, `values` (one column an axis) and `fresh`.

    `fresh` marks the first point of each run. A point is missing if one of its first `needed`
    values is. If `marked`, each also has one of `marks`.
    """

    def __init__(self, width: int = 1, needed: int = 1, marked: bool = False) -> None:
        self._needed, self._marked = needed, marked
        self._marks = _UNMARKED
        self.tally = np.zeros(1, _TALLY)
        self._times = np.empty(0, complex)
        self._values = np.empty((0, width))
        self._fresh = np.empty(0, bool)
        self._start = self._stop = 0

    def __getstate__(self) -> dict[str, Any]:
        held = dict(zip(("_times", "_values", "_fresh"), self.arrays(), strict=True))
        return self.__dict__ | held | {"_marks": self.marks, "_start": 0, "_stop": len(self)}

    def __len__(self) -> int:
        return self._stop - self._start

    def arrays(self) -> tuple[Array, Array, Array]:
        held = slice(self._start, self._stop)
        return self._times[held], self._values[held], self._fresh[held]

    @property
    def marks(self) -> Array:
        return self._marks[self._start : self._stop]

    def extend(self, times: Array, values: Array, max_gap: float) -> None:
        """Append checked points. `values` is flat."""
        if self._stop + len(times) > len(self._times):
            self._make_room(len(times))
        start, stop = self._stop, self._stop + len(times)
        self._times[start:stop] = times
        self._values[start:stop].ravel()[:] = values
        points = self._times, self._values, self._fresh, self._marks
        self._stop = _admit(self.tally, points, self._needed, start, stop, max_gap)

    def drop(self, count: int) -> None:
        """Forget the oldest points."""
        self._start += count

    def end_run(self) -> None:
        """Forget every point, and start a run with the next."""
        self._start = self._stop
        self.tally["running"] = False

    def shrink(self) -> None:
        """Give back the room that a large batch needed, which would add up over many trackers."""
        if len(self._times) > 8 * len(self) + WINDOW // 4:
            self._make_room(0, True)

    def _make_room(self, extra: int, anew: bool = False) -> None:
        held, marks, size = self.arrays(), self.marks, len(self)
        if anew or 2 * size + extra > len(self._times):
            capacity = 3 * size + extra + 16
            self._times = np.empty(capacity, complex)
            self._values = np.empty((capacity, self._values.shape[1]))
            self._fresh = np.empty(capacity, bool)
            self._marks = np.empty(capacity * self._marked, _MARK)
        self._start, self._stop = 0, size
        if size:
            self._times[:size], self._values[:size], self._fresh[:size] = held
            raw(self._marks)[: len(marks)] = raw(marks)
