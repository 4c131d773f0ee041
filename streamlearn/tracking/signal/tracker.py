"""`SignalTracker`."""

from typing import Any

import numpy as np

from streamlearn.inputs.clock import Duration, Time, instants_of, read_time, read_times
from streamlearn.inputs.settings import whole
from streamlearn.inputs.values import VALUE_LIMIT, as_value, as_values
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.base import BUFFER, Fitter, Tracker
from streamlearn.tracking.shelf import copied
from streamlearn.tracking.signal.budget import BudgetFitter
from streamlearn.tracking.signal.pieces import PIECE, Pieces, evaluate
from streamlearn.tracking.signal.segmenter import NoiseFitter
from streamlearn.tracking.signal.tolerance import ToleranceFitter

_NUMBERS = (np.float64, int)
_LEAST = -VALUE_LIMIT


class SignalTracker(Tracker):
    """Follows one value over time as a row of constants, lines and curves.

    Every point belongs to exactly one piece, and a settled piece never changes. With neither
    `tolerance` nor `max_pieces`, the signal is followed down to its noise, which is estimated from
    the stream.

    Parameters
    ----------
    tolerance
        No point is ever farther than this from its piece, and there are as few pieces as can be.
    max_pieces
        Summarise the whole stream in this many pieces, with the least squared error. Nothing
        settles before `finish`. A tolerance, gaps and steps back in time all win over it.
    max_degree
        0 for constants alone, 1 for lines as well, 2 for quadratics, 3 for cubics.
    max_delay
        A point is settled as soon as one arrives that is more than this much later.
    max_gap
        No piece spans a longer hole between two points. This and `max_delay` are in the units of
        time: seconds or a `timedelta` for dates.

    Examples
    --------
    >>> from streamlearn import SignalTracker
    >>> tracker = SignalTracker(tolerance=0.1)
    >>> for t, y in enumerate([0, 1, 2, 3, 9, 9, 9]):
    ...     tracker.update(t, y)
    >>> tracker.predict(2.5)
    2.5
    >>> tracker.take_settled()
    [Piece(start=0, end=3, count=4, degree=1, start_value=0, slope=1)]
    >>> tracker.finish()
    >>> tracker.take_settled()
    [Piece(start=4, end=6, count=3, degree=0, start_value=9, slope=0)]
    """

    def __init__(
        self,
        tolerance: float | None = None,
        max_pieces: int | None = None,
        max_degree: int = 1,
        max_delay: Duration | None = None,
        max_gap: Duration | None = None,
    ) -> None:
        super().__init__(tolerance, max_pieces, max_delay, max_gap, PIECE)
        self.max_degree = whole("max_degree", max_degree, 0, 3)
        self._forgetful = False  # whether pieces have been taken
        self._runs = [0]  # the settled pieces before which time steps back...
        self._searched = 0  # ...among this many

    def update(self, t: Time, y: float | None) -> None:
        """Add a point. A `y` that is NaN or `None` is a missing reading: skipped and counted."""
        if not ((type(y) is float or type(y) in _NUMBERS) and y >= _LEAST and y <= VALUE_LIMIT):  # type: ignore[operator]
            y = as_value(y, "y")
        if not (type(t) in self._plain and t > self._earliest and t < self._latest):
            clock, t = read_time(t)
            if clock is not self._clock:
                self._adopt(clock)
        self._values.append(y)  # type: ignore[arg-type]
        self._times.append(t)
        if len(self._times) == BUFFER:
            self._drain()

    def update_many(self, t: Any, y: Any) -> None:
        """Add points from arrays, lists or data frame columns: the same as `update` on each."""
        clock, times = read_times(t)
        values = as_values(y, "y")
        if values.shape != times.shape:
            raise ValueError(f"y must have t's shape, {times.shape}, not {values.shape}")
        if len(times):
            self._adopt(clock)
            self._feed_many(times, values)

    @property
    def pieces(self) -> Pieces:
        """The settled pieces not yet taken, then the open ones as they would settle now."""
        return Pieces(copied(self._held()), self._spelling)

    def take_settled(self) -> Pieces:
        """Hand over the pieces that will never change, and forget them."""
        taken = self._take()
        if len(taken):
            self._forgetful, self._runs, self._searched = True, [0], 0
        return Pieces(taken, self._spelling)

    def predict(self, t: Any) -> Any:
        """The signal at a time or an array of times, from the latest piece for each.

        Between two pieces it is the line that joins them, and past either end the end piece
        carries on. Times whose pieces have been taken give NaN. Before any point, it is 0.
        """
        times = np.asarray(instants_of(t, self._clock))
        pieces = self._held()
        values = np.full(times.shape, np.nan if self._forgetful else 0.0)
        if len(pieces):
            new = pieces[self._searched :]
            steps = elapsed(new["end"][:-1], new["start"][1:])  # type: ignore[arg-type]
            runs = self._runs + (np.flatnonzero(steps < 0) + self._searched + 1).tolist()
            self._searched = max(self._settled.size - 1, 0)
            self._runs = [run for run in runs if run <= self._searched]
            bounds = np.array([*runs, len(pieces)])
            evaluate(pieces, bounds, times.ravel(), self._forgetful, values.ravel())
        return values if times.ndim else float(values)

    def _new_fitter(self) -> Fitter:
        if self.tolerance is not None:
            return ToleranceFitter(self.tolerance, self.max_degree)
        if self.max_pieces is not None:
            return BudgetFitter(self.max_pieces, self.max_degree)
        return NoiseFitter(self.max_degree)
