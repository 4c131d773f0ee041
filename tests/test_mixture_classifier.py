import numpy as np
import pandas as pd
import pytest

from streamlearn import HNNClassifier, MixtureClassifier


def rings(size, seed=0, junk=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(size, 2 + junk))
    return pd.DataFrame(X).add_prefix("x"), np.digitize(np.hypot(X[:, 0], X[:, 1]), [0.9, 1.5])


def trained(X, y):
    model = MixtureClassifier()
    model.learn_many(X, y)
    return model


def error(change=lambda X: X, junk=0):
    (X, y), (tests, truth) = rings(3000, 0, junk), rings(1000, 1, junk)
    return np.mean(trained(change(X), y).predict_many(change(tests)) != truth)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X,
        lambda X: X * [1e-9, 1e9] + [0, 1e12],
        lambda X: np.exp(3 * X),
        lambda X: X.assign(clock=1_800_000_000 * 10**9 + 10**9 * np.arange(len(X)), same=3),
        lambda X: X.assign(x0=X.x0.mask(X.index == 99, -9999)),
    ],
)
def test_units_skew_a_clock_and_a_wild_value_cost_little(change):
    assert error(change) < 0.07


def test_irrelevant_features_cost_little():
    assert error(junk=10) < 0.12


def test_a_rare_class_is_not_forgotten():
    random = np.random.default_rng(0)
    rare = pd.DataFrame(random.normal(5, 0.5, (40, 2))).add_prefix("x")
    model = trained(rare[:20], ["rare"] * 20)
    model.learn_many(*rings(5000))
    assert np.mean(model.predict_many(rare[20:]) == "rare") > 0.9


def test_a_missing_feature_is_marginalised():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 2000)
    model = trained(pd.DataFrame(random.normal(size=(2000, 2)) + 4 * y[:, None]), y)
    assert model.predict_proba_one({0: 4})[1] > 0.9
    assert model.predict_proba_one({1: 0})[0] > 0.9


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    model = trained(pd.DataFrame({"x": x}), random.random(4000) < 1 / (1 + np.exp(-2 * x)))
    said = model.predict_proba_many(pd.DataFrame({"x": x / 1.01}))[True]
    assert np.mean(abs(said - 1 / (1 + np.exp(-2 * x)))) < 0.05


def test_it_serves_as_a_target_classifier():
    model, (X, y) = HNNClassifier([lambda x: 0], targets=[MixtureClassifier()]), rings(500)
    model.learn_many(X, y)
    assert np.mean(model.predict_many(X) == y) > 0.85


def test_a_measurement_as_the_label_is_refused():
    with pytest.raises(ValueError, match="at most 1000 classes"):
        trained(rings(2000)[0], np.arange(2000))


def test_a_feature_whose_square_underflows_does_no_harm():
    model = MixtureClassifier()
    for a, b in np.random.default_rng(0).normal(size=(300, 2)):
        model.learn_one({"a": a, "tiny": b * 1e-200}, bool(a > 0))
    assert [model.predict_one({"a": a, "tiny": 1e-200}) for a in (-1, 1)] == [False, True]
