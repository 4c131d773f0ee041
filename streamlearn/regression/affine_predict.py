"""A prediction: pool the nearest pieces, fit one map to them, and correct it by raw examples."""

import math

from streamlearn.numerics.compile import Array, Record, helper, inlined, kernel
from streamlearn.numerics.linear import cholesky, solve
from streamlearn.numerics.moments import Moments, add_row, clear
from streamlearn.numerics.nearest import smallest, squared_distances
from streamlearn.regression.affine_state import (
    ASKED,
    BIAS,
    ECHO,
    FIRST,
    HINTS,
    LAST,
    LATELY,
    MEAN,
    OFFSET,
    POINT,
    POOL,
    RECENT,
    SMOOTHED,
    SPARE,
    TO_LATELY,
    TO_WHOLE,
    WHOLE,
    State,
    Work,
)
from streamlearn.regression.echoes import recall

# Pieces are weighted by exp(-_SHARPNESS * distance² / width), where the width is that of the
# nearest _BAND examples' worth. Sharper follows finer detail, and more noise.
_SHARPNESS, _BAND = 2.5, 100.0
_NEGLIGIBLE = 1e-3  # share of the pool below which a piece is not worth adding
_NUGGET = 1.0  # the noise in a neighbour's miss, beside the part that it shares with others
_REMOTENESS = 0.25  # how fast the variance grows with the squared distance from the data
_NEARBY = 0.003  # share of the data's variance within which no place is remote
FARTHEST = 1e15  # places are single precision, and their squares must stay finite
_TINY = 1e-30


@kernel
def fit(
    moments: Moments, at: int, prior: Array, centre: Array, factor: Array, slopes: Array
) -> float:
    """Write a row's slopes, pulled towards `centre`, and return its error plus that pull."""
    dims, scatter = len(slopes), moments.scatters[at]
    error = scatter[dims, dims]
    for i in range(dims):
        pull = 0.0
        for j in range(dims):
            pull += prior[i, j] * centre[j]
            factor[i, j] = scatter[i, j] + prior[i, j]
        factor[i, i] += 1e-10 * scatter[i, i]
        slopes[i] = factor[dims, i] = scatter[i, dims] + pull
        error += pull * centre[i]
    if cholesky(factor, dims):
        solve(factor, dims, slopes)
    else:
        for i in range(dims):
            slopes[i], factor[i, i] = centre[i], 1.0
    for i in range(dims):
        error -= slopes[i] * factor[dims, i]
    return max(error, 0.0)


@inlined
def _line(state: State, at: int, slopes: Array, point: Array) -> float:
    mean = state.moments.means[at]
    value = mean[len(slopes)]
    for k in range(len(slopes)):
        value += slopes[k] * (point[k] - mean[k])
    return value


@helper
def _fill_in(state: State, work: Work, row: Array) -> None:
    """Copy the row, with each missing feature at what the others make likeliest."""
    point, pulls, mean = work.vectors[POINT], work.vectors[SPARE], state.moments.means[WHOLE]
    missing = 0
    for i in range(len(row)):
        point[i] = row[i]
        if math.isnan(row[i]):
            pulls[missing], column = 0.0, 0
            for j in range(len(row)):
                if math.isnan(row[j]):
                    work.matrix[missing, column] = state.precision[i, j]
                    column += 1
                else:
                    pulls[missing] -= state.precision[i, j] * (row[j] - mean[j])
            missing += 1
    if missing:
        solvable = cholesky(work.matrix, missing)
        solve(work.matrix, missing * solvable, pulls)
        missing = 0
        for i in range(len(row)):
            if math.isnan(row[i]):
                point[i] = mean[i] + (pulls[missing] if solvable else 0.0)
                missing += 1


@helper
def locate(state: State, work: Work) -> None:
    """Write the place of `POINT`."""
    point, place, dims = work.vectors[POINT], work.vectors[OFFSET], len(state.origin)
    for j in range(dims):
        place[j] = 0.0
    for i in range(dims):
        offset, direction = point[i] - state.origin[i], state.embedding[i]
        for j in range(dims):
            place[j] += offset * direction[j]
    for j in range(dims):
        work.place[j] = min(max(place[j], -FARTHEST), FARTHEST)


