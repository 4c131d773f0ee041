"""The target classifier that a cascade starts from by default."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features, read_label
from streamlearn.numerics.compile import Array
from streamlearn.reuse.balanced import BalancedRows

FEATURE_LIMIT = 10_000
# Features in comparable units are best left in them, so only one whose spread is over this many
# times the median spread is shrunk. Lower is safer on mixed units, and worse on pixels.
WIDEST = 2.0


class NearestExample(base.Classifier):
    """1-NN on a class-balanced memory of `size` examples, with features that may be missing."""

    def __init__(self, size: int = 500) -> None:
        self.size = size
        self._features = Features(FEATURE_LIMIT)
        self._memory = BalancedRows(size, np.array(np.nan))
        self._classes: dict[Hashable, int] = {}
        self._metric: tuple[Array, Array] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_metric": None}

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Example, y: Any) -> None:
        (row, new), y = self._features.read_new(x), read_label(y)
        if new:
            self._features.adopt(new)
        self._memory.add(row, self._classes.setdefault(y, len(self._classes)))
        self._metric = None

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        row = self._features.read(x)
        if not len(self._memory):
            return {}
        scales, gaps = self._metric = self._metric or _metric(self._memory.rows)
        squares = np.square((self._memory.rows - row) / scales)
        distances = np.where(np.isnan(squares), gaps, squares) @ ~np.isnan(row)
        # Of equally near examples the newest wins, so that a corrected label takes effect.
        nearest = self._memory.classes[::-1][distances[::-1].argmin()]
        return {label: float(at == nearest) for label, at in self._classes.items()}


def _metric(rows: Array) -> tuple[Array, Array]:
    """Each feature's unit, and the squared distance to expect where an example lacks it."""
    present = ~np.isnan(rows)
    counts = np.maximum(present.sum(axis=0), 1)
    deviations = np.where(present, rows - np.nansum(rows, axis=0) / counts, 0)
    spreads = np.sqrt(np.square(deviations).sum(axis=0) / counts)
    varying = np.sort(spreads[spreads > 0])
    usual = varying[(len(varying) - 1) // 2] if len(varying) else 1.0
    scales = np.where(spreads > WIDEST * usual, spreads, usual)
    return scales, 2 * np.square(spreads / scales)
