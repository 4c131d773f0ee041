"""A balltree's hierarchy, by best-first merging for least volume."""

import math
from typing import TypeAlias

import numpy as np

from streamlearn.merging.merger import Merger
from streamlearn.merging.neighbourhoods import Links
from streamlearn.merging.stopping import Budget
from streamlearn.numerics.compile import Array, kernel
from streamlearn.trees.nodes import distance, enclosing_radius, enclosing_share

# The partners that a ball is offered. More gives less volume, and a slower build.
PARTNERS = 3
# Partners are sought this far either way, in each of so many orders. More misses fewer good ones.
SPAN, ORDERS = 32, 4
# A round ends with a piece left for so many. More is quicker, but the partners go stale.
SHRINK = 3

Ball: TypeAlias = tuple[list[float], float, int]  # centre, radius, slot


def merged_pairs(centers: Array, radii: Array) -> Array:
    """The two children of each inner node, lowest first. Their slots follow the leaves'.

    Each round offers every ball a few partners and merges best-first until a third are left, so
    the first round is most of the work.
    """
    pairs: list[tuple[int, int]] = []

    def merge(a: Ball, b: Ball) -> Ball:
        apart = math.dist(a[0], b[0])
        share = enclosing_share(apart, a[1], b[1])
        center = [x + share * (y - x) for x, y in zip(a[0], b[0], strict=True)]
        pairs.append((a[2], b[2]))
        return center, enclosing_radius(apart, a[1], b[1]), len(centers) + len(pairs) - 1

    balls = list(zip(centers.tolist(), radii.tolist(), range(len(radii)), strict=True))
    while len(balls) > 1:
        merger = Merger(_cost, merge, Budget(max(len(balls) // SHRINK, 1)), Links(_partners(balls)))
        merger.extend(balls)
        merger.run()
        balls = merger.pieces
    return np.array(pairs, np.int64).reshape(-1, 2)


def _cost(a: Ball, b: Ball) -> float:
    """The radius ranks merges as the volume does, and cannot overflow."""
    return enclosing_radius(math.dist(a[0], b[0]), a[1], b[1])


def _partners(balls: list[Ball]) -> list[list[int]]:
    """For each ball, those it would merge with most cheaply, nearly always.

    An exact search would take quadratic time in many dimensions.
    """
    centers, radii = np.array([ball[0] for ball in balls]), np.array([ball[1] for ball in balls])
    partners = np.zeros((len(balls), min(PARTNERS, len(balls) - 1)), np.int64)
    costs, random = np.full(partners.shape, math.inf), np.random.default_rng(0)
    for _ in range(ORDERS):
        _offer(centers, radii, _local_order(centers, random), partners, costs)
    return partners.tolist()


def _local_order(centers: Array, random: np.random.Generator) -> Array:
    """An order in which near balls tend to be near: halve along random chords, again and again."""
    size, parts = len(centers), 1
    order = random.permutation(size)
    while size > parts * SPAN:
        part, placed = np.arange(size) * parts // size, centers[order]
        edges = np.searchsorted(part, np.arange(parts + 1))
        start, end = placed[random.integers(edges[:-1], edges[1:], (2, parts))]
        along = np.einsum("ij,ij->i", placed - start[part], (end - start)[part])
        order, parts = order[np.lexsort((along, part))], 2 * parts
    return order


@kernel
def _offer(centers: Array, radii: Array, order: Array, partners: Array, costs: Array) -> None:
    """Let each ball trade its dearest partner for any cheaper one near it in the order."""
    for step in range(1, SPAN + 1):  # Closest first, so that equal balls do not all choose one.
        for i in range(len(order) - step):
            a, b = order[i], order[i + step]
            cost = enclosing_radius(distance(centers[a], centers[b]), radii[a], radii[b])
            for _ in range(2):
                dearest, known = 0, False
                for j in range(costs.shape[1]):
                    known |= partners[a, j] == b and costs[a, j] < math.inf
                    if costs[a, j] > costs[a, dearest]:
                        dearest = j
                if cost < costs[a, dearest] and not known:
                    partners[a, dearest], costs[a, dearest] = b, cost
                a, b = b, a
