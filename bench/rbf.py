"""RBFRegressor beside networks with k-means centres, and river's KNNRegressor."""

import runpy
from pathlib import Path

import numpy as np
from river import neighbors, preprocessing
from sklearn.cluster import KMeans

from bench import regression_sets
from bench.table import Row, ratio_row, speed_row
from streamlearn import RBFRegressor

FUNCTIONS = {
    "sigmoid": lambda x, y: 1 / (1 + np.exp(-x / 0.2)),
    "waves": lambda x, y: np.sin(3 * x) * np.cos(2 * y),
    "peak": lambda x, y: np.exp(-8 * ((x - 0.4) ** 2 + (y + 0.3) ** 2)),
    "slanted ridge": lambda x, y: np.tanh(3 * (x + y)),
    "ripple": lambda x, y: np.cos(4 * np.hypot(x, y)),
}
EXAMPLES, NOISE = 4000, 0.01


def figure2():
    draw = runpy.run_path(str(Path(__file__).parents[1] / "examples/figure2.py"))["draw"]
    medians = np.median([draw(seed)[2] for seed in range(200)], axis=0)
    for name, (ours, theirs), target in zip(("training", "test"), medians.T, (8, 1.5), strict=True):
        what, ratio = f"Figure 2, median {name} error of 200 draws", float(theirs / ours)
        cells = f"{ours:.2g}: {ratio:.1f}x lower", f"k-means {theirs:.2g}", f"{target}x"
        yield Row(what, *cells, ratio >= target)


def kmeans_error(train, targets, test, truth, count):
    """The test RMSE of a batch fit, at whichever width is best for the test points."""
    centers = KMeans(count, n_init=3, random_state=0).fit(train).cluster_centers_
    squares = [((points[:, None] - centers) ** 2).sum(axis=2) for points in (train, test)]
    errors = []
    for width in np.geomspace(0.1, 3, 16):
        known, asked = (np.c_[np.ones(len(s)), np.exp(-s / (2 * width**2))] for s in squares)
        errors.append(np.sqrt(np.mean((asked @ np.linalg.lstsq(known, targets)[0] - truth) ** 2)))
    return min(errors)


def smooth():
    ratios, times = [], []
    for seed, function in enumerate(FUNCTIONS.values()):
        random = np.random.default_rng(seed)
        train, test = random.uniform(-1, 1, (2, EXAMPLES, 2))
        targets, truth = function(*train.T) + random.normal(0, NOISE, EXAMPLES), function(*test.T)
        examples = [({"x": x, "y": y}, z) for x, y, z in np.c_[train, targets].tolist()]
        for count in (12, 24, 40):
            model = RBFRegressor(max_centers=count)
            taken = regression_sets.test_then_train(model, examples)[1]
            misses = [model.predict_one({"x": x, "y": y}) for x, y in test.tolist()] - truth
            theirs = kmeans_error(train, targets, test, truth, count)
            ratios.append(float(np.sqrt(np.mean(misses**2)) / theirs))
        times.append(
            (taken, regression_sets.test_then_train(neighbors.KNNRegressor(), examples)[1])
        )
    yield ratio_row("smooth 2-D functions, RMSE ratio", "k-means, best width", ratios, 0.7)
    yield speed_row("the same, predict and learn", "KNNRegressor", times, 1, "row")


def real(data):
    ratios, times = [], []
    for _, examples in regression_sets.tables(data):
        peer = preprocessing.StandardScaler() | neighbors.KNNRegressor()
        ours, theirs = (
            regression_sets.test_then_train(m, examples) for m in (RBFRegressor(), peer)
        )
        ratios.append(ours[0] / theirs[0])
        times.append((ours[1], theirs[1]))
    yield ratio_row("real sets, RMSE ratio", "scaled KNNRegressor", ratios, None)
    yield speed_row("the same, predict and learn", "scaled KNNRegressor", times, None, "row")


def rows(data):
    yield from figure2()
    yield from smooth()
    yield from real(data)
