import json
import pickle

import numpy as np
import pandas as pd
import pytest
from river import linear_model, naive_bayes, preprocessing
from sklearn.linear_model import LogisticRegression

from streamlearn import HNNClassifier, SupportLibrary, SupportOutputs
from streamlearn.reuse.linear import Linear

POINTS = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
EXAMPLES = [(x, 2 * (x["a"] > 0) + (x["b"] > 0.8)) for x in POINTS.to_dict("records")]


def above(feature, level=0.0, classes=(False, True)):
    return Linear(classes, (feature,), np.ones((1, 1)), np.array([-level]))


def trained(model):
    for x, y in EXAMPLES:
        model.learn_one(x, y > 1)
    return model


@pytest.fixture
def library(tmp_path):
    library = SupportLibrary(tmp_path / "new" / "supports")
    models = {"a": above("a"), "a again": above("a"), "b": above("b", 0.8), "junk": above("c")}
    for name, model in models.items():
        library.add(name, model)
    return library


def test_rank_gives_the_mutual_information_in_order(library):
    names, bits = zip(*library.rank(iter(EXAMPLES)), strict=True)
    share = (POINTS["a"] > 0).mean()
    assert names == ("a", "a again", "b", "junk")
    assert bits[0] == pytest.approx(-share * np.log2(share) - (1 - share) * np.log2(1 - share))


def test_select_passes_over_a_copy_and_feeds_a_classifier(library):
    supports = library.select(EXAMPLES, 2)
    assert list(supports) == ["a", "b"]
    model = HNNClassifier(supports)
    for x, y in EXAMPLES:
        model.learn_one(x, y)
    assert all(model.predict_one(x) == y for x, y in EXAMPLES)
    assert sorted(library.select(EXAMPLES, 99)) == library.names


def test_any_text_is_a_name_of_its_own_inside_the_folder(tmp_path):
    library = SupportLibrary(tmp_path / "in")
    names = ["../up", "a/b", "a_b", "A_B", "..", "CON", "\u00e9", "e\u0301", "x" * 999, "a\n\0"]
    for name in names:
        library.add(name, above("a"))
    assert SupportLibrary(tmp_path / "in").names == sorted(names)
    assert {path.parent for path in tmp_path.rglob("*")} == {tmp_path, tmp_path / "in"}


def test_linear_supports_open_untrusted_and_keep_their_labels(tmp_path, monkeypatch):
    models = {
        "river": trained(preprocessing.StandardScaler() | linear_model.LogisticRegression()),
        "named": LogisticRegression().fit(POINTS, [str(y) for _, y in EXAMPLES]),
        "by position": LogisticRegression().fit(POINTS.to_numpy(), [y for _, y in EXAMPLES]),
        "tuples": above("a", classes=((0, "no"), (1, "yes"))),
    }
    for name, model in models.items():
        SupportLibrary(tmp_path).add(name, model)
    monkeypatch.delattr(pickle, "loads")
    stored, given = SupportOutputs(SupportLibrary(tmp_path).load()), SupportOutputs(models)
    assert all(stored.transform_one(x) == given.transform_one(x) for x, _ in EXAMPLES)


def test_a_pickle_is_loaded_only_from_a_trusted_folder(library, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(pickle, "loads")
        library.add("bayes", trained(naive_bayes.GaussianNB()))
        ranking = library.rank(EXAMPLES)
        reopened = SupportLibrary(library.folder)
        assert "bayes" in reopened.names
        with pytest.raises(ValueError, match=r"'bayes' is pickled.*trusted=True"):
            reopened.rank(EXAMPLES)
    assert SupportLibrary(library.folder, trusted=True).rank(EXAMPLES) == ranking


def test_a_support_can_be_replaced_and_removed_but_not_lost_to_a_failed_add(library):
    library.add("junk", above("c", 5))
    with pytest.raises(TypeError, match="'junk' cannot be stored"):
        library.add("junk", lambda x: 0)
    assert library.load(["junk"])["junk"].biases == [-5]
    library.remove("junk")
    assert "junk" not in library
    assert len(library) == len(list(library.folder.iterdir())) == 3


@pytest.mark.parametrize("change", [{"weights": [[1, 2]]}, {"biases": []}, {"classes": 3}, None])
def test_a_damaged_file_is_named(library, change):
    path = next(library.folder.glob("junk*"))
    header = json.loads(path.read_text())
    header["linear"] |= change or {}
    path.write_text(json.dumps(header)[: None if change else 30])
    with pytest.raises(ValueError, match=path.name):
        library.load()


def test_bad_arguments_are_explained(library, tmp_path):
    with pytest.raises(ValueError, match="no examples"):
        library.rank([])
    with pytest.raises(TypeError, match="pair"):
        library.rank([{"a": 1, "b": 2}])
    with pytest.raises(ValueError, match="k must"):
        library.select(EXAMPLES, 0)
    assert SupportLibrary(tmp_path / "empty").rank(EXAMPLES) == []
