import pickle
from collections import Counter
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import dummy, naive_bayes

from streamlearn import CMAPClassifier
from streamlearn.reuse.cascade import Cascade
from streamlearn.reuse.nearest import NearestExample

WIDTH = 5
SUPPORTS = {at: itemgetter(at) for at in range(WIDTH)}
LABELS = st.lists(st.sampled_from([0, 1, 2, None]), min_size=WIDTH, max_size=WIDTH)
TABLES = st.lists(st.tuples(LABELS, st.sampled_from("abcd")), min_size=1, max_size=30)
seeded = settings(deadline=None, derandomize=True, max_examples=60)


def trained(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def accuracy(model, examples):
    return np.mean([model.predict_one(x) == y for x, y in examples])


def blobs(count, classes, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(classes, count).tolist()
    return [(dict(enumerate(random.normal(3 * y, 0.5, WIDTH).tolist())), y) for y in labels]


def over_one(x):
    return x[0] > 1.5


@seeded
@given(TABLES, st.booleans(), st.sampled_from([[], [dummy.NoChangeClassifier()]]))
def test_training_accuracy_never_falls_along_the_cascade(table, sort, targets):
    examples = [(dict(enumerate(row)), y) for row, y in table]
    model = trained(CMAPClassifier(SUPPORTS, sort, targets), examples)
    fit, memory = model._refit(), model._memory
    first = fit.meanings[memory.rows[:, 0] if targets else np.full(len(memory), -1)]
    right = []
    for stages in range(WIDTH + 1):
        part = Cascade(memory.rows, memory.classes, first, fit.cascade.order[:stages], 4)
        guesses = list(map(part.guess, memory.rows, first))
        right.append(np.mean(guesses == memory.classes))
    assert right == sorted(right)
    assert targets or accuracy(model, examples) == right[-1]


@seeded
@given(TABLES)
def test_the_cascade_is_the_slow_obvious_one(table):
    examples = [(dict(enumerate(row)), y) for row, y in table]
    classes = list(dict.fromkeys(y for _, y in table))
    guesses = [Counter(y for _, y in table).most_common(1)[0][0]] * len(table)
    for at in range(WIDTH):
        cells = [(row[at], guess) for (row, _), guess in zip(table, guesses, strict=True)]
        votes = Counter(zip(cells, (y for _, y in table), strict=True))
        guesses = [max(classes, key=lambda y: (votes[cell, y], y == cell[1])) for cell in cells]
    model = trained(CMAPClassifier(SUPPORTS, sort=False, targets=[]), examples)
    assert [model.predict_one(x) for x, _ in examples] == guesses


def test_sorting_puts_the_most_relevant_support_first():
    model = CMAPClassifier({"junk": lambda x: 0, "useful": over_one}, targets=[])
    assert trained(model, blobs(20, [0, 1]))._refit().cascade.order.tolist() == [1, 0]
    assert model.clone().targets == {}


def test_by_default_it_answers_as_the_nearest_example_does():
    examples = blobs(60, [0, 0.1, 0.2])
    model = trained(CMAPClassifier([over_one]), examples)
    for x, _ in blobs(40, [0.1], seed=1):
        nearest = min(examples, key=lambda pair: sum((pair[0][k] - x[k]) ** 2 for k in x))
        assert model.predict_one(x) == nearest[1]


def test_a_column_of_epoch_nanoseconds_does_no_harm():
    examples = [(x | {"t": 1.8e18 + at * 1e9}, y) for at, (x, y) in enumerate(blobs(200, [0, 1]))]
    assert accuracy(trained(CMAPClassifier([over_one]), examples[:100]), examples[100:]) > 0.95


def test_supports_correct_a_poor_target_classifier():
    model = trained(CMAPClassifier([over_one], targets=dummy.PriorClassifier()), blobs(50, [0, 1]))
    assert accuracy(model, blobs(100, [0, 1], seed=1)) > 0.95


@pytest.mark.parametrize("targets", [None, [naive_bayes.GaussianNB()]])
def test_a_rare_class_outlasts_a_long_stream_in_bounded_memory(targets):
    model = CMAPClassifier([over_one], targets=targets, max_examples=60)
    size = len(pickle.dumps(trained(model, blobs(20, [2]) + blobs(200, [0, 1]))))
    assert len(pickle.dumps(trained(model, blobs(1000, [0, 1])))) < 1.05 * size
    assert accuracy(model, blobs(30, [2], seed=1)) == 1


def test_predicting_changes_no_later_answer():
    asked, quiet = (CMAPClassifier([over_one], targets=[naive_bayes.GaussianNB()]) for _ in "ab")
    examples = blobs(80, [0, 0.3, 0.6])
    for x, y in examples:
        asked.predict_one(x)
        asked.learn_one(x, y)
    trained(quiet, examples)
    assert all(asked.predict_proba_one(x) == quiet.predict_proba_one(x) for x, _ in examples)


@pytest.mark.parametrize("size", [3, 25])
def test_the_default_start_answers_as_the_fitted_cascade_would(size):
    model = trained(CMAPClassifier([over_one], max_examples=size), blobs(80, [0, 0.1, 0.2, 1]))
    fit = model._refit()
    for x, _ in blobs(30, [0, 1], seed=1):
        code = model._coder.code(x)
        chances = fit.cascade.probabilities(code, fit.meanings[code[0]])
        assert list(model.predict_proba_one(x).values()) == pytest.approx(chances)


def test_the_nearest_example_is_the_slow_obvious_one_with_gaps_and_mixed_units():
    random = np.random.default_rng(0)
    table = random.normal(size=(120, 20)) * np.geomspace(1, 100, 20) + 1e6
    table[random.random(table.shape) < 0.2] = np.nan
    rows = table[:60]
    model = NearestExample()
    trained(model, [(dict(enumerate(row.tolist())), at) for at, row in enumerate(rows)])
    spreads = np.nanstd(rows, axis=0)
    usual = np.sort(spreads)[9]
    scales = np.where(spreads > 2 * usual, spreads, usual)
    for row in table[60:]:
        squares = np.where(np.isnan(rows), 2 * spreads**2, (rows - row) ** 2) / scales**2
        nearest = squares[:, ~np.isnan(row)].sum(axis=1).argmin()
        assert model.predict_one(dict(enumerate(row.tolist()))) == nearest
