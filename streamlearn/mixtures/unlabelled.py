"""What the estimators that model one unlabelled mixture share."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features
from streamlearn.inputs.frames import Frame
from streamlearn.inputs.settings import whole
from streamlearn.inputs.shards import check_alike
from streamlearn.mixtures.gaussians import FEATURE_LIMIT, Gaussians, Settings
from streamlearn.numerics.compile import Array
from streamlearn.storage.saving import Saved

FORMS = ("round", "axis-aligned", "full")
_ONE_GROUP = np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class GaussianPiece:
    """A component of a mixture, in the caller's units. `covariance` is in the order of `mean`."""

    weight: float
    count: float
    form: str
    mean: dict[Hashable, float]
    covariance: Array


class Mixture(Saved, base.Estimator):
    """Learns one group of Gaussian pieces. `prior` holds further fields of their `Settings`."""

    _pool_kind = Gaussians

    def __init__(self, max_pieces: int, half_life: int | None, **prior: Any) -> None:
        self.max_pieces = whole("max_pieces", max_pieces, 2)
        self.half_life = None if half_life is None else whole("half_life", half_life)
        self._features = Features(FEATURE_LIMIT)
        # Pieces pile up to a quarter over the pool's budget before they merge.
        budget = max((self.max_pieces - 1) * 4 // 5, 1)
        settings = Settings(budget, self.max_pieces, half_life=half_life or math.inf, **prior)
        self._pool = self._pool_kind(settings)

    @property
    def _supervised(self) -> bool:
        return False

    @property
    def n_examples(self) -> int:
        """Examples learnt so far, those of merged models included."""
        return self._pool.seen

    @property
    def pieces(self) -> list[GaussianPiece]:
        """The components, heaviest first."""
        pool, names = self._pool, self._features.names
        counts, means, _ = pool.state.moments
        total, pieces = counts[pool.rows].sum(), []
        for row in range(len(counts))[pool.rows]:
            (form, covariance), mean = pool.covariance(row), means[row].tolist()
            share, count = float(counts[row] / total), float(counts[row])
            named = dict(zip(names, mean, strict=True))
            pieces.append(GaussianPiece(share, count, FORMS[form], named, covariance))
        return sorted(pieces, key=lambda piece: -piece.weight)

    def learn_one(self, x: Example) -> None:
        row, new = self._features.read_new(x)
        self._learn(row[None], new, _ONE_GROUP)

    def learn_many(self, X: Any) -> None:
        """`learn_one` on each row of a data frame. If any row is bad, none is learnt."""
        for _, rows, new in Frame(X).batches(self._features):
            self._learn(rows, new, np.zeros(len(rows), np.int64))

    def merge(self, other: Self) -> None:
        """Take in what another model has learnt, within this one's budget. It is left as it was."""
        check_alike(self, other, ["max_pieces"])
        pool, self._features = self._pool.merged(
            self._features, other._pool, other._features, _ONE_GROUP
        )
        self._pool = pool

    def _learn(self, rows: Array, new: list[Hashable], groups: Array) -> None:
        if new:
            self._pool.widen(rows[0, -len(new) :])
            self._features.adopt(new)
        self._pool.add(rows, groups)

    def _log_densities(self, rows: Array) -> Array:
        pool = self._pool
        if not pool.seen:
            return np.zeros(len(rows))
        return pool.log_sums(rows)[:, 0] - math.log(pool.state.moments.counts[pool.rows].sum())
