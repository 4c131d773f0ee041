"""Choosing supports that tell much about a task, and little that another has told."""

import numpy as np

from streamlearn.numerics.compile import Array
from streamlearn.reuse.relevance import Relevance


def information(codes: Array, classes: Array) -> Array:
    """Each column's mutual information with the classes, rounded so that equals compare equal."""
    relevance = Relevance()
    if not codes.size:
        return np.zeros(codes.shape[1])
    for code, label in zip(np.ascontiguousarray(codes, np.int32), classes.tolist(), strict=True):
        relevance.update(code, label)
    return relevance.bits.round(9)


def choose(codes: Array, classes: Array, count: int) -> list[int]:
    """Columns, picked one at a time by conditional mutual information.

    A column is worth the least that it adds to any one already picked, so a copy is worth nothing.
    Between equals, the more relevant wins.
    """
    relevance = information(codes, classes)
    worth, chosen = relevance.copy(), []
    for _ in range(min(count, codes.shape[1])):
        best = int(np.lexsort((-relevance, -worth))[0])
        chosen.append(best)
        added = np.zeros(len(worth))
        for label in np.unique(codes[:, best]):
            rows = codes[:, best] == label
            added += rows.mean() * information(codes[rows], classes[rows])
        worth = np.minimum(worth, added.round(7))
        worth[best] = -1
    return chosen
