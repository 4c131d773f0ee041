"""Weighing the Gaussians' evidence with the witnesses', by how well each has predicted."""

import math
from typing import NamedTuple

import numpy as np

from streamlearn.mixtures.growth import add_rows, flattery
from streamlearn.mixtures.shapes import State, log_sums
from streamlearn.mixtures.witnesses import KNOTS, Witnesses, rank, remember
from streamlearn.numerics.compile import Array, helper, inlined, kernel
from streamlearn.numerics.linear import cholesky, solve
from streamlearn.numerics.nearest import smallest, squared_distances

# Kinds of evidence, each a score for every class. `SOFT` is the Gaussians' with their confidence
# flattened, and the last two are the latest class and the latest few.
GAUSSIAN, SOFT, NEAREST, VOTE, LINE, CURVES, LAST, LATELY, KINDS = range(9)
_FIRST_WEIGHTS = np.array([0.1, 0.6, 1.0, 0.2, 0.2, 0.3, 0.0, 0.0])
_VOTERS = 12
_CERTAINTY = 15.0  # the most by which one kind can prefer a class, in log odds
_LATELY = 20.0  # examples
# Learning the weights: higher is steadier for both, and slower to follow a change.
_KEEP, _CAUTION = 0.9997, 4.0
_RATE = 0.15  # of learning the curves


class Scales(NamedTuple):
    """The weights of the kinds of evidence, and the curvature of the log loss around them."""

    weights: Array
    curvature: Array


class Work(NamedTuple):
    asked: Array  # the last row, followed by 1 if the evidence is still for it
    ranks: Array
    place: Array
    distances: Array
    chosen: Array
    evidence: Array  # a row for each kind, then the chances, then the curves' own chances
    matrix: Array


def new_scales() -> Scales:
    return Scales(_FIRST_WEIGHTS.copy(), np.zeros((KINDS, KINDS)))


def new_work(dims: int, classes: int, examples: int) -> Work:
    singles = np.zeros(dims, np.float32), np.zeros(examples, np.float32)
    tables = np.zeros((KINDS + 2, classes)), np.zeros((KINDS + 2, KINDS))
    return Work(np.zeros(dims + 1), np.zeros(dims), *singles, np.zeros(_VOTERS, np.int64), *tables)


@helper
def _from_best(scores: Array) -> None:
    best = -1e300
    for score in scores:
        best = max(best, score)
    for c in range(len(scores)):
        scores[c] = max(scores[c], -1e300) - best


@helper
def _softmax(scores: Array, out: Array) -> None:
    total = 0.0
    for c in range(len(scores)):
        out[c] = scores[c]
    _from_best(out)
    for c in range(len(out)):
        out[c] = math.exp(out[c])
        total += out[c]
    for c in range(len(out)):
        out[c] /= total


@helper
def _ask_neighbours(known: Witnesses, work: Work, row: Array) -> None:
    distances, nearest, votes = (
        work.distances[: known.tally[0].held],
        work.evidence[NEAREST],
        work.evidence[VOTE],
    )
    for k in range(len(row)):
        work.place[k] = work.ranks[k] * known.weights[k]
    squared_distances(known.places, work.place, distances)
    for k in range(len(row)):
        if math.isnan(row[k]):
            for i in range(len(distances)):
                distances[i] = max(distances[i] - known.places[k, i] ** 2, 0)
    for c in range(len(nearest)):
        nearest[c], votes[c] = 1e30, 0.0
    for i in range(len(distances)):
        if distances[i] < nearest[known.labels[i]]:
            nearest[known.labels[i]] = distances[i]
    count = smallest(distances, work.chosen)
    for k in range(count):
        votes[known.labels[work.chosen[k]]] += 1 / (1 + k / 4)
    least, step = distances[work.chosen[0]], 0.2 * distances[work.chosen[count - 1]] + 1e-9
    for c in range(len(nearest)):
        nearest[c] = max(math.log((least + step) / (nearest[c] + step)), -4.0)
        votes[c] = math.log(votes[c] + 0.3)


@inlined
def _knot(position: float) -> tuple[int, float]:
    """The knot before a rank, and how far it is towards the next."""
    along = (position + 0.5) * (KNOTS - 1)
    knot = min(int(along), KNOTS - 2)
    return knot, along - knot


