"""AffineRegressor beside river's regressors."""

import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from river import neighbors

from bench.regression_sets import FIRST_SCORED, peers, river_streams, tables, test_then_train
from bench.table import Row, ratio_row, seconds, speed_row
from streamlearn import AffineRegressor


def best_river(examples):
    return np.nanmin([test_then_train(model, examples)[0] for _, model in peers()])


def covered(examples):
    model, hits = AffineRegressor(), []
    for x, y in examples:
        low, high = model.predict_interval_one(x)
        hits.append(low <= y <= high)
        model.learn_one(x, y)
    return np.mean(hits[FIRST_SCORED:])


def generated(function, size, dims):
    random = np.random.default_rng(dims)
    X = random.uniform(-1, 1, (size, dims))
    return pl.DataFrame(X), function(X) + random.normal(0, 0.1, size)


def learnt(model, X, y):
    for start in range(0, len(y), 10_000):
        model.learn_many(X[start : start + 10_000], y[start : start + 10_000])
    return model


def flatness_row(what, learn, sizes=(10**5, 10**6)):
    """`learn(n)` gives a call that learns n examples."""
    times, peaks = [], []
    for size in sizes:
        run = learn(size)
        tracemalloc.start()
        times.append(seconds(run) / size)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    ours = f"{times[0] * 1e6:.0f} to {times[1] * 1e6:.0f} µs; {peaks[0]:.1f} to {peaks[1]:.1f} MB"
    return Row(what, ours, "", "flat", times[1] < 1.3 * times[0] and peaks[1] < 1.3 * peaks[0])


def rows(data: Path) -> Iterator[Row]:
    real, held_out = dict(tables(data)), dict(river_streams())
    sets = real | held_out
    test_then_train(AffineRegressor(), sets["kin8nm"][:2000])
    ours = {name: test_then_train(AffineRegressor(), examples) for name, examples in sets.items()}
    with ProcessPoolExecutor(2) as pool:
        best = dict(zip(sets, pool.map(best_river, sets.values()), strict=True))
    for what, names, mean, most in (
        ("real sets", real, 0.7, 0.92),
        ("river's streams", held_out, 0.85, 1.02),
    ):
        ratios = {name: ours[name][0] / best[name] for name in names}
        yield ratio_row(f"RMSE, {what}", "the best of river", list(ratios.values()), mean)
        each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        yield Row("each of those", each, "", f"{most}", max(ratios.values()) <= most)
    times = [(ours[n][1], test_then_train(neighbors.KNNRegressor(), real[n])[1]) for n in real]
    yield speed_row("predict and learn, 8 to 32 inputs", "`KNNRegressor`", times, 8, "example")
    shares = list(map(covered, sets.values()))
    ours = f"{min(shares):.1%} to {max(shares):.1%}"
    yield Row(
        "90% intervals cover", ours, "", "88% to 92%", min(shares) >= 0.88 and max(shares) <= 0.92
    )
    for what, function, most in (
        ("a noisy plane", lambda X: X.sum(axis=1), 8),
        ("a plane with one fold", lambda X: 3 * abs(X[:, 0] + X[:, -1] / 2), 16),
    ):
        models = (learnt(AffineRegressor(), *generated(function, 10_000, d)) for d in (1, 2, 5, 10))
        counts = [len(model.pieces) for model in models]
        yield Row(
            f"pieces for {what}, 1, 2, 5 and 10 inputs",
            str(counts)[1:-1],
            "",
            f"{most}",
            max(counts) <= most,
        )

    def learn(size):
        X, y = generated(lambda X: np.sin(3 * X[:, 0]) * X[:, 1], size, 8)
        return lambda: learnt(AffineRegressor(), X, y)

    yield flatness_row("1e5 to 1e6 examples", learn)
