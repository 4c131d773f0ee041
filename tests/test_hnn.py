import math
from collections import Counter
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import neighbors
from sklearn.metrics import mutual_info_score

from streamlearn import HNNClassifier, SupportOutputs
from streamlearn.reuse.linear import Linear


def readers(count):
    return {k: itemgetter(k) for k in range(count)}


def learnt(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def naive_relevance(examples, names):
    labels = [str(y) for _, y in examples]
    columns = {name: [str(x.get(name)) for x, _ in examples] for name in names}
    return {
        name: mutual_info_score(column, labels) / math.log(2) for name, column in columns.items()
    }


def naive_prediction(examples, question, weights):
    distances = [
        sum(weights.get(k, 0) for k, label in question.items() if label != x.get(k))
        for x, _ in examples
    ]
    votes = Counter(dict.fromkeys((y for _, y in examples), 0))
    votes.update(
        y for (_, y), d in zip(examples, distances, strict=True) if d < min(distances) + 1e-9
    )
    return max(votes, key=votes.get)


@st.composite
def tasks(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    width, labels = draw(st.sampled_from([1, 3, 64, 70])), draw(st.sampled_from([2, 3, 9]))
    absent = draw(st.sampled_from([0, 0.2]))

    def example():
        return {k: int(random.integers(labels)) for k in range(width) if random.random() >= absent}

    size = draw(st.sampled_from([1, 2, 9, 40, 300] if width < 9 else [1, 9, 30]))
    return width, [(example(), random.choice(list("pqr"))) for _ in range(size)], example


@given(tasks(), st.booleans(), st.booleans())
def test_it_is_the_papers_classifier(task, weighted, own_values):
    width, examples, example = task
    model = learnt(HNNClassifier(None if own_values else readers(width), weighted), examples)
    relevance = naive_relevance(examples, model.relevance)
    assert model.relevance == pytest.approx(relevance, abs=1e-9)
    for question in (example() for _ in range(5)):
        weights = relevance if weighted else dict.fromkeys(relevance, 1)
        wanted, chances = (
            naive_prediction(examples, question, weights),
            model.predict_proba_one(question),
        )
        assert model.predict_one(question) == max(chances, key=chances.get) == wanted


def random_examples(size, width=20, seed=0):
    rows = np.random.default_rng(seed).integers(0, 2, (size, width)).tolist()
    return [(dict(enumerate(row)), row[0] + 2 * row[-1]) for row in rows]


def test_a_support_added_later_is_as_if_it_had_always_been_there():
    examples, questions = random_examples(30, 65), random_examples(50, 65, 1)
    late = learnt(HNNClassifier(readers(64), True), examples[:20])
    with pytest.raises(RuntimeError, match="broken"):
        late.add_support("broken", lambda x: 1 / 0)
    late.add_support(64, itemgetter(64))
    learnt(late, examples[20:])
    always = learnt(HNNClassifier(readers(65), True), examples)
    assert late.relevance == pytest.approx(always.relevance)
    assert [late.predict_one(x) for x, _ in questions] == [
        always.predict_one(x) for x, _ in questions
    ]
    assert len(late.clone().supports) == 65


def test_memory_is_bounded_and_a_rare_class_is_kept():
    rare = [(dict.fromkeys(range(20), 1) | {flip: 0}, "rare") for flip in range(20)]
    model = learnt(HNNClassifier(readers(20), max_codes=200), rare + random_examples(5000))
    assert len(model._memory) <= 200
    assert model._memory.rows["count"].sum() == 5020
    assert {model.predict_one(x) for x, _ in rare} == {"rare"}
    assert np.mean([model.predict_one(x) == y for x, y in random_examples(300, seed=1)]) > 0.45


def test_identical_codes_coalesce_and_vote():
    model = learnt(HNNClassifier(), [({"a": "x"}, "p")] + [({"a": "x"}, "q")] * 3)
    assert (len(model._memory), model.predict_proba_one({"a": "x"})) == (2, {"p": 0.25, "q": 0.75})


def test_target_classifiers_learn_alongside_and_clones_start_afresh():
    target = neighbors.KNNClassifier(1, neighbors.LazySearch(100))
    model = HNNClassifier({"junk": lambda x: 0}, targets=[target])
    learnt(model, [({"a": a}, a > 4) for a in range(10)])
    assert [model.predict_one({"a": a}) for a in (1.2, 8.2)] == [False, True]
    assert model.relevance == {"target 0": pytest.approx(1), "junk": 0}
    assert target.predict_one({"a": 1}) is model.clone()._coder.target_labels({"a": 1})[0] is None


def test_it_can_follow_support_outputs_in_a_pipeline():
    examples, questions = random_examples(40), random_examples(40, seed=1)
    piped = learnt(SupportOutputs(readers(20)) | HNNClassifier(), examples)
    direct = learnt(HNNClassifier(readers(20)), examples)
    assert all(piped.predict_proba_one(x) == direct.predict_proba_one(x) for x, _ in questions)


def test_debug_one_shows_the_nearest_example_and_who_disagreed():
    model = learnt(
        HNNClassifier(), [({"a": "u", "b": "v", "c": 1}, "p"), ({"a": "w", "b": "z", "c": 2}, "q")]
    )
    report = model.debug_one({"a": "u", "b": "z", "c": 1})
    assert "{'a': 'u', 'b': 'v', 'c': 1}" in report
    assert "b: 'z' here, 'v' there" in report


def test_a_frame_with_a_bad_row_is_not_learnt_at_all():
    model = learnt(HNNClassifier({"ratio": lambda x: 1 // x["a"]}), [({"a": 1}, "p")])
    with pytest.raises(RuntimeError, match="ratio"):
        model.learn_many(pd.DataFrame({"a": [2, 0]}), ["q", "q"])
    assert model.predict_proba_one({"a": 2}) == {"p": 1}


def test_stacked_supports_predict_as_functions_do():
    random = np.random.default_rng(0)
    planes = random.integers(-2, 3, (300, 1, 3)).astype(float)
    stacked = [Linear((0, 1), (0, 1, 2), weights, np.zeros(1)) for weights in planes]
    functions = [lambda x, form=form: form.label([x[0], x[1], x[2]]) for form in stacked]
    rows = np.r_[random.normal(size=(150, 3)), random.integers(-1, 2, (20, 3))].tolist()
    examples = [(dict(enumerate(row)), row[0] > row[1]) for row in rows]
    fast, slow = (learnt(HNNClassifier(each), examples[:100]) for each in (stacked, functions))
    assert all(fast.predict_one(x) == slow.predict_one(x) for x, _ in examples[100:])
