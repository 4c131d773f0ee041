"""The nearest few of some hundreds or thousands of points, by a scan that vectorises."""

import math

import numpy as np

from streamlearn.numerics.compile import Array, bit_count, helper, inlined, kernel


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


@inlined
def lowest_bit(word: np.uint64) -> int:
    return bit_count(~word & (word - np.uint64(1)))


@helper
def smallest(values: Array, chosen: Array) -> int:
    """Write the positions of the least finite values, least first, and return how many."""
    size, limit = 0, math.inf
    for start in range(0, len(values), 64):
        part, hits = values[start : start + 64], np.uint64(0)
        for k in range(len(part)):
            hits |= np.uint64(part[k] < limit) << np.uint64(k)
        while hits:
            i, hits = start + lowest_bit(hits), hits & (hits - np.uint64(1))
            if values[i] < limit:
                at = min(size, len(chosen) - 1)
                size = at + 1
                while at > 0 and values[chosen[at - 1]] > values[i]:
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
