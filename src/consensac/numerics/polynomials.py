"""Polynomials in one unknown, and the hidden-variable resultant (Cox, Little and O'Shea 2005, chapter 3).

A polynomial is an array of lanes, highest power first, and may be padded with zeros in front. Three equations
`B(x) v = 0`, which are linear in three monomials v of the other unknowns, hold where the determinant of B vanishes.
"""

from consensac.numerics.algebra import cross
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, splat
from consensac.numerics.memory import Array, head, scratch

_LONGEST_MINOR = 12  # coefficients, for columns of degrees 5 and 6


@inline
def add_product(sums: Array, sign: float, a: Array, b: Array) -> None:
    padding = len(sums) - len(a) - len(b) + 1
    for i in range(len(a)):
        factor = sign * a[i]
        for j in range(len(b)):
            sums[padding + i + j] += factor * b[j]


@inline
def value_at(polynomial: Array, x: Lanes) -> Lanes:
    value = polynomial[0]
    for index in range(1, len(polynomial)):
        value = value * x + polynomial[index]
    return value


@inline
def add_determinant(sums: Array, B: Array, degrees: tuple[int, int, int]) -> None:
    """Expand the first three rows and columns of `B[row, column]`, whose columns are at most of these degrees."""
    first, second, third = degrees
    last = B.shape[2] - 1
    for i in range(3):
        upper, lower = B[(i + 1) % 3], B[(i + 2) % 3]
        minor = scratch(splat(sums[0], 0), _LONGEST_MINOR)
        for a in range(first + 1):
            for b in range(second + 1):
                left, right = last - first + a, last - second + b
                minor[a + b] += upper[0, left] * lower[1, right] - upper[1, right] * lower[0, left]
        add_product(sums, 1.0, minor[: first + second + 1], B[i, 2, last - third :])


@inline
def null_vector(B: Array, x: Lanes) -> Vector:
    """The monomials v, up to scale, at a root of the determinant."""
    rows = scratch(x, 2, 3)
    for i in range(2):
        for j in range(3):
            rows[i, j] = value_at(B[i, j], x)
    return cross(head(rows[0], 3), head(rows[1], 3))
