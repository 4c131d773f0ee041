"""`CurveTracker`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamlearn.inputs.clock import INTEGERS, Clock, Duration, Time, read_time, read_times
from streamlearn.inputs.values import VALUE_LIMIT, as_values, within
from streamlearn.numerics.compile import Array
from streamlearn.tracking.base import BUFFER, Fitter, Tracker
from streamlearn.tracking.curve.budget import BudgetFitter
from streamlearn.tracking.curve.geodesy import SPHERE_MARGIN, check_degrees, with_positions
from streamlearn.tracking.curve.path import Path
from streamlearn.tracking.curve.pieces import CurvePieces, piece_dtype
from streamlearn.tracking.curve.reviews import NoiseFitter
from streamlearn.tracking.curve.tolerance import ToleranceFitter
from streamlearn.tracking.shelf import Shelf, copied
from streamlearn.tracking.window import Window

# More than this is nearly always an array of points given the wrong way round.
DIMENSION_LIMIT = 512
_NUMBERS = {float, int, np.float64}


@dataclass(frozen=True)
class _Shape:
    """What a stream's points are like. Called on a window, it gives the kernels' view of it."""

    dims: int
    timed: bool
    geographic: bool

    def __call__(self, window: Window) -> Path:
        times, values, fresh = window.arrays()
        coords = np.empty((len(times), self.dims)) if self.geographic else values
        planar = (True,) if self.dims == 2 else ()
        return Path(times, values, fresh, window.marks, coords, self.dims, self.timed, planar)


class CurveTracker(Tracker):
    """Follows a curve in any dimension as pieces that join end to end, at input points.

    With neither `tolerance` nor `max_pieces`, pieces merge by the least rise in squared distance,
    down to the curve's noise. If the points have times, every distance is to the position on the
    piece at the point's own time.

    Parameters
    ----------
    tolerance
        No point is ever farther than this from its own piece.
    max_pieces
        Summarise the whole curve in this many pieces. Nothing settles before `finish`. A tolerance,
        gaps and steps back in time all win over it.
    bezier
        Promote a piece to a cubic where that saves pieces. A cubic keeps within the tolerance of
        the path between the points as well.
    geographic
        Points are longitude, latitude and optionally elevation, and distances are in metres.
    max_delay
        A point is settled as soon as one arrives that is more than this much later.
    max_gap
        No piece spans a longer hole between two points. This and `max_delay` are in the units of
        time: seconds or a `timedelta` for dates, and points if there are no times.

    Examples
    --------
    >>> from streamlearn import CurveTracker
    >>> tracker = CurveTracker(tolerance=0.5)
    >>> tracker.update_many([(0, 0), (1, 0.1), (2, 0), (3, 0), (3, 1), (3, 2)])
    >>> tracker.pieces
    [CurvePiece(first=0, last=3, controls=[(0, 0), (3, 0)]),
     CurvePiece(first=3, last=5, controls=[(3, 0), (3, 2)])]
    >>> tracker.vertices.tolist()
    [[0.0, 0.0], [3.0, 0.0], [3.0, 2.0]]
    """

    def __init__(
        self,
        tolerance: float | None = None,
        max_pieces: int | None = None,
        bezier: bool = False,
        geographic: bool = False,
        max_delay: Duration | None = None,
        max_gap: Duration | None = None,
    ) -> None:
        super().__init__(tolerance, max_pieces, max_delay, max_gap, piece_dtype(2))
        self.bezier = bool(bezier)
        self.geographic = bool(geographic)
        self._shape = _Shape(0, False, self.geographic)
        self._given = 0  # points so far, missing ones included
        self._elevation = math.nan  # the last one known

    def update(self, point: Any, t: Time = None) -> None:
        """Add a point. One with a coordinate that is NaN or `None` is skipped and counted."""
        values = point.tolist() if type(point) is np.ndarray else point
        plain = type(values) in (tuple, list) and _NUMBERS.issuperset(map(type, values))
        try:
            plain = plain and math.hypot(*values) <= VALUE_LIMIT
        except OverflowError:
            plain = False
        if not plain:
            values = np.atleast_1d(as_values(point, "point"))
            if values.ndim > 1:
                raise ValueError(f"a point must be one row of numbers, not shape {values.shape}")
            values = values.astype(float).tolist()
        shape = self._shape
        known = len(values) == shape.dims > 0 and (t is not None) is shape.timed
        if not known:
            self._check_shape(len(values), t is not None)
        if self.geographic:
            check_degrees(values[0], values[1], "the point")
        if t is None:
            t = self._given
            if not known:
                self._begin(len(values), False, INTEGERS)
        elif not (type(t) in self._plain and self._earliest < t < self._latest):
            clock, t = read_time(t)
            if clock is not self._clock:
                self._begin(len(values), True, clock)
        self._given += 1
        self._values += values
        self._times.append(t)
        if len(self._times) == BUFFER:
            self._drain()

    def update_many(self, points: Any, t: Any = None) -> None:
        """Add points from an (n, d) array, a list or a data frame: the same as `update` on each."""
        values = as_values(points, "points")
        if values.ndim not in (1, 2):
            raise ValueError(f"points must have shape (n, d), not {values.shape}")
        count, dims = len(values), values.shape[1] if values.ndim == 2 else 1
        if t is None:
            clock, times = INTEGERS, np.arange(self._given, self._given + count)
        else:
            clock, times = read_times(t)
        if len(times) != count:
            raise ValueError(f"t must have a time for each of {count} points, not {len(times)}")
        if not count:
            return
        self._check_shape(dims, t is not None)
        if self.geographic and not (within(values[:, 0], 360) and within(values[:, 1], 90)):
            for at in np.flatnonzero((np.abs(values[:, :2]) > (360, 90)).any(axis=1))[:1]:
                check_degrees(values[at, 0], values[at, 1], f"points[{at}]")
        self._begin(dims, t is not None, clock)
        self._given += count
        self._feed_many(times, values)

    @property
    def pieces(self) -> CurvePieces:
        """The settled pieces not yet taken, then the open ones as they would settle now."""
        return CurvePieces(copied(self._held()), self._spelling)

    @property
    def vertices(self) -> Array:
        """The ends of `pieces` in order, each once, with shape (n, d)."""
        return CurvePieces(self._held(), self._spelling).vertices

    @property
    def pending(self) -> Array:
        """The indexes of the points that can still become an end of a piece that is not settled."""
        self._drain()
        return self._window.marks["index"].copy()

    def take_settled(self) -> CurvePieces:
        """Hand over the pieces that will never change, and forget them."""
        return CurvePieces(self._take(), self._spelling)

    def _check_shape(self, dims: int, timed: bool) -> None:
        shape = self._shape
        if shape.dims and dims != shape.dims:
            raise ValueError(f"a point must have {shape.dims} coordinates, as so far, not {dims}")
        if shape.dims and timed != shape.timed:
            so_far = "have had" if shape.timed else "have had no"
            raise ValueError(f"the points so far {so_far} times: give t for all or for none")
        if self.geographic and dims not in (2, 3):
            raise ValueError(
                f"a point must be longitude, latitude and optional elevation, not {dims} numbers"
            )
        if not 1 <= dims <= DIMENSION_LIMIT:
            raise ValueError(
                f"a point must have 1 to {DIMENSION_LIMIT} coordinates, not {dims}: "
                "give one row for each point"
            )

    def _begin(self, dims: int, timed: bool, clock: Clock) -> None:
        self._adopt(clock)
        if not self._shape.dims:
            self._shape = _Shape(dims, timed, self.geographic)
            width, needed = (dims + 3, 2) if self.geographic else (dims, dims)
            self._window = Window(width, needed, marked=True)
            self._settled = Shelf(piece_dtype(dims))

    def _feed(self, times: Array, values: Array) -> None:
        if self.geographic:
            values = with_positions(values.reshape(len(times), -1))
            if self._shape.dims == 3:
                self._carry_elevation(values[:, 2])
        super()._feed(times, values.ravel())

    def _carry_elevation(self, heights: Array) -> None:
        """A fix with no elevation takes the last one known."""
        if (missing := np.isnan(heights)).any():
            source = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(heights) + 1)))
            heights[:] = np.append(self._elevation, heights)[source]
        self._elevation = float(heights[-1])

    def _new_fitter(self) -> Fitter:
        shape, axes = self._shape, 3 if self.geographic else self._shape.dims
        if self.tolerance is not None:
            tolerance = self.tolerance * (SPHERE_MARGIN if self.geographic else 1.0)
            return ToleranceFitter(shape, shape.dims, tolerance, self.bezier)
        if self.max_pieces is not None:
            return BudgetFitter(shape, axes, self.max_pieces, self.bezier)
        return NoiseFitter(shape, axes, self.bezier)