@helper
def _pool(state: State, work: Work, forecast: Record) -> None:
    """Add up the nearest pieces, each weighted by its distance beside the size of those around."""
    counts, chosen = state.moments.counts, forecast.chosen
    distances = work.distances[: FIRST + state.tally[0].pieces]
    squared_distances(state.centres, work.place, distances)
    for at in range(FIRST):
        distances[at] = math.inf
    forecast.pieces = smallest(distances, chosen)
    wanted = min(_BAND, max(counts[WHOLE] / 5, 1.0))
    gathered = width = 0.0
    for k in range(forecast.pieces):
        taken = min(counts[chosen[k]], wanted - gathered)
        gathered += taken
        width += taken * (distances[chosen[k]] + state.radii[chosen[k]])
    sharpness = _SHARPNESS * gathered / (width + _TINY)
    clear(state.moments, POOL)
    for k in range(forecast.pieces):
        at = chosen[k]
        weight = math.exp(-sharpness * (distances[at] - distances[chosen[0]]))
        weight = weight if weight * counts[at] > _NEGLIGIBLE * counts[POOL] else 0.0
        add_row(state.moments, POOL, state.moments, at, weight)
        forecast.shares[k] = weight * counts[at]


@helper
def _correct(state: State, work: Work, forecast: Record) -> float:
    """Hint at the pooled map's miss, from a Gaussian process on its misses nearby.

    Returns those neighbours' mean squared error.
    """
    tally, dims, chosen = state.tally[0], len(state.origin), work.chosen
    distances = work.distances[: min(tally.seen, RECENT)]
    squared_distances(state.places, work.place, distances)
    latest = float(distances[(tally.seen - 1) % RECENT])
    for seen in range(max(tally.seen - RECENT, 0), tally.oldest):
        distances[seen % RECENT] = math.inf
    count, misses, squares = smallest(distances, chosen), work.vectors[SPARE], 0.0
    forecast.spacing = distances[chosen[count - 1]]
    scale = 1 / (forecast.spacing + 0.01 * tally.spacing + _TINY)
    mean_miss = 0.0
    for a in range(count):
        example = state.recent[chosen[a]]
        misses[a] = example[dims] - _line(state, POOL, state.slopes[POOL], example)
        mean_miss += misses[a] / count
        squares += state.errors[chosen[a]] / count
        for k in range(dims):
            work.near[a, k] = state.places[k, chosen[a]]
        for b in range(a):
            apart = 0.0
            for k in range(dims):
                apart += (work.near[a, k] - work.near[b, k]) ** 2
            work.matrix[a, b] = math.exp(-math.sqrt(apart * scale))
        work.matrix[a, a] = 1 + _NUGGET
    cholesky(work.matrix, count)
    solve(work.matrix, count, misses)
    hints = forecast.hints
    hints[SMOOTHED] = 0.0
    for a in range(count):
        hints[SMOOTHED] += misses[a] * math.exp(-math.sqrt(distances[chosen[a]] * scale))
    # In a stream that moves smoothly, the last misses go on, as long as this example is like them.
    likeness = math.exp(-math.sqrt(latest))
    hints[LAST] = likeness * tally.last_miss
    hints[BIAS] = likeness * tally.bias
    hints[MEAN] = mean_miss
    return squares


@helper
def predict(state: State, work: Work, row: Array) -> None:
    """Write the forecast for a row, unless it is the one last asked about."""
    tally, forecast, asked = state.tally[0], work.forecast[0], work.vectors[ASKED]
    for k in range(len(row)):
        forecast.valid &= asked[k] == row[k]
        asked[k] = row[k]
    if forecast.valid:
        return
    forecast.valid, point = True, work.vectors[POINT]
    _fill_in(state, work, row)
    locate(state, work)
    if tally.seen == 0:
        forecast.value, forecast.variance, forecast.pieces = 0.0, math.inf, 0
        return
    _pool(state, work, forecast)
    slopes = state.slopes
    fit(state.moments, POOL, state.prior, slopes[WHOLE], work.matrix, slopes[POOL])
    forecast.pooled = _line(state, POOL, slopes[POOL], point)
    forecast.lately = _line(state, LATELY, slopes[LATELY], point)
    nearby = _correct(state, work, forecast)
    forecast.hints[TO_WHOLE] = _line(state, WHOLE, slopes[WHOLE], point) - forecast.pooled
    forecast.hints[TO_LATELY] = forecast.lately - forecast.pooled
    forecast.hints[ECHO] = recall(state.echoes, state.loudness, row)
    forecast.value = forecast.pooled
    for k in range(HINTS):
        forecast.value += state.stack[HINTS + 1, k] * forecast.hints[k]
    remoteness = forecast.spacing / (tally.spacing + _NEARBY)
    forecast.variance = (tally.error + nearby) / 2 * (1 + _REMOTENESS * remoteness)


@kernel
def predict_rows(state: State, work: Work, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        predict(state, work, rows[i])
        out[i] = work.forecast[0].value
