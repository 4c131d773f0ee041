"""ConstraintSurface beside the nearest of all the remembered examples."""

import pickle
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from bench.table import Row, seconds, speed_row
from streamlearn.mixtures.surface import ConstraintSurface
from streamlearn.numerics.compile import Array

_NOISE = 0.02


def _sphere(rng: np.random.Generator, size: int, dims: int) -> Array:
    points = rng.normal(size=(size, dims))
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


def _helix(rng: np.random.Generator, size: int) -> Array:
    t = rng.uniform(-6, 6, size)
    return np.column_stack([np.cos(t), np.sin(t), t / 5])


def _hand(angles: Array) -> Array:
    turns = np.cumsum(angles, axis=1)
    return np.column_stack([np.cos(turns) @ [1, 0.7], np.sin(turns) @ [1, 0.7]])


def _learnt(points: Array) -> ConstraintSurface:
    model = ConstraintSurface()
    model.learn_many(pd.DataFrame(points))
    return model


def _examples(points: Array) -> list[dict[int, float]]:
    return [dict(enumerate(point)) for point in points.tolist()]


def _projection(name: str, draw: Callable[[int], Array], rng: np.random.Generator) -> Iterator[Row]:
    points, asked = draw(10_000), draw(500)
    points += rng.normal(0, _NOISE, points.shape)
    asked += rng.normal(0, 2.5 * _NOISE, asked.shape)
    model, tree, truth = _learnt(points), cKDTree(points), cKDTree(draw(1_000_000))
    examples = _examples(asked)
    feet = [list(model.transform_one(x).values()) for x in examples]
    means = points[tree.query(asked, 10)[1]].mean(axis=1)
    ours, theirs = (truth.query(each)[0].mean() for each in (feet, means))
    what = f"{name}: mean distance of a projection from the truth"
    yield Row(what, f"{ours:.4f}", f"mean of 10 nearest {theirs:.4f}", "", None)
    mine = seconds(lambda: [model.transform_one(x) for x in examples])
    peer = seconds(lambda: [points[tree.query(point, 10)[1]].mean(axis=0) for point in asked])
    yield speed_row(f"{name}: transform_one", "cKDTree", [(mine / 500, peer / 500)], None)


def _arm(rng: np.random.Generator) -> Iterator[Row]:
    angles = rng.uniform([-1.5, -2.5], [1.5, 2.5], (10_500, 2))
    points = np.column_stack([_hand(angles), angles])
    points, goals = points[500:], points[:500, :2]
    model, tree, examples = _learnt(points), cKDTree(points[:, :2]), _examples(goals)
    found = np.array([list(model.complete_one(x).values())[2:] for x in examples])
    near = points[tree.query(goals, 5)[1], 2:]
    ours, one, five = (
        np.linalg.norm(_hand(each) - goals, axis=1).mean()
        for each in (found, near[:, 0], near.mean(axis=1))
    )
    peers = f"nearest {one:.4f}, mean of 5 nearest {five:.4f}"
    yield Row("arm: mean miss of the hand", f"{ours:.4f}", peers, "", None)
    mine = seconds(lambda: [model.complete_one(x) for x in examples])
    peer = seconds(lambda: [points[tree.query(goal)[1]] for goal in goals])
    yield speed_row("arm: complete_one", "cKDTree", [(mine / 500, peer / 500)], None)


def _million(rng: np.random.Generator) -> Iterator[Row]:
    model, times, sizes = ConstraintSurface(), [], []
    for _ in range(10):
        examples = _examples(_sphere(rng, 100_000, 3) + rng.normal(0, _NOISE, (100_000, 3)))
        start = time.process_time()
        for x in examples:
            model.learn_one(x)
        times.append((time.process_time() - start) * 10)
        sizes.append(len(pickle.dumps(model)) / 1000)
    what = "a million examples, second and last tenth"
    yield Row(
        f"{what}: learn_one",
        f"{times[1]:.1f} and {times[-1]:.1f} µs",
        "",
        "flat",
        times[-1] < 1.5 * times[1],
    )
    ours = f"{sizes[1]:.0f} and {sizes[-1]:.0f} kB"
    yield Row(f"{what}: pickle", ours, "", "flat", sizes[-1] < 1.5 * sizes[1])


def rows(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield from _projection("circle", lambda size: _sphere(rng, size, 2), rng)
    yield from _projection("sphere", lambda size: _sphere(rng, size, 3), rng)
    yield from _projection("helix", lambda size: _helix(rng, size), rng)
    yield from _arm(rng)
    yield from _million(rng)
