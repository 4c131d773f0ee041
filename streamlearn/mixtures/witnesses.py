"""What a mixture classifier knows beside its Gaussians: recent examples, by rank.

Gaussians lose where a feature is skewed or irrelevant, or the boundary is fine. Ranks are blind to
skew, and three cheap models of them cover the rest: neighbours, a line, and a sum of one curve for
each feature.
"""

import math
from typing import NamedTuple

import numpy as np

from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, helper, kernel, record

CAPACITY = 2000  # examples remembered. More is slower, and a little better.
_EDGES = 17  # quantiles kept for each feature
KNOTS = 6  # of each feature's curve
_SHRINKAGE = 0.1  # examples, for each feature, by which the line takes them to be independent
_RELEVANCE = 0.4  # power of a feature's explained share in distances; 0 would count all alike
_REFIT = 500  # the most examples between refits

TALLY = record(seen="i8", held="i8", cursor="i8", next_refit="i8", last="i8")
CLASS = record(held="i8", lately="f8", bias="f8")


class Witnesses(NamedTuple):
    tally: Array
    classes: Array
    rows: Array  # the examples, their classes, and their weighted ranks, one a column
    labels: Array
    places: Array
    edges: Array
    weights: Array  # of each feature in a distance
    line: Array  # a row for each class
    curves: Array  # for each feature, knot and class: the height, and its summed squared gradients


def new_witnesses() -> Witnesses:
    tally = np.zeros(1, TALLY)
    arrays = np.zeros((1, 0)), np.zeros(1, np.int64), np.zeros((0, 1), np.float32)
    models = np.zeros((0, _EDGES)), np.zeros(0), np.zeros((0, 0)), np.zeros((0, KNOTS, 2, 0))
    return Witnesses(tally, np.zeros(0, CLASS), *arrays, *models)


def with_room(known: Witnesses, dims: int, classes: int, examples: int) -> Witnesses:
    examples = min(examples, CAPACITY)
    return Witnesses(
        known.tally,
        grown(known.classes, (classes,)),
        grown(known.rows, (examples, dims), math.nan),
        grown(known.labels, (examples,)),
        grown(known.places, (dims, examples)),
        grown(known.edges, (dims, 0)),
        grown(known.weights, (dims,)),
        grown(known.line, (classes, dims)),
        grown(known.curves, (dims, 0, 0, classes)),
    )


@helper
def rank(edges: Array, value: float) -> float:
    """From -0.5 to 0.5, between the quantiles; the middle of a run of equal ones; 0 if missing."""
    below = level = 0
    for edge in edges:
        below, level = below + (edge < value), level + (edge <= value)
    if math.isnan(value) or edges[0] == edges[-1]:
        return 0.0
    if level > below:
        position = (below + level - 1) / 2
    elif 0 < below < len(edges):
        position = below - (edges[below] - value) / (edges[below] - edges[below - 1])
    else:
        position = min(below, len(edges) - 1)
    return position / (len(edges) - 1) - 0.5


@helper
def remember(known: Witnesses, row: Array, ranks: Array, label: int) -> None:
    """Take the place of the oldest example that is not of a rare class."""
    tally, classes = known.tally[0], known.classes
    at = tally.held
    if at == CAPACITY:
        while 2 * classes[known.labels[tally.cursor]].held * len(classes) < CAPACITY:
            tally.cursor = (tally.cursor + 1) % CAPACITY
        at, tally.cursor = tally.cursor, (tally.cursor + 1) % CAPACITY
        classes[known.labels[at]].held -= 1
    tally.held = max(tally.held, at + 1)
    known.labels[at] = label
    classes[label].held += 1
    for k in range(len(row)):
        known.rows[at, k], known.places[k, at] = row[k], ranks[k] * known.weights[k]


@kernel
def _rank_all(edges: Array, rows: Array, out: Array) -> None:
    for i in range(len(rows)):
        for k in range(len(edges)):
            out[i, k] = rank(edges[k], rows[i, k])


def refit(known: Witnesses) -> None:
    """Work out the quantiles, the features' weights and the line from the remembered examples."""
    tally = known.tally[0]
    tally.next_refit = tally.seen + min(tally.seen // 4 + 1, _REFIT)
    rows, labels = known.rows[: tally.held], known.labels[: tally.held]
    size, dims = rows.shape
    if not size:
        return
    ordered = np.sort(rows.T, axis=1)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    picks = np.rint(np.outer(np.maximum(counts - 1, 0), np.linspace(0, 1, _EDGES))).astype(int)
    known.edges[:] = np.nan_to_num(np.take_along_axis(ordered, picks, axis=1))
    ranks = np.empty(rows.shape)
    _rank_all(known.edges, rows, ranks)

    members = np.arange(len(known.classes))[:, None] == labels
    sizes = members.sum(axis=1)
    means = members @ ranks / np.maximum(sizes, 1)[:, None]
    offsets = ranks - means[labels]
    within, spare = offsets.T @ offsets, size - np.count_nonzero(sizes)
    doubt = _SHRINKAGE * dims + 1
    shrunk = (within + np.eye(dims) * doubt / 12) / (spare + doubt)
    known.line[:] = np.linalg.solve(shrunk, means.T).T
    known.classes["bias"] = np.log(sizes + 0.5) - (known.line * means).sum(axis=1) / 2

    # A feature counts by how much of its rank, or of its rank's size, the class explains.
    sizes_explained = members @ np.abs(ranks) / np.maximum(sizes, 1)[:, None]
    between = sizes @ (means - ranks.mean(axis=0)) ** 2
    between += sizes @ (sizes_explained - np.abs(ranks).mean(axis=0)) ** 2
    shares = (between + len(sizes) / 12) / (within.diagonal() + size * 0.01 + 1)
    known.weights[:] = shares**_RELEVANCE
    known.places[:, :size] = (ranks * known.weights).T
