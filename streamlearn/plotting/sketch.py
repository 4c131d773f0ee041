"""What a picture needs of a signal, kept in bounded memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamlearn.plotting.sampling import along, cubic_controls, steps
from streamlearn.plotting.scene import Columns, Floats, Outline, Scene, broken

# Several to a pixel, so that thinning to the extremes of each does not show.
TIME_BINS = 4_000
POINT_LIMIT = 10 * TIME_BINS
# A live scene scrolls, so that single pieces can be seen: it spans no more than either of these.
RECENT_POINTS = 10_000
RECENT_PIECES = 100
# The stroke number of a point whose neighbours may have been thinned away.
THINNED = -1


class Trace:
    """Points in order of arrival. Past a limit, older ones are thinned to each bin's extremes."""

    def __init__(self) -> None:
        self._parts = [np.empty((3, 0))]
        self._size = 0

    def add(self, t: NDArray[Any], y: NDArray[Any], stroke: NDArray[Any]) -> None:
        """Add points; those with the same `stroke` number belong to one line."""
        self._parts.append(np.stack([t, y, stroke]))
        self._size += len(t)
        if self._size > POINT_LIMIT:
            old, recent = np.split(self.points(), [-RECENT_POINTS], axis=1)
            old = old[:, _extremes(old[0], old[1])]
            old[2] = THINNED
            self._parts = [np.concatenate([old, recent], axis=1)]
            self._size = self._parts[0].shape[1]

    def points(self) -> Floats:
        """Three rows: times, values and stroke numbers."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts, axis=1)]
        return self._parts[0]


def _extremes(t: Floats, y: Floats) -> NDArray[np.intp]:
    bins = ((t - t.min()) / (np.ptp(t) or 1.0) * (TIME_BINS - 1)).astype(np.intp)
    kept = []
    for signed in (y, -y):
        best = np.full(TIME_BINS, -np.inf)
        np.maximum.at(best, bins, signed)
        ties = np.flatnonzero(signed == best[bins])
        kept.append(ties[np.unique(bins[ties], return_index=True)[1]])
    return np.union1d(*kept)


class SignalSketch:
    """One signal's points, pieces and alerts. Dates are held as seconds since 1970."""

    def __init__(self, label: str, alerting: bool = False) -> None:
        """An `alerting` sketch is captioned with its alerts in place of its pieces."""
        self.alerting = alerting
        self.label = label
        self.points = Trace()
        self.pieces = Trace()
        self.alerts = Trace()
        self.n_points = 0
        self.n_pieces = 0
        self.n_alerts = 0
        self.dated = False

    def add_points(self, t: NDArray[Any], y: Floats) -> None:
        self.dated = t.dtype.kind == "M"
        self.points.add(_as_numbers(t), y, np.zeros(len(y)))
        self.n_points += len(y)

    def add_pieces(self, columns: Columns) -> None:
        """Add the `columns()` of a `SignalTracker`'s pieces, or a 1-D `CurveTracker`'s."""
        t, y, piece = _sampled(columns)
        self.pieces.add(t, y, self.n_pieces + piece)
        self.n_pieces += len(columns["start"])

    def add_alerts(self, t: NDArray[Any]) -> None:
        """Mark these times with vertical lines."""
        self.alerts.add(_as_numbers(t), np.zeros(len(t)), np.zeros(len(t)))
        self.n_alerts += len(t)

    def scene(self, open_pieces: Sequence[Columns] = (), live: bool = False) -> Scene:
        points, pieces, since = self.points.points(), self.pieces.points(), -np.inf
        alerts = self.alerts.points()[0]
        if live and self.n_points:
            points = points[:, -RECENT_POINTS:]
            pieces = pieces[:, pieces[2] >= max(self.n_pieces - RECENT_PIECES, 0)]
            since = points[0].min()
            if self.n_pieces > RECENT_PIECES:
                since = max(since, pieces[0].min())
            points = points[:, points[0] >= since]
            pieces = pieces[:, np.isin(pieces[2], pieces[2, pieces[0] >= since])]
            alerts = alerts[alerts >= since]
        unsettled = np.concatenate([np.empty((3, 0)), *map(_sampled, open_pieces)], axis=1)
        return Scene(
            self.label,
            self.n_points,
            self.n_pieces,
            points[:2].T,
            _outline(pieces),
            _outline(unsettled),
            alerts,
            n_alerts=self.n_alerts if self.alerting else None,
            dated=self.dated,
            since=since,
        )


def _sampled(columns: Columns) -> Floats:
    """Three rows: times along the pieces, the values there, and which piece each is on."""
    piece, u = steps(columns["degree"] > 1)
    elapsed = _as_numbers(columns["end"] - columns["start"])[piece] * u
    if "coefficients" in columns:
        powers = columns["coefficients"][piece].T
        y = np.asarray(np.polynomial.polynomial.polyval(elapsed, powers, tensor=False))
    else:
        y = along(cubic_controls(columns)[piece], u)[:, 0]
    return np.stack([_as_numbers(columns["start"])[piece] + elapsed, y, piece])


def _outline(samples: Floats) -> Outline:
    """Thinned pieces are narrower than a pixel, and are drawn as one line until time steps back."""
    t, _, stroke = samples
    apart = (np.diff(stroke) != 0) & (stroke[:-1] != THINNED)
    breaks = np.flatnonzero(apart | (np.diff(t) < 0)) + 1
    path = samples[:2].T
    return Outline(broken(path, breaks), np.concatenate([path[:1], path[breaks], path[-1:]]))


def _as_numbers(t: NDArray[Any]) -> Floats:
    if t.dtype.kind == "M":
        t = t - np.datetime64(0, "s")
    return t / np.timedelta64(1, "s") if t.dtype.kind == "m" else t.astype(np.float64)
