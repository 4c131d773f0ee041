"""`MixtureDensity`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features
from streamlearn.inputs.frames import Frame
from streamlearn.inputs.settings import whole
from streamlearn.mixtures.gaussians import FEATURE_LIMIT, Gaussians, Settings
from streamlearn.numerics.compile import Array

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


class MixtureDensity(base.Estimator):
    """A density made of Gaussians that start as round kernels at the examples, and merge.

    Parameters
    ----------
    max_pieces
        The budget.
    half_life
        The number of examples after which one counts half as much. By default nothing is forgotten.

    Examples
    --------
    >>> from streamlearn import MixtureDensity
    >>> model = MixtureDensity()
    >>> for i in range(200):
    ...     model.learn_one({"x": i % 10, "y": 2 * (i % 10) + i % 3})
    >>> model.log_density_one({"x": 4, "y": 9}) > model.log_density_one({"x": 4, "y": 0})
    True
    """

    def __init__(self, max_pieces: int = 64, half_life: int | None = None) -> None:
        self.max_pieces = whole("max_pieces", max_pieces)
        self.half_life = None if half_life is None else whole("half_life", half_life)
        self._features = Features(FEATURE_LIMIT)
        budget = max((self.max_pieces - 1) * 4 // 5, 1)
        self._pool = Gaussians(Settings(budget, self.max_pieces, half_life=half_life or math.inf))

    @property
    def _supervised(self) -> bool:
        return False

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

    def log_density_one(self, x: Example) -> float:
        """The log density over the features that `x` has. It is 0 before any learning."""
        return float(self._log_densities(self._features.read(x)[None])[0])

    def log_density_many(self, X: Any) -> Any:
        frame = Frame(X)
        return frame.series(self._log_densities(frame.rows(self._features)))

    def sample(self, n: int = 1, seed: int | None = None) -> list[dict[Hashable, float]]:
        """Draw examples."""
        pieces, random = self.pieces, np.random.default_rng(seed)
        if not pieces:
            raise ValueError("there is nothing to sample from until an example has been learnt")
        chosen = random.choice(len(pieces), whole("n", n, 0), p=[piece.weight for piece in pieces])
        rows = random.normal(size=(n, len(self._features)))
        for at, piece in enumerate(pieces):
            offsets = rows[chosen == at] @ np.linalg.cholesky(piece.covariance).T
            rows[chosen == at] = offsets + list(piece.mean.values())
        return [dict(zip(self._features.names, row, strict=True)) for row in rows.tolist()]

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
