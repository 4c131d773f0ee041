"""Every public river estimator keeps river's conventions and the promises about bad input."""

import math
import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, checks, compose, datasets, preprocessing

import streamlearn

ESTIMATORS = [
    kind(**params)
    for kind in (getattr(streamlearn, name) for name in streamlearn.__all__)
    if isinstance(kind, type) and issubclass(kind, base.Estimator)
    for params in kind._unit_test_params()
]
PREDICTORS = [each for each in ESTIMATORS if isinstance(each, base.Classifier | base.Regressor)]
# These follow one signal and do not learn a row of features, so their own files test bad input.
FOLLOWERS = base.DriftDetector | streamlearn.TrendFeatures | streamlearn.TrendForecaster
UNSUPERVISED = [
    each
    for each in ESTIMATORS
    if not isinstance(each, FOLLOWERS | base.Transformer) and not each._supervised
]
LEARNERS = PREDICTORS + UNSUPERVISED


def each_of(models):
    return pytest.mark.parametrize("model", models, ids=str)


def stream(model, size, seed=0):
    for a, b in np.random.default_rng(seed).normal(0, 3, (size, 2)).tolist():
        yield {"a": a, "b": b}, int(a > b) if isinstance(model, base.Classifier) else a * b


def learn(model, x, y):
    model.learn_one(x, y) if model._supervised else model.learn_one(x)


def answer(model, x):
    if isinstance(model, compose.Pipeline):
        return answer(model[-1], model[0].transform_one(x))
    names = "predict_proba_one", "predict_one", "score_one", "log_density_one", "transform_one"
    return getattr(model, next(name for name in names if hasattr(model, name)))(x)


def trained(model, size=60):
    model = model.clone()
    for x, y in stream(model, size):
        learn(model, x, y)
    return model


def carry_on(model):
    return [(answer(model, x), learn(model, x, y)) for x, y in stream(model, 40, 1)]


class LocalAnomalies:
    """Stands in for the data set that river's checks would download."""

    def take(self, size):
        random = np.random.default_rng(0)
        for at in range(size):
            odd = at % 50 == 49
            point = random.normal(8 * random.integers(2), 4 if odd else 1, 6)
            yield dict(zip("abcdef", point.tolist(), strict=True)), int(odd)


@each_of(ESTIMATORS)
def test_rivers_checks_pass_with_no_skips(model, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", LocalAnomalies)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@each_of([each for each in ESTIMATORS if isinstance(each, base.Clusterer)])
def test_rivers_checks_on_data_pass_for_clusterers_too(model, monkeypatch):
    def local(model, scale=1):
        yield list(LocalAnomalies().take(300 * scale))

    monkeypatch.setattr(checks, "_yield_datasets", local)
    checks.check_estimator(model)


@each_of(PREDICTORS)
@pytest.mark.parametrize(
    ("x", "y", "error", "words"),
    [
        ({"a": math.inf, "new": 1.0}, 1, ValueError, "'a'.*inf"),
        ({"a": 1.0, "new": 1.0}, None, ValueError, "y.*missing"),
        ({"a": 1.0, "new": 1.0}, math.nan, ValueError, "y.*missing"),
        ({"a": 1.0, "new": 1.0}, math.inf, ValueError, "y.*inf"),
        ({"a": 1.0, "new": 1.0}, [2.0], TypeError, r"y.*\[2.0\]"),
        ([1.0, 2.0], 1, TypeError, "dict"),
    ],
)
def test_a_bad_example_is_named_and_changes_nothing(model, x, y, error, words):
    model = trained(model)
    untouched = deepcopy(model)
    with pytest.raises(error, match=words):
        model.learn_one(x, y)
    assert carry_on(model) == carry_on(untouched)


@each_of(UNSUPERVISED)
@pytest.mark.parametrize(
    ("x", "error", "words"),
    [({"a": math.inf, "new": 1.0}, ValueError, "'a'.*inf"), ([1.0, 2.0], TypeError, "dict")],
)
def test_a_bad_unlabelled_example_is_named_and_changes_nothing(model, x, error, words):
    model = trained(model)
    untouched = deepcopy(model)
    with pytest.raises(error, match=words):
        model.learn_one(x)
    with pytest.raises(error, match=words):
        answer(model, x)
    assert carry_on(model) == carry_on(untouched)


@each_of([each for each in LEARNERS if getattr(each, "supports", True)])
def test_text_as_a_number_points_to_the_encoder(model):
    with pytest.raises(TypeError, match=r"'b'.*OneHotEncoder"):
        learn(trained(model), {"a": 1.0, "b": "red"}, 1)


@each_of(LEARNERS)
def test_features_may_come_and_go(model):
    model = model.clone()
    for x, y in [({"a": 0, "b": 4}, 0), ({"a": 0.5}, 1), ({"a": None, "b": math.nan}, 1), ({}, 0)]:
        learn(model, x, y)
        for question in ({"a": 4, "c": 9}, {}):
            result = answer(model, question)
            assert np.isfinite(list(result.values()) if isinstance(result, dict) else result).all()


@each_of(LEARNERS)
def test_a_pickled_pipeline_goes_on_identically(model):
    piped = trained(preprocessing.StandardScaler() | model.clone(), 0)
    for x, y in stream(model, 1200):
        learn(piped, x, y)
    copy = pickle.loads(pickle.dumps(piped))
    for x, y in stream(model, 100, 1):
        assert answer(copy, x) == answer(piped, x)
        learn(copy, x, y)
        learn(piped, x, y)


@each_of(LEARNERS)
def test_predicting_changes_nothing(model):
    asked = model.clone()
    for x, y in stream(model, 300):
        answer(asked, x)
        answer(asked, {"b": 1.0, "other": 2.0})
        learn(asked, x, y)
    assert carry_on(asked) == carry_on(trained(model, 300))


@each_of(PREDICTORS)
@pytest.mark.parametrize("library", [pd, pl])
def test_data_frames_give_what_single_examples_do(model, library):
    examples, y = map(list, zip(*stream(model, 300), strict=True))
    for x in examples[:30] + examples[100:110]:
        x["a"] = None
    one, many, frame = model.clone(), model.clone(), library.DataFrame(examples)
    for x, target in zip(examples, y, strict=True):
        one.learn_one(x, target)
    many.learn_many(frame, library.Series(y))
    assert many.predict_many(frame).to_list() == pytest.approx(list(map(one.predict_one, examples)))
    untouched = deepcopy(many)
    with pytest.raises(ValueError, match="inf"):
        many.learn_many(library.DataFrame({"a": [1.0, math.inf]}), library.Series(y[:2]))
    assert carry_on(many) == carry_on(untouched)


@each_of(UNSUPERVISED)
@pytest.mark.parametrize("library", [pd, pl])
def test_unlabelled_data_frames_give_what_single_examples_do(model, library):
    examples = [x for x, _ in stream(model, 300)]
    for x in examples[:30] + examples[100:110]:
        x["a"] = None
    one, many, frame = model.clone(), model.clone(), library.DataFrame(examples)
    for x in examples:
        one.learn_one(x)
    many.learn_many(frame)
    names = "predict_many", "score_many", "log_density_many"
    answers = getattr(many, next(name for name in names if hasattr(many, name)))(frame)
    assert answers.to_list() == pytest.approx([answer(one, x) for x in examples])
    untouched = deepcopy(many)
    with pytest.raises(ValueError, match="inf"):
        many.learn_many(library.DataFrame({"a": [1.0, math.inf]}))
    assert carry_on(many) == carry_on(untouched)
