"""A hierarchy of balls, for exact geometric queries."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamlearn.inputs.settings import amount, whole
from streamlearn.inputs.values import VALUE_LIMIT, as_value, as_values, within
from streamlearn.numerics.arrays import grown
from streamlearn.numerics.compile import Array, Steady
from streamlearn.storage.saving import Saved
from streamlearn.trees.build import merged_pairs
from streamlearn.trees.nodes import NODE, NONE, attach, detach, join_all
from streamlearn.trees.queries import (
    CONTAINING,
    INSIDE,
    INTERSECTING,
    VISIT,
    nearest,
    new_cache,
    related,
)

_ATTACH, _DETACH, _NEAREST = Steady(attach), Steady(detach), Steady(nearest)


def read_numbers(values: ArrayLike, name: str) -> Array:
    """A fresh array of finite numbers."""
    array = np.array(as_values(values, name), float, order="C")
    if not within(array, VALUE_LIMIT):
        at = np.argwhere(np.isnan(np.atleast_1d(array)))[0]
        raise ValueError(f"{name}{at.tolist()} is missing: fill it in, or leave that one out")
    return array


def read_points(values: ArrayLike, name: str, dimensions: int, ranks: tuple[int, ...]) -> Array:
    """A point (rank 1) or rows of points (rank 2). No `dimensions` means any number of them."""
    array = read_numbers(values, name)
    if array.shape in ((0,), (0, 0)) and 2 in ranks:
        return array.reshape(0, dimensions)
    if array.ndim not in ranks or array.shape[-1] != (dimensions or array.shape[-1] or 1):
        shapes = " or ".join(f"({'n, ' * (rank - 1)}{dimensions or 'd'})" for rank in ranks)
        raise ValueError(f"{name} must have shape {shapes}, not {array.shape}")
    return array


class BallTree(Saved):
    """Points or balls in a hierarchy of balls, built by best-first merging for least volume.

    The build takes close to O(n log n). Queries are exact and Euclidean, and balls are closed.
    `insert` and `remove` take about O(log n). Queries share working space, so give each thread a
    copy of the tree.

    Parameters
    ----------
    centers
        Shape (n, d). Their ids are their row numbers. Without them, the tree starts empty.
    radii
        One for each centre, or one for all. Without them, the balls are points.

    Examples
    --------
    >>> from streamlearn import BallTree
    >>> tree = BallTree([[0, 0], [4, 0], [9, 9]], radii=[1, 2, 1])
    >>> tree.nearest([[0, 3]], k=2)
    (array([[2., 3.]]), array([[0, 1]]))
    >>> tree.insert([3, 0], radius=1)
    3
    >>> tree.remove(1)
    >>> tree.containing([3.5, 0])
    array([3])

    References
    ----------
    S. M. Omohundro, Best-first model merging for dynamic learning and recognition, 1992.
    """

    def __init__(self, centers: ArrayLike | None = None, radii: ArrayLike | None = None) -> None:
        points = read_points([] if centers is None else centers, "centers", 0, (2,))
        size = len(points)
        sizes = read_numbers(0 if radii is None else radii, "radii")
        if sizes.shape not in ((), (size,)):
            raise ValueError(f"radii must have shape ({size},), one a centre, not {sizes.shape}")
        if (sizes < 0).any():
            raise ValueError(f"radii must be 0 or more, not {sizes.min()}")
        self._nodes = np.zeros(max(2 * size - 1, 0), NODE)
        self._centers = np.zeros((len(self._nodes), points.shape[1]))
        self._centers[:size], leaves = points, self._nodes[:size]
        leaves["radius"], leaves["leaves"], leaves["id"] = sizes, 1, np.arange(size)
        self._nodes["parent"] = NONE
        if size > 1:
            join_all(self._nodes, self._centers, merged_pairs(points, leaves["radius"]))
        self._root = len(self._nodes) - 1
        self._free: list[int] = []
        self._next_id = size
        self._index()

    def __getstate__(self) -> dict[str, Any]:
        # Field by field, since the padding and the blocks of a record are not state.
        nodes = {name: self._nodes[name].copy() for name in NODE.names or () if name != "block"}
        kept = "_centers", "_root", "_free", "_next_id"
        return {"_nodes": nodes, **{name: getattr(self, name) for name in kept}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._centers, self._free = np.array(self._centers, float, order="C"), list(self._free)
        self._nodes = np.zeros(len(self._centers), NODE)
        for name, column in state["_nodes"].items():
            self._nodes[name] = column
        self._index()

    def __repr__(self) -> str:
        return f"<BallTree of {len(self):,} balls in {self.dimensions} dimensions>"

    def __len__(self) -> int:
        return len(self._slots)

    def __contains__(self, id: object) -> bool:
        return id in self._slots

    @property
    def dimensions(self) -> int:
        """The number of coordinates, or 0 until the first ball."""
        return int(self._centers.shape[1])

    @property
    def volume(self) -> float:
        """The total volume of the n - 1 merged balls, which the build keeps small. O(n)."""
        radii, d = self._nodes["radius"][self._nodes["leaves"] > 1], self.dimensions
        unit = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
        with np.errstate(over="ignore"):
            return float(np.exp(unit + d * np.log(radii[radii > 0])).sum())

    def insert(self, center: ArrayLike, radius: float = 0.0) -> int:
        """Add a ball, and return its id. An id is never used twice."""
        point, radius = self._read_ball(center, radius)
        self._widen(len(point))
        return self._insert(point, radius)

    def remove(self, id: int) -> None:
        """Take a ball out."""
        if id not in self._slots:
            raise KeyError(f"no ball has id {id!r}: it may have been removed")
        leaf = self._slots.pop(id)
        self._root, parent = _DETACH.call(self._nodes, self._centers, leaf)
        self._free += (leaf,) if parent == NONE else (leaf, parent)

    def nearest(self, points: ArrayLike, k: int = 1) -> tuple[Array, Array]:
        """The distances to the `k` nearest balls and their ids, nearest first, then lowest id.

        A distance is to the ball's surface, and 0 inside it. Both arrays have shape (n, k) for n
        points, or (k,) for one. With fewer than `k` balls in the tree, they are narrower.
        """
        array = read_points(points, "points", self.dimensions, (1, 2))
        distances, ids = self._nearest(np.atleast_2d(array), whole("k", k))
        return (distances, ids) if array.ndim == 2 else (distances[0], ids[0])

    def intersecting(self, center: ArrayLike, radius: float = 0.0) -> Array:
        """The ids, in order, of the balls that share a point with this one."""
        return self._related(center, radius, INTERSECTING)

    def containing(self, center: ArrayLike, radius: float = 0.0) -> Array:
        """The ids, in order, of the balls that hold all of this point or ball."""
        return self._related(center, radius, CONTAINING)

    def inside(self, center: ArrayLike, radius: float) -> Array:
        """The ids, in order, of the balls that lie wholly in this one."""
        return self._related(center, radius, INSIDE)

    def _read_ball(self, center: ArrayLike, radius: float) -> tuple[Array, float]:
        point = read_points(center, "center", self.dimensions, (1,))
        return point, as_value(amount("radius", radius), "radius")

    def _related(self, center: ArrayLike, radius: float, relation: int) -> Array:
        point, radius = self._read_ball(center, radius)
        return np.sort(self._found[: related(*self._view(), point, radius, relation, self._found)])

    def _view(self) -> tuple[Array, Array, Array, Array, int]:
        """What every search takes first."""
        return self._nodes, self._centers, self._cache, self._stack, self._root

    def _nearest(self, points: Array, k: int) -> tuple[Array, Array]:
        shape = len(points), min(k, len(self._slots))
        distances, ids = np.empty(shape), np.empty(shape, np.int64)
        if self._slots:
            self._fill_nearest(points, distances, ids)
        return distances, ids

    def _fill_nearest(self, points: Array, distances: Array, ids: Array) -> None:
        """The tree must hold a ball for every column, and the arrays must be in C order."""
        nodes, centers = self._nodes, self._centers
        _NEAREST.call(nodes, centers, self._cache, self._stack, self._root, points, distances, ids)

    def _insert(self, point: Array, radius: float) -> int:
        free, id = self._free, self._next_id
        if len(free) < 2:
            size = len(self._nodes)
            self._nodes = grown(self._nodes, (2 * size + 2,))
            self._centers = grown(self._centers, (2 * size + 2, self.dimensions))
            free += range(2 * size + 1, size - 1, -1)
            self._index()
        leaf, spare = free.pop(), free.pop() if self._slots else NONE
        self._root = _ATTACH.call(
            self._nodes, self._centers, self._root, leaf, spare, point, radius, id
        )
        self._slots[id], self._next_id = leaf, id + 1
        return id

    def _widen(self, dimensions: int) -> None:
        """Add coordinates, in which every ball so far is at 0."""
        if dimensions > self.dimensions:
            self._centers = grown(self._centers, (len(self._nodes), dimensions))
            self._index()

    def _index(self) -> None:
        """Make everything that follows from the nodes."""
        slots, most = np.flatnonzero(self._nodes["leaves"] == 1), len(self._nodes) // 2 + 1
        self._slots = dict(zip(self._nodes["id"][slots].tolist(), slots.tolist(), strict=True))
        self._nodes["block"] = 0
        self._cache = new_cache(most, self.dimensions)
        self._stack, self._found = np.zeros(most + 1, VISIT), np.zeros(most, np.int64)

    def _check(self) -> int:
        """Assert the invariants, in O(n), and return the depth."""
        nodes, centers, seen, depth = self._nodes, self._centers, [], 0
        level = [self._root] if self._slots else []
        assert not level or nodes[self._root].parent == NONE
        while level:
            seen += level
            inner, level, depth = [at for at in level if nodes[at].leaves > 1], [], depth + 1
            for at in inner:
                children = [nodes[at].left, nodes[at].right]
                reach = np.linalg.norm(centers[children] - centers[at], axis=1)
                assert (reach + nodes["radius"][children] <= nodes[at].radius * (1 + 1e-12)).all()
                assert (nodes["parent"][children] == at).all()
                assert nodes["leaves"][children].sum() == nodes[at].leaves
                level += children
        assert sorted(seen + self._free) == list(range(len(nodes)))
        assert {nodes[at].id: at for at in seen if nodes[at].leaves == 1} == self._slots
        return depth
