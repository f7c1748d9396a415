"""The pose, focal length and radial distortion of a camera, from five known points, flat or not.

Neither focal length nor distortion changes the direction from the principal point to a pixel. Five such directions
fix R and two entries of t, by two conics, and the rest is then linear (Kukelova, Bujnak and Pajdla 2013, "Real-time
solution to the absolute pose problem with unknown radial distortion and focal length").
"""

import numpy as np

from consensac.numerics.algebra import cofactors, dot, generic_null_space
from consensac.numerics.conics import intersect_conics
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, copysign, splat, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import axes, mapped
from consensac.numerics.vectors import along, flat_point, inner, minus, point_at, times, unit

_TURN = 0.8, 0.6  # an odd mixture of the two conics, since a tidy scene can make either singular


@callback
def solve_p5pfr(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is `(x, y, X, Y, Z)`, about the principal point. Up to four solutions, each R, t, f and k.

    The ray of a pixel is `(u, v, 1 + k (u^2 + v^2))` with `(u, v) = (x, y) / f`: COLMAP's SIMPLE_DIVISION.
    """
    zero, origin = splat(sample[0, 0], 0), point_at(sample, 0, 2)
    basis, weights, rows, count = scratch(zero, 3, 7), scratch(zero, 4, 3), scratch(zero, 7), 0
    _fill_basis(sample, basis)
    _orthonormal_weights(basis, weights)
    for index in range(4):
        for j in range(7):
            rows[j] = dot(head(weights[index], 3), (basis[0, j], basis[1, j], basis[2, j]))
        M, sign = head(rows, 6), copysign(1, rows[6])
        R = axes(times(M[0:3], sign), times(M[3:6], sign))
        across = times(unit(flat_point(sample, 0)), rows[6] / dot(M[0:3], R[0:3]))
        (focal, bend, depth), outward = _upgrade(sample, R, across)
        valid = outward & (focal > 0)
        if bits(valid):
            put(solutions[count], (*R, *minus((*across, depth), mapped(R, origin)), focal, bend * focal))
            solutions[count, 0] = where(valid, R[0], np.nan)
            count += 1
    return count


@inline
def _fill_basis(sample: Array, basis: Array) -> None:
    """The unknowns are two rows of R, and the first point's distance from the optical axis."""
    equations, first = scratch(splat(sample[0, 0], 0), 4, 7), unit(flat_point(sample, 0))
    for i in range(1, 5):
        (x, y), edge = flat_point(sample, i), minus(point_at(sample, i, 2), point_at(sample, 0, 2))
        put(equations[i - 1], (*times(edge, y), *times(edge, -x), y * first[0] - x * first[1]))
    generic_null_space(equations, basis)


@inline
def _orthonormal_weights(basis: Array, weights: Array) -> None:
    """The four mixtures of the basis whose two rows are orthogonal and equally long."""
    A, B = scratch(basis[0, 0], 3, 3), scratch(basis[0, 0], 3, 3)
    for i in range(3):
        for j in range(3):
            a, b = head(basis[i], 6), head(basis[j], 6)
            skew, stretch = dot(a[:3], b[3:]) + dot(a[3:], b[:3]), dot(a[:3], b[:3]) - dot(a[3:], b[3:])
            A[i, j], B[i, j] = _TURN[0] * skew + _TURN[1] * stretch, _TURN[0] * stretch - _TURN[1] * skew
    intersect_conics(head(A, 9), head(B, 9), weights)


@inline
def _upgrade(sample: Array, R: Vector, across: Vector) -> tuple[Vector, Lanes]:
    """Least squares for f, k / f and the first point's depth; and whether each point is on its pixel's side."""
    zero = splat(R[0], 0)
    first = second = third = right = zero, zero, zero
    outward = zero == 0
    for i in range(5):
        pixel, (X, Y, Z) = flat_point(sample, i), mapped(R, minus(point_at(sample, i, 2), point_at(sample, 0, 2)))
        square, radial = inner(pixel, pixel), inner(pixel, (X + across[0], Y + across[1]))
        outward &= radial > 0
        terms = radial, radial * square, -square
        first, second = along(first, terms, terms[0]), along(second, terms, terms[1])
        third, right = along(third, terms, terms[2]), along(right, terms, square * Z)
    C = cofactors(first + second + third)
    return times(mapped(C, right), 1 / dot(first, C[0:3])), outward
