"""Ten million points through each tracker and a million examples through each learner.

Each runs in a process of its own, which may take only so much more memory than it starts with.
"""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from river import base

import streamlearn as sl
from bench.interfaces import asker
from bench.table import Row
from streamlearn.reuse.linear import Linear

HEADROOM = 300 * 2**20
TENTHS = 10
OFFSET = 1e6  # of every value from 0, so that rounding has a chance to pile up
ANGLES = np.linspace(0, 3, 32)
SUPPORTS = [
    Linear((0, 1), ("a", "b"), np.array([w]), np.array([k % 5 / 2 - 1 - OFFSET * w.sum()]))
    for k, w in enumerate(np.c_[np.cos(ANGLES), np.sin(ANGLES)])
]
MODELS = {
    "SignalTracker": [{}, {"tolerance": 4}, {"max_pieces": 9}],
    "CurveTracker": [{}, {"tolerance": 5}, {"tolerance": 5, "bezier": True}, {"max_pieces": 9}],
    "ChangeDetector": [{}],
    **{name: [{}] for name in ("AffineRegressor", "RBFRegressor", "MixtureClassifier")},
    **{name: [{}] for name in ("MixtureDensity", "MixtureAnomalyDetector", "MixtureClusterer")},
    "ConstraintSurface": [{}],
    **{f"{name}Classifier": [{"supports": SUPPORTS}] for name in ("HNN", "CMAP", "Supra")},
}


def track(model, tenth):
    """Returns the pieces or alerts in that tenth, or under a budget those so far."""
    t = tenth * 10**6 + np.arange(10**6)
    waves = 100 * np.c_[np.sin(t / 500), np.cos(t / 300)]
    values = OFFSET + waves + np.random.default_rng(tenth).normal(size=waves.shape)
    if isinstance(model, sl.ChangeDetector):
        return len(model.update_many(values[:, 0] - waves[:, 0] + 9 * (t // 10_000 % 2)))
    is_curve = isinstance(model, sl.CurveTracker)
    model.update_many(values) if is_curve else model.update_many(t, values[:, 0])
    return len(model.take_settled() or model.pieces)


def learn(model, tenth):
    """Returns the error on fixed examples, or the mean answer where there is no target."""

    def sample(size, seed):
        X = pd.DataFrame(np.random.default_rng(seed).normal(size=(size, 2)), columns=["a", "b"])
        y = np.sin(2 * X.a) + X.b + np.random.default_rng(seed + 99).normal(0, 0.1, size)
        return X + OFFSET, y > 0 if isinstance(model, base.Classifier) else y

    X, y = sample(10**5, tenth)
    model.learn_many(X, y) if model._supervised else model.learn_many(X)
    X, y = sample(2000, 50)
    said = asker(model, "_many")(X)
    if isinstance(model, sl.ConstraintSurface):
        return np.abs((said - X).to_numpy()).mean()
    return np.abs(said.astype(float) - y).mean() if model._supervised else said.mean()


def run(name, settings):
    model, found = getattr(sl, name)(**settings), []
    step = learn if hasattr(model, "learn_many") else track
    for tenth in range(TENTHS):
        start = time.process_time()
        result = step(model, tenth)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        found.append((time.process_time() - start, peak, result))
        if tenth == 0:
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + HEADROOM, resource.RLIM_INFINITY))
    return found[1], found[-1]


def rows(data: Path) -> Iterator[Row]:
    cases = [(name, settings) for name, each in MODELS.items() for settings in each]
    with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
        for (name, settings), (early, late) in zip(
            cases, pool.map(run, *zip(*cases, strict=True)), strict=True
        ):
            given = ", ".join(
                f"{key}={value}" for key, value in settings.items() if key != "supports"
            )
            spans = zip(early, late, (".2f", ".0f", ".3g"), (" s", " MB", ""), strict=True)
            ours = "; ".join(f"{a:{form}} to {b:{form}}{unit}" for a, b, form, unit in spans)
            yield Row(
                f"`{name}({given})`",
                ours,
                "",
                "flat",
                late[0] < 1.5 * early[0] and late[1] < 1.1 * early[1],
            )
