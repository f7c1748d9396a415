"""The poses that put three known points on three rays.

The laws of cosines give two conics in the points' depths. One member of their pencil is a pair of lines,
and each line meets a conic twice (Persson and Nordberg 2018; Ding et al. 2023).
"""

import numpy as np

from consensac.models.cameras.sightings import SIGHTING
from consensac.numerics.algebra import cross, dot
from consensac.numerics.conics import intersect_conics
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, bits, splat, sqrt, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import aligning, axes, mapped
from consensac.numerics.vectors import minus, point, point_at, times, unit


@callback
def solve_p3p(sample: Array, constants: Array, solutions: Array) -> int:
    """A row of the sample is `(x, y, X, Y, Z)`, and a solution is R and t."""
    one = splat(sample[0, 0], 1)
    ray0, ray1 = unit((sample[0, 0], sample[0, 1], one)), unit((sample[1, 0], sample[1, 1], one))
    return _poses((ray0, ray1, unit((sample[2, 0], sample[2, 1], one))), triangle(sample, 2), solutions)


@callback
def solve_p3p_on_rays(sample: Array, constants: Array, solutions: Array) -> int:
    """A row of the sample is a sighting and its point. Up to four solutions, each R and t."""
    return _poses((point(sample, 0), point(sample, 1), point(sample, 2)), triangle(sample, SIGHTING), solutions)


@inline
def triangle(sample: Array, column: int) -> Vector:
    """The first of three points, and the edges from it to the others."""
    origin = point_at(sample, 0, column)
    return origin, minus(point_at(sample, 1, column), origin), minus(point_at(sample, 2, column), origin)


@inline
def _poses(rays: Vector, known: Vector, solutions: Array) -> int:
    (ray0, ray1, ray2), (origin, edge1, edge2) = rays, known
    edge0, world = minus(edge2, edge1), axes(edge1, edge2)
    squares = dot(edge0, edge0), dot(edge2, edge2), dot(edge1, edge1)
    directions = scratch(origin[0], 4, 3)
    _depth_directions(squares, (dot(ray1, ray2), dot(ray0, ray2), dot(ray0, ray1)), directions)
    count = 0
    for index in range(4):
        d0, d1, d2 = head(directions[index], 3)
        in_front = (d0 * d1 > 0) & (d0 * d2 > 0)
        if bits(in_front):
            corner = times(ray0, abs(d0))
            side1, side2 = minus(times(ray1, abs(d1)), corner), minus(times(ray2, abs(d2)), corner)
            scale = sqrt((squares[1] + squares[2]) / (dot(side1, side1) + dot(side2, side2)))
            R = aligning(world, axes(side1, side2))
            put(solutions[count], R + minus(times(corner, scale), mapped(R, origin)))
            solutions[count, 0] = where(in_front, R[0], np.nan)
            count += 1
    return count


@inline
def _depth_directions(squares: Vector, cosines: Vector, directions: Array) -> None:
    """The four triples of depths, up to scale. Entry i of each argument is about the two points other than i."""
    # Weights at right angles to the squares make a homogeneous conic. Odd ones keep symmetry from making it singular.
    weights = unit(cross(squares, (0.9, -0.55, -0.2)))
    intersect_conics(_conic(weights, cosines), _conic(unit(cross(squares, weights)), cosines), directions)


@inline
def _conic(weights: Vector, cosines: Vector) -> Vector:
    """The weighted sum of the triangle's squared sides, as a quadratic form in the depths."""
    a, b, c = weights
    u, v, w = -a * cosines[0], -b * cosines[1], -c * cosines[2]
    return b + c, w, v, w, a + c, u, v, u, a + b
