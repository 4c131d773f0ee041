"""MixtureClassifier beside river's classifiers."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from river import neighbors

from bench.affine import flatness_row, learnt
from bench.classification_sets import best_river, groups, test_then_train
from bench.table import Row, ratio_row, speed_row
from streamlearn import MixtureClassifier

TARGETS = {"letters": (0.55, 0.55), "developed": (0.85, 1.2), "kept back": (0.85, 1.2)}


def rows(data: Path) -> Iterator[Row]:
    grouped = groups(data)
    sets = {name: examples for group in grouped.values() for name, examples in group.items()}
    test_then_train(MixtureClassifier(), sets["letter"][:1000])
    ours = {name: test_then_train(MixtureClassifier(), examples) for name, examples in sets.items()}
    with ProcessPoolExecutor(2) as pool:
        best = dict(zip(sets, pool.map(best_river, sets.values()), strict=True))
    for group, names in grouped.items():
        ratios, (mean, most) = {n: ours[n][0] / best[n] for n in names}, TARGETS.get(group, (0, 0))
        yield ratio_row(f"error, {group}", "the best of river", list(ratios.values()), mean)
        each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        met = max(ratios.values()) <= most if most else None
        yield Row("each of those", each, "", f"{most or ''}", met)
    knn = neighbors.KNNClassifier(engine=neighbors.LazySearch(1000))
    times = [
        (ours[n][1], test_then_train(knn.clone(), sets[n])[1]) for n in sets if len(sets[n]) > 2000
    ]
    yield speed_row("predict and learn, 2 to 64 features", "`KNNClassifier`", times, 5, "example")

    def learn(size):
        X = np.random.default_rng(0).normal(size=(size, 8))
        frame, y = pl.DataFrame(X), np.digitize(np.hypot(X[:, 0], X[:, 1]), [0.9, 1.5])
        return lambda: learnt(MixtureClassifier(), frame, y)

    yield flatness_row("1e5 to 1e6 examples", learn)
