"""The target classifier that a cascade starts from by default."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamlearn.inputs.features import Example, Features, read_label
from streamlearn.numerics.compile import Array, kernel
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
        self._metric: tuple[Array, Array] | None = None  # the spreads, and the same sorted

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

    def predict_one(self, x: Example, **kwargs: Any) -> Any:
        row, rows = self._features.read(x), self._memory.rows
        if not len(rows):
            return None
        # The coder asks about each example as soon as it is learnt, which needs no search.
        at = -1 if row.tobytes() == rows[-1].tobytes() else self._search(row)
        return list(self._classes)[self._memory.classes[at]]

    def predict_proba_one(self, x: Example, **kwargs: Any) -> dict[Any, float]:
        nearest = self.predict_one(x)
        return {label: float(label == nearest) for label in self._classes}

    def _search(self, row: Array) -> int:
        rows, work = self._memory.rows, np.empty((3, len(row)))
        if self._metric is None:
            spreads = np.empty(len(row))
            _spreads(rows, work, spreads)
            ranked = spreads.copy()
            ranked.sort()
            self._metric = spreads, ranked
        spreads, ranked = self._metric
        return _nearest(rows, row, spreads, ranked, work)


@kernel
def _spreads(rows: Array, work: Array, spreads: Array) -> None:
    """Each feature's standard deviation. Sums start from one of its values, to keep the digits."""
    anchors, counts, sums = work[0], work[1], work[2]
    for k in range(len(spreads)):
        anchors[k], counts[k], sums[k], spreads[k] = math.nan, 0.0, 0.0, 0.0
        for at in range(len(rows)):
            anchors[k] = rows[at, k]
            if not math.isnan(anchors[k]):
                break
    for at in range(len(rows)):
        row = rows[at]
        for k in range(len(spreads)):
            offset = row[k] - anchors[k]
            known = not math.isnan(offset)
            offset = offset if known else 0.0
            counts[k] += 1.0 if known else 0.0
            sums[k] += offset
            spreads[k] += offset * offset
    for k in range(len(spreads)):
        count = max(counts[k], 1.0)
        spreads[k] = math.sqrt(max(spreads[k] / count - (sums[k] / count) ** 2, 0.0))


@kernel
def _nearest(rows: Array, row: Array, spreads: Array, ranked: Array, work: Array) -> int:
    """Of equally near examples the newest wins, so that a corrected label takes effect."""
    dims, constant = len(row), 0
    while constant < dims and ranked[constant] == 0:
        constant += 1
    usual = ranked[(constant + dims - 1) // 2] if constant < dims else 1.0
    scales, gaps = work[0], work[1]  # a gap is the squared distance to expect for a missing value
    for k in range(dims):
        scales[k] = 1 / (spreads[k] if spreads[k] > WIDEST * usual else usual)
        gaps[k] = 0.0 if math.isnan(row[k]) else 2 * (spreads[k] * scales[k]) ** 2
    best, least = len(rows) - 1, math.inf
    for at in range(len(rows) - 1, -1, -1):
        distance = 0.0
        for k in range(dims):
            square = ((rows[at, k] - row[k]) * scales[k]) ** 2
            distance += gaps[k] if math.isnan(square) else square
            if k % 8 == 7 and distance >= least:
                break
        if distance < least:
            best, least = at, distance
    return best
