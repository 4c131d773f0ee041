"""BallTree, BallTreeSearch and BumpTree beside other trees and scans."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numba import njit
from river import neighbors
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import BallTree as ScikitTree

from bench.table import Row, ratio_row, seconds, speed_row
from examples.figure4 import METHODS, clustered, uniform
from streamlearn import BallTree, BallTreeSearch, BumpTree
from streamlearn.trees.bumptree import sum_bumps

TABLES = {
    "classification": ("letter", "pendigits", "elec2"),
    "regression": ("california_housing", "kin8nm", "elevators"),
}
QUERIES, MOST_ROWS, K, WINDOW, RUNS = 1000, 20_000, 5, 1000, 4


def tables(data):
    for task, names in TABLES.items():
        for name in names:
            table = pl.read_csv(data / task / f"{name}.csv.gz", infer_schema_length=None)
            table = table.drop_nulls().head(MOST_ROWS)
            yield task, table[:, :-1].select(pl.selectors.numeric().cast(float)), table[:, -1]


def volume_rows():
    for make in (clustered, uniform):
        sets = [make(np.random.default_rng(seed), 500) for seed in range(10)]
        volumes = {name: np.array([f(*balls) for balls in sets]) for name, f in METHODS.items()}
        ours = volumes.pop("best-first merging")
        for name, theirs in volumes.items():
            target = 0.75 if (make, name) == (clustered, "median split") else None
            yield ratio_row(f"volume, 500 {make.__name__} balls", name, list(ours / theirs), target)


def nearest_rows(data):
    peers = {"scikit-learn's BallTree": ScikitTree, "cKDTree": cKDTree}
    queries, builds, exact = {name: [] for name in peers}, {name: [] for name in peers}, True
    for _, table, _ in tables(data):
        points = np.random.default_rng(0).permutation(table.to_numpy())
        asked, points = points[:QUERIES], points[QUERIES:]
        start, tree = time.perf_counter(), BallTree(points)
        built = (time.perf_counter() - start) / len(points)
        truth = np.sort(np.partition(cdist(asked, points), K)[:, :K])
        exact &= np.allclose(tree.nearest(asked, K)[0], truth, rtol=1e-12, atol=0)
        ours = seconds(partial(tree.nearest, asked, K)) / QUERIES
        for name, peer in peers.items():
            queries[name].append((ours, seconds(partial(peer(points).query, asked, K)) / QUERIES))
            builds[name].append((built, seconds(partial(peer, points)) / len(points)))
    yield Row("`nearest`, distances", "equal" if exact else "differ", "brute force", "equal", exact)
    for name, target in zip(peers, (3, None), strict=True):
        yield speed_row(f"`nearest`, k = {K}", name, queries[name], target, "query")
        yield speed_row("build", name, builds[name], None)


def stream(kind, engine, examples):
    """The answers, and the seconds for one example, once the window is full."""
    model, answers = kind(engine=engine), []
    for x, y in examples[:WINDOW]:
        model.learn_one(x, y)
    start = time.perf_counter()
    for x, y in examples[WINDOW:]:
        answers.append(model.predict_one(x))
        model.learn_one(x, y)
    return answers, (time.perf_counter() - start) / len(answers)


def engine_rows(data):
    for task, kind in zip(TABLES, (neighbors.KNNClassifier, neighbors.KNNRegressor), strict=True):
        times, differ = [], 0
        for table, targets in (each[1:] for each in tables(data) if each[0] == task):
            examples = list(zip(table.to_dicts(), targets, strict=True))[: 3 * WINDOW]
            engines = BallTreeSearch(WINDOW), neighbors.LazySearch(WINDOW)
            runs = [[stream(kind, engine, examples) for engine in engines] for _ in range(RUNS)]
            (ours, fast), (theirs, slow) = (
                min(each, key=lambda run: run[1]) for each in zip(*runs, strict=True)
            )
            times.append((fast, slow))
            differ += sum(a != b for a, b in zip(ours, theirs, strict=True))
        yield speed_row(f"{kind.__name__}, predict and learn", "LazySearch", times, 10, "row")
        yield Row(f"{kind.__name__}, answers", f"{differ} differ", "LazySearch", "0", not differ)


def growth_row():
    points = np.random.default_rng(0).random((50_000, 5))
    small, large = (seconds(partial(BallTree, points[:n])) for n in (5000, 50_000))
    ours = f"{large:.2g} s: {large / small:.3g} times as long"
    return Row("build, 50,000 points", ours, f"5,000 points {small:.2g} s", "", None)


@njit
def scan(bumps, ids, points, sums):
    for i in range(len(points)):
        sums[i] = sum_bumps(bumps, ids, points[i])


def bump_rows():
    """Bumps in a unit cube, a quarter as wide as their spacing, against the same sum over all."""
    for d in (2, 5, 10):
        random, gains = np.random.default_rng(d), {}
        for n in (2**power for power in range(1, 14)):
            means, width = random.random((n, d)), n ** (-1 / d) / 4
            tree = BumpTree(means, (width * random.uniform(0.5, 1, (n, d))) ** 2, np.ones(n) / n)
            points = means[random.integers(n, size=500)] + random.normal(0, width, (500, d))
            ours = partial(tree.evaluate, points)
            theirs = partial(scan, tree._bumps(), np.arange(n), points, np.empty(len(points)))
            ours(), theirs()
            gains[n] = seconds(theirs, 0.05) / seconds(ours, 0.05)
        lost = max((n for n, gain in gains.items() if gain <= 1), default=1)
        wins = "never faster" if lost == n else f"faster from {2 * lost:,} bumps"
        ours = f"{wins}; {gains[n]:.3g}x at {n:,}"
        yield Row(f"`BumpTree.evaluate`, {d} dimensions", ours, "a compiled scan", "", None)


def rows(data: Path) -> Iterator[Row]:
    yield from volume_rows()
    yield from nearest_rows(data)
    yield growth_row()
    yield from engine_rows(data)
    yield from bump_rows()
