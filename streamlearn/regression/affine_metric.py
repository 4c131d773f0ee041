"""Refreshing what changes slowly: the scales, the whole stream's slopes, and the metric.

A direction matters as far as the slopes along it differ from place to place. That sets both the
distance between pieces, and how freely a piece's slopes may leave the whole stream's.
"""

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.numerics.moments import scales_of
from streamlearn.regression.affine_predict import FARTHEST
from streamlearn.regression.affine_state import FIRST, RECENT, WHOLE, State

_DIAGONAL = 0.25  # how far the variation is shrunk to the features' own axes
# Every direction keeps this much of an even share, and more while the examples are few.
_FLOOR, _DOUBT = 0.003, 0.7
# Powers of the variation for distances and for the slopes' freedom. Higher drops irrelevant
# directions sooner, and may drop a relevant one before it has shown.
_METRIC_POWER, _FREEDOM_POWER = 1.2, 0.55
# The pull on a piece's slopes is this share of the noise over their variation, within limits that
# are counted in examples.
_PULL, _PULLS = 0.5, (1e-4, 7.0)
_PULL_CAP = 20.0  # times the share of the targets' variance that is noise


def refresh_metric(state: State) -> None:
    dims = len(state.origin)
    if not dims:
        return
    count, mean, scatter = (array[WHOLE] for array in state.moments)
    scales, varies = (array[:dims] for array in scales_of(state.moments, WHOLE))
    # A feature that has not varied has no scale. A huge one keeps it out of everything.
    scales = np.where(varies, scales, 1e120)
    both = np.outer(scales, scales)

    values, vectors = np.linalg.eigh(scatter[:dims, :dims] / both)
    values, explained = np.maximum(values, 0), vectors.T @ (scatter[:dims, dims] / scales)
    ridge = _likeliest_ridge(values, explained, scatter[dims, dims], count)
    state.slopes[WHOLE] = vectors @ (explained / (values + ridge)) / scales
    state.precision[:] = (vectors / (values + 0.01 * count + 1)) @ vectors.T / both

    state.origin[:] = mean[:dims]
    _shape_distances(state, scales, varies)
    place_all(state)


def _shape_distances(state: State, scales: Array, varies: Array) -> None:
    tally, both = state.tally[0], np.outer(scales, scales)
    variation = state.variation * np.where(np.outer(varies, varies), both, 0)
    age = tally.seen - tally.oldest
    dims, used = len(scales), max(int(varies.sum()), 1)
    spread = variation.trace() / used
    variation /= spread or 1
    pull = _PULL * tally.noise / spread if spread else _PULLS[1]
    # Tiny pieces under a strong pull show no variation, which would keep the pull strong.
    variance = state.moments.scatters[WHOLE, dims, dims] / state.moments.counts[WHOLE]
    pull = min(pull, _PULL_CAP * tally.noise / variance) if variance else pull
    pull = min(max(pull, _PULLS[0]), _PULLS[1])
    axes = _DIAGONAL * variation.diagonal() + (_FLOOR + _DOUBT * used / age) * varies
    variation = (1 - _DIAGONAL) * variation + np.diag(axes + ~varies)
    values, vectors = np.linalg.eigh(variation)
    values = np.maximum(values, 1e-9)
    lengths = values**_METRIC_POWER
    state.embedding[:] = (
        vectors
        * np.sqrt(lengths / max(lengths.sum() - dims + used, 1e-9))
        * (varies / scales)[:, None]
    )
    freedom = values**_FREEDOM_POWER
    state.prior[:] = (
        (vectors * (pull * max(freedom.sum() - dims + used, 1e-9) / used / freedom))
        @ vectors.T
        * both
    )


def _likeliest_ridge(values: Array, explained: Array, total: float, count: float) -> float:
    """By generalised cross-validation, with each parameter counted a little over once."""
    ridges = 10.0 ** np.arange(-6, 4.1, 0.5)[:, None]
    errors = total - (explained**2 * (values + 2 * ridges) / (values + ridges) ** 2).sum(axis=1)
    spare = count - 1 - 1.2 * (values / (values + ridges)).sum(axis=1)
    scores = np.where(
        spare > 0, np.maximum(errors, 1e-15 * total) / np.maximum(spare, 1e-9) ** 2, np.inf
    )
    return float(ridges[scores.argmin(), 0]) if spare[-1] > 0 else 1.0


def place_all(state: State) -> None:
    dims, tally = len(state.origin), state.tally[0]
    pieces, held = slice(FIRST, FIRST + tally.pieces), min(tally.seen, RECENT)
    counts, means, scatters = (array[pieces] for array in state.moments)
    for places, points in (
        (state.centres[:, pieces], means),
        (state.places[:, :held], state.recent[:held]),
    ):
        np.clip(
            state.embedding.T @ (points[:, :dims] - state.origin).T, -FARTHEST, FARTHEST, places
        )
    metric = np.zeros((dims + 1, dims + 1))
    metric[:dims, :dims] = state.embedding @ state.embedding.T
    state.radii[pieces] = np.maximum(scatters.reshape(len(counts), -1) @ metric.ravel(), 0) / counts
