"""Exact optima, by slow and obvious methods."""

import numba
import numpy as np


@numba.njit
def least_squared_error(t, y, pieces):
    """The least squared error of any `pieces` lines, by dynamic programming."""
    n = len(y)
    error = np.full((n + 1, n + 1), np.inf)
    for i in range(n):
        mean_t = mean_y = tt = ty = yy = 0.0
        for j in range(i, n):
            dt, dy = t[j] - mean_t, y[j] - mean_y
            mean_t += dt / (j - i + 1)
            mean_y += dy / (j - i + 1)
            tt += dt * (t[j] - mean_t)
            ty += dt * (y[j] - mean_y)
            yy += dy * (y[j] - mean_y)
            error[j + 1, i] = max(yy - ty * ty / tt, 0.0) if j > i and tt > 0 else yy
    best = error[:, 0].copy()
    for _ in range(pieces - 1):
        for j in range(n, 0, -1):
            best[j] = min(best[j], np.min(best[:j] + error[j, :j]))
    return best[n]


@numba.njit
def fewest_lines(t, y, tolerance):
    """The fewest lines within a tolerance, ties allowed, for increasing times.

    The intercepts and slopes that fit a piece so far form a polygon, which each point clips.
    """
    pieces, start, bound = 0, 0, tolerance * (1 + 1e-9)
    while start < len(y):
        pieces += 1
        if start + 2 >= len(y):
            break
        dt, dy = t[start + 1] - t[start], y[start + 1] - y[start]
        corners = ((-bound, -bound), (-bound, bound), (bound, bound), (bound, -bound))
        polygon = [(a, (dy + b - a) / dt) for a, b in corners]
        i = start + 2
        while i < len(y):
            x, value = t[i] - t[start], y[i] - y[start]
            polygon = _clipped(_clipped(polygon, x, value + bound, 1.0), x, value - bound, -1.0)
            if not polygon:
                break
            i += 1
        start = i
    return pieces


@numba.njit
def _clipped(polygon, x, limit, sign):
    kept = polygon[:0]
    for k in range(len(polygon)):
        (a, b), (c, d) = polygon[k - 1], polygon[k]
        before, now = sign * (a + b * x - limit), sign * (c + d * x - limit)
        if (before > 0) != (now > 0):
            share = before / (before - now)
            kept.append((a + share * (c - a), b + share * (d - b)))
        if now <= 0:
            kept.append((c, d))
    return kept
