"""Poses where one direction is known in both frames, so that only a turn about it is left of the rotation.

The last 18 constants come from `level_frames`.
"""

import numpy as np

from consensac.models.cameras.sightings import SIGHTING
from consensac.models.solvers.motion import copy_rays, last_rotation, put_direction
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, splat, sqrt, where
from consensac.numerics.memory import Array, put, scratch
from consensac.numerics.polynomials import add_determinant
from consensac.numerics.so3 import aligning, mapped
from consensac.numerics.sturm import real_roots
from consensac.numerics.vectors import along, minus, point, point_at, times

_HEADINGS = 0.0, 0.7  # radians, and unlike, so that no tidy motion is a half turn: a root at infinity


def level_frames(first_up: Array, second_up: Array) -> Array:
    """For each frame, a rotation whose last row is its up direction. For an absolute pose, the world's is first."""
    rows = []
    for direction, heading in zip((first_up, second_up), _HEADINGS, strict=True):
        up = direction / np.linalg.norm(direction)
        side = np.cross(up, np.eye(3)[np.abs(up).argmin()])
        side = (np.cos(heading) * side + np.sin(heading) * np.cross(up, side)) / np.linalg.norm(side)
        rows += [side, np.cross(up, side), up]
    return np.concatenate(rows)


@callback
def solve_upright_pose(sample: Array, constants: Array, solutions: Array) -> int:
    """Two rows of a sighting and its point give up to two solutions, each R and t.

    The turned edge between the points must lie in the plane of the rays (Kukelova, Bujnak and Pajdla 2010).
    """
    world, camera = _frames(sample, constants)
    ray0, ray1, origin = point(sample, 0), point(sample, 1), point_at(sample, 0, SIGHTING)
    normal, edge = cross(ray0, ray1), minus(point_at(sample, 1, SIGHTING), origin)
    n, e = mapped(camera, normal), mapped(world, edge)
    a, b, c = n[0] * e[0] + n[1] * e[1], n[1] * e[0] - n[0] * e[1], -n[2] * e[2]  # a cos + b sin = c
    inverse, root, count = 1 / (a * a + b * b), sqrt(a * a + b * b - c * c), 0
    for signed in (root, -root):
        R = _rotation(world, camera, (a * c - b * signed) * inverse, (b * c + a * signed) * inverse)
        side = mapped(R, edge)
        d0, d1 = dot(cross(ray1, side), normal), dot(cross(ray0, side), normal)
        in_front = (d0 > 0) & (d1 > 0)
        if bits(in_front):
            put(solutions[count], R + minus(times(ray0, d0 / dot(normal, normal)), mapped(R, origin)))
            solutions[count, 0] = where(in_front, R[0], np.nan)
            count += 1
    return count


@callback
def solve_upright_motion(sample: Array, constants: Array, solutions: Array) -> int:
    """Three rows of two sightings give up to four motions. The first constant is as in `motion`.

    The normals of the three epipolar planes are all at right angles to t, so their determinant vanishes. That is a
    quartic in q, the tangent of half the turn (Fraundorfer, Tanskanen and Pollefeys 2010).
    """
    zero, (first, second) = splat(sample[0, 0], 0), _frames(sample, constants)
    matches, normals = scratch(zero, 3, 6), scratch(zero, 3, 3, 3)
    copy_rays(sample, SIGHTING, matches)
    for i in range(3):
        (x, y, z), ray = mapped(first, point_at(matches, i, 0)), mapped(second, point_at(matches, i, 3))
        for power, turned in enumerate(((-x, -y, z), (-2 * y, 2 * x, zero), (x, y, z))):
            normals[i, 0, power], normals[i, 1, power], normals[i, 2, power] = cross(turned, ray)
    determinant, roots, count = scratch(zero, 7), scratch(zero, 4), 0
    add_determinant(determinant, normals, (2, 2, 2))
    determinant[2] -= determinant[0]  # divide by 1 + q^2, from both ends
    determinant[3], determinant[4] = determinant[5], determinant[6]
    for index in range(real_roots(determinant[:5], roots)):
        q = roots[index]
        twice = 2 / (1 + q * q)
        count += put_direction(solutions[count], _rotation(first, second, twice - 1, q * twice), matches, constants[0])
    return count


@inline
def _frames(like: Array, constants: Array) -> Vector:
    return last_rotation(like, constants[:-9]), last_rotation(like, constants)


@inline
def _rotation(first: Vector, second: Vector, cosine: Lanes, sine: Lanes) -> Vector:
    """Into the first level frame, about the vertical, and out of the second."""
    x, y = first[0:3], first[3:6]
    return aligning(along(times(x, cosine), y, -sine) + along(times(x, sine), y, cosine) + first[6:9], second)
