"""Slow, obvious measures of a curve's pieces."""

import numpy as np

from streamlearn import CurveTracker


def track(points, t=None, **settings):
    tracker = CurveTracker(**settings)
    tracker.update_many(points, t)
    tracker.finish()
    return tracker


def indexes(tracker):
    return sorted({end for piece in tracker.pieces for end in (piece.first, piece.last)})


def distances(points, polyline):
    """From each point to the nearest of a polyline's segments."""
    a, edges = polyline[:-1], np.diff(polyline, axis=0)
    offsets = points[:, None] - a
    lengths = np.maximum((edges**2).sum(axis=1), 1e-300)
    shares = np.clip((offsets * edges).sum(axis=2) / lengths, 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * edges, axis=2).min(axis=1)


def piece_error(piece, points, t=None):
    """The worst distance of a piece from its own points and, for a cubic, the path between them."""
    own = np.asarray(points, float)[piece.first : piece.last + 1]
    if t is not None and piece.end != piece.start:
        times = np.asarray(t)[piece.first : piece.last + 1]
        worst = np.linalg.norm(piece(times) - own, axis=1).max()
        between = np.diff(times) > 0
        halves = piece((times[1:] + times[:-1]) / 2) - (own[1:] + own[:-1]) / 2
        return max(worst, np.linalg.norm(halves[between], axis=1).max())
    if piece.degree == 1:
        return distances(own, piece.controls).max()
    drawn = piece.at(np.linspace(0, 1, 500))
    drawing_error = np.linalg.norm(np.diff(drawn, 2, axis=0), axis=1).max() / 8
    return max(distances(own, drawn).max() - drawing_error, distances(drawn, own).max())


def arc(n, turn=2 * np.pi, radius=1.0):
    angle = np.linspace(0, turn, n)
    return radius * np.c_[np.cos(angle), np.sin(angle)]


def polygon(corners, samples):
    """Points along a polygon, with corner k at index k * samples."""
    along = np.arange((len(corners) - 1) * samples + 1) / samples
    return np.c_[*(np.interp(along, range(len(corners)), axis) for axis in np.array(corners).T)]
