"""TrendFeatures and TrendForecaster."""

import math
import pickle
from copy import deepcopy
from datetime import datetime, timedelta

import numpy as np
import pytest
from river import linear_model, metrics, preprocessing, time_series

from streamlearn import SignalTracker, TrendFeatures, TrendForecaster
from streamlearn.inputs.clock import INTEGERS
from streamlearn.tracking.changes import features
from streamlearn.tracking.changes.follower import Follower

DAY = datetime(2025, 3, 4)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def bent():
    return (np.r_[np.zeros(200), 20 + np.arange(200) / 2] + noise(400) / 5).tolist()


def outputs(model, examples):
    return [(model.transform_one(x), model.learn_one(x))[0] for x in examples]


def forecasts(values, horizon=10):
    model = TrendForecaster()
    return np.array([(model.learn_one(y), model.forecast(horizon))[1] for y in values])


@pytest.mark.parametrize("size", [1, 2, 30, 150, 400])
def test_the_followed_piece_is_the_trackers_last(size):
    follower, tracker = Follower(), SignalTracker()
    for t, y in enumerate(bent()[:size]):
        follower.follow(INTEGERS, complex(t), y)
        tracker.update(t, y)
    piece = tracker.pieces[-1]
    assert (follower.start, follower.count) == (piece.start, piece.count)
    assert (follower.level, follower.slope) == pytest.approx((piece.end_value, piece.slope))


def test_features_describe_the_current_piece():
    rows = outputs(TrendFeatures("x"), [{"x": y, "other": "kept"} for y in bent()])
    assert (rows[200]["x_age"], round(rows[200]["x_residual"])) == (0, 20)
    last = rows[-1]
    assert (last["other"], last["x_age"]) == ("kept", 199)
    assert (last["x_level"], last["x_slope"]) == pytest.approx((119.5, 0.5), rel=0.01)
    assert last["x_level"] + last["x_residual"] == pytest.approx(last["x"])


@pytest.mark.parametrize("settings", [{}, {"time": "t"}, {"by": "k"}, {"time": "t", "by": ["k"]}])
def test_an_example_gives_the_same_before_and_after_it_is_learnt(settings):
    model, random, t = TrendFeatures("x", **settings), np.random.default_rng(0), 0
    for _ in range(300):
        t += int(random.choice([0, 1, 1, 1, 2, -3]))
        x = {"x": random.choice([0, 0, 1, 9.5, None, math.nan]), "t": t, "k": t % 2}
        x = {name: value for name, value in x.items() if random.random() < 0.9}
        for _ in range(random.integers(1, 4)):
            before = model.transform_one(x)
            model.learn_one(dict(x))
            assert model.transform_one(x) == before
            assert np.isfinite(list(before.values())).all()


def test_a_repeated_value_ages_if_anything_else_differs():
    rows = outputs(TrendFeatures("x"), [{"x": 5 * (at >= 100), "at": at} for at in range(200)])
    assert (rows[-1]["x_level"], rows[-1]["x_age"], rows[-1]["x_residual"]) == (5, 99, 0)


def test_transforming_changes_nothing():
    model = TrendFeatures("x", by="k")
    outputs(model, [{"x": y} for y in bent()])
    before = pickle.dumps(model)
    for x in ({"x": 1e6}, {"x": 1, "k": "new"}, {}):
        model.transform_one(x)
    assert pickle.dumps(model) == before


def test_an_earlier_time_is_told_nothing_of_later_ones():
    model = TrendFeatures("x", "t")
    outputs(model, [{"x": y, "t": t} for t, y in enumerate(bent())])
    assert list(model.transform_one({"x": 3, "t": 300}).values()) == [3, 3, 0, 0, 0]


def test_keys_are_followed_apart_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(features, "KEY_LIMIT", 2)
    model = TrendFeatures("x", by="k")
    mixed = outputs(model, [{"x": sign * y, "k": sign} for y in bent() for sign in (1, -1)])
    assert mixed[::2] == outputs(TrendFeatures("x"), [{"x": y} for y in bent()])
    with pytest.raises(ValueError, match="at most 2 keys"):
        model.learn_one({"x": 1, "k": 3})


