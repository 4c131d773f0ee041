"""Fitting a cubic Bézier between two points of a path, and bounding its distance from the path.

The two handles are found by Gauss-Newton steps on the distances to the curve. Within a tolerance,
Lawson's reweighting turns least squares towards the least worst error.
"""

import math
from typing import NamedTuple

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, record
from streamlearn.numerics.instants import elapsed
from streamlearn.numerics.linear import cholesky, solve
from streamlearn.tracking.curve.path import Path, dims_of, frame, frame_error, squared_distance

# The path between sparse points is filled in, to at least this many steps along the piece.
_STEPS = 20
# How much an error along the curve counts, beside one across it. Less converges sooner, or not.
_FIRST_SLIDE, _SLIDE = 0.3, 0.02
_ROUNDS_WITHIN, _ROUNDS_LEAST = 24, 5
# Between the places where it is measured, the curve may stray this share of the error found.
_STRAY = 0.01

_SAMPLE = record(u="f8", weight="f8", error="f8", point="i8")  # `point` is -1 if filled in
_VALUE, _TANGENT, _RIGHT = 4, 5, 6  # rows of `Work.rows`, after the four control points


class Work(NamedTuple):
    """Room for one fit. Coordinates are offsets from the first point, in units of `rows[7, 0]`."""

    samples: Array
    offsets: Array
    rows: Array
    matrix: Array


def new_work(path: Path) -> Work:
    size, dims = len(path.times) + _STEPS + 2, path.dims
    arrays = (size, dims), (8, 2 * dims), (2 * dims, 2 * dims)
    return Work(np.empty(size, _SAMPLE), *map(np.empty, arrays))


@helper
def _sample(path: Path, first: int, last: int, work: Work) -> tuple[int, bool, float]:
    """Lay out what the curve must pass. Returns its count, `by_time`, and the frame's error."""
    frame(path, first, first, last + 1)
    dims, times = dims_of(path), path.times
    length = 0.0
    for i in range(first, last):
        length += math.sqrt(squared_distance(path, i, i + 1))
    duration = elapsed(times[first], times[last]) if path.timed else 0.0
    unit = work.rows[7, 0] = length if length > 0 else 1.0
    count, u = 0, 0.0
    for i in range(first, last + 1):
        before = max(i - 1, first)
        if duration > 0:
            step = elapsed(times[before], times[i]) / duration
        else:
            step = math.sqrt(squared_distance(path, before, i)) / unit
        parts = int(step * _STEPS) + 1
        for part in range(parts - 1, -1, -1):
            back, sample = part / parts, work.samples[count]
            sample.u = u + step * (1 - back)
            sample.point = -1 if part else i
            sample.weight = path.marks[i].weight / parts
            for k in range(dims):
                offset = (
                    path.coords[i, k]
                    - path.coords[first, k]
                    - back * (path.coords[i, k] - path.coords[before, k])
                )
                work.offsets[count, k] = offset / unit
            count += 1
        u += step
    work.samples[count - 1].u = 1.0
    for k in range(dims):
        for row in range(4):
            work.rows[row, k] = work.offsets[count - 1, k] * row / 3
    return count, duration > 0, frame_error(path, last)


@inlined
def _evaluate(rows: Array, dims: int, u: float) -> float:
    """Write the curve's value and tangent, and return the tangent's squared length."""
    v, speed = 1 - u, 0.0
    for k in range(dims):
        a, b, c = rows[1, k], rows[2, k], rows[3, k]
        rows[_VALUE, k] = u * (3 * v * (v * a + u * b) + u * u * c)
        tangent = rows[_TANGENT, k] = 3 * (v * v * a + 2 * u * v * (b - a) + u * u * (c - b))
        speed += tangent * tangent
    return speed + 1e-30


@inlined
def _along(work: Work, dims: int, j: int) -> tuple[float, float]:
    """A sample's offset from the evaluated place: times the tangent, and squared."""
    along = squared = 0.0
    for k in range(dims):
        offset = work.offsets[j, k] - work.rows[_VALUE, k]
        along, squared = along + offset * work.rows[_TANGENT, k], squared + offset * offset
    return along, squared


