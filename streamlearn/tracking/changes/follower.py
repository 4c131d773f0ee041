"""The piece that a signal is on now, kept up to date after every point."""

import math

import numpy as np

from streamlearn.inputs.clock import Clock
from streamlearn.numerics.compile import Array, Steady, kernel
from streamlearn.numerics.fits import explained
from streamlearn.numerics.instants import elapsed
from streamlearn.tracking.signal.segmenter import NoiseFitter
from streamlearn.tracking.signal.tracker import SignalTracker

# Settled pieces that `usual_count` remembers: fewer adapts sooner, and is noisier.
_MEMORY = 32


@kernel
def _newest(segments: Array, scorings: Array) -> tuple[complex, int, float, float, float]:
    """The last segment's start, count, value at its end and slope, and the penalty.

    It is the line that `describe` would give, without the pass over the points for their errors.
    """
    fit, scoring = segments[len(segments) - 1].fit, scorings[0]
    sloping = explained(fit, 1) > math.log(fit.count) * scoring.variance
    slope = fit.target[1] if sloping else 0.0
    level = fit.origin + fit.target[0] + slope * (elapsed(fit.start, fit.end) - fit.factor[0])
    return fit.start, fit.count, level, slope, scoring.penalty


_NEWEST = Steady(_newest)


class Follower(SignalTracker):
    """A tracker that forgets its settled pieces and knows its newest open one.

    `pieces` closes a copy of the tracker, which reviews every open point. This reads the newest
    segment as it stands, so a boundary that only a review would find shows up a little later.

    Attributes
    ----------
    start, end, count
        The newest piece's first and last instant, and its points: 0 before there are any.
    level, slope
        Its value at its end, and its rise in a tick.
    reach
        How far from it a point may be without being worth a piece of its own.
    """

    def __init__(self) -> None:
        super().__init__()
        self.start = self.end = 0j
        self.count = 0
        self.level = self.slope = self.reach = 0.0
        self._past_points = self._past_pieces = 0.0

    @property
    def usual_count(self) -> float:
        """How many points pieces have tended to last. The newest counts, but has not ended."""
        return (self._past_points + self.count) / max(self._past_pieces, 1.0)

    @property
    def clock(self) -> Clock:
        return self._spelling

    def check(self, clock: Clock) -> None:
        """Raise if times on this clock cannot be compared with those so far."""
        if self._clock is not None:
            self._clock.joined(clock)

    def follow(self, clock: Clock, instant: complex, value: float) -> None:
        """Add a checked point that is not missing."""
        self._adopt(clock)
        self._feed(np.array([instant]), np.array([value]))
        self._drain()
        fitter = self._fitter
        assert isinstance(fitter, NoiseFitter)
        if self._settled.size:
            for count in self._settled.records["count"].tolist():
                self._past_points += count - self._past_points / _MEMORY
                self._past_pieces += 1 - self._past_pieces / _MEMORY
            self._settled.size = 0
        self.end = instant
        if len(segments := fitter.opened()):
            newest = _NEWEST.call(segments, fitter.scorings)
            self.start, self.count, self.level, self.slope, penalty = newest
        else:
            # The fitter is waiting for enough points to estimate the noise: close a copy of it.
            twin = fitter.fork()
            twin.advance(self._window, self._settled, self._delay, True)
            piece, self._settled.size = self._settled.records[-1], 0
            first, self.slope = piece["coefficients"][:2].tolist()
            self.start, self.count = complex(piece["start"]), int(piece["count"])
            self.level = first + self.slope * elapsed(self.start, instant)
            penalty = twin.scorings["penalty"].item()
        self.reach = math.sqrt(penalty)