def test_dates_count_seconds_and_stay_out_of_the_model():
    trend = TrendFeatures("x", "t", "k")
    model = trend | preprocessing.StandardScaler() | linear_model.LinearRegression()
    for at, y in enumerate(bent()):
        x = {"x": None if at % 50 == 7 else y, "t": DAY + timedelta(minutes=at), "k": "pump"}
        model.learn_one(x, y)
    assert math.isfinite(model.predict_one(x))
    last = trend.transform_one(x)
    assert (last["x_age"], last["x_slope"]) == pytest.approx((199 * 60, 0.5 / 60), rel=0.01)


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        ({"x": math.inf, "t": 9}, ValueError, "'x'.*inf"),
        ({"x": "red", "t": 9}, TypeError, "'x'.*OneHotEncoder"),
        ({"x": 1, "t": "noon"}, TypeError, "'t'.*noon"),
        ({"x": 1, "t": DAY}, TypeError, "'t'.*numbers"),
        ({"x": 1, "t": 9, "k": []}, TypeError, "'k'.*hashable"),
        ([1.0], TypeError, "dict"),
    ],
)
def test_a_bad_example_is_named_and_changes_nothing(x, error, words):
    model = TrendFeatures("x", "t", "k")
    model.learn_one({"x": 1, "t": 1})
    before = pickle.dumps(model)
    for method in (model.learn_one, model.transform_one):
        with pytest.raises(error, match=words):
            method(x)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("taken", [20, 250])
def test_copies_go_on_identically(taken):
    trend, model, examples = TrendFeatures("x"), TrendForecaster(), [{"x": y} for y in bent()]
    for x in examples[:taken]:
        trend.learn_one(x)
        model.learn_one(x["x"])
    trend_copy, model_copy = pickle.loads(pickle.dumps(trend)), deepcopy(model)
    assert outputs(trend_copy, examples[taken:]) == outputs(trend, examples[taken:])
    for y in bent()[taken:]:
        model.learn_one(y)
        model_copy.learn_one(y)
    assert model_copy.forecast(200) == model.forecast(200)


def test_settled_pieces_are_forgotten():
    model, sizes = TrendForecaster(), []
    for seed in range(2):
        for y in noise(4000, seed).cumsum().tolist():
            model.learn_one(y)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize(
    ("y", "most"),
    [
        (noise(2000), 0.8),
        (np.abs(np.arange(2000) % 400 - 200) + noise(2000), 0.85),
        (noise(2000).cumsum(), 1.02),
    ],
    ids=["noise", "ramps", "random walk"],
)
def test_forecasts_beat_the_last_value_where_anything_can(y, most):
    made = forecasts(y)
    for h in (1, 10):
        assert np.abs(made[:-h, h - 1] - y[h:]).mean() < most * np.abs(y[:-h] - y[h:]).mean()


def test_a_slope_is_damped_by_how_long_pieces_last():
    def rise(length):
        y = np.abs(np.arange(1215) % (2 * length) - length) + noise(1215) / 100
        return y[-1] - forecasts(y, 1000)[-1, -1]

    assert rise(30) < 40 < rise(300) < 400


def test_forecasts_do_not_depend_on_units():
    assert forecasts(np.array(bent()) * 2.0**-30) * 2.0**30 == pytest.approx(forecasts(bent()))


def test_time_passes_during_missing_values():
    made = forecasts([*bent(), None, math.nan])
    assert made[-1, :8].tolist() == made[-3, 2:].tolist()
    assert forecasts([None, 7, 7, 7], 2).tolist() == [[0, 0], [7, 7], [7, 7], [7, 7]]


def test_bad_values_and_horizons_are_refused():
    model = TrendForecaster()
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"y.*inf"):
        model.learn_one(math.inf)
    with pytest.raises(ValueError, match="horizon"):
        model.forecast(-1)
    assert pickle.dumps(model) == before


@pytest.mark.filterwarnings("ignore:`time_series.evaluate` is deprecated")
def test_river_can_evaluate_the_forecaster():
    data = [({}, y) for y in bent()]
    errors = time_series.evaluate(data, TrendForecaster(), metrics.MAE(), horizon=5).get()
    assert max(errors) < 1
