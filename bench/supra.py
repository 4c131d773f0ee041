"""SupraClassifier on the letter task: its error with good and junk supports, and its speed."""

import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from river import ensemble, linear_model, neighbors, preprocessing
from river.base import Classifier
from sklearn.linear_model import LogisticRegression

from bench.letters import OTHER_TARGETS, PAPER_TARGET, letters
from bench.table import Row, ratio_row, speed_row
from streamlearn import HNNClassifier, SupraClassifier
from streamlearn.reuse.supports import Supports

TARGETS = (PAPER_TARGET, *OTHER_TARGETS)
TRIALS = 20
TESTS = 300


def knn(k: int, window: int = 1000):
    return neighbors.KNNClassifier(k, engine=neighbors.LazySearch(window_size=window))


def error(model, train, test) -> float:
    for x, y in train:
        model.learn_one(x, y)
    return 100 * float(np.mean([model.predict_one(x) != y for x, y in test]))


def errors(task, target: str, labels: int, makers, trials: int = TRIALS) -> np.ndarray:
    draws = [task.draw(labels, seed, target, TESTS) for seed in range(trials)]
    return np.array([np.mean([error(make(), *draw) for draw in draws]) for make in makers])


class Frozen(Classifier):
    """A linear scikit-learn classifier as a river one that learns no more."""

    def __init__(self, model, features):
        self.model, self.features = model, features
        self.terms = list(zip(features, model.coef_[0].tolist(), strict=True))
        self.known: dict[tuple, dict] = {}

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        key = tuple(x.values())
        if key not in self.known:
            score = sum(x[name] * weight for name, weight in self.terms) + self.model.intercept_[0]
            chance = float(1 + np.tanh(score / 2)) / 2
            self.known[key] = {False: 1 - chance, True: chance}
        return self.known[key]


def stacking(frozen: list[Frozen], scaled: bool):
    meta = linear_model.SoftmaxRegression()
    meta = preprocessing.StandardScaler() | meta if scaled else meta
    return ensemble.StackingClassifier(frozen, meta, include_features=scaled)


def coin(salt: int, x) -> int:
    return zlib.crc32(str(hash((salt, *x.values()))).encode()) & 1


def random_planes(task, count: int) -> list[LogisticRegression]:
    """Linear classifiers that cut the data through its middle, in random directions."""
    random, middle = np.random.default_rng(0), task.train[task.features].mean().to_numpy()
    planes = [LogisticRegression() for _ in range(count)]
    for plane in planes:
        plane.coef_ = random.normal(size=(1, len(middle)))
        plane.intercept_, plane.classes_ = -plane.coef_ @ middle, np.array([0, 1])
        plane.feature_names_in_ = np.array(task.features, object)
        plane.n_features_in_ = len(middle)
    return planes


def accuracy_rows(task):
    few, more, stacked = [], [], []
    for target in TARGETS:
        models = task.supports_for(target)
        supports = Supports.of(models)
        ours = partial(SupraClassifier, supports)
        few.append(errors(task, target, 5, [ours, partial(HNNClassifier, supports, weighted=True)]))
        more.append(errors(task, target, 20, [ours, partial(knn, 1)]))
        frozen = [Frozen(model, task.features) for model in models.values()]
        peers = [partial(stacking, frozen, scaled) for scaled in (False, True)]
        stacked.append(errors(task, target, 20, [ours, *peers], trials=2))
    yield ratio_row("error at 20 labels, five targets", "1-NN", [a / b for a, b in more], 0.68)
    ours, *peers = np.mean(stacked, 0)
    peer = f"StackingClassifier {min(peers):.1f}%"
    yield Row("the same, two trials a target", f"{ours:.1f}%", peer, "lower", ours < min(peers))
    (ours, peer), worst = np.mean(few, 0), max(a - b for a, b in few)
    text = f"{ours:.1f}% (worst target {worst:+.1f})"
    yield Row("error at 5 labels", text, f"WHNN {peer:.1f}%", "within 3 points", ours <= peer + 3)


def junk_rows(task):
    junk = {
        "20 coin tosses": Supports.of([partial(coin, salt) for salt in range(20)]),
        "210 random planes": Supports.of(random_planes(task, 210)),
    }
    makers = [partial(SupraClassifier, supports) for supports in ([], *junk.values())]
    for labels, trials in ((20, 6), (80, 2), (480, 1)):
        results = [errors(task, t, labels, [partial(knn, 1), *makers], trials) for t in TARGETS]
        nearest, alone, *found = np.mean(results, 0)
        for kind, ours in zip(junk, found, strict=True):
            yield Row(
                f"error at {labels} labels, {kind} as supports",
                f"{ours:.1f}%",
                f"no supports {alone:.1f}%, 1-NN {nearest:.1f}%",
                "within 1 point; no worse than 1-NN",
                ours <= min(alone + 1, nearest),
            )


def per_example(make, stream, known=()) -> float:
    """The best of a few runs over the stream, each by a model that has learnt `known`."""
    times = []
    for _ in range(5):
        model = make()
        for x, y in known:
            model.learn_one(x, y)
        start = time.perf_counter()
        for x, y in stream:
            model.predict_one(x)
            model.learn_one(x, y)
        times.append(time.perf_counter() - start)
    return min(times) / len(stream)


def speed_rows(task):
    models = list(task.supports_for(PAPER_TARGET).values())
    supports = Supports.of(models)
    train, test = task.draw(1800, 0)
    stream = train + test
    for what, size, known, part in (
        ("holding 500 examples", 500, stream[:500], stream[500:]),
        ("holding 1,000 examples", 1000, stream[:1000], stream[1000:]),
        ("the first 500 examples", 500, [], stream[:500]),
    ):
        makers = partial(SupraClassifier, supports, size), partial(knn, 5, size)
        times = tuple(per_example(make, part, known) for make in makers)
        yield speed_row(f"predict and learn, {what}", "KNNClassifier", [times], 3, "call pair")
    times = [
        per_example(partial(SupraClassifier, Supports.of((models * 10)[:count])), stream[:500])
        for count in (21, 210, 2100)
    ]
    text = ", ".join(f"{each * 1e6:.0f} µs" for each in times)
    linear = times[1] <= 10 * times[0] and times[2] <= 10 * times[1]
    yield Row("21, 210 and 2,100 supports", text, "", "at most linear", linear)


def rows(data: Path):
    task = letters(data)
    yield from accuracy_rows(task)
    yield from junk_rows(task)
    yield from speed_rows(task)
