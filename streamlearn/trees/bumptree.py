"""A sum of Gaussians that visits only those that matter."""

import math

import numpy as np
from numpy.typing import ArrayLike

from streamlearn.inputs.settings import share
from streamlearn.numerics.compile import Array, kernel
from streamlearn.storage.saving import Saved
from streamlearn.trees.balltree import BallTree, read_numbers, read_points
from streamlearn.trees.queries import CONTAINING, related

# A covariance may differ from its transpose by this share of its deviations' product: rounding.
ASYMMETRY = 1e-6


class BumpTree(Saved):
    """Weighted Gaussian densities in a `BallTree`, each in the ball outside which it is negligible.

    A bump is left out only where it is below `tolerance` times its own peak, so `evaluate` is
    never off by more than `max_error`. The bound is absolute: far from every bump, the sum is 0.

    Parameters
    ----------
    means
        Shape (n, d). A bump's id is its row number.
    covariances
        Shape (n, d, d), or variances: (n, d) along the axes, or (n,) for round bumps.
    weights
        Shape (n,). They may be negative, and need not sum to 1.
    tolerance
        More visits fewer bumps.

    Examples
    --------
    >>> from streamlearn import BumpTree
    >>> tree = BumpTree([[0], [1], [50]], covariances=[1, 1, 1], weights=[0.5, 0.25, 0.25])
    >>> tree.bumps_at([0.5])
    array([0, 1])
    >>> tree.evaluate([[0.5], [50]]).round(4)
    array([0.264 , 0.0997])
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, weights: ArrayLike, tolerance: float = 1e-9
    ) -> None:
        self.tolerance = share("tolerance", tolerance)
        self._means = read_points(means, "means", 0, (2,))
        size, d = self._means.shape
        masses = read_numbers(weights, "weights")
        if masses.shape != (size,):
            raise ValueError(f"weights must have shape ({size},), one a mean, not {masses.shape}")
        factors = _factors(read_numbers(covariances, "covariances"), size, d)
        self._whiteners = np.ascontiguousarray(np.linalg.inv(factors))
        self._signs = np.sign(masses)
        spreads = np.log(np.diagonal(factors, 0, 1, 2) * math.sqrt(2 * math.pi)).sum(axis=1)
        with np.errstate(divide="ignore"):
            self._log_peaks = np.log(np.abs(masses)) - spreads
        widths = np.linalg.svd(factors, compute_uv=False).max(axis=1, initial=0)
        self._tree = BallTree(self._means, widths * math.sqrt(-2 * math.log(tolerance)))

    def __repr__(self) -> str:
        return f"<BumpTree of {len(self):,} bumps in {self._means.shape[1]} dimensions>"

    def __len__(self) -> int:
        return len(self._means)

    @property
    def max_error(self) -> float:
        """The most that `evaluate` leaves out: `tolerance` times the sum of the peaks."""
        return float(np.exp(self._log_peaks + math.log(self.tolerance)).sum())

    def bumps_at(self, point: ArrayLike) -> Array:
        """The ids, in order, of the bumps that may be above `tolerance` times their peak here."""
        return self._tree.containing(read_points(point, "point", self._tree.dimensions, (1,)))

    def evaluate(self, points: ArrayLike) -> Array:
        """The sum of the bumps at each of n points, or at one."""
        array = read_points(points, "points", self._tree.dimensions, (1, 2))
        rows, bumps = np.atleast_2d(array), self._bumps()
        sums = np.empty(len(rows))
        _evaluate(self._tree._view(), self._tree._found, bumps, rows, sums)
        return sums if array.ndim == 2 else sums[0]

    def _bumps(self) -> tuple[Array, ...]:
        return self._means, self._whiteners, self._log_peaks, self._signs


def _factors(covariances: Array, size: int, d: int) -> Array:
    """The Cholesky factors."""
    if covariances.shape in ((size,), (size, d)):
        variances = covariances[:, None] if covariances.ndim == 1 else covariances
        covariances = variances[:, :, None] * np.eye(d)
    if covariances.shape != (size, d, d):
        raise ValueError(
            f"covariances must have shape {size, d, d}, {size, d} or {(size,)}, "
            f"not {covariances.shape}"
        )
    factors = np.empty_like(covariances)
    for at, matrix in enumerate(covariances):
        try:
            factors[at] = np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise ValueError(f"covariances[{at}] is not positive definite") from None
        deviations = np.sqrt(matrix.diagonal())
        if (np.abs(matrix - matrix.T) > ASYMMETRY * np.outer(deviations, deviations)).any():
            raise ValueError(f"covariances[{at}] is not symmetric")
    return factors


@kernel
def sum_bumps(bumps: tuple[Array, ...], ids: Array, point: Array) -> float:
    means, whiteners, log_peaks, signs = bumps
    total = 0.0
    for id in ids:
        square = 0.0
        for i in range(len(point)):
            deviations = 0.0
            for k in range(i + 1):
                deviations += whiteners[id, i, k] * (point[k] - means[id, k])
            square += deviations * deviations
        total += signs[id] * math.exp(log_peaks[id] - square / 2)
    return total


@kernel
def _evaluate(
    tree: tuple[Array, Array, Array, Array, int],
    ids: Array,
    bumps: tuple[Array, ...],
    points: Array,
    sums: Array,
) -> None:
    nodes, centers, cache, stack, root = tree
    for i in range(len(points)):
        found = related(nodes, centers, cache, stack, root, points[i], 0.0, CONTAINING, ids)
        sums[i] = sum_bumps(bumps, ids[:found], points[i])
