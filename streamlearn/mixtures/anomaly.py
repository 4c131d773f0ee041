"""`MixtureAnomalyDetector`."""

import math
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example
from streamlearn.inputs.frames import Frame
from streamlearn.mixtures.unlabelled import Mixture
from streamlearn.numerics.compile import Array, kernel

# A prior of four examples, as wide as the data, keeps a piece made of a few anomalies low and
# broad, so that the next one still stands out. It blurs detail until a piece has many examples.
_STRENGTH, _WIDTH = 4.0, 1.0
_TAILS = 8.0  # Student's degrees of freedom: fewer forgive skewed features, and flatten the scores
# Scores from fewer examples are wild, and would hold a filter's threshold up long afterwards.
_WARM_UP = 32


class MixtureAnomalyDetector(Mixture, base.AnomalyDetector):
    """Scores an example by how low a mixture's density is there.

    The score is minus the log density for each feature that the example has, in standard
    deviations, so it does not depend on the features' units. It has no bounds: let river's
    `QuantileFilter` choose a threshold. It is 0 until 32 examples have been learnt.

    Parameters
    ----------
    max_pieces
        The most pieces, 2 or more. More follow finer shapes, and sooner take anomalies that recur
        for normal.
    half_life
        The number of examples after which one counts half as much. By default nothing is forgotten.

    Examples
    --------
    >>> from river import anomaly
    >>> from streamlearn import MixtureAnomalyDetector
    >>> model = anomaly.QuantileFilter(MixtureAnomalyDetector(), q=0.99)
    >>> for i in range(1000):
    ...     model.learn_one({"load": i % 50, "heat": 2 * (i % 50) + i % 7})
    >>> [model.classify(model.score_one({"load": 10, "heat": heat})) for heat in (23, 90)]
    [False, True]
    """

    def __init__(self, max_pieces: int = 12, half_life: int | None = None) -> None:
        super().__init__(max_pieces, half_life, strength=_STRENGTH, width=_WIDTH, tails=_TAILS)

    def score_one(self, x: Example) -> float:
        return float(self._scores(self._features.read(x)[None])[0])

    def score_many(self, X: Any) -> Any:
        """`score_one` of each row of a data frame."""
        frame = Frame(X)
        return frame.series(self._scores(frame.rows(self._features)))

    def _scores(self, rows: Array) -> Array:
        if self._pool.seen < _WARM_UP:
            return np.zeros(len(rows))
        out = self._log_densities(rows)
        _standardise(rows, self._pool.state.scales, out)
        return out


@kernel
def _standardise(rows: Array, scales: Array, out: Array) -> None:
    """Turn the rows' log densities into scores."""
    for i in range(len(rows)):
        total, present = out[i], 0
        for j in range(len(scales)):
            if not math.isnan(rows[i, j]):
                total, present = total + math.log(scales[j]), present + 1
        out[i] = -total / present if present else 0.0
