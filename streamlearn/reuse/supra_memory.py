"""The examples that `SupraClassifier` remembers, and how they merge when there are too many."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.neighbourhoods import Links
from streamlearn.merging.stopping import Budget
from streamlearn.numerics.compile import Array, kernel

FIRST_ROOM = 32
REACH = (
    0.9  # a quantile of the distances last merged: higher absorbs more, which is faster and coarser
)
BLOCK = 1024  # pieces whose neighbours are sought at once: more is faster and takes more memory


class Exemplars:
    """Each piece is the mean of some examples of one class, and keeps one of them as it came.

    A row of `values` holds `raw` features and then the supports' grades, NaN where missing. The
    scatter that merging takes out of the rows is kept, so class moments still cover the stream.
    """

    def __init__(self) -> None:
        self.raw = 0
        self.values = np.zeros((FIRST_ROOM, 0))
        self.counts = np.zeros(FIRST_ROOM)
        self.classes = np.zeros(FIRST_ROOM, np.intp)
        self.examples: list[dict[Any, Any]] = []
        self.lost_squares = np.zeros(0)
        self.lost_scatter = np.zeros((0, 0))
        self.reaches: dict[int, float] = {}  # by class: the squared distance that plainly fits

    def __len__(self) -> int:
        return len(self.examples)

    def append(self, row: Array, klass: int, example: dict[Any, Any]) -> None:
        at = len(self.examples)
        if at == len(self.counts):
            self.values = np.concatenate([self.values, np.zeros_like(self.values)])
            self.counts, self.classes = np.pad(self.counts, (0, at)), np.pad(self.classes, (0, at))
        self.values[at], self.counts[at], self.classes[at] = row, 1, klass
        self.examples.append(example)

    def absorb(self, at: int, row: Array, low: Array, high: Array) -> None:
        """Fold a row, held within fences, into a piece."""
        _absorb(
            self.values[at], self.counts[at], row, low, high, self.lost_squares, self.lost_scatter
        )
        self.counts[at] += 1

    def add_features(self, count: int) -> None:
        """Make room for features that no remembered example had."""
        self.values = np.ascontiguousarray(np.insert(self.values, [self.raw] * count, np.nan, 1))
        self.lost_squares = np.insert(self.lost_squares, [self.raw] * count, 0)
        self.lost_scatter = np.pad(self.lost_scatter, (0, count))
        self.raw += count

    def add_grades(self, grades: Array) -> None:
        """Append columns, given a row for each piece."""
        padded = np.pad(grades, ((0, len(self.values) - len(grades)), (0, 0)))
        self.values = np.ascontiguousarray(np.hstack([self.values, padded]))
        self.lost_squares = np.pad(self.lost_squares, (0, grades.shape[1]))

    def merge(self, places: Array, low: Array, high: Array, budget: int) -> None:
        """Merge towards the budget, nearest `places` first, with values held within fences."""
        size, raw = len(self), self.raw
        groups = _groups(places, self.counts[:size], self.classes[:size], budget)
        gone = np.zeros(size, bool)
        members = np.concatenate([group for group in groups if len(group) > 1])
        lengths = np.array([len(group) for group in groups if len(group) > 1])
        starts = np.cumsum(lengths) - lengths
        values, counts = np.clip(self.values[members], low, high), self.counts[members, None]
        present = ~np.isnan(values)
        totals = np.add.reduceat(np.where(present, values, 0) * counts, starts)
        with np.errstate(invalid="ignore"):
            means = totals / np.add.reduceat(present * counts, starts)
        # Rounding must not move a mean off a constant, which would then seem to vary.
        means = np.clip(means, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts))
        gaps = np.where(present, values - np.repeat(means, lengths, 0), 0) * np.sqrt(counts)
        self.lost_squares += np.einsum("ij,ij->j", gaps, gaps)
        self.lost_scatter += gaps[:, :raw].T @ gaps[:, :raw]

        heads, seconds = members[starts], members[starts + 1]
        spans, kinds = ((places[heads] - places[seconds]) ** 2).sum(1), self.classes[heads]
        self.reaches = {}
        for klass in set(kinds.tolist()):
            own = np.sort(spans[kinds == klass])
            self.reaches[klass] = float(own[int(REACH * (len(own) - 1))])
        self.values[heads], self.counts[heads] = means, np.add.reduceat(counts[:, 0], starts)
        gone[members], gone[heads] = True, False
        kept = np.flatnonzero(~gone)
        for column in (self.values, self.counts, self.classes):
            column[: len(kept)] = column[kept]
        self.examples = [self.examples[at] for at in kept.tolist()]


@kernel
def _absorb(
    mean: Array, count: float, row: Array, low: Array, high: Array, squares: Array, scatter: Array
) -> None:
    """Move the mean towards the row, which is overwritten, and keep the scatter that is lost."""
    for j in range(len(row)):
        value, gap = row[j], 0.0
        if math.isnan(mean[j]):
            mean[j] = value
        elif not math.isnan(value):
            mean[j] = min(max(mean[j], low[j]), high[j])
            gap = min(max(value, low[j]), high[j]) - mean[j]
            mean[j] += gap / (count + 1)
        row[j] = gap * math.sqrt(count / (count + 1))
        squares[j] += row[j] * row[j]
    for j in range(len(scatter)):
        for k in range(len(scatter)):
            scatter[j, k] += row[j] * row[k]


class _Group(NamedTuple):
    members: list[int]  # the first is from the heavier side of every merge
    share: float  # of its class, so that a rare class is as costly to blur as a common one
    place: Array


def _ward(a: _Group, b: _Group) -> float:
    gap = a.place - b.place
    return float(gap.dot(gap)) * a.share * b.share / (a.share + b.share)


def _joined(a: _Group, b: _Group) -> _Group:
    if b.share > a.share:
        a, b = b, a
    share = a.share + b.share
    return _Group(a.members + b.members, share, a.place + (b.place - a.place) * (b.share / share))


def _groups(places: Array, counts: Array, classes: Array, budget: int) -> list[list[int]]:
    """Sets of pieces to merge. Each piece is linked to its cheapest partner in its class."""
    shares = counts / np.bincount(classes, counts)[classes]
    partners, costs = np.arange(len(places)), np.full(len(places), np.inf)
    for klass in np.flatnonzero(np.bincount(classes) > 1):
        members = np.flatnonzero(classes == klass)
        own, inverse = places[members], 1 / shares[members]
        squares = np.einsum("ij,ij->i", own, own)
        for start in range(0, len(members), BLOCK):
            part = slice(start, start + BLOCK)
            prices = np.maximum(squares[part, None] + squares - 2 * own[part] @ own.T, 0)
            prices = prices / (inverse[part, None] + inverse)
            np.fill_diagonal(prices[:, start:], np.inf)
            partners[members[part]] = members[prices.argmin(1)]
            costs[members[part]] = prices.min(1)

    # A pair is listed at most twice, so these are enough links, and the rest need not be queued.
    merges = len(places) - budget
    cheap = np.argsort(costs, kind="stable")[: min(2 * merges, int(np.isfinite(costs).sum()))]
    queued = np.union1d(cheap, partners[cheap])
    links: list[list[int]] = [[] for _ in queued]
    for a, b in np.searchsorted(queued, np.column_stack([cheap, partners[cheap]])).tolist():
        links[a].append(b)
    stop = Budget(max(1, len(queued) - merges))
    merger = Merger(_ward, _joined, stop, Links(links))
    merger.extend(_Group([at], float(shares[at]), places[at]) for at in queued.tolist())
    merger.run()
    return [group.members for group in merger.pieces]
