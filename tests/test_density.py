"""MixtureDensity is a density, whatever the units, and follows the data's shape."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from bench.mixture_sets import curve
from streamlearn import MixtureDensity


def learnt(points, **settings):
    model = MixtureDensity(**settings)
    model.learn_many(pd.DataFrame(points))
    return model


def logs(model, points):
    return model.log_density_many(pd.DataFrame(points)).to_numpy()


@pytest.mark.parametrize("size", [5, 100, 1000])
@pytest.mark.parametrize("kept", [list(range(10)), [0, 3, 4, 9], [7]])
def test_the_density_is_the_marginal_of_its_pieces(size, kept):
    # Between refreshes, a piece is evaluated with a slightly older shape than it reports.
    model = learnt(curve(size, 0))
    model._pool.rescale()
    points = curve(20, 1)[:, kept]
    parts = [
        np.log(piece.weight)
        + multivariate_normal.logpdf(
            points, [piece.mean[at] for at in kept], piece.covariance[np.ix_(kept, kept)]
        )
        for piece in model.pieces
    ]
    ours = [model.log_density_one(dict(zip(kept, point, strict=True))) for point in points]
    assert ours == pytest.approx(logsumexp(parts, axis=0), rel=1e-3, abs=1e-3)


def test_round_kernels_are_promoted_and_fit_a_curve_better():
    early, late = learnt(curve(40, 0)), learnt(curve(1000, 0))
    assert [piece.form for piece in early.pieces] == ["round"] * 40
    assert sum(piece.weight for piece in late.pieces if piece.form == "full") > 0.95
    assert logs(late, curve(300, 1)).mean() > logs(early, curve(300, 1)).mean() + 3


def test_units_change_only_the_constant():
    points, scales = curve(500, 0), 2.0 ** np.arange(-30, 40, 7)
    scaled = logs(learnt(points * scales), points * scales) + np.log(scales).sum()
    assert scaled == pytest.approx(logs(learnt(points), points), abs=1e-3)


@pytest.mark.parametrize("most", [2, 3, 10, 64])
def test_there_are_never_more_pieces_than_allowed(most):
    model = MixtureDensity(most)
    for a, b in np.random.default_rng(0).standard_cauchy((300, 2)):
        model.learn_one({"a": a, "b": b})
        assert len(model.pieces) <= most


def test_the_state_stops_growing():
    points = np.random.default_rng(0).normal(size=(30_000, 3))
    assert len(pickle.dumps(learnt(points))) < 1.3 * len(pickle.dumps(learnt(points[:3000])))


def test_a_half_life_forgets():
    points = np.random.default_rng(0).normal(size=(4000, 2))
    points[1000:] += 20
    assert logs(learnt(points), [[0, 0]]) > logs(learnt(points, half_life=200), [[0, 0]]) + 5


def test_samples_have_the_moments_of_the_data():
    points = curve(1000, 0)
    drawn = pd.DataFrame(learnt(points).sample(5000, seed=0)).to_numpy()
    assert drawn.mean(axis=0) == pytest.approx(points.mean(axis=0), abs=0.05)
    assert np.cov(drawn.T) == pytest.approx(np.cov(points.T), abs=0.05)


def test_there_is_nothing_to_sample_at_first():
    with pytest.raises(ValueError, match="nothing to sample"):
        MixtureDensity().sample()


def test_a_constant_stream_is_one_piece():
    (piece,) = learnt(np.full((500, 2), 7.0)).pieces
    assert (piece.count, piece.mean) == (500, {0: 7, 1: 7})


@pytest.mark.parametrize("settings", [{"max_pieces": 0}, {"half_life": -1}])
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        MixtureDensity(**settings)
