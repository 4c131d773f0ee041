"""The kernels that survey a mixture's density, against evaluating it point by point."""

import numpy as np
import pytest

from streamlearn import MixtureDensity
from streamlearn.mixtures.shapes import prepare_all
from streamlearn.mixtures.terrain import climb, squared_gaps, survey


@pytest.mark.parametrize("dims", [2, 7])
def test_peaks_and_passes_are_those_of_the_density(dims):
    random, model = np.random.default_rng(0), MixtureDensity()
    for point in random.normal(5 * random.integers(3, size=(400, 1)), 1, (400, dims)):
        model.learn_one(dict(enumerate(point.tolist())))
    pool = model._pool.copy()
    pool.state.settings["tails"] = np.inf
    prepare_all(pool.state)
    means, centres = pool.state.moments.means[pool.rows], pool.state.centres[pool.rows]
    size = len(means)
    gaps, peaks, passes = np.empty((size, size)), np.empty(size), np.full((size, size), -np.inf)
    squared_gaps(centres, gaps)
    near = gaps.argsort(axis=1)[:, : min(5, size - 1)]
    room = np.empty((size, size)), np.empty((3, size))
    survey(pool.state, np.arange(size), gaps, *room, peaks, passes)

    constants = pool.log_sums(means)[:, 0] - peaks
    assert np.ptp(constants) < 0.01
    for a, others in enumerate(near):
        for b in others:
            way = np.linspace(means[a], means[b], 7)[1:-1]
            assert passes[a, b] + constants[0] == pytest.approx(pool.log_sums(way).min(), abs=0.01)


def test_pieces_climb_slopes_but_do_not_cross_valleys():
    peaks, passes = np.array([3.0, 2, 1, 4]), np.full((4, 4), -np.inf)
    for a, low in enumerate([1.9, 0.9, -5]):
        passes[a, a + 1] = passes[a + 1, a] = low
    tops = np.empty(4, np.int64)
    climb(np.arange(4), peaks, passes, 1.0, tops)
    assert tops.tolist() == [0, 0, 0, 3]
    assert passes[0, 3] == passes[3, 0] == -5
