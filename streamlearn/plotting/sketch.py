"""What a picture needs of a stream, kept in bounded memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Several to a pixel, so that thinning to the extremes of each does not show.
TIME_BINS = 4_000
POINT_LIMIT = 10 * TIME_BINS
CURVE_SAMPLES = 32


class Trace:
    """Points in order of arrival. Past a limit, only each time bin's lowest and highest stay."""

    def __init__(self) -> None:
        self.thinned = False
        self._parts = [np.empty((3, 0))]
        self._size = 0

    def add(self, t: NDArray[Any], y: NDArray[Any], stroke: NDArray[Any]) -> None:
        """Add points; those with the same `stroke` number belong to one line."""
        self._parts.append(np.stack([t, y, stroke]))
        self._size += len(t)
        if self._size > POINT_LIMIT:
            points = self.points()
            self._parts = [points[:, _extremes(points[0], points[1])]]
            self._size = self._parts[0].shape[1]
            self.thinned = True

    def points(self) -> NDArray[np.float64]:
        """Three rows: times, values and stroke numbers."""
        return np.concatenate(self._parts, axis=1)


def _extremes(t: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.intp]:
    bins = ((t - t.min()) / (np.ptp(t) or 1.0) * (TIME_BINS - 1)).astype(np.intp)
    kept = []
    for signed in (y, -y):
        best = np.full(TIME_BINS, -np.inf)
        np.maximum.at(best, bins, signed)
        ties = np.flatnonzero(signed == best[bins])
        kept.append(ties[np.unique(bins[ties], return_index=True)[1]])
    return np.union1d(*kept)


class SignalSketch:
    """One signal's points and pieces. Dates are held as seconds since 1970."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.points = Trace()
        self.pieces = Trace()
        self.n_points = 0
        self.n_pieces = 0
        self.dated = False

    def add_points(self, t: NDArray[Any], y: NDArray[np.float64]) -> None:
        self.dated = t.dtype.kind == "M"
        self.points.add(_as_numbers(t), y, np.zeros(len(y)))
        self.n_points += len(y)

    def add_pieces(self, columns: Mapping[str, NDArray[Any]]) -> None:
        """Add pieces as `Pieces.columns()` gives them."""
        start = _as_numbers(columns["start"])
        duration = _as_numbers(columns["end"] - columns["start"])
        samples = np.where(columns["degree"] > 1, CURVE_SAMPLES, 2)
        piece = np.repeat(np.arange(len(start)), samples)
        step = np.arange(len(piece)) - (np.cumsum(samples) - samples)[piece]
        elapsed = duration[piece] * step / (samples[piece] - 1)
        values = np.polynomial.polynomial.polyval(
            elapsed, columns["coefficients"][piece].T, tensor=False
        )
        self.pieces.add(start[piece] + elapsed, np.asarray(values), self.n_pieces + piece)
        self.n_pieces += len(start)


def _as_numbers(t: NDArray[Any]) -> NDArray[np.float64]:
    if t.dtype.kind == "M":
        t = t - np.datetime64(0, "s")
    return t / np.timedelta64(1, "s") if t.dtype.kind == "m" else t.astype(np.float64)
