"""Making room in arrays."""

import numpy as np

from streamlearn.numerics.compile import Array


def grown(array: Array, shape: tuple[int, ...], fill: float = 0) -> Array:
    """The array, padded at its ends to at least a shape."""
    if all(have >= want for have, want in zip(array.shape, shape, strict=True)):
        return array
    larger = np.zeros(tuple(map(max, array.shape, shape)), array.dtype)
    if fill:
        larger[...] = fill
    larger[tuple(map(slice, array.shape))] = array
    return larger
