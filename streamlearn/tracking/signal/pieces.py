"""A signal's pieces, as kernels store them and as callers see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamlearn.inputs.clock import Clock, Time, instants_of
from streamlearn.numerics.compile import Array, Record, helper, kernel, record
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.polynomials import TERMS, value_at
from streamlearn.tracking.sequence import PieceSequence

PIECE = record(
    start="c16",
    end="c16",
    count="i8",
    degree="i8",
    coefficients=("f8", TERMS),  # of the powers of ticks since the start
    rmse="f8",
    max_error="f8",
    lag="i8",  # points after its last, up to the one that settled it
)


@dataclass(frozen=True, slots=True)
class Piece:
    """A polynomial that stands for consecutive points. Call it on a time or an array of times.

    Attributes
    ----------
    start, end
        The times of its first and last point, in the caller's type.
    count
        How many points it stands for.
    degree
        0 for a constant, 1 for a line, 2 for a quadratic, 3 for a cubic.
    rmse, max_error
        The root mean square, and the largest, of its points' distances from it. `max_error` is an
        upper bound where the points were too many to keep.
    """

    start: Time
    end: Time
    count: int
    degree: int
    rmse: float
    max_error: float
    _coefficients: Any
    _origin: complex = field(compare=False)
    _span: float = field(compare=False)
    _clock: Clock = field(compare=False)

    def __call__(self, t: Any) -> Any:
        return value_at(self._coefficients, elapsed(self._origin, instants_of(t, self._clock)))

    @property
    def start_value(self) -> float:
        return self._coefficients[0]

    @property
    def end_value(self) -> float:
        return value_at(self._coefficients, self._span)

    @property
    def slope(self) -> float:
        """The mean slope from start to end, per unit of time, or per second for dates."""
        return _mean_slope(self._coefficients, self._span) * self._clock.ticks_per_unit

    @property
    def coefficients(self) -> tuple[float, ...]:
        """Of the powers of the time since `start` (in seconds for dates), lowest first."""
        scale = self._clock.ticks_per_unit
        return tuple(self._coefficients[k] * scale**k for k in range(self.degree + 1))

    def __repr__(self) -> str:
        return (
            f"Piece(start={self.start}, end={self.end}, count={self.count}, degree={self.degree}, "
            f"start_value={self.start_value:.6g}, slope={self.slope:.6g})"
        )


def _mean_slope(c: Any, span: Any) -> Any:
    return c[1] + span * (c[2] + span * c[3])


class Pieces(PieceSequence[Piece]):
    """A signal's pieces, oldest first. Objects are made only for those that are looked at."""

    def _objects(self, records: Array) -> Sequence[Piece]:
        clock = self._clock
        return [
            Piece(
                *(clock.time(start), clock.time(end), count, degree, rmse, max_error),
                *(tuple(c.tolist()), start, elapsed(start, end), clock),
            )
            for start, end, count, degree, c, rmse, max_error, _ in records.tolist()
        ]

    def columns(self) -> dict[str, Array]:
        """The pieces' attributes as arrays. Dates with a time zone are in UTC.

        `lag` counts the points after a settled piece's last, up to the one that settled it.
        """
        records, scale = self._records, self._clock.ticks_per_unit
        start, end, c = records["start"], records["end"], records["coefficients"]
        span = elapsed(start, end)  # type: ignore[arg-type]
        return {
            "start": self._clock.times(start),
            "end": self._clock.times(end),
            "count": records["count"].copy(),
            "degree": records["degree"].copy(),
            "start_value": c[:, 0].copy(),
            "end_value": np.asarray(value_at(c.T, span)),
            "slope": _mean_slope(c.T, span) * scale,
            "rmse": records["rmse"].copy(),
            "max_error": records["max_error"].copy(),
            "lag": records["lag"].copy(),
            "coefficients": c * scale ** np.arange(TERMS),
        }


@kernel
def evaluate(pieces: Array, runs: Array, times: Array, forgetful: bool, out: Array) -> None:
    """The signal at each time, from the latest run that covers it or else the nearest.

    `runs` holds the index of each piece after which time never steps back, and the piece count.
    """
    for i in range(len(times)):
        time = times[i]
        low, high, nearest = 0, 0, math.inf
        for run in range(len(runs) - 1, 0, -1):
            first, last = runs[run - 1], runs[run] - 1
            distance = max(elapsed(time, pieces[first].start), elapsed(pieces[last].end, time))
            if distance < nearest:
                low, high, nearest = first, last, distance
            if distance <= 0:
                break
        last = high
        while low < high:
            middle = (low + high + 1) // 2
            if elapsed(pieces[middle].start, time) >= 0:
                low = middle
            else:
                high = middle - 1
        piece = pieces[low]
        if low < last and elapsed(piece.end, time) > 0:
            out[i] = _between(piece, pieces[low + 1], time)
        elif forgetful and elapsed(piece.start, time) < 0:
            out[i] = math.nan
        else:
            out[i] = value_at(piece.coefficients, elapsed(piece.start, time))


@helper
def _between(left: Record, right: Record, time: complex) -> float:
    """Join two pieces by a line: a steep piece carried on across a long hole would run wild."""
    value = value_at(left.coefficients, elapsed(left.start, left.end))
    share = elapsed(left.end, time) / elapsed(left.end, right.start)
    return value + share * (right.coefficients[0] - value)
