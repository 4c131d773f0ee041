"""A balltree as the engine of river's nearest-neighbour models."""

import math
from typing import Any, Self

import numpy as np
from river.neighbors.base import BaseNN
from river.utils.vectordict import euclidean_distance_dict

from streamlearn.inputs.features import Example, Features
from streamlearn.inputs.settings import whole
from streamlearn.numerics.compile import Array
from streamlearn.trees.balltree import BallTree

# Every example takes room for every feature seen, so endless new names must fail, not fill memory.
FEATURE_LIMIT = 1024


class BallTreeSearch(BaseNN):
    """Exact Euclidean neighbours in a sliding window, for `KNNClassifier` and `KNNRegressor`.

    It finds what river's `LazySearch` does: the oldest wins a tie, and an absent feature counts as
    0, as do `None` and NaN here. It takes at most 1,024 features.

    Parameters
    ----------
    window_size
        How many of the latest examples to keep.

    Examples
    --------
    >>> from river import neighbors
    >>> from streamlearn import BallTreeSearch
    >>> model = neighbors.KNNRegressor(n_neighbors=2, engine=BallTreeSearch(window_size=100))
    >>> for a in range(10):
    ...     model.learn_one({"a": a}, 2.0 * a)
    >>> model.predict_one({"a": 3.4})
    7.0
    """

    def __init__(self, window_size: int = 1000) -> None:
        whole("window_size", window_size)
        self.window_size = window_size
        self._features = Features(FEATURE_LIMIT)
        self._tree = BallTree()
        self._items: list[Any] = []  # a ring, by id
        self._room: tuple[Array, Array] | None = None  # for the distances and ids of a search

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_room"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _room=None)

    @property
    def dist_func(self) -> Any:  # type: ignore[override]
        """The distance, which is fixed."""
        return euclidean_distance_dict

    def _clone_for_tuple_items(self) -> Self:
        return self.clone(include_attributes=True)

    def append(self, item: Any, **kwargs: Any) -> None:
        """Add a pair `(x, y)` or a bare `x`, and drop the oldest if the window is full."""
        features, tree, x = self._features, self._tree, _example(item)
        row = features.read_plain(x)
        if row is None:
            new = set(features.read_new(x)[1])
            if new:
                # In the example's order, as river sums them, so that near ties round alike.
                features.adopt(name for name in x if name in new)
            row = self._filled(features.read(x))
            tree._widen(len(row))
        id = tree._insert(row, 0.0)
        if id < self.window_size:
            self._items.append(item)
        else:
            tree.remove(id - self.window_size)
            self._items[id % self.window_size] = item

    def search(self, item: Any, n_neighbors: int, **kwargs: Any) -> tuple[list[Any], list[float]]:
        """The nearest items and their distances, nearest first."""
        if type(n_neighbors) is not int or n_neighbors < 1:
            n_neighbors = whole("n_neighbors", n_neighbors)
        features, x, beyond = self._features, _example(item), 0.0
        row = features.read_plain(x)
        if row is None:
            row = features.read_new(x)[0]
            # A feature that no item has is equally far from them all.
            beyond, row = math.hypot(*row[len(features) :]), self._filled(row[: len(features)])
        items, size, room = self._items, self.window_size, self._room
        if not items:
            return [], []
        count = min(n_neighbors, len(items))
        if room is None or room[0].size != count:
            room = self._room = np.empty((1, count)), np.empty((1, count), np.int64)
        found, ids = room
        self._tree._fill_nearest(row[None], found, ids)
        distances = found.tolist()[0]
        if beyond:
            distances = [math.hypot(distance, beyond) for distance in distances]
        return [items[id % size] for id in ids.tolist()[0]], distances

    def refresh_targets(self) -> set[Any]:
        """The labels in the window."""
        return {item[1] for item in self._items if isinstance(item, tuple)} - {None}

    @staticmethod
    def _filled(row: Array) -> Array:
        """With 0 for what is missing. The tree needs a coordinate even before any feature."""
        return np.where(np.isnan(row), 0.0, row) if len(row) else np.zeros(1)


def _example(item: Any) -> Example:
    return item[0] if isinstance(item, tuple) else item
