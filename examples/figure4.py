"""Redraw Figure 4 of Omohundro (1992): the volume of balltrees built in four ways.

The paper does not define its baselines, so these are ours. In all of them a node is the least ball
around its two children, and the volume is that of the inner nodes.
"""

import argparse
import math
from functools import reduce
from itertools import accumulate

import numpy as np
from matplotlib.figure import Figure

from streamlearn import BallTree

DIMENSIONS = 5
UNIT_BALL = math.pi ** (DIMENSIONS / 2) / math.gamma(DIMENSIONS / 2 + 1)


def uniform(random, n):
    """The paper's balls."""
    return random.random((n, DIMENSIONS)), random.uniform(0, 0.1, n)


def clustered(random, n):
    sites = random.random((10, DIMENSIONS))
    centers = sites[random.integers(10, size=n)] + random.normal(0, 0.03, (n, DIMENSIONS))
    return centers, random.uniform(0, 0.02, n)


def around(a, b):
    apart = math.dist(a[0], b[0])
    if apart <= abs(a[1] - b[1]):
        return a if a[1] >= b[1] else b
    radius = (apart + a[1] + b[1]) / 2
    share = (radius - a[1]) / apart
    return [x + share * (y - x) for x, y in zip(a[0], b[0], strict=True)], radius


def size(ball):
    return UNIT_BALL * ball[1] ** DIMENSIONS


def split(balls, cut):
    """The ball and the volume of a tree that is built by cutting in two, again and again."""
    if len(balls) == 1:
        return balls[0], 0.0
    halves, volumes = zip(*(split(part, cut) for part in cut(balls)), strict=True)
    ball = reduce(around, halves)
    return ball, sum(volumes) + size(ball)


def at_median(balls):
    """At the median of the axis along which the centres spread most."""
    axis = np.ptp([center for center, _ in balls], axis=0).argmax()
    balls = sorted(balls, key=lambda ball: ball[0][axis])
    return balls[: len(balls) // 2], balls[len(balls) // 2 :]


def at_least_volume(balls):
    """At the axis and place where balls grown over the two sides have least volume."""
    cuts = []
    for axis in range(DIMENSIONS):
        row = sorted(balls, key=lambda ball: ball[0][axis])
        before, after = list(accumulate(row, around)), list(accumulate(row[::-1], around))[::-1]
        cuts += [(size(before[i - 1]) + size(after[i]), axis, i, row) for i in range(1, len(row))]
    *_, i, row = min(cuts)
    return row[:i], row[i:]


def splitting(cut):
    return lambda centers, radii: split(list(zip(centers.tolist(), radii, strict=True)), cut)[1]


def incremental(centers, radii):
    """Each ball in turn goes where it adds least volume, and the path above it is rotated."""
    tree = BallTree()
    for center, radius in zip(centers, radii, strict=True):
        tree.insert(center, radius)
    return tree.volume


METHODS = {
    "top-down": splitting(at_least_volume),
    "median split": splitting(at_median),
    "incremental": incremental,
    "best-first merging": lambda centers, radii: BallTree(centers, radii).volume,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5, help="sets of balls for each mean")
    draws, counts = parser.parse_args().draws, (10, 50, 100, 200, 300, 400, 500)
    figure, random = Figure(figsize=(11, 4.5), layout="constrained"), np.random.default_rng(0)
    for axes, make in zip(figure.subplots(1, 2), (uniform, clustered), strict=True):
        sets = [[make(random, n) for _ in range(draws)] for n in counts]
        for (name, method), style in zip(METHODS.items(), ("^-", "s-", "v-", ".--"), strict=True):
            volumes = [np.mean([method(*balls) for balls in each]) for each in sets]
            axes.plot(counts, volumes, style, label=name)
            print(f"{make.__name__}, {name}: {volumes[-1]:.4g}")
        axes.set(title=f"{make.__name__.capitalize()} balls in five dimensions", ylim=0)
        axes.set(xlabel="number of balls", ylabel="total volume of the inner nodes")
        axes.legend()
    figure.savefig("figure4.png")


if __name__ == "__main__":
    main()
