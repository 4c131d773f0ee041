import pickle

import numpy as np
import pandas as pd
import pytest
from river import base, tree
from saved_models import large

import streamlearn as sl

SUPPORTS = {
    k: lambda x, k=k: x["a"] * np.cos(k) + x["b"] * np.sin(k) > k % 3 - 1 for k in range(24)
}
PREDICTORS = [sl.AffineRegressor(), sl.MixtureClassifier(), sl.HNNClassifier(SUPPORTS)]
MODELS = [*PREDICTORS, sl.MixtureDensity(), sl.MixtureAnomalyDetector(), sl.MixtureClusterer()]


def each_of(models):
    return pytest.mark.parametrize("model", models, ids=str)


def sample(model, size, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(size, 2)), columns=["a", "b"])
    y = (np.sin(2 * X.a) + X.b + random.normal(0, 0.3, size)).to_numpy()
    return X, np.digitize(y, [-1, 1]) if isinstance(model, base.Classifier) else y


def learnt(model, X, y):
    model = model.clone()
    model.learn_many(X, y) if model._supervised else model.learn_many(X)
    return model


def answers(model):
    X, _ = sample(model, 30, 5)
    names = "predict_many", "score_many", "log_density_many"
    return getattr(model, next(name for name in names if hasattr(model, name)))(X).tolist()


def error(model):
    X, y = sample(model, 1500, 1)
    return np.mean(np.abs(model.predict_many(X) - y))


@each_of(PREDICTORS)
@pytest.mark.parametrize("sort", [False, True])
def test_shards_merge_into_about_the_model_that_saw_everything(model, sort):
    X, y = sample(model, 2400)
    order = np.argsort(y, kind="stable") if sort else np.arange(len(y))
    merged = model.clone()
    for part in np.array_split(order, 8):
        merged.merge(learnt(model, X.iloc[part], y[part]))
    assert merged.n_examples == 2400
    assert error(merged) <= 1.1 * error(learnt(model, X, y))


@each_of(MODELS)
@pytest.mark.parametrize("sizes", [(0, 0), (0, 50), (50, 0), (1, 1), (1, 2), (700, 700)])
def test_the_other_is_left_as_it_was_and_learning_goes_on(model, sizes):
    ours, theirs = (learnt(model, *sample(model, size, seed)) for seed, size in enumerate(sizes))
    before = answers(theirs)
    ours.merge(theirs)
    X, y = sample(model, 300, 3)
    ours.learn_many(X, y) if model._supervised else ours.learn_many(X)
    assert (answers(theirs), theirs.n_examples, ours.n_examples) == (
        before,
        sizes[1],
        sum(sizes) + 300,
    )
    assert np.isfinite(answers(ours)).all()
    assert len(getattr(ours, "pieces", [])) <= getattr(ours, "max_pieces", 0)


@each_of(PREDICTORS[:2])
def test_shards_may_have_seen_different_features(model):
    X, y = sample(model, 2000)
    ours = learnt(model, X[:1000].assign(z=X.a[::-1].to_numpy()[:1000]), y[:1000])
    theirs = learnt(model, X[1000:][["b"]].iloc[:1], y[1000:1001])
    theirs.learn_many(X[1001:].assign(c=7.0), y[1001:])
    ours.merge(theirs)
    assert error(ours) <= 1.25 * error(learnt(model, X, y))


def test_hnn_merges_exactly_with_other_features_labels_and_classes():
    examples = [
        ({"a": "x", "b": 1}, "p"),
        ({"b": 2}, "q"),
        ({"c": 0, "a": "y"}, "r"),
        ({"b": 2}, "q"),
    ]
    ours, theirs, whole = (sl.HNNClassifier(weighted=True) for _ in range(3))
    for at, (x, y) in enumerate(examples):
        (ours if at < 2 else theirs).learn_one(x, y)
        whole.learn_one(x, y)
    ours.merge(theirs)
    assert ours.relevance == pytest.approx(whole.relevance)
    for x, _ in examples:
        assert ours.predict_proba_one(x) == pytest.approx(whole.predict_proba_one(x))


def test_clusters_from_two_shards_are_both_found():
    X, _ = sample(None, 400)
    ours = learnt(sl.MixtureClusterer(), X, None)
    (known,) = ours.centers
    ours.merge(learnt(ours, X + 20, None))
    assert (len(ours.centers), ours.predict_one({"a": 0, "b": 0})) == (2, known)


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (sl.AffineRegressor(), sl.RBFRegressor(), "RBFRegressor cannot be merged"),
        (sl.MixtureDensity(), sl.MixtureAnomalyDetector(), "cannot be merged"),
        (sl.MixtureDensity(), sl.MixtureDensity(half_life=50), "half_life is None and 50"),
        (sl.HNNClassifier({"s": len}), sl.HNNClassifier({"t": len}), "supports differ"),
        (sl.HNNClassifier([len]), sl.HNNClassifier([large]), "supports differ"),
        (*[sl.HNNClassifier(targets=[tree.HoeffdingTreeClassifier()])] * 2, "target 0"),
    ],
)
def test_models_that_do_not_belong_together_are_refused(ours, theirs, words):
    models = [learnt(model, *sample(model, 40)) for model in (ours, theirs)]
    before = list(map(pickle.dumps, models))
    with pytest.raises((TypeError, ValueError), match=words):
        models[0].merge(models[1])
    assert list(map(pickle.dumps, models)) == before
