"""The least-squares solution of homogeneous linear equations, from their moment matrix."""

import math

from consensac.numerics.algebra import rescale
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array

_SHIFT = 1e-15  # of the trace: keeps the factorization of an exactly singular matrix finite
_ITERATIONS = 40


@inline
def least_eigenvector(packed: Array, factor: Array, vector: Array) -> None:
    """Turn `vector` into the unit eigenvector of the least eigenvalue, keeping its side, by inverse iteration.

    `packed` is the lower triangle of a positive semidefinite matrix, and `factor` is room for a square one.
    """
    size, trace = len(vector), 1e-100
    for i in range(size):
        trace += packed[i * (i + 3) // 2]
    for j in range(size):  # Cholesky, with the diagonal inverted
        for i in range(j, size):
            entry = packed[i * (i + 1) // 2 + j] / trace
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            factor[i, j] = 1 / math.sqrt(max(entry + 10 * _SHIFT, _SHIFT)) if i == j else entry * factor[j, j]
    rescale(vector)
    previous = 0.0
    for _ in range(_ITERATIONS):
        quotient = 0.0  # v' M^-1 v, which rises to the inverse of the eigenvalue
        for i in range(size):
            entry = vector[i]
            for k in range(i):
                entry -= factor[i, k] * vector[k]
            vector[i] = entry * factor[i, i]
            quotient += vector[i] * vector[i]
        for i in range(size - 1, -1, -1):
            entry = vector[i]
            for k in range(size - 1, i, -1):
                entry -= factor[k, i] * vector[k]
            vector[i] = entry * factor[i, i]
        rescale(vector)
        if not quotient > previous * (1 + 1e-7):
            break
        previous = quotient
