"""River's nearest-neighbour models answer alike with BallTreeSearch and with LazySearch."""

import math
import pickle
from copy import deepcopy

import numpy as np
import pytest
from river import checks
from river.neighbors import KNNClassifier, KNNRegressor, LazySearch

from streamlearn import BallTreeSearch

each_kind = pytest.mark.parametrize("kind", [KNNClassifier, KNNRegressor])


def answer(model, x):
    return getattr(model, "predict_proba_one", model.predict_one)(x)


def stream(style):
    random = np.random.default_rng(0)
    for i in range(700):
        values = random.integers(4, size=6) / 10 if style == "ties" else random.normal(size=6)
        x = dict(zip("fbdace", values.tolist(), strict=True))
        if style == "ragged":
            x = {name: x[name] for name in list(x)[: i // 60] if random.random() < 0.8}
        yield x, int(random.integers(3))


@each_kind
@pytest.mark.parametrize("style", ["plain", "ties", "ragged"])
@pytest.mark.parametrize("window", [1, 250])
def test_the_answers_are_those_of_lazy_search_after_clone_and_pickle(kind, style, window):
    ours, theirs = kind(engine=BallTreeSearch(window)).clone(), kind(engine=LazySearch(window))
    for i, (x, y) in enumerate(stream(style)):
        assert answer(ours, x) == pytest.approx(answer(theirs, x), rel=1e-12)
        ours.learn_one(x, y)
        theirs.learn_one(x, y)
        if i % 200 == 0:
            ours = deepcopy(pickle.loads(pickle.dumps(ours)))
    assert ours.clone().predict_one(x) == theirs.clone().predict_one(x)


@each_kind
def test_rivers_checks_pass(kind):
    checks.check_estimator(kind(engine=BallTreeSearch(30)))


def test_none_and_nan_count_as_absent():
    engine = BallTreeSearch()
    engine.append({"a": 3, "b": None})
    engine.append({"a": math.nan, "b": 4})
    assert engine.search({"a": None}, 2)[1] == [3, 4]


@pytest.mark.parametrize(
    "x", [{"new": 1, "a": math.inf}, {"new": 1, "a": "text"}, dict.fromkeys(range(2000), 1)]
)
def test_a_bad_example_changes_nothing(x):
    model = KNNRegressor(engine=BallTreeSearch())
    model.learn_one({"a": 1}, 1)
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match="feature"):
        model.learn_one(x, 2)
    assert pickle.dumps(model) == before


def test_classes_that_left_the_window_are_cleaned_up():
    model = KNNClassifier(engine=BallTreeSearch(2), cleanup_every=1)
    for y in "abc":
        model.learn_one({"a": ord(y)}, y)
    assert model.classes == {"b", "c"}


def test_the_window_must_hold_something():
    with pytest.raises(ValueError, match="window_size"):
        BallTreeSearch(0)
