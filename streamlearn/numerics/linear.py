"""Small symmetric systems, solved in place. numba's own solvers allocate, and compile slowly."""

import math

from streamlearn.numerics.compile import Array, helper


@helper
def cholesky(matrix: Array, size: int) -> bool:
    """Replace the lower triangle with L, where L Lᵀ is the matrix. False if it is not positive."""
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = total / matrix[j, j]
            elif total > 0:
                matrix[i, i] = math.sqrt(total)
            else:
                return False
    return True


@helper
def forward(factor: Array, size: int, vector: Array) -> None:
    """Replace the vector with L⁻¹ times it."""
    for i in range(size):
        total = vector[i]
        for k in range(i):
            total -= factor[i, k] * vector[k]
        vector[i] = total / factor[i, i]


@helper
def solve(factor: Array, size: int, vector: Array) -> None:
    """Replace the vector with (L Lᵀ)⁻¹ times it."""
    forward(factor, size, vector)
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]
