"""A curve's pieces, as kernels store them and as callers see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from streamlearn.inputs.clock import Clock, Time, instants_of
from streamlearn.numerics.compile import Array, kernel, record
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.curve.geodesy import from_map, to_map
from streamlearn.tracking.curve.path import Path, is_geographic
from streamlearn.tracking.sequence import PieceSequence
from streamlearn.tracking.shelf import Shelf

_HEAD = record(
    first="i8",
    last="i8",
    start="c16",
    end="c16",
    degree="i8",
    max_error="f8",
    settled_at="i8",
    starts_run="?",
    timed="?",
    geographic="?",  # if so, its handles are stored as places on its first point's map
)
_HEAD_WORDS = _HEAD.itemsize // 8


@cache
def piece_dtype(dims: int) -> np.dtype[Any]:
    return record(head=_HEAD, controls=("f8", (4, dims)))


@kernel
def _write(path: Path, spans: Array, handles: Array, rows: Array) -> None:
    """The pieces come as rows of words, so that one kernel serves every dimension."""
    dims = path.dims
    for k in range(len(spans)):
        span, head, controls = spans[k], rows[k, :_HEAD_WORDS].view(_HEAD)[0], rows[k, _HEAD_WORDS:]
        head.first, head.last = path.marks[span.first].index, path.marks[span.last].index
        head.start, head.end = path.times[span.first], path.times[span.last]
        head.degree, head.max_error = 3 if span.curved else 1, span.error
        head.settled_at, head.starts_run = span.settled_at, path.fresh[span.first]
        head.timed, head.geographic = path.timed, is_geographic(path)
        for axis in range(dims):
            controls[axis] = path.values[span.first, axis]
            controls[dims + axis] = handles[k, 0, axis] if span.curved else np.nan
            controls[2 * dims + axis] = handles[k, 1, axis] if span.curved else np.nan
            controls[3 * dims + axis] = path.values[span.last, axis]


def shelve(path: Path, spans: Array, handles: Array, settled: Shelf) -> None:
    room = settled.room(len(spans))
    _write(path, spans, handles, np.ndarray((len(spans), room.itemsize // 8), float, room))
    settled.size += len(spans)


@dataclass(frozen=True, slots=True, eq=False)
class CurvePiece:
    """A line or a cubic Bézier from one input point to another. Call it on times for positions.

    Attributes
    ----------
    first, last
        The indexes of its end points in the input.
    start, end
        Their times, in the caller's type, or `None`.
    controls
        Its ends, shape (2, d), or for a cubic its four control points, shape (4, d).
    max_error
        No point is farther from it than this.
    """

    first: int
    last: int
    start: Time
    end: Time
    controls: Array
    max_error: float
    _geographic: bool
    _instants: tuple[complex, complex]
    _clock: Clock = field(repr=False)

    @property
    def degree(self) -> int:
        return len(self.controls) - 1

    def at(self, u: Any) -> Array:
        """The position at a parameter, or an array of them, from 0 (`first`) to 1 (`last`)."""
        u = np.asarray(u, dtype=float)[..., None]
        centre = self.controls[0]
        points = list(to_map(centre, self.controls) if self._geographic else self.controls)
        while len(points) > 1:
            points = [a + u * (b - a) for a, b in pairwise(points)]
        return from_map(centre, points[0]) if self._geographic else points[0]

    def __call__(self, t: Any) -> Array:
        if self.start is None:
            raise TypeError("this curve has no times: use piece.at(u), with u from 0 to 1")
        start, end = self._instants
        since, duration = elapsed(start, instants_of(t, self._clock)), elapsed(start, end)
        return self.at(since / duration if duration else np.ones_like(since))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CurvePiece) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return self.first, self.last, self.start, self.end, self.controls.tobytes()

    def __repr__(self) -> str:
        points = (", ".join(f"{x:.8g}" for x in point) for point in self.controls)
        return (
            f"CurvePiece(first={self.first}, last={self.last}, controls=[({'), ('.join(points)})])"
        )


class CurvePieces(PieceSequence[CurvePiece]):
    """A curve's pieces, oldest first. Objects are made only for those that are looked at."""

    def _objects(self, records: Array) -> Sequence[CurvePiece]:
        clock, pieces = self._clock, []
        for head, controls in zip(records["head"].tolist(), _controls(records), strict=True):
            first, last, start, end, degree, error, _, _, timed, geographic = head
            since, until = (clock.time(start), clock.time(end)) if timed else (None, None)
            points = controls if degree == 3 else controls[::3]
            pieces.append(
                CurvePiece(
                    first, last, since, until, points, error, geographic, (start, end), clock
                )
            )
        return pieces

    @property
    def vertices(self) -> Array:
        """The pieces' ends in order, each once, with shape (n, d)."""
        head = self._records["head"]
        wanted = np.empty((len(head), 2), bool)
        wanted[:, 0], wanted[:, 1] = head["starts_run"], head["first"] != head["last"]
        wanted[:1, 0] = True
        return self._records["controls"][:, ::3][wanted]

    def columns(self) -> dict[str, Array]:
        """The pieces' attributes as arrays. A line's `handles` are NaN.

        Without times, `start` and `end` are indexes. `starts_run` marks a piece that shares no
        point with the one before, and `settled_at` is the index of the point that settled it.
        """
        head, controls = self._records["head"], _controls(self._records)
        plain = ("first", "last", "degree", "max_error", "starts_run", "settled_at")
        return {name: head[name].copy() for name in plain} | {
            "start": self._clock.times(head["start"]),
            "end": self._clock.times(head["end"]),
            "start_point": controls[:, 0],
            "end_point": controls[:, 3],
            "handles": controls[:, 1:3],
        }


def _controls(records: Array) -> Array:
    controls, head = records["controls"].copy(), records["head"]
    mapped = head["geographic"] & (head["degree"] == 3)
    if mapped.any():
        controls[mapped, 1:3] = from_map(controls[mapped, :1], controls[mapped, 1:3])
    return controls
