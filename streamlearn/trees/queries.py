"""Exact searches of a balltree.

A small subtree is not walked. When a search first meets it, its leaves are packed into a block of
the `cache`, to be scanned in a loop that vectorises. A block holds a tight ball around the leaves
(centre, radius), then their radii, their ids and their centres by column. A change to the subtree
drops the block, and a full cache drops them all. No result depends on what is packed.
"""

import math

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, kernel, record
from streamlearn.trees.nodes import NONE, distance

# The most leaves in a block. More scans faster, prunes less, and makes a change cost more.
BLOCK = 64
# Bounds give way by this share, and by what a square loses to underflow, so rounding drops no ball.
SLACK, UNDERFLOW = 1e-9, 1e-150
INTERSECTING, CONTAINING, INSIDE = range(3)
VISIT = record(node=np.int64, gap=np.float64)
_HEAD = 1 + BLOCK  # The cache starts with how much of it is used, and one block's distances.


def new_cache(leaves: int, dimensions: int) -> Array:
    """Room for all the leaves in the smallest blocks, and half as much again for changes."""
    return np.zeros(_HEAD + leaves * (3 * dimensions + 5))


@helper
def _pack(nodes: Array, centers: Array, cache: Array, top: int) -> None:
    size, d = nodes[top].leaves, centers.shape[1]
    length = d + 1 + size * (d + 2)
    if _HEAD + cache[0] + length > len(cache):
        cache[0] = 0
        for at in range(len(nodes)):
            nodes[at].block = 0
    start = nodes[top].block = _HEAD + int(cache[0])
    cache[0] += length
    middle, rows = cache[start : start + d], cache[start + d + 1 : start + length]
    for k in range(d):
        middle[k] = 0
    at = top
    for i in range(size):
        while nodes[at].leaves > 1:
            at = nodes[at].left
        rows[i], rows[size + i] = nodes[at].radius, nodes[at].id
        center, cell = centers[at], np.uint64(2 * size + i)  # Unsigned, it needs no wrapping.
        for k in range(d):
            rows[cell] = center[k]
            middle[k] += center[k]
            cell += np.uint64(size)
        if i + 1 < size:
            while nodes[nodes[at].parent].right == at:
                at = nodes[at].parent
            at = nodes[nodes[at].parent].right
    for k in range(d):
        middle[k] /= size
    squares, radius = cache[1 : 1 + size], 0.0
    _scan(rows, middle, squares)
    for i in range(size):
        radius = max(radius, math.sqrt(squares[i]) + rows[i])
    cache[start + d] = radius


@inlined
def _scan(rows: Array, point: Array, squares: Array) -> None:
    """Squared distances to a block's centres, each summed in the order of the coordinates."""
    size, d = len(squares), len(point)
    for i in range(size):
        squares[i] = 0
    for k in range(0, d - 3, 4):
        a, b = rows[(k + 2) * size :], rows[(k + 3) * size :]
        c, e = rows[(k + 4) * size :], rows[(k + 5) * size :]
        p, q, r, s = point[k], point[k + 1], point[k + 2], point[k + 3]
        for i in range(size):
            w, x, y, z = a[i] - p, b[i] - q, c[i] - r, e[i] - s
            squares[i] = squares[i] + w * w + x * x + y * y + z * z
    for k in range(d - d % 4, d):
        a, p = rows[(k + 2) * size :], point[k]
        for i in range(size):
            squares[i] += (a[i] - p) * (a[i] - p)


@inlined
def _block(nodes: Array, centers: Array, cache: Array, at: int) -> int:
    if nodes[at].block == 0:
        _pack(nodes, centers, cache, at)
    return nodes[at].block


@inlined
def _gap(nodes: Array, centers: Array, cache: Array, at: int, point: Array) -> tuple[float, float]:
    """A distance that none of a node's leaves is nearer than, and that to the node's centre."""
    if nodes[at].leaves > BLOCK:
        apart, radius = distance(point, centers[at]), nodes[at].radius
    else:
        start = _block(nodes, centers, cache, at)
        apart, radius = distance(point, cache[start:]), cache[start + len(point)]
    return apart * (1 - SLACK) - radius * (1 + SLACK) - UNDERFLOW, apart


@kernel
def nearest(
    nodes: Array,
    centers: Array,
    cache: Array,
    stack: Array,
    root: int,
    points: Array,
    distances: Array,
    ids: Array,
) -> None:
    """Fill a row of `distances` and `ids` for each point: nearest first, then lowest id."""
    last = ids.shape[1] - 1
    for row in range(len(points)):
        point, best, chosen = points[row], distances[row], ids[row]
        for i in range(last + 1):
            best[i], chosen[i] = math.inf, NONE
        stack[0].node, stack[0].gap, depth, limit = root, 0.0, 1, math.inf
        while depth:
            depth -= 1
            at = stack[depth].node
            if stack[depth].gap > limit:
                continue
            size = nodes[at].leaves
            if size > BLOCK:
                a, b = nodes[at].left, nodes[at].right
                gap_a, to_a = _gap(nodes, centers, cache, a, point)
                gap_b, to_b = _gap(nodes, centers, cache, b, point)
                if to_a < to_b:
                    a, b, gap_a, gap_b = b, a, gap_b, gap_a
                stack[depth].node, stack[depth].gap = a, gap_a
                stack[depth + 1].node, stack[depth + 1].gap = b, gap_b
                depth += 2
                continue
            rows = cache[_block(nodes, centers, cache, at) + len(point) + 1 :]
            squares = cache[1 : 1 + size]
            _scan(rows, point, squares)
            hits = 0  # Most blocks have none, and counting vectorises where ranking cannot.
            for i in range(size):
                hits += _may_reach(squares[i], limit + rows[i])
            for i in range(size if hits else 0):
                # Roots are taken only of near misses, but decide: two squares may share one.
                if _may_reach(squares[i], limit + rows[i]):
                    gap = max(math.sqrt(squares[i]) - rows[i], 0.0)
                    _rank(best, chosen, gap, int(rows[size + i]))
                    limit = best[last]


@inlined
def _may_reach(square: float, reach: float) -> bool:
    reach = reach * (1 + SLACK) + UNDERFLOW
    return square <= reach * reach


@inlined
def _rank(best: Array, chosen: Array, gap: float, id: int) -> None:
    at = len(best)
    while at and (gap < best[at - 1] or (gap == best[at - 1] and id < chosen[at - 1])):
        at -= 1
        if at + 1 < len(best):
            best[at + 1], chosen[at + 1] = best[at], chosen[at]
    if at < len(best):
        best[at], chosen[at] = gap, id


@kernel
def related(
    nodes: Array,
    centers: Array,
    cache: Array,
    stack: Array,
    root: int,
    center: Array,
    radius: float,
    relation: int,
    ids: Array,
) -> int:
    """Write the ids of the balls that stand in a relation to a ball, and return how many."""
    stack[0].node, depth, found = root, int(root != NONE), 0
    reach = -radius if relation == CONTAINING else radius
    while depth:
        depth -= 1
        at = stack[depth].node
        if _gap(nodes, centers, cache, at, center)[0] > reach:
            continue
        size = nodes[at].leaves
        if size > BLOCK:
            stack[depth].node, stack[depth + 1].node = nodes[at].left, nodes[at].right
            depth += 2
            continue
        rows, squares = cache[nodes[at].block + len(center) + 1 :], cache[1 : 1 + size]
        _scan(rows, center, squares)
        for i in range(size):
            if math.sqrt(squares[i]) <= reach + (-rows[i] if relation == INSIDE else rows[i]):
                ids[found] = int(rows[size + i])
                found += 1
    return found
