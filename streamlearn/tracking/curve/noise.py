"""How much squared error a vertex must save, from the noise in a curve's recent points."""

import math

import numpy as np

from streamlearn.numerics.compile import Array, kernel
from streamlearn.tracking.curve.path import (
    Path,
    chord_of,
    dims_of,
    frame,
    is_geographic,
    squared_distance,
    squared_miss,
)

_REMEMBERED = 1024
# With fewer points than this, any of them may be a corner, and nothing is taken for noise.
_FEWEST = 12
# The median squared distance of a point from its neighbours' chord, over the noise variance.
_MEDIAN = 1.5 * 0.455
# A smooth curve has no noise to stop at, and is followed to this share of its size.
_SMOOTH_LEVEL = 1e-4
_SHORTEST_STREAM = 1000  # the penalty assumes that a young stream will go on at least this long


@kernel
def _listen(path: Path, first: int, stop: int, bends: Array, heard: int, box: Array) -> int:
    """Note each point's distance from its neighbours' chord, and widen the box around them all."""
    offset = dims_of(path) if is_geographic(path) else 0
    for i in range(first, stop):
        for k in range(box.shape[1]):
            value = path.values[i, offset + k]
            box[0, k], box[1, k] = min(box[0, k], value), max(box[1, k], value)
        if i < 2 or path.fresh[i] or path.fresh[i - 1]:
            continue
        frame(path, i - 2, i - 2, i + 1)
        # A repeated point is a pause in the recording, not a quiet reading.
        before = squared_distance(path, i - 2, i - 1)
        if min(before, squared_distance(path, i - 1, i)) > 0 or path.timed:
            chord = chord_of(path, i - 2, i)
            bends[heard % len(bends)] = squared_miss(path, chord, i - 1)
            heard += 1
    return heard


class Noise:
    def __init__(self, axes: int) -> None:
        self._bends = np.zeros(_REMEMBERED)
        self._heard = 0
        self._box = np.array([[math.inf] * axes, [-math.inf] * axes])

    def listen(self, path: Path, first: int, stop: int) -> None:
        self._heard = _listen(path, first, stop, self._bends, self._heard, self._box)

    @property
    def size(self) -> float:
        """The diagonal of the box around every point so far."""
        return math.dist(*self._box.tolist())

    @property
    def variance(self) -> float:
        floor = (_SMOOTH_LEVEL * self.size) ** 2
        if self._heard < _FEWEST:
            return floor
        bends = np.sort(self._bends[: self._heard])
        typical = float(bends[len(bends) // 2])
        # On a grid most bends are exactly 0. If the others are common, they are its steps.
        if typical <= floor:
            typical = float(bends[len(bends) * 9 // 10]) / 4
        return max(typical / _MEDIAN, floor)

    def penalty(self, variance: float) -> float:
        return 3 * math.log(max(self._heard, _SHORTEST_STREAM)) * variance
