"""`MixtureClusterer`."""

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from river import base

from streamlearn.inputs.features import Example
from streamlearn.inputs.frames import Frame
from streamlearn.inputs.settings import amount, share
from streamlearn.mixtures import growth
from streamlearn.mixtures.gaussians import Gaussians
from streamlearn.mixtures.hills import hills
from streamlearn.mixtures.shapes import AXES, FULL, prepare_all
from streamlearn.mixtures.unlabelled import Mixture
from streamlearn.numerics.compile import Array

# Axis-aligned pieces under a strong prior fit worse than full ones, but do not stretch across
# clusters in many dimensions, and leave fewer false valleys between neighbours.
_STRENGTH = 12.0
_FULL_UP_TO = 3  # features, in which full pieces do follow a curved cluster better
_FLOOR = 1e-4  # the least variance, so that a repeated value does not become a peak of its own
_BLUR = 3.0  # over the count, a further variance: hides chance valleys early on, and narrow ones
_FEWEST = 2.5  # a cluster needs more examples than this
_INTERVAL = 500  # the most examples between reviews: fewer notice change sooner, and cost time


class MixtureClusterer(Mixture, base.Clusterer):
    """Finds clusters of any shape, and their number, as the hills of a mixture's density.

    The clusters are reviewed whenever the stream has grown by a third, and at least every 500
    examples. A cluster keeps its id; when two join, the larger's survives, and no id is used again.
    Stray points form no cluster, and are predicted to be in the likeliest one.

    Parameters
    ----------
    max_pieces
        The most Gaussian pieces, 2 or more. Allow at least three for each cluster.
    half_life
        The number of examples after which one counts half as much. By default nothing is forgotten.
    separation
        How far the log density must fall between two clusters. Less finds more of them.
    min_share
        The least share of the examples that makes a cluster.

    Examples
    --------
    >>> from streamlearn import MixtureClusterer
    >>> model = MixtureClusterer()
    >>> for i in range(300):
    ...     model.learn_one({"x": 100 * (i % 2) + i * 0.618 % 5})
    >>> sorted(round(center["x"], -1) for center in model.centers.values())
    [0.0, 100.0]
    >>> model.predict_one({"x": 1}) == model.predict_one({"x": 99})
    False
    """

    def __init__(
        self,
        max_pieces: int = 64,
        half_life: int | None = None,
        separation: float = 2.3,
        min_share: float = 0.02,
    ) -> None:
        super().__init__(max_pieces, half_life, strength=_STRENGTH, floor=_FLOOR)
        self.separation = amount("separation", separation)
        self.min_share = share("min_share", min_share)
        self._clusters: Gaussians | None = None  # the pieces at the last review, a group a cluster
        self._ids: list[int] = []  # by group
        self._next_id = 0
        self._until_review = 1

    @property
    def n_clusters(self) -> int:
        return len(self._ids)

    @property
    def centers(self) -> dict[int, dict[Hashable, float]]:
        """Each cluster's mean, by id. That of a curved cluster may lie outside it."""
        names, means = self._features.names, self._means()
        pairs = sorted(zip(self._ids, means, strict=True))
        return {id: dict(zip(names, mean, strict=True)) for id, mean in pairs}

    def predict_one(self, x: Example) -> int:
        """The id of the likeliest cluster. It is 0 before any learning."""
        row = self._features.read(x)
        if self._clusters is None or len(self._ids) == 1:
            return self._ids[0] if self._ids else 0
        return self._ids[self._clusters.likeliest_group(row)]

    def predict_many(self, X: Any) -> Any:
        frame = Frame(X)
        rows = frame.rows(self._features)
        if self._clusters is None:
            return frame.series(np.zeros(len(rows), np.int64))
        groups = self._clusters.log_sums(rows).argmax(axis=1)
        return frame.series(np.array(self._ids, np.int64)[groups])

    def merge(self, other: Self) -> None:
        """Take in another's pieces and find the clusters again. This model's keep their ids."""
        super().merge(other)
        if self._pool.seen:
            self._choose_shapes()
            self._review()

    def _choose_shapes(self, extra: int = 0) -> None:
        few = len(self._features) + extra <= _FULL_UP_TO
        self._pool.state.settings["richest"] = FULL if few else AXES

    def _learn(self, rows: Array, new: list[Hashable], groups: Array) -> None:
        if not new and len(rows) < self._until_review:
            self._pool.add(rows, groups)
            self._until_review -= len(rows)
            return
        if new:
            self._choose_shapes(len(new))
            self._until_review = 1
        while len(rows) >= (due := self._until_review):
            super()._learn(rows[:due], new, groups[:due])
            self._review()
            rows, new, groups = rows[due:], [], groups[due:]
        if len(rows):
            self._learn(rows, new, groups)

    def _review(self) -> None:
        """Find the clusters afresh. This happens in learning, since ids depend on when it does."""
        pool = self._pool.copy()
        state, rows = pool.state, pool.rows
        counts = state.moments.counts[rows]
        state.settings["floor"] += _BLUR / counts.sum()
        prepare_all(state)
        sizes = counts.tolist()
        weighed = [(sum(sizes[at] for at in hill), hill) for hill in hills(pool, self.separation)]
        weighed.sort(key=lambda each: -each[0])
        least = max(_FEWEST, self.min_share * sum(sizes))
        found = [hill for size, hill in weighed if size >= least] or [weighed[0][1]]

        groups = np.full(len(counts), -1)
        for group, hill in enumerate(found):
            groups[hill] = group
        counts[groups < 0] = 0
        state.pieces["group"][rows] = np.maximum(groups, 0)
        pool.ensure_groups(len(found))
        growth.close_up(pool.state)
        self._ids, self._clusters = self._inherited_ids(pool), pool
        patience = (self.half_life or math.inf) / 4
        self._until_review = max(int(min(pool.seen / 3, _INTERVAL, patience)), 1)

    def _inherited_ids(self, pool: Gaussians) -> list[int]:
        """Each old cluster, largest first, leaves its id to the new one that took most of it."""
        ids = [-1] * len(pool.state.groups)
        if len(ids) == 1 and self._ids:
            return self._ids[:1]
        if self._clusters is not None:
            groups, counts, means = _pieces(self._clusters)
            places = np.full((len(means), len(pool.state.scales)), np.nan)
            places[:, : means.shape[1]] = means
            taken = np.zeros((len(self._ids), len(ids)))
            np.add.at(taken, (groups, pool.log_sums(places).argmax(axis=1)), counts)
            for id, heir in zip(self._ids, taken.argmax(axis=1).tolist(), strict=True):
                if ids[heir] < 0:
                    ids[heir] = id
        for group, id in enumerate(ids):
            if id < 0:
                ids[group], self._next_id = self._next_id, self._next_id + 1
        return ids

    def _means(self) -> list[list[float]]:
        if self._clusters is None:
            return []
        groups, counts, means = _pieces(self._clusters)
        weights = (groups == np.arange(len(self._ids))[:, None]) * counts
        return (weights @ means / weights.sum(axis=1, keepdims=True)).tolist()


def _pieces(pool: Gaussians) -> tuple[Array, Array, Array]:
    """The pieces' groups, counts and means."""
    rows, (counts, means, _) = pool.rows, pool.state.moments
    return pool.state.pieces["group"][rows], counts[rows], means[rows]