@helper
def _improve(path: Path, work: Work, count: int, by_time: bool, early: bool) -> tuple[float, float]:
    """Move the handles, then each sample's place. Returns the total and worst squared error."""
    samples, offsets, rows, matrix = work
    dims, slide = dims_of(path), 1.0 if by_time else _FIRST_SLIDE if early else _SLIDE
    for i in range(2 * dims):
        rows[_RIGHT, i] = 0.0
        for j in range(i + 1):
            matrix[i, j] = 0.0
    for j in range(1, count - 1):
        u, weight = samples[j].u, samples[j].weight
        free = (1 - slide) / _evaluate(rows, dims, u)
        along = free * _along(work, dims, j)[0]
        near, far = 3 * u * (1 - u) * (1 - u), 3 * u * u * (1 - u)
        for k in range(dims):
            pull = weight * (offsets[j, k] - rows[_VALUE, k] - along * rows[_TANGENT, k])
            rows[_RIGHT, k] += near * pull
            rows[_RIGHT, dims + k] += far * pull
            for m in range(dims):
                across = weight * ((k == m) - free * rows[_TANGENT, k] * rows[_TANGENT, m])
                matrix[k, m] += near * near * across
                matrix[dims + k, m] += near * far * across
                matrix[dims + k, dims + m] += far * far * across
    for i in range(2 * dims):
        matrix[i, i] *= 1 + 1e-9
    if cholesky(matrix, 2 * dims):
        solve(matrix, 2 * dims, rows[_RIGHT])
        for k in range(dims):
            rows[1, k] += rows[_RIGHT, k]
            rows[2, k] += rows[_RIGHT, dims + k]
    total = worst = 0.0
    for j in range(1, count - 1):
        sample = samples[j]
        speed = _evaluate(rows, dims, sample.u)
        along, squared = _along(work, dims, j)
        if not by_time:
            u = min(max(sample.u + min(max(along / speed, -0.1), 0.1), 0.0), 1.0)
            _evaluate(rows, dims, u)
            _, closer = _along(work, dims, j)
            if closer < squared:
                sample.u, squared = u, closer
        sample.error = squared
        total, worst = total + sample.weight * squared, max(worst, squared)
    return total, worst


@helper
def _bound(path: Path, work: Work, count: int, by_time: bool, scale: float) -> float:
    """The most by which any point is off the curve, or any of the curve is off the path."""
    samples, offsets, rows, _ = work
    dims, unit = dims_of(path), rows[7, 0]
    start = end = 0.0  # the second derivative is linear, so it is longest at one end
    for k in range(dims):
        start += (rows[2, k] - 2 * rows[1, k]) ** 2
        end += (rows[3, k] - 2 * rows[2, k] + rows[1, k]) ** 2
    bend = 6 * math.sqrt(max(start, end)) / 8
    samples[0].error = samples[count - 1].error = 0.0
    worst, before = 0.0, 0
    for j in range(1, count):
        if samples[j].point < 0:
            continue
        u, step = samples[before].u, samples[j].u - samples[before].u
        parts = int(min(abs(step) * math.sqrt(bend / (_STRAY * scale + 1e-30)), 200.0)) + 1
        length = 1e-300
        for k in range(dims):
            length += (offsets[j, k] - offsets[before, k]) ** 2
        squared = max(samples[before].error, samples[j].error)
        for part in range(1, parts):
            _evaluate(rows, dims, u + step * part / parts)
            share = part / parts
            if not by_time:
                share = 0.0
                for k in range(dims):
                    edge = offsets[j, k] - offsets[before, k]
                    share += (rows[_VALUE, k] - offsets[before, k]) * edge
                share = min(max(share / length, 0.0), 1.0)
            miss = 0.0
            for k in range(dims):
                place = offsets[before, k] + share * (offsets[j, k] - offsets[before, k])
                miss += (rows[_VALUE, k] - place) ** 2
            squared = max(squared, miss)
        error = (math.sqrt(squared) + bend * (step / parts) ** 2) * unit
        worst, before = max(worst, error + path.marks[samples[j].point].slack), j
    return worst


@helper
def fit_within(path: Path, first: int, last: int, tolerance: float, work: Work) -> float:
    """Look for a cubic within the tolerance, and return its error, or infinity."""
    count, by_time, margin = _sample(path, first, last, work)
    samples, goal = work.samples, (tolerance - margin) / work.rows[7, 0]
    for j in range(count):
        samples[j].weight = 1 / count
    previous = math.inf
    for turn in range(_ROUNDS_WITHIN):
        mean, worst = _improve(path, work, count, by_time, turn == 0)
        if math.sqrt(worst) <= (1 - _STRAY) * goal:
            error = _bound(path, work, count, by_time, goal) + margin
            if error <= tolerance:
                return error
        # No curve's worst error is below the least weighted mean, so a high one is final.
        if turn > 0 and not mean * min(mean / previous, 1.0) ** 3 <= goal * goal:
            break
        previous, total = mean, 0.0
        if turn > 0:
            for j in range(1, count - 1):
                samples[j].weight *= math.sqrt(samples[j].error) + 0.05 * goal
                total += samples[j].weight
            for j in range(1, count - 1):
                samples[j].weight /= total
    return math.inf


@helper
def fit_least(path: Path, first: int, last: int, work: Work, bounded: bool) -> tuple[float, float]:
    """Fit a cubic by least squares. Returns its squared error, and if `bounded` its worst."""
    count, by_time, margin = _sample(path, first, last, work)
    total = worst = 0.0
    for turn in range(1 if by_time else _ROUNDS_LEAST):
        total, worst = _improve(path, work, count, by_time, turn == 0)
    if bounded:
        worst = _bound(path, work, count, by_time, math.sqrt(worst)) + margin
    return total * work.rows[7, 0] ** 2, worst


@helper
def copy_handles(path: Path, first: int, work: Work, handles: Array) -> None:
    """The fitted handles, in the coordinates of the first point's frame."""
    frame(path, first, first, first + 1)
    for k in range(dims_of(path)):
        for side in range(2):
            handles[side, k] = path.coords[first, k] + work.rows[1 + side, k] * work.rows[7, 0]
