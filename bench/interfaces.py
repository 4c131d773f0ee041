"""Every learner through every interface, on data that nothing was tuned on, beside a river peer."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from river import anomaly, base, cluster, neighbors, preprocessing
from sklearn.linear_model import RidgeClassifier

import streamlearn as sl
from bench.table import Row, seconds

SHAPES = [(300, 4), (300, 40), (5000, 4), (5000, 40)]  # examples, features
PEER_LIMIT = 1500  # examples, after which a peer's window is full and its time is steady
METHODS = "predict", "score", "log_density", "transform"


def table(size, dims):
    random = np.random.default_rng(size + dims)
    centres = random.normal(0, 3, (5, dims))[random.integers(0, 5, size)]
    X = pd.DataFrame(centres + random.standard_t(6, (size, dims))).add_prefix("x")
    return X, np.tanh(X.x0 - X.x1).to_numpy() + 0.1 * X.x2.to_numpy()


def planes(X):
    random = np.random.default_rng(0)
    return [RidgeClassifier().fit(X[:50], random.permutation(50) % 2) for _ in range(30)]


def knn(kind):
    return lambda: kind(engine=neighbors.LazySearch(1000))


def learners(supports):
    """Each model, and the fastest of river's nonlinear models that does its job."""
    classifier, regressor = knn(neighbors.KNNClassifier), knn(neighbors.KNNRegressor)
    return [
        (sl.AffineRegressor, regressor),
        (sl.RBFRegressor, regressor),
        (sl.MixtureClassifier, classifier),
        *(
            (partial(kind, supports), classifier)
            for kind in (sl.HNNClassifier, sl.CMAPClassifier, sl.SupraClassifier)
        ),
        (sl.MixtureAnomalyDetector, anomaly.HalfSpaceTrees),
        (sl.MixtureClusterer, cluster.DBSTREAM),
        (sl.MixtureDensity, None),
        (sl.ConstraintSurface, None),
    ]


def asker(model, suffix):
    return next(getattr(model, name + suffix) for name in METHODS if hasattr(model, name + suffix))


def targets(model, y):
    return y > 0 if isinstance(model, base.Classifier) else y if model._supervised else None


def one_by_one(make, examples, y, piped=False):
    model = make()
    ask, y = asker(model, "_one").__name__, targets(model, y)
    model = preprocessing.StandardScaler() | model if piped else model
    ask, learn = getattr(model, ask, lambda x: None), model.learn_one
    for at, x in enumerate(examples):
        ask(x)
        learn(x) if y is None else learn(x, y[at].item())


def in_batch(make, X, y):
    model = make()
    y = targets(model, y)
    model.learn_many(X) if y is None else model.learn_many(X, y)
    asker(model, "_many")(X)
    return model


def rows(data: Path) -> Iterator[Row]:
    tables = [(X, y, X.to_dict("records")) for X, y in (table(*shape) for shape in SHAPES)]
    lists = [learners(sl.HNNClassifier(planes(X)).supports) for X, _, _ in tables]
    peers = {}
    for own in zip(*lists, strict=True):
        cells, theirs, peer = [], [], own[0][1]
        for (make, _), (X, y, examples) in zip(own, tables, strict=True):
            one_by_one(make, examples[:1200], y)
            runs = (
                partial(one_by_one, make, examples, y),
                partial(one_by_one, make, examples, y, True),
                partial(in_batch, make, X, y),
            )
            cells.append([seconds(run, 0.1) / len(X) * 1e6 for run in runs])
            if peer and (key := (str(peer()), X.shape)) not in peers:
                # Scaled, for river's models need it; the scaler's time is left out.
                scaled = ((X - X.min()) / X.std() / 2)[:PEER_LIMIT].to_dict("records")
                peers[key] = seconds(partial(one_by_one, peer, scaled, y), 0.1) / len(scaled) * 1e6
            theirs += [peers[key]] if peer else []
        ours = "; ".join("/".join(f"{time:.0f}" for time in cell) for cell in cells)
        met = all(2 * cell[0] <= time for cell, time in zip(cells, theirs, strict=False))
        beside = f"`{peer()}` " + "; ".join(f"{time:.0f}" for time in theirs) if peer else ""
        yield Row(f"`{own[0][0]()}`, µs", ours, beside, "2x" * bool(peer), met if peer else None)
    yield from upkeep(lists[-1], *tables[-1][:2])
    yield from start_up()


def upkeep(models, X, y):
    times = {"`save`": [], "`load`": [], "`pieces` or `centers`": []}
    with tempfile.TemporaryDirectory() as folder:
        for make, _ in models:
            model, path = in_batch(make, X, y), f"{folder}/model"
            supports = getattr(model, "supports", None)
            calls = [partial(sl.save, model, path), partial(sl.load, path, supports)]
            calls += [
                partial(getattr, model, n) for n in ("pieces", "centers") if hasattr(model, n)
            ][:1]
            for found, call in zip(times.values(), calls, strict=False):
                found.append((seconds(call, 0.05) * 1e3, str(model)))
    for what, found in times.items():
        (least, _), (most, name) = min(found), max(found)
        yield Row(f"{what}, 5,000 by 40", f"{least:.1f} to {most:.1f} ms (`{name}`)", "", "", None)


def start_up():
    def run(code, **environment):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)
        return time.perf_counter() - start

    times = [
        min(run(f"import {name}") for _ in range(2)) for name in ("streamlearn", "river.neighbors")
    ]
    yield Row("import", f"{times[0]:.2f} s", f"`river.neighbors` {times[1]:.2f} s", "", None)
    loop = "\nfor i in range(1700): x = {'a': i % 7, 'b': i % 11}; "
    for name, call in {
        "AffineRegressor": "m.predict_one(x); m.learn_one(x, i % 3)",
        "MixtureClassifier": "m.predict_one(x); m.learn_one(x, i % 3)",
        "SupraClassifier": "m.predict_one(x); m.learn_one(x, i % 3)",
        "ChangeDetector": "m.update(i % 7)",
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            code = f"import streamlearn; m = streamlearn.{name}(){loop}{call}"
            first, later = (run(code, NUMBA_CACHE_DIR=folder) for _ in range(2))
        yield Row(
            f"`{name}`, a short program",
            f"{first:.1f} s at first, then {later:.1f} s",
            "",
            "",
            None,
        )
