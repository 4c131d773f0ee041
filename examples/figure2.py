"""Figure 2 of Omohundro's "Best-First Model Merging for Dynamic Learning and Recognition" (1992).

Six Gaussian basis functions learn a sigmoid in x from 21 examples, with centres chosen by merging
and by k-means. One draw says little, so this shows a typical one beside the centres and errors of
many. Needs scikit-learn. Writes figure2.png, or FILE.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

from streamlearn import RBFRegressor

EXAMPLES, CENTERS, WIDTH = 21, 6, 0.4
COLOURS = {"merging": "#d1401f", "k-means": "#1560d4"}


def sigmoid(x):
    return 1 / (1 + np.exp(-x / 0.4))


def basis(points, centers):
    squares = ((points[:, None] - centers) ** 2).sum(axis=2)
    return np.c_[np.ones(len(points)), np.exp(-squares / (2 * WIDTH**2))]


def draw(seed):
    """The examples, and each method's centres and its mean squared training and test errors."""
    points = np.random.default_rng(seed).normal((-0.5, 0), 0.4, (EXAMPLES + 500, 2))
    targets, train = sigmoid(points[:, 0]), points[:EXAMPLES]
    examples = [{"x": x, "y": y} for x, y in points.tolist()]

    model = RBFRegressor(max_centers=CENTERS, width=WIDTH)
    for x, target in zip(examples[:EXAMPLES], targets, strict=False):
        model.learn_one(x, target)
    merged = np.array([(center["x"], center["y"]) for center in model.centers])

    means = KMeans(CENTERS, n_init=3, random_state=seed).fit(train).cluster_centers_
    weights = np.linalg.lstsq(basis(train, means), targets[:EXAMPLES])[0]

    predictions = [model.predict_one(x) for x in examples], basis(points, means) @ weights
    squares = (np.array(predictions) - targets) ** 2
    errors = np.c_[squares[:, :EXAMPLES].mean(axis=1), squares[:, EXAMPLES:].mean(axis=1)]
    return train, np.array([merged, means]), errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="figure2.png", metavar="FILE")
    parser.add_argument("--draws", type=int, default=200)
    arguments = parser.parse_args()
    points, centers, errors = map(np.array, zip(*map(draw, range(arguments.draws)), strict=True))
    medians = np.median(errors, axis=0)
    typical = np.abs(np.log(errors / medians)).sum(axis=(1, 2)).argmin()

    figure = Figure(figsize=(13, 4.4), layout="constrained")
    one, places, spread = figure.subplots(1, 3)
    x = np.linspace(-2, 1.5, 100)
    one.imshow([sigmoid(x)], "Greys", vmin=0, vmax=3, extent=(-2, 1.5, -1.5, 1.5), aspect="auto")
    one.plot(*points[typical].T, "k.", label="examples")
    for at, (name, colour) in enumerate(COLOURS.items()):
        one.plot(*centers[typical, at].T, "^x"[at], color=colour, ms=9, mfc="none", label=name)
        places.hist(centers[:, at, :, 0].ravel(), x[::4], histtype="step", color=colour, label=name)
        spread.loglog(*errors[:, at].T, ".", color=colour, alpha=0.3)
        spread.plot(*medians[at], "o", color=colour, mec="k", ms=11, zorder=3, label=name)
    one.set(title="A typical draw, shaded by the sigmoid", xlabel="x", ylabel="y")
    places.set(title=f"Centres in {arguments.draws} draws", xlabel="x", ylabel="centres")
    spread.set(title="Mean squared errors, and their medians", xlabel="training", ylabel="test")
    for axes in (one, places, spread):
        axes.legend()
    for name, (ours, theirs) in zip(("training", "test"), medians.T, strict=True):
        print(f"median {name} error: merging {ours:.2g}, k-means {theirs:.2g}", end=" ")
        print(f"({theirs / ours:.1f} times as much)")
    figure.savefig(arguments.file)
    print(f"Wrote {arguments.file}.")


if __name__ == "__main__":
    main()
