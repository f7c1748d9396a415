"""The least-squares solution of homogeneous linear equations, from their moment matrix."""

import math
from functools import cache

from numba import types

from consensac.numerics.kernel import Kernel, callback
from consensac.numerics.least_squares import NUMBERS, factorize
from consensac.numerics.memory import Array, scratch

LEAST_EIGENVECTOR = types.void(NUMBERS, NUMBERS)
_SHIFT = 1e-15  # of the trace: keeps the factorization of an exactly singular matrix finite
_ITERATIONS = 40
_SETTLED = 1e-4  # a smaller gain in the sum of squares means nothing beside its own noise


@cache
def least_eigenvector(size: int) -> Kernel:
    """Compiled for one size, which lets its short loops unroll."""

    def inverse_iteration(packed: Array, vector: Array) -> None:
        """Turn `vector` into the unit eigenvector of the least eigenvalue, on the same side, by inverse iteration.

        `packed` is the lower triangle of a positive semidefinite matrix.
        """
        factor = scratch(0.0, size, size)
        factorize(packed, size, size, 10 * _SHIFT, _SHIFT, factor)
        current, length = scratch(0.0, size), 0.0
        for i in range(size):
            current[i], length = vector[i], length + vector[i] * vector[i]
        for _ in range(_ITERATIONS):
            quotient = square = 0.0  # v' M^-1 v, and the squared length of M^-1 v
            for i in range(size):
                for k in range(i):
                    current[i] -= factor[i, k] * current[k]
                quotient += current[i] * current[i] * factor[i, i]
            for i in range(size - 1, -1, -1):
                current[i] *= factor[i, i]
                for k in range(size - 1, i, -1):
                    current[i] -= factor[k, i] * current[k]
                square += current[i] * current[i]
            scale = 1 / math.sqrt(square)
            for i in range(size):
                current[i] *= scale
            if not square * length > quotient * quotient * (1 + _SETTLED):  # equal only for an eigenvector
                break
            length = 1.0
        for i in range(size):
            vector[i] = current[i]

    return callback(inverse_iteration)
