import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from streamlearn import SupraClassifier
from streamlearn.reuse.supra_experts import Experts
from streamlearn.reuse.supra_grades import MOST_LABELS
from streamlearn.reuse.supra_memory import Exemplars
from streamlearn.reuse.supra_vote import measure


def blobs(count, seed=0, noise=4):
    """Three classes that differ in `a` and `b`, beside some features of pure noise."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    values = random.normal(size=(count, 2 + noise))
    values[:, :2] += np.array([[0, 0], [4, 0], [0, 4]])[labels]
    names = ["a", "b", *range(noise)]
    examples = [dict(zip(names, row, strict=True)) for row in values.tolist()]
    return list(zip(examples, labels.tolist(), strict=True))


def stripes(count, seed=0):
    """Classes that alternate too quickly for a few examples to show."""
    values = np.random.default_rng(seed).uniform(0, 60, count).tolist()
    return [({"a": a}, "xyz"[int(a) % 3]) for a in values]


def stripe(x):
    return int(x["a"]) % 3


def taught(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def accuracy(model, examples):
    return np.mean([model.predict_one(x) == y for x, y in examples])


def test_a_support_that_gives_only_labels_carries_a_task_the_features_cannot():
    test = stripes(200, 1)
    assert accuracy(taught(SupraClassifier([stripe]), stripes(20)), test) > 0.95
    assert accuracy(taught(SupraClassifier([]), stripes(20)), test) < 0.6


def test_a_many_class_linear_support_helps_from_one_label_a_class():
    old = blobs(600, 2, noise=40)
    support = LogisticRegression().fit([list(x.values()) for x, _ in old], [y for _, y in old])
    model = taught(SupraClassifier([support]), blobs(3, noise=40))
    assert accuracy(model, blobs(300, 1, noise=40)) > 0.9


def test_junk_supports_do_no_harm():
    junk = [lambda x, k=k: hash((k, x["a"])) % 7 < 3 for k in range(20)]
    train, test = blobs(30), blobs(600, 1)
    alone = accuracy(taught(SupraClassifier([]), train), test)
    assert accuracy(taught(SupraClassifier(junk), train), test) > alone - 0.01


def test_the_features_decide_where_the_supports_abstain():
    model = taught(SupraClassifier([lambda x: None if x[0] > 0 else x["a"] > 2]), blobs(90))
    assert accuracy(model, [(x, y) for x, y in blobs(400, 1) if x[0] > 0]) > 0.9


def test_an_added_support_is_asked_about_the_remembered_examples():
    model = taught(SupraClassifier([], max_pieces=16), stripes(12))
    model.add_support("stripe", stripe)
    assert accuracy(taught(model, stripes(6, 2)), stripes(200, 1)) > 0.9
    assert model.relevance["stripe"] > 0.5


def test_a_support_that_fails_when_added_changes_nothing():
    model = taught(SupraClassifier([stripe]), stripes(30))
    before = model.predict_proba_one({"a": 1.5})
    with pytest.raises(Exception, match="broken"):
        model.add_support("broken", lambda x: 1 / 0)
    assert model.predict_proba_one({"a": 1.5}) == before
    assert len(model.relevance) == 1


SPOILERS = {
    "scales": lambda x, at: {**x, "a": x["a"] * 1e-9, "b": x["b"] + 1e9, 0: x[0] * 1e12},
    "clock": lambda x, at: {**x, "time": 1_800_000_000_000_000_000 + at * 10**9},
    "shuffled clock": lambda x, at: {**x, "time": 1.8e18 + at * 7919 % 1000 * 1e9},
    "outlier": lambda x, at: {**x, "a": 1e90} if at == 40 else x,
    "gaps": lambda x, at: {**x, at % 4: None},
    "late feature": lambda x, at: {k: v for k, v in x.items() if k != "b" or at > 30},
}


@pytest.mark.parametrize("max_pieces", [40, 1000])
@pytest.mark.parametrize("spoil", SPOILERS)
def test_dirty_features_cost_little_accuracy(spoil, max_pieces):
    stream = [(SPOILERS[spoil](x, at), y) for at, (x, y) in enumerate(blobs(700))]
    model = taught(SupraClassifier([], max_pieces=max_pieces), stream[:200])
    assert accuracy(model, stream[200:]) > 0.93


def test_memory_is_bounded_and_a_rare_class_is_never_forgotten():
    def rare(seed):
        return [({**x, "a": x["a"] + 4, "b": x["b"] + 4}, "rare") for x, _ in blobs(60, seed)[::3]]

    model = taught(SupraClassifier([], max_pieces=100), blobs(100) + rare(1) + blobs(1000, 2))
    size = len(pickle.dumps(model))
    taught(model, blobs(4000, 3))
    assert len(pickle.dumps(model)) < 1.3 * size
    assert accuracy(model, rare(4)) >= 0.7


def test_every_class_keeps_a_piece_when_there_are_more_classes_than_the_budget():
    examples = [({"a": float(k)}, k) for k in range(12)]
    assert accuracy(taught(SupraClassifier([], max_pieces=4), examples * 10), examples) == 1


def test_a_support_with_endless_labels_takes_bounded_room():
    model = taught(SupraClassifier([lambda x: x["a"]]), blobs(3 * MOST_LABELS, noise=0))
    assert model._pieces.values.shape[1] == 2 + MOST_LABELS


def test_predicting_and_pickling_change_nothing():
    quiet, busy = (SupraClassifier([stripe], max_pieces=20) for _ in range(2))
    for at, (x, y) in enumerate(stripes(150)):
        busy.predict_one(x if at % 2 else {"a": 0.5, "new": 1})
        busy = pickle.loads(pickle.dumps(busy)) if at % 7 == 0 else busy
        taught(quiet, [(x, y)]), taught(busy, [(x, y)])
    assert busy.predict_proba_one({"a": 7.7}) == quiet.predict_proba_one({"a": 7.7})


def test_debug_one_names_the_experts_and_the_nearest_example():
    model = taught(SupraClassifier({"stripe": stripe}), stripes(30))
    text = model.debug_one(stripes(30)[4][0])
    assert "supports" in text
    assert repr(stripes(30)[4][0]) in text


def test_merging_keeps_the_linear_rule_of_the_whole_stream():
    pieces, clocks = Exemplars(), np.zeros(6, bool)
    pieces.add_features(6)
    for x, y in blobs(300):
        pieces.append(np.array(list(x.values())), y, x)
    before = Experts(pieces, clocks)
    pieces.merge(before.places(300), before.low, before.high, 200)
    assert len(pieces) == 200
    np.testing.assert_allclose(Experts(pieces, clocks).slopes, before.slopes, atol=1e-4)


def test_absorbing_keeps_the_linear_rule_of_the_whole_stream():
    small, large = (taught(SupraClassifier(max_pieces=n), blobs(600)) for n in (60, 1000))
    np.testing.assert_allclose(small._refit().slopes, large._refit().slopes, atol=0.02)


def test_distances_match_the_obvious_sum():
    random = np.random.default_rng(0)
    points, query, weights = random.normal(size=(5, 9)), random.normal(size=5), random.random(5)
    points[1, 2] = query[3] = np.nan
    squares = np.where(np.isnan(points.T), query**2 + 1, (points.T - query) ** 2)
    found = np.empty(9)
    measure(query, points, weights, 9, found)
    np.testing.assert_allclose(found, np.nansum(squares * weights, 1), rtol=1e-5)
