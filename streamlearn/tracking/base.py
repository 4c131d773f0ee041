"""What all trackers share: the clock, buffering, runs, and settling."""

import inspect
import math
import struct
from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np

from streamlearn.inputs.clock import EXACT, FLOATS, INTEGERS, Clock, Duration, check_duration
from streamlearn.inputs.settings import amount, whole
from streamlearn.numerics.compile import Array
from streamlearn.storage.saving import Saved
from streamlearn.tracking.shelf import Shelf
from streamlearn.tracking.window import WINDOW, Window

# Points that `update` collects before it calls the kernels. Reading anything empties the buffer.
BUFFER = 2048
_PLAIN = {INTEGERS: (int, np.int64), FLOATS: (float, np.float64, int, np.int64)}


class Fitter(Protocol):
    """Turns points into pieces. Its results must not depend on how the points are batched."""

    def advance(self, window: Window, settled: Shelf, max_delay: float, closing: bool) -> int:
        """Take the window's new points and shelve the pieces that settle: all of them if closing.

        Returns how many of the window's oldest points to drop. Only when not closing may it
        overwrite them, with a thinner set of points.
        """

    def fork(self) -> Self:
        """A copy that can be closed without disturbing this one."""


def _packed(numbers: list[Any], code: str) -> Array:
    """`struct` reads a list of real numbers three times as fast as numpy does."""
    try:
        return np.frombuffer(struct.pack(f"{len(numbers)}{code}", *numbers), code)
    except struct.error:
        return np.array(numbers, complex)


class Tracker(Saved, ABC):
    def __init__(
        self,
        tolerance: float | None,
        max_pieces: int | None,
        max_delay: Duration | None,
        max_gap: Duration | None,
        piece: np.dtype[Any],
    ) -> None:
        self.tolerance = None if tolerance is None else amount("tolerance", tolerance)
        self.max_pieces = None if max_pieces is None else whole("max_pieces", max_pieces)
        check_duration("max_delay", max_delay)
        check_duration("max_gap", max_gap)
        if max_delay is not None and max_pieces is not None and tolerance is None:
            raise ValueError(
                "max_delay cannot be kept with max_pieces alone, because a summary of the whole "
                "stream settles only at its end: give a tolerance, or leave one of them out"
            )
        self.max_delay = max_delay
        self.max_gap = max_gap
        self._clock: Clock | None = None
        self._delay = self._gap = math.inf  # in ticks
        # Times of these types, between these limits, are instants as they stand.
        self._plain: tuple[type, ...] = ()
        self._earliest = self._latest = 0.0
        self._times: list[complex] = []
        self._values: list[float] = []
        self._window = Window()
        self._fitter: Fitter | None = None
        self._behind = False  # whether the window holds points that the fitter has not seen
        self._settled = Shelf(piece)
        self._open: int | None = 0  # how many open pieces lie behind the settled ones, if known

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_open": None}

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters.values()
        settings = ((each.name, getattr(self, each.name), each.default) for each in parameters)
        given = ", ".join(
            f"{name}={value!r}" for name, value, default in settings if value != default
        )
        return f"<{type(self).__name__}({given}) of {self.n_points:,} points>"

    @abstractmethod
    def _new_fitter(self) -> Fitter: ...

    @property
    def n_points(self) -> int:
        """Points tracked so far, not counting missing readings."""
        return self._count("points")

    @property
    def n_missing(self) -> int:
        """Missing readings skipped so far."""
        return self._count("missing")

    @property
    def n_steps_back(self) -> int:
        """How often time has stepped back."""
        return self._count("steps_back")

    @property
    def n_gaps(self) -> int:
        """How many holes longer than `max_gap` there have been."""
        return self._count("gaps")

    def finish(self) -> None:
        """Settle what is still open. Later points start a new run."""
        self._empty_buffer()
        self._behind = False
        if self._fitter is not None:
            self._fitter.advance(self._window, self._settled, self._delay, True)
            self._window.end_run()
        self._fitter, self._open = None, 0

    def _count(self, name: str) -> int:
        self._drain()
        return int(self._window.tally[name][0])

    @property
    def _spelling(self) -> Clock:
        return self._clock or INTEGERS

    def _adopt(self, clock: Clock) -> None:
        """Take on the clock of new points, or raise. It is the last check before they are added."""
        if clock is self._clock:
            return
        if self._clock is None:
            limits = clock.ticks("max_delay", self.max_delay), clock.ticks("max_gap", self.max_gap)
            self._clock, (self._delay, self._gap) = clock, limits
        else:
            self._clock = self._clock.joined(clock)
        self._plain = _PLAIN.get(self._clock, ())
        self._latest = EXACT if self._clock == INTEGERS else float(EXACT)  # like compares fastest
        self._earliest = -self._latest

    def _drain(self) -> None:
        """Bring the pieces up to date."""
        self._empty_buffer()
        if self._behind:
            self._fit()

    def _empty_buffer(self) -> None:
        if self._times:
            code = "q" if self._clock is INTEGERS else "d"
            self._feed(_packed(self._times, code), _packed(self._values, "d"))
            self._times.clear()
            self._values.clear()

    def _feed_many(self, times: Array, values: Array) -> None:
        self._empty_buffer()
        for start in range(0, len(times), WINDOW):
            self._feed(times[start : start + WINDOW], values[start : start + WINDOW].ravel())

    def _feed(self, times: Array, values: Array) -> None:
        if self._fitter is None:
            self._fitter = self._new_fitter()
        self._open = None
        self._window.extend(times, values, self._gap)
        self._behind = True
        if len(self._window) >= BUFFER:
            self._fit()

    def _fit(self) -> None:
        assert self._fitter is not None
        self._window.drop(self._fitter.advance(self._window, self._settled, self._delay, False))
        self._behind = False

    def _held(self) -> Array:
        """A view of the settled pieces and then the open ones, as they would settle now."""
        self._drain()
        shelf, settled = self._settled, self._settled.size
        if self._open is None and self._fitter is not None:
            try:
                self._fitter.fork().advance(self._window, shelf, self._delay, True)
                self._open = shelf.size - settled
            finally:
                shelf.size = settled
        return shelf.with_room(self._open or 0)

    def _take(self) -> Array:
        self._drain()
        if self._settled.size:
            self._open = None
            self._window.shrink()
        return self._settled.take()
