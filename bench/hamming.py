"""HNNClassifier's speed, beside river's KNN and faiss."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from river.neighbors import KNNClassifier, LazySearch

from bench.letters import letters
from bench.table import Row, seconds, speed_row
from streamlearn import HNNClassifier, SupportOutputs
from streamlearn.reuse.hamming import ROW
from streamlearn.reuse.memory import Memory


def learnt(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def each(method, questions):
    """Seconds for one question."""
    method(questions[0])
    return seconds(lambda: [method(x) for x in questions]) / len(questions)


def rows(data: Path) -> Iterator[Row]:
    supports, (train, test) = letters(data).supports_for(), letters(data).draw(500, 0)
    questions, row = [x for x, _ in test[:500]], partial(speed_row, per="call")
    peer = each(learnt(KNNClassifier(engine=LazySearch(500)), train).predict_one, questions)
    plain, weighted = (learnt(HNNClassifier(supports, w), train) for w in (False, True))
    piped = learnt(SupportOutputs(supports) | HNNClassifier(), train)
    for what, method, target in [
        ("`predict_one`, 210 linear supports, 500 examples", plain.predict_one, 40),
        ("the same, weighted", weighted.predict_one, None),
        ("`predict_proba_one`", plain.predict_proba_one, None),
        ("`predict_one` after `SupportOutputs` in a pipeline", piped.predict_one, None),
    ]:
        yield row(what, "`KNNClassifier`", [(each(method, questions), peer)], target)
    many = seconds(partial(plain.predict_many, pd.DataFrame(questions))) / len(questions)
    yield row("`predict_many`", "`KNNClassifier`", [(many, peer)], None, per="row")
    learning = seconds(lambda: learnt(HNNClassifier(plain.supports), train)) / len(train)
    theirs = seconds(lambda: learnt(KNNClassifier(engine=LazySearch(500)), train)) / len(train)
    yield row("`learn_one`", "`KNNClassifier`", [(learning, theirs)], None)
    yield row("the search alone, 500 to 100,000 rows", "faiss", list(searches()), 2)

    models, times = list(supports.values()), []
    for count in (21, 210, 2100):
        model = learnt(HNNClassifier((models * 10)[:count]), train)
        times.append(each(model.predict_one, questions))
    ours = ", ".join(f"{time * 1e6:.1f}" for time in times) + " µs"
    yield Row("21, 210 and 2,100 supports", ours, "", "linear", max(np.diff(np.log10(times))) <= 1)


def searches():
    faiss.omp_set_num_threads(1)
    random = np.random.default_rng(0)
    for size in (500, 10_000, 100_000):
        bits = np.zeros((size + 100, 256), np.uint8)
        bits[:, :210] = random.integers(0, 2, (len(bits), 210))
        packed = np.packbits(bits, axis=1, bitorder="little")
        index = faiss.IndexBinaryFlat(256)
        index.add(packed[100:])
        stored, memory = np.ones(size, ROW), Memory(size)
        stored["label"] = random.integers(0, 5, size)
        planes = packed[100:].view(np.uint64).T[None].copy()
        state = {"_planes": planes, "_rows": stored, "examples": [{}] * size, "classes": 5}
        memory.__setstate__(state)
        theirs = each(partial(index.search, k=1), list(packed[:100, None]))
        yield each(memory.search, list(bits[:100, :210].astype(np.int32))), theirs
