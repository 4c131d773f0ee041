import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamlearn import AffineRegressor, Budget, Merger, Nearest
from streamlearn.numerics.moments import Moments, add_point, add_row
from streamlearn.numerics.nearest import nearest
from streamlearn.regression.affine_predict import fit


def sample(function, size, dims, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (size, dims))
    return pd.DataFrame(X).add_prefix("x"), function(X) + random.normal(0, noise, size)


def trained(X, y, **settings):
    model = AffineRegressor(**settings)
    model.learn_many(X, y)
    return model


def misses(X, y, model=None):
    model, found = model or AffineRegressor(), []
    for x, target in zip(X.to_dict("records"), y, strict=True):
        found.append(model.predict_one(x) - target)
        model.learn_one(x, target)
    return np.array(found)


def rms(values):
    return math.sqrt(np.mean(np.square(values)))


def wave(X):
    return np.sin(3 * X[:, 0]) * X[:, 1]


@given(st.integers(0, 99), st.integers(2, 20))
def test_merged_moments_and_their_fit_match_numpy(seed, size):
    points, moments = np.random.default_rng(seed).normal(size=(size, 4)), Moments.zeros(2, 4)
    for i, point in enumerate(points):
        add_point(moments, i % 2, point, 1.0, 1.0)
    add_row(moments, 0, moments, 1, 1.0)
    centred = points - points.mean(axis=0)
    assert moments.scatters[0] == pytest.approx(centred.T @ centred)
    slopes, centre = np.empty(3), np.array([1.0, 2.0, 3.0])
    error = fit(moments, 0, np.eye(3), centre, np.empty((4, 4)), slopes)
    rows, targets = np.r_[centred[:, :3], np.eye(3)], np.r_[centred[:, 3], centre]
    wanted, (squares,), *_ = np.linalg.lstsq(rows, targets)
    assert [*slopes, error] == pytest.approx([*wanted, squares], abs=1e-6)


@given(st.integers(0, 99), st.integers(1, 60), st.integers(1, 8))
def test_the_nearest_columns_match_a_sort(seed, size, k):
    columns, chosen = np.random.default_rng(seed).integers(0, 4, (3, size)) * 1.0, np.empty(k, int)
    found = nearest(columns, np.ones(3), np.empty(size), chosen)
    assert list(chosen[:found]) == list(((columns - 1) ** 2).sum(0).argsort(kind="stable")[:k])


@given(st.integers(0, 99), st.integers(1, 3))
def test_nearest_neighbours_merge_the_closest_pair_first_and_leave_none_alone(seed, k):
    points = list(np.random.default_rng(seed).normal(size=(30, 2)))
    merger = Merger(math.dist, lambda a, b: (a + b) / 2, Budget(1), Nearest(lambda p: p, k))
    ids = merger.extend(points)
    assert merger.cheapest[0] == min(
        math.dist(a, b) for i, a in enumerate(points) for b in points[:i]
    )
    for id in ids[::2]:
        merger.remove(id)
        merger._check()
    assert merger.run() == 14


def test_one_example_is_enough_to_predict_near_it():
    model = AffineRegressor()
    model.learn_one({"a": 1.0}, 5.0)
    assert model.predict_one({"a": 1.1}) == 5
    model.learn_one({"a": 9.0}, -3.0)
    assert [model.predict_one({"a": a}) for a in (1.1, 8.9)] == pytest.approx([5, -3], abs=1)


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_the_data_decides_how_many_pieces_there_are(dims):
    assert len(trained(*sample(lambda X: X.sum(axis=1), 10_000, dims)).pieces) <= 8
    assert len(trained(*sample(lambda X: 3 * abs(X[:, 0]), 10_000, dims)).pieces) <= 16


