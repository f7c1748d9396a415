"""The rotation of a camera that only turns, from two matches.

A rotation keeps the angle between two rays. That one equation gives an unknown focal length (Brown, Hartley and
Nister 2007, "Minimal solutions for panoramic stitching"), for pixels that are taken about the principal point.
"""

import numpy as np

from consensac.models.cameras.sightings import SIGHTING
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, sqrt, where
from consensac.numerics.memory import Array, put
from consensac.numerics.roots import cubic_roots, quadratic_roots
from consensac.numerics.so3 import aligning, axes
from consensac.numerics.vectors import flat_point, inner, minus, plus, point_at, unit


@callback
def solve_rotation_on_rays(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is two sightings, and the one solution is R."""
    put(solutions[0], _rotation(_rays(sample, 0), _rays(sample, SIGHTING)))
    return 1


@callback
def solve_rotation_shared_focal(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is `(x1, y1, x2, y2)`. Up to three solutions, each R and f."""
    (a1, b1, p1, q1), (a2, b2, p2, q2), count = _squared_tangent(sample, 0), _squared_tangent(sample, 2), 0
    lead = 1 / (a1 - a2)
    for square in cubic_roots(
        (a1 * p2 + b1 - a2 * p1 - b2) * lead, (a1 * q2 + b1 * p2 - a2 * q1 - b2 * p1) * lead, (b1 * q2 - b2 * q1) * lead
    ):
        focal = sqrt(square)
        count += _put_rotation(solutions[count], _lifted(sample, 0, focal), _lifted(sample, 2, focal), focal)
    return count


@callback
def solve_rotation_first_focal(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is `(x1, y1)` and a sighting in view 2. Up to two solutions, each R and f1."""
    (a, b, p, q), known, count = _squared_tangent(sample, 0), _rays(sample, 2), 0
    normal, cosine = cross(known[0], known[1]), dot(known[0], known[1])
    ratio = cosine * cosine / dot(normal, normal)
    for square in quadratic_roots(p - a * ratio, q - b * ratio):
        focal = sqrt(square)
        count += _put_rotation(solutions[count], _lifted(sample, 0, focal), known, focal)
    return count


@inline
def _squared_tangent(sample: Array, x: int) -> Vector:
    """That of the angle between two pixels' rays is `(a w + b) / (w^2 + p w + q)`, with `w = f^2`."""
    first, second = flat_point(sample[:, x:], 0), flat_point(sample[:, x:], 1)
    gap, area, product = minus(first, second), first[0] * second[1] - first[1] * second[0], inner(first, second)
    return inner(gap, gap), area * area, 2 * product, product * product


@inline
def _rays(sample: Array, column: int) -> Vector:
    return point_at(sample, 0, column), point_at(sample, 1, column)


@inline
def _lifted(sample: Array, x: int, focal: Lanes) -> Vector:
    return unit((sample[0, x], sample[0, x + 1], focal)), unit((sample[1, x], sample[1, x + 1], focal))


@inline
def _rotation(before: Vector, after: Vector) -> Vector:
    """Align the bisectors, which shares the error between the two rays."""
    return aligning(axes(plus(before[0], before[1]), before[1]), axes(plus(after[0], after[1]), after[1]))


@inline
def _put_rotation(solution: Array, before: Vector, after: Vector, focal: Lanes) -> int:
    valid = dot(before[0], before[1]) * dot(after[0], after[1]) >= 0  # an angle's supplement has its squared tangent
    if not bits(valid):
        return 0
    put(solution, (*_rotation(before, after), focal))
    solution[0] = where(valid, solution[0], np.nan)
    return 1
