"""What the regressors share: checking examples, and handing them on as rows of numbers."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features, read_target
from streamlearn.inputs.frames import Frame, read_column
from streamlearn.numerics.compile import Array
from streamlearn.storage.saving import Saved

FEATURE_LIMIT = 256


class RowRegressor(Saved, base.Regressor):
    """In a row, a missing feature is NaN."""

    def __init__(self) -> None:
        self._features = Features(FEATURE_LIMIT)

    @abstractmethod
    def _widen(self, values: Array) -> None:
        """Take on new features, given their first values."""

    @abstractmethod
    def _learn(self, rows: Array, targets: Array) -> None: ...

    @abstractmethod
    def _predict(self, rows: Array) -> Array:
        """0 before anything has been learnt."""

    def learn_one(self, x: Example, y: Any) -> None:
        target = read_target(y)
        row, new = self._features.read_new(x)
        if new:
            self._adopt(new, row)
        self._learn(row[None], np.array((target,)))

    def predict_one(self, x: Example) -> float:
        return self._predict(self._features.read(x)[None]).item()

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` on each row of a data frame. If any row is bad, none is learnt."""
        frame = Frame(X)
        targets = np.array(read_column(y, len(frame), read_target))
        for part, rows, new in frame.batches(self._features):
            if new:
                self._adopt(new, rows[0])
            self._learn(rows, targets[part])

    def predict_many(self, X: Any) -> Any:
        frame = Frame(X)
        return frame.series(self._predict(frame.rows(self._features)))

    def _adopt(self, names: list[Hashable], row: Array) -> None:
        self._widen(row[-len(names) :])
        self._features.adopt(names)
