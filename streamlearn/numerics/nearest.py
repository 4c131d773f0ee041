"""The nearest few of some hundreds or thousands of points, by a scan that vectorises."""

import math

from streamlearn.numerics.compile import Array, helper, kernel


@helper
def squared_distances(columns: Array, point: Array, distances: Array) -> None:
    """From a point to as many columns as there are `distances`."""
    for i in range(len(distances)):
        distances[i] = 0
    for k in range(len(point)):
        row, value = columns[k], point[k]
        for i in range(len(distances)):
            offset = row[i] - value
            distances[i] += offset * offset


@helper
def smallest(values: Array, chosen: Array) -> int:
    """Write the positions of the least finite values, least first, and return how many."""
    size, limit = 0, math.inf
    for i in range(len(values)):
        value = values[i]
        if value < limit:
            at = min(size, len(chosen) - 1)
            size = at + 1
            while at > 0 and values[chosen[at - 1]] > value:
                chosen[at] = chosen[at - 1]
                at -= 1
            chosen[at] = i
            if size == len(chosen):
                limit = values[chosen[size - 1]]
    return size


@kernel
def nearest(columns: Array, point: Array, distances: Array, chosen: Array) -> int:
    """`smallest` of the `squared_distances`. A column that holds NaN is never chosen."""
    squared_distances(columns, point, distances)
    return smallest(distances, chosen)
