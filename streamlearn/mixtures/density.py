"""`MixtureDensity`."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlearn.inputs.features import Example
from streamlearn.inputs.frames import Frame
from streamlearn.inputs.settings import whole
from streamlearn.mixtures.gaussians import Gaussians
from streamlearn.mixtures.unlabelled import Mixture

# What a piece must gain in log-likelihood, for each feature, to stay apart. More gives a smoother
# density from few examples, and finds detail later.
_WORTH = 1.0
# A piece never splits, so that merging stops at this many pieces, or one for this many examples.
# Stopping later promotes pieces sooner, and loses structure that more data would have shown.
_FEWEST, _EXAMPLES = 12, 16
_STRENGTH = 1.5  # of the round prior, in examples: more is safer in many dimensions, and blurs


class Thrifty(Gaussians):
    """A pool that also merges, within its budget, the pieces that the data does not tell apart."""

    def tidy(self, group: int) -> None:
        settings = self.state.settings[0]
        due = settings.seen >= settings.next_refresh and settings.seen > settings.remembered
        super().tidy(group)
        if due:
            worth, fewest = _WORTH * len(self.state.scales), max(_FEWEST, self.seen / _EXAMPLES)
            self.merge_group(group, lambda cost, pieces: cost <= worth and pieces > fewest)


class MixtureDensity(Mixture):
    """A density made of Gaussians that start as round kernels at the examples, and merge.

    Parameters
    ----------
    max_pieces
        The most pieces, 2 or more. Fewer are kept where the data does not tell them apart.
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

    _pool_kind = Thrifty

    def __init__(self, max_pieces: int = 64, half_life: int | None = None) -> None:
        super().__init__(max_pieces, half_life, strength=_STRENGTH)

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