@helper
def _hear(
    pool: State, known: Witnesses, scales: Scales, work: Work, row: Array, holder: int
) -> None:
    """Write the evidence and the chances for a row, unless it is the one last asked about.

    `holder` is the class whose Gaussians have learnt the row already, or -1.
    """
    asked, evidence, classes = work.asked, work.evidence, known.classes
    same = asked[-1] == 1
    for k in range(len(row)):
        same &= asked[k] == row[k]
        asked[k] = row[k]
    if same:
        return
    asked[-1] = 1
    for k in range(len(row)):
        work.ranks[k] = rank(known.edges[k], row[k])
    log_sums(pool, row, evidence[GAUSSIAN])
    if holder >= 0:
        evidence[GAUSSIAN, holder] -= flattery(pool, holder)
    _ask_neighbours(known, work, row)
    for c in range(len(classes)):
        evidence[LINE, c], evidence[CURVES, c] = classes[c].bias, 0.0
        for k in range(len(row)):
            evidence[LINE, c] += known.line[c, k] * work.ranks[k]
        evidence[LAST, c], evidence[LATELY, c] = c == known.tally[0].last, classes[c].lately
    for k in range(len(row)):
        knot, along = _knot(work.ranks[k])
        before, after = known.curves[k, knot, 0], known.curves[k, knot + 1, 0]
        for c in range(0 if math.isnan(row[k]) else len(classes)):
            evidence[CURVES, c] += before[c] + along * (after[c] - before[c])
    _softmax(evidence[CURVES], evidence[KINDS + 1])
    for kind in (GAUSSIAN, LINE, CURVES):
        _from_best(evidence[kind])
    for c in range(len(classes)):
        evidence[SOFT, c] = -min(math.log1p(-evidence[GAUSSIAN, c]), _CERTAINTY / 2)
        evidence[LINE, c] = -min(math.log1p(-evidence[LINE, c]), _CERTAINTY / 2)
        evidence[GAUSSIAN, c] = max(evidence[GAUSSIAN, c], -_CERTAINTY)
        evidence[CURVES, c] = max(evidence[CURVES, c], -_CERTAINTY)
        evidence[KINDS, c] = 0.0
        for kind in range(KINDS):
            evidence[KINDS, c] += scales.weights[kind] * evidence[kind, c]
    _softmax(evidence[KINDS], evidence[KINDS])


@kernel
def chances(
    pool: State, known: Witnesses, scales: Scales, work: Work, rows: Array, out: Array
) -> None:
    for i in range(len(rows)):
        _hear(pool, known, scales, work, rows[i], -1)
        for c in range(len(known.classes)):
            out[i, c] = work.evidence[KINDS, c]


@helper
def _reweigh(scales: Scales, work: Work, label: int) -> None:
    """One step of Newton's method on the log loss."""
    evidence, matrix, curvature = work.evidence, work.matrix, scales.curvature
    chance, expected, step = evidence[KINDS], matrix[KINDS], matrix[KINDS + 1]
    for a in range(KINDS):
        expected[a] = 0.0
        for c in range(len(chance)):
            expected[a] += chance[c] * evidence[a, c]
        step[a] = evidence[a, label] - expected[a]
        for b in range(a + 1):
            spread = -expected[a] * expected[b]
            for c in range(len(chance)):
                spread += chance[c] * evidence[a, c] * evidence[b, c]
            # A confident mistake has no curvature, so its gradient is counted as well.
            curvature[a, b] = _KEEP * curvature[a, b] + (spread + step[a] * step[b]) / 2
            matrix[a, b] = curvature[a, b] + _CAUTION * (a == b)
    if cholesky(matrix, KINDS):
        solve(matrix, KINDS, step)
        for a in range(KINDS):
            scales.weights[a] += step[a]


@helper
def _bend_curves(known: Witnesses, work: Work, row: Array, label: int) -> None:
    """One step of AdaGrad on the curves' own log loss."""
    chance = work.evidence[KINDS + 1]
    for k in range(len(row)):
        knot, along = _knot(work.ranks[k])
        for side in range(0 if math.isnan(row[k]) else 2):
            (heights, sums), share = known.curves[k, knot + side], along if side else 1 - along
            for c in range(len(chance)):
                gradient = share * ((c == label) - chance[c])
                sums[c] = min(sums[c] + gradient * gradient, 1e3)
                heights[c] += _RATE * gradient / math.sqrt(sums[c] + 0.1)


@kernel
def learn(
    pool: State, known: Witnesses, scales: Scales, work: Work, rows: Array, labels: Array, new: bool
) -> int:
    """Learn until something is due. Returns how many rows that took, negated if it is.

    Rows that are not `new` are in the Gaussians already.
    """
    tally, classes = known.tally[0], known.classes
    for i in range(len(rows)):
        row, label = rows[i], labels[i]
        if tally.seen:
            _hear(pool, known, scales, work, row, -1 if new else label)
            if classes[label].held:
                _reweigh(scales, work, label)
            _bend_curves(known, work, row, label)
        remember(known, row, work.ranks, label)
        for c in range(len(classes)):
            classes[c].lately += ((c == label) - classes[c].lately) / _LATELY
        work.asked[-1], tally.last, tally.seen = 0, label, tally.seen + 1
        due = new and add_rows(pool, rows[i : i + 1], labels[i : i + 1]) < 0
        if due or tally.seen >= tally.next_refit:
            return -(i + 1)
    return len(rows)
