"""The pose and focal length of a camera, from four known points, flat or not.

The projections that fit eight equations form a space of four dimensions. Square pixels make the first two rows of
a projection equally long, and all three rows orthogonal. Three of those four conditions are three quadrics (after
Kukelova, Heller and Fitzgibbon 2016), chosen here so that they determine the camera for a flat target too.
"""

import numpy as np

from consensac.models.solvers.p3p import triangle
from consensac.numerics.algebra import dot, generic_null_space
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, copysign, splat, sqrt, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.quadrics import add_quadratic, intersect_quadrics
from consensac.numerics.so3 import axes, mapped
from consensac.numerics.vectors import along, flat_point, inner, minus, point_at, times, unit


@callback
def solve_p4pf(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is `(x, y, X, Y, Z)`, about the principal point. Up to eight solutions, each R, t and f."""
    zero, origin = splat(sample[0, 0], 0), point_at(sample, 0, 2)
    basis, quadrics, roots = scratch(zero, 10, 4), scratch(zero, 3, 10), scratch(zero, 8, 4)
    _fill_basis(sample, basis)
    _fill_quadrics(basis, _tilt_direction(sample), quadrics)
    P, count = scratch(zero, 10), 0
    for index in range(intersect_quadrics(quadrics, roots)):
        x, y, z, w = head(roots[index], 4)
        for j in range(10):
            P[j] = x * basis[j, 0] + y * basis[j, 1] + z * basis[j, 2] + w * basis[j, 3]
        M, sign = head(P, 9), copysign(1, P[9])
        R = axes(times(M[0:3], sign), times(M[3:6], sign))
        scale = 1 / dot(M[0:3], R[0:3])
        focal = 1 / (dot(M[6:9], R[6:9]) * scale)
        corner = times((sample[0, 0], sample[0, 1], focal), P[9] * scale)
        t, valid = minus(corner, mapped(R, origin)), focal > 0
        for i in range(1, 4):
            valid &= dot(R[6:9], point_at(sample, i, 2)) + t[2] > 0
        if bits(valid):
            put(solutions[count], (*R, *t, focal))
            solutions[count, 0] = where(valid, R[0], np.nan)
            count += 1
    return count


@inline
def _fill_basis(sample: Array, basis: Array) -> None:
    """As linear polynomials: the entries of M, then d, where `M (X - X0) + d (x0, y0, 1)` is along `(x, y, 1)`."""
    zero = splat(sample[0, 0], 0)
    equations, rows = scratch(zero, 6, 10), scratch(zero, 4, 10)
    world = image = zero
    for i in range(1, 4):
        edge = minus(point_at(sample, i, 2), point_at(sample, 0, 2))
        shift = minus(flat_point(sample, i), flat_point(sample, 0))
        world, image = world + dot(edge, edge), image + inner(shift, shift)
    distance = sqrt(world / image)  # as the unit of d, it makes all unknowns alike in size
    for i in range(1, 4):
        edge = minus(point_at(sample, i, 2), point_at(sample, 0, 2))
        for axis in range(2):
            equation = equations[2 * i - 2 + axis]
            put(equation[3 * axis :], edge)
            put(equation[6:], (*times(edge, -sample[i, axis]), (sample[0, axis] - sample[i, axis]) * distance))
    generic_null_space(equations, rows)
    # A flat target has a sixfold false solution with d = 0. With d in proportion to x, no true root is near it.
    for i in range(1, 4):
        cosine, sine = unit((rows[0, 9], rows[i, 9]))
        for j in range(10):
            rows[0, j], basis[j, i] = cosine * rows[0, j] + sine * rows[i, j], cosine * rows[i, j] - sine * rows[0, j]
    for j in range(9):
        basis[j, 0] = rows[0, j]
    put(basis[9], (rows[0, 9] * distance, zero, zero, zero))


@inline
def _tilt_direction(sample: Array) -> tuple[Lanes, Lanes]:
    """The direction in the image along which the first three points' plane is most foreshortened."""
    _, edge1, edge2 = triangle(sample, 2)
    shift1 = minus(flat_point(sample, 1), flat_point(sample, 0))
    shift2 = minus(flat_point(sample, 2), flat_point(sample, 0))
    # Up to a turn within the plane, these are the rows of the affine map from it to the image.
    of_x, of_y = along(times(edge1, shift2[0]), edge2, -shift1[0]), along(times(edge1, shift2[1]), edge2, -shift1[1])
    cosine, sine = dot(of_y, of_y) - dot(of_x, of_x), -2 * dot(of_x, of_y)  # of twice the angle
    longer = sqrt(cosine * cosine + sine * sine) + abs(cosine)
    return unit((where(cosine > 0, longer, sine), where(cosine > 0, sine, longer)))


@inline
def _fill_quadrics(basis: Array, tilt: Vector, quadrics: Array) -> None:
    """Along the tilt, perspective tells the focal length of a flat target; across it, nothing does."""
    for k in range(3):
        first, second, third = head(basis[k], 4), head(basis[3 + k], 4), head(basis[6 + k], 4)
        add_quadratic(quadrics[0], 1.0, first, second)
        add_quadratic(quadrics[1], 1.0, first, first)
        add_quadratic(quadrics[1], -1.0, second, second)
        tilted = scratch(tilt[0], 4)
        for i in range(4):
            tilted[i] = tilt[0] * first[i] + tilt[1] * second[i]
        add_quadratic(quadrics[2], 1.0, head(tilted, 4), third)
