"""MixtureAnomalyDetector ranks what is unusual first, on raw data."""

import numpy as np
import pandas as pd
import pytest
from river import anomaly
from sklearn.metrics import roc_auc_score

from bench.mixture_sets import examples
from streamlearn import MixtureAnomalyDetector


def stream(size=2000):
    """Two groups, and one point in 50 between them, where no feature is out of range."""
    random = np.random.default_rng(0)
    odd = np.arange(size) % 50 == 49
    centres = np.where(odd[:, None], (0, 10, 5), 10 * random.integers(2, size=(size, 1)))
    return centres + random.normal(size=(size, 3)) * np.where(odd, 2, 1)[:, None], odd


def scores(points, **settings):
    model = MixtureAnomalyDetector(**settings)
    return np.array([(model.score_one(x), model.learn_one(x))[0] for x in examples(points)])


def test_anomalies_that_recur_still_stand_out():
    points, odd = stream()
    assert roc_auc_score(odd, scores(points)) > 0.97


def test_scores_do_not_depend_on_units():
    points = stream(500)[0]
    assert scores(points * (2.0**30, 1, 2.0**-30)) == pytest.approx(scores(points), abs=1e-4)


@pytest.mark.parametrize("dirt", ["clock", "wild", "gaps"])
def test_dirty_data_costs_little(dirt):
    points, odd = stream()
    if dirt == "clock":
        points = np.c_[points, 1.8e18 + 1e9 * np.arange(len(odd))]
    elif dirt == "wild":
        points[300, 0] = 1e9
    else:
        points[::3, 2] = np.nan
    assert roc_auc_score(odd, scores(points)) > 0.93


@pytest.mark.parametrize("protect", [True, False])
def test_a_quantile_filter_flags_the_anomalies(protect):
    points, odd = stream()
    model, flagged = anomaly.QuantileFilter(MixtureAnomalyDetector(), 0.97, protect), []
    for x in examples(points):
        flagged.append(model.classify(model.score_one(x)))
        model.learn_one(x)
    assert np.array(flagged)[odd][10:].mean() > 0.8
    assert np.array(flagged)[~odd].mean() < 0.04


def test_with_a_half_life_the_old_normal_becomes_unusual():
    points = np.random.default_rng(0).normal(size=(4000, 2))
    points[1000:] += 20
    model = MixtureAnomalyDetector(half_life=200)
    model.learn_many(pd.DataFrame(points))
    assert model.score_one({0: 0, 1: 0}) > model.score_one({0: 22, 1: 22})


def test_nothing_to_go_on_scores_zero():
    model = MixtureAnomalyDetector()
    assert model.score_one({"a": 1}) == 0
    model.learn_many(pd.DataFrame({"a": range(100)}))
    assert model.score_one({}) == 0
