"""Polynomials in two unknowns, and their remainders on a cubic curve.

Row j of such a polynomial is the polynomial in x that multiplies `y^j`. One of degree n fills an array of n + 1 rows
and columns, and a sum may be larger.
"""

from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array
from consensac.numerics.polynomials import add_product


@inline
def add_curve_product(sums: Array, sign: float, a: Array, b: Array) -> None:
    for i in range(len(a)):
        for j in range(len(b)):
            add_product(sums[i + j], sign, a[i, i:], b[j, j:])


@inline
def make_monic(cubic: Array) -> None:
    """Divide by the coefficient of `y^3`."""
    factor = 1 / cubic[3, 3]
    for j in range(4):
        for power in range(j, 4):
            cubic[j, power] *= factor


@inline
def reduce_on_cubic(curve: Array, degree: int, cubic: Array, hidden: Array) -> None:
    """Write the remainder's factors of `(y^2, y, 1)` to `hidden`. The cubic is monic, and the curve is overwritten."""
    for top in range(min(degree, len(curve) - 1), 2, -1):
        for j in range(3):
            add_product(curve[top - 3 + j], -1.0, curve[top, top - degree - 1 :], cubic[j, j:])
    for j in range(3):
        for power in range(curve.shape[1]):
            hidden[2 - j, power] = curve[j, power]
