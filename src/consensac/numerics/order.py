"""Counts and order statistics of squared residuals, which stay in their order."""

from typing import Any

import numpy as np

from consensac.numerics.kernel import inline
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares

_INFINITY = 0x7F800000  # as the bits of a float32


@routine
def count_within(squares: Squares, limit: float) -> int:
    """How many are at most this square."""
    count, coarse = 0, np.float32(limit)
    for index in range(len(squares)):
        count += squares[np.uint64(index)] <= coarse
    return count


@routine
def smallest(squares: Squares, rank: int) -> float:
    """The smallest for a rank of one, and so on. By bisection on the bits, which grow with a positive float."""
    low, high = -1, _INFINITY
    while high - low > 1:
        middle = (low + high) >> 1
        if count_within(squares, _from_bits(middle)) < rank:
            low = middle
        else:
            high = middle
    return _from_bits(high)


@inline
def _from_bits(bits: int) -> Any:
    return np.int32(bits).view(np.float32)
