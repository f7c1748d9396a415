"""Focal lengths from a fundamental matrix whose images have their principal points at the origin.

With `F = [[A, b], [c', d]]`, all follow from the last row and column of `2 E E' E = trace(E E') E`.
A focal length that is not real is NaN.
"""

from consensac.numerics.algebra import dot, frobenius
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, sqrt
from consensac.numerics.so3 import transposed
from consensac.numerics.vectors import inner


@inline
def _blocks(F: Vector) -> Vector:
    """b, c, A'b and Ac."""
    b, c = (F[2], F[5]), F[6:8]
    return b, c, (F[0] * b[0] + F[3] * b[1], F[1] * b[0] + F[4] * b[1]), (inner(c, F[0:2]), inner(c, F[3:5]))


@inline
def second_focal(F: Vector) -> Lanes:
    """Where neither is known (Bougnoux 1998). F' gives the first. It is lost where the optical axes meet."""
    b, _, Ab, Ac = _blocks(F)
    return sqrt(F[8] * (b[1] * Ac[0] - b[0] * Ac[1]) / (b[0] * inner(Ab, F[3:5]) - b[1] * inner(Ab, F[0:2])))


@inline
def shared_focal(F: Vector) -> Lanes:
    """Least squares on two linear equations (after Sturm 2001), of which one still holds where the axes meet."""
    b, c, Ab, Ac = _blocks(F)
    bb, cc, bAc, d = inner(b, b), inner(c, c), inner(b, Ac), F[8]
    gap, size = bb - cc, frobenius(F, F)
    right = size * d * (d * inner(Ab, Ab) - bAc * bb) + gap * (bb * inner(Ac, Ac) - cc * inner(Ab, Ab))
    return sqrt((bb * cc - d * bAc) * (size * d * d + gap * gap) / right)


@inline
def first_focal(F: Vector) -> Lanes:
    """Where the second view is calibrated: the one that brings the two singular values of E closest."""
    columns = transposed(F)
    x, y, z = columns[0:3], columns[3:6], columns[6:9]
    xz, yz, zz = dot(x, z), dot(y, z), dot(z, z)
    return zz / sqrt((dot(x, x) + dot(y, y)) * zz - 2 * (xz * xz + yz * yz))