@pytest.mark.parametrize("budget", [1, 3, 20])
def test_the_budget_is_never_exceeded(budget):
    model, (X, y) = AffineRegressor(budget), sample(wave, 400, 2)
    for x, target in zip(X.to_dict("records"), y, strict=True):
        model.learn_one(x, target)
        assert len(model.pieces) <= budget


def test_slopes_are_in_the_users_names_and_units():
    X, y = sample(lambda X: 3 * abs(X[:, 0]) + X[:, 1], 6000, 2, 0.05)
    model = trained(pd.DataFrame({"mm": 1000 * X.x0, "kelvin": X.x1 + 273}), y)
    largest = model.pieces[0]
    assert (abs(largest.slopes["mm"]), largest.slopes["kelvin"]) == pytest.approx((0.003, 1), 0.05)
    assert largest(largest.center) == largest.value
    assert "mm = -600: slope -0.00" in model.debug_one({"mm": -600, "kelvin": 273})


def test_units_irrelevant_inputs_and_a_clock_cost_little():
    X, y = sample(wave, 4000, 12)
    alone = rms(misses(X[["x0", "x1"]], y)[2000:])
    assert alone < 0.115
    assert rms(misses(X * np.logspace(-9, 9, 12), y)[2000:]) < 1.1 * alone
    clock = 1_800_000_000 * 10**9 + 10**9 * np.arange(4000)
    assert rms(misses(X[["x0", "x1"]].assign(clock=clock, same=7), y)[2000:]) < 1.1 * alone


def test_it_follows_a_trend_past_the_targets_so_far():
    t = np.arange(2000.0)
    model = trained(pd.DataFrame({"t": t}), 2 * t + np.random.default_rng(0).normal(size=2000))
    assert model.predict_one({"t": 3000}) == pytest.approx(6000, rel=0.01)


@pytest.mark.parametrize("change", [lambda y: -y, lambda y: y + 1000])
def test_it_recovers_from_a_change(change):
    X, y = sample(wave, 7000, 3)
    assert rms(misses(X, np.r_[y[:4000], change(y[4000:])])[6000:]) < 0.15


@pytest.mark.parametrize("at", [3, 50, 1000])
def test_one_wild_target_does_no_lasting_harm(at):
    X, y = sample(wave, 3000, 4)
    spoilt = y.copy()
    spoilt[at] += 1000 * y.std()
    assert rms(misses(X, spoilt)[1500:]) < 1.05 * rms(misses(X, y)[1500:])


def test_one_wild_feature_does_no_lasting_harm():
    X, y = sample(wave, 3000, 4)
    spoilt = X.copy()
    spoilt.loc[500, "x0"] = -9999
    assert rms(misses(spoilt, y)[1500:]) < 1.1 * rms(misses(X, y)[1500:])


def test_a_missing_feature_is_filled_in_from_the_others_and_a_new_one_is_used():
    X, y = sample(lambda X: X[:, 0] + X[:, 1], 4000, 2, 0.05)
    model = trained(X.assign(twin=X.x0 * 2), y)
    assert model.predict_one({"x1": 0.5, "twin": 1.0}) == pytest.approx(1, abs=0.1)
    X.loc[:1000, "x1"] = None
    assert rms(misses(X, y)[3000:]) < 0.07


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_are_calibrated_and_widen_away_from_the_data(coverage):
    X, y = sample(wave, 4000, 2, 0)
    y += np.random.default_rng(1).standard_t(3, 4000) * (0.6 + 0.5 * X.x0.to_numpy()) / 10
    model, hits = AffineRegressor(), []
    for x, target in zip(X.to_dict("records"), y, strict=True):
        low, high = model.predict_interval_one(x, coverage)
        hits.append(low <= target <= high)
        model.learn_one(x, target)
    assert np.mean(hits) == pytest.approx(coverage, abs=0.02)
    quiet, noisy, far = (
        np.ptp(model.predict_interval_one({"x0": a, "x1": 0})) for a in (-0.9, 0.9, 5)
    )
    assert quiet < noisy < far / 3
