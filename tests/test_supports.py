import pickle
import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from river import compose, ensemble, linear_model, preprocessing, tree
from sklearn import discriminant_analysis, pipeline, svm
from sklearn import linear_model as sk_linear
from sklearn import preprocessing as sk_preprocessing
from sklearn import tree as sk_tree

from streamlearn import HNNClassifier, SupportOutputs

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(-2, 3, (300, 3)) * [1.0, 1.0, 4.0], columns=["c", "a", "b"])
EXAMPLES = X.to_dict("records")
TWO, THREE = (X.c + X.a > 0).to_numpy(), np.array(["p", "q", "r"])[np.sign(X.c - X.a).astype(int)]


def trained(model, y):
    for x, label in zip(EXAMPLES, y.tolist(), strict=True):
        model.learn_one(x, label)
    return model


def scaled(model):
    return pipeline.make_pipeline(sk_preprocessing.StandardScaler(), model)


@pytest.mark.parametrize("y", [TWO, THREE])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("model", "stacked"),
    [
        (sk_linear.LogisticRegression(), True),
        (sk_linear.Perceptron(fit_intercept=False), True),  # whole weights, so exact ties
        (sk_linear.RidgeClassifier(), True),
        (scaled(svm.LinearSVC()), True),
        (discriminant_analysis.LinearDiscriminantAnalysis(), True),
        (svm.SVC(), False),
        (sk_tree.DecisionTreeClassifier(max_depth=2), False),
    ],
)
def test_scikit_learn_supports_give_their_own_labels(model, stacked, named, y):
    table = X if named else X.to_numpy()
    outputs = SupportOutputs({"s": deepcopy(model).fit(table, y)})
    with warnings.catch_warnings(action="error"):
        labels = [outputs.transform_one(x)["s"] for x in EXAMPLES[:100]]
    assert labels == outputs.supports["s"].predict(table[:100]).tolist()
    assert (not outputs.supports.others) == stacked
    assert outputs.transform_one(dict(reversed(EXAMPLES[0].items()))) == {"s": labels[0]}
    assert outputs.transform_one({"c": 1.0, "a": None, "b": 2.0}) == {}


@pytest.mark.parametrize(
    ("model", "y", "stacked"),
    [
        (linear_model.LogisticRegression(), TWO, True),
        (linear_model.Perceptron(), TWO, True),
        (linear_model.PAClassifier(), TWO, True),
        (linear_model.ALMAClassifier(), TWO, True),
        (linear_model.SoftmaxRegression(), TWO, True),
        (preprocessing.StandardScaler() | linear_model.SoftmaxRegression(), THREE, True),
        (preprocessing.MinMaxScaler() | linear_model.LogisticRegression(), TWO, False),
        (tree.HoeffdingTreeClassifier(), THREE, False),
    ],
)
def test_river_supports_give_their_own_labels(model, y, stacked):
    outputs = SupportOutputs([trained(model, y)])
    assert [outputs.transform_one(x)[0] for x in EXAMPLES] == list(map(model.predict_one, EXAMPLES))
    assert (not outputs.supports.others) == stacked


def test_supports_stay_frozen_and_trained():
    support = trained(preprocessing.MinMaxScaler() | linear_model.LogisticRegression(), TWO)
    model, wanted = HNNClassifier({"s": support}), list(map(support.predict_one, EXAMPLES))
    trained(support, ~TWO)
    with compose.learn_during_predict():
        model.predict_one({"a": 1e9, "b": 1e9, "c": 1e9})
    bag = trained(ensemble.BaggingClassifier(model, n_models=2, seed=0), TWO)
    for each in (model, model.clone(), pickle.loads(pickle.dumps(model)), bag[0]):
        assert list(map(each.supports["s"].predict_one, EXAMPLES)) == wanted


def test_a_support_that_raises_is_named():
    model = HNNClassifier({"fine": lambda x: 1, "ratio": lambda x: 1 / x["a"] > 1})
    with pytest.raises(RuntimeError, match="'ratio' raised ZeroDivisionError"):
        model.learn_one({"a": 0}, "p")
    assert model.predict_one({"a": 1}) is None


def test_a_support_abstains_by_none_or_for_lack_of_an_input():
    outputs = SupportOutputs({"none": lambda x: None, "b": lambda x: x["b"] > 0, "a": lambda x: 7})
    assert outputs.transform_one({"a": 1, "b": np.nan}) == {"a": 7}


def test_a_support_is_asked_once_to_predict_and_learn():
    asked = []
    model = HNNClassifier([lambda x: asked.append(x)])
    for x in ({"a": 1}, {"a": 2}):
        model.predict_one(x)
        model.learn_one(x, "p")
    assert asked == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    ("supports", "words"),
    [({"s": svm.SVC()}, "'s' has not been fitted"), ([3], "support 0 must be"), (len, "a dict")],
)
def test_what_cannot_be_a_support_is_refused(supports, words):
    with pytest.raises((TypeError, ValueError), match=words):
        HNNClassifier(supports)


def test_too_many_features_for_a_support_without_names_are_refused():
    outputs = SupportOutputs({"s": svm.LinearSVC().fit(X.to_numpy(), TWO)})
    with pytest.raises(ValueError, match="'s' was fitted on 3 features"):
        outputs.transform_one(EXAMPLES[0] | {"d": 1})
