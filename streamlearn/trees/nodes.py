"""A balltree's nodes, and how the hierarchy changes when a ball comes or goes."""

import math

import numpy as np

from streamlearn.numerics.compile import Array, helper, inlined, kernel, record

NONE = -1
NODE = record(
    radius=np.float64,
    parent=np.int64,
    left=np.int64,
    right=np.int64,
    leaves=np.int64,  # 1 for a ball of the caller's, 0 for a free slot
    id=np.int64,
    block=np.int64,  # where the queries have packed its leaves, or 0
)


@inlined
def distance(a: Array, b: Array) -> float:
    total = 0.0
    for k in range(len(a)):
        total += (a[k] - b[k]) * (a[k] - b[k])
    return math.sqrt(total)


@inlined
def enclosing_radius(apart: float, a: float, b: float) -> float:
    """Of the least ball around two with radii `a` and `b`, whose centres are `apart`."""
    return max(a, b, (apart + a + b) / 2)


@helper
def joint_radius(nodes: Array, centers: Array, a: int, b: int) -> float:
    return enclosing_radius(distance(centers[a], centers[b]), nodes[a].radius, nodes[b].radius)


@inlined
def enclosing_share(apart: float, a: float, b: float) -> float:
    """How far that ball's centre is along the way from the first centre to the second."""
    if apart <= abs(a - b):
        return 0.0 if a >= b else 1.0
    return (apart + b - a) / (2 * apart)


@helper
def _join(nodes: Array, centers: Array, at: int, a: int, b: int) -> None:
    """Make a node the least ball around two children."""
    node, left, right = nodes[at], nodes[a], nodes[b]
    share = enclosing_share(distance(centers[a], centers[b]), left.radius, right.radius)
    for k in range(centers.shape[1]):
        centers[at, k] = centers[a, k] + share * (centers[b, k] - centers[a, k])
    # Measured from the rounded centre, so that it holds its children far from the origin too.
    node.radius = max(
        distance(centers[at], centers[a]) + left.radius,
        distance(centers[at], centers[b]) + right.radius,
    )
    node.left, node.right, node.leaves, node.block = a, b, left.leaves + right.leaves, 0
    left.parent = right.parent = at


@kernel
def join_all(nodes: Array, centers: Array, pairs: Array) -> None:
    """Put a node over each pair in turn, in the slots that follow the leaves."""
    for i in range(len(pairs)):
        _join(nodes, centers, len(pairs) + 1 + i, pairs[i, 0], pairs[i, 1])


@helper
def _mend(nodes: Array, centers: Array, at: int) -> int:
    """Refit a node and all above it, and return the root.

    On the way, a child trades places with a grandchild wherever that saves volume. Without this,
    balls that arrive in order would make the tree a list.
    """
    while True:
        a, b = nodes[at].left, nodes[at].right
        least, inner, kept, down, up = 1.0, NONE, NONE, NONE, NONE
        for side in range(2):
            child, other = (a, b) if side else (b, a)
            if nodes[child].leaves > 1 and nodes[child].radius > 0:
                for turn in range(2):
                    stays, rises = nodes[child].left, nodes[child].right
                    if turn:
                        stays, rises = rises, stays
                    ratio = joint_radius(nodes, centers, stays, other) / nodes[child].radius
                    if ratio < least:
                        least, inner, kept, down, up = ratio, child, stays, other, rises
        if inner != NONE:
            _join(nodes, centers, inner, kept, down)
            a, b = inner, up
        _join(nodes, centers, at, a, b)
        if nodes[at].parent == NONE:
            return at
        at = nodes[at].parent


@helper
def _substitute(nodes: Array, old: int, new: int) -> None:
    above = nodes[new].parent = nodes[old].parent
    if above != NONE:
        if nodes[above].left == old:
            nodes[above].left = new
        else:
            nodes[above].right = new


@helper
def _sibling(nodes: Array, centers: Array, root: int, leaf: int) -> int:
    """The node beside which a leaf adds least volume, along the path of least growth."""
    unit, power = joint_radius(nodes, centers, root, leaf), centers.shape[1]
    joint = 1.0  # Volumes are shares of the new root's, so that no power overflows.
    if unit == 0:
        unit, joint = 1.0, 0.0
    at, best, least, growth = root, root, math.inf, 0.0
    while growth <= least:
        if growth + joint <= least:
            best, least = at, growth + joint
        if nodes[at].leaves == 1:
            break
        growth += max(joint - (nodes[at].radius / unit) ** power, 0.0)
        a, b = nodes[at].left, nodes[at].right
        with_a = (joint_radius(nodes, centers, a, leaf) / unit) ** power
        with_b = (joint_radius(nodes, centers, b, leaf) / unit) ** power
        by_a = with_a - (nodes[a].radius / unit) ** power
        by_b = with_b - (nodes[b].radius / unit) ** power
        # The counts break ties, which keeps repeated points in a balanced tree.
        if (by_a, with_a, nodes[a].leaves) <= (by_b, with_b, nodes[b].leaves):
            at, joint = a, with_a
        else:
            at, joint = b, with_b
    return best


@kernel
def attach(
    nodes: Array,
    centers: Array,
    root: int,
    leaf: int,
    spare: int,
    center: Array,
    radius: float,
    id: int,
) -> int:
    """Put a ball in the slot `leaf`, with `spare` as its parent, and return the root."""
    for k in range(len(center)):
        centers[leaf, k] = center[k]
    node = nodes[leaf]
    node.radius, node.parent, node.leaves, node.id, node.block = radius, NONE, 1, id, 0
    if root == NONE:
        return leaf
    sibling = _sibling(nodes, centers, root, leaf)
    _substitute(nodes, sibling, spare)
    nodes[spare].left, nodes[spare].right = sibling, leaf
    return _mend(nodes, centers, spare)


@kernel
def detach(nodes: Array, centers: Array, leaf: int) -> tuple[int, int]:
    """Take a leaf out. Return the root, and the slot of the parent that went with it."""
    parent, nodes[leaf].leaves = nodes[leaf].parent, 0
    if parent == NONE:
        return NONE, NONE
    sibling = nodes[parent].left + nodes[parent].right - leaf
    _substitute(nodes, parent, sibling)
    nodes[parent].leaves = 0
    above = nodes[sibling].parent
    return (sibling if above == NONE else _mend(nodes, centers, above)), parent
