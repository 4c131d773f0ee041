"""Medians without sorting."""

from streamlearn.numerics.compile import Array, helper

NORMAL_MEDIAN = 0.6745  # of the absolute value of a standard normal


@helper
def lower_median(values: Array) -> float:
    """Hoare's selection, in place, with a partition free of branches."""
    low, high, target = 0, len(values), (len(values) - 1) // 2
    while True:
        a, b, c = values[low], values[(low + high) // 2], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = low
        for i in range(low, high):
            value = values[i]
            values[i], values[below] = values[below], value
            below += value < pivot
        if target < below:
            high = below
            continue
        if below == low:  # the pivot is the least: set its equals aside, or nothing would shrink
            for i in range(low, high):
                value = values[i]
                values[i], values[below] = values[below], value
                below += value <= pivot
            if target < below:
                return pivot
        low = below
