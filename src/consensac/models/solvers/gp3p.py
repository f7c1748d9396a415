"""The poses of a rig that put three known points on three rays with different origins (Nister and Stewenius 2007).

The triangle's three sides give three quadrics in the depths (Kukelova, Heller and Fitzgibbon 2016).
"""

import numpy as np

from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING
from consensac.models.solvers.p3p import triangle
from consensac.numerics.algebra import dot
from consensac.numerics.kernel import callback
from consensac.numerics.lanes import bits, splat, sqrt, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.quadrics import add_quadratic, intersect_quadrics
from consensac.numerics.so3 import aligning, axes, mapped
from consensac.numerics.vectors import along, minus, point, times


@callback
def solve_gp3p(sample: Array, constants: Array, solutions: Array) -> int:
    """A row is a rig's sighting and its point; the rays may share a camera. Up to eight solutions, each R and t."""
    zero = splat(sample[0, 0], 0)
    ray0, ray1, ray2 = point(sample, 0), point(sample, 1), point(sample, 2)
    centre, offset1, offset2 = triangle(sample, SIGHTING)
    origin, edge1, edge2 = triangle(sample, RIG_SIGHTING)
    edge0, gap1, gap2 = minus(edge2, edge1), minus(ray1, ray0), minus(ray2, ray0)
    # The depths are x, x + y and x + z, in a unit that puts x near 1.
    nearness = sqrt((dot(gap1, gap1) + dot(gap2, gap2)) / (dot(edge1, edge1) + dot(edge2, edge2)))
    quadrics, roots = scratch(zero, 3, 10), scratch(zero, 8, 4)
    for k in range(3):
        first, second = (gap1[k], ray1[k], zero, offset1[k] * nearness), (gap2[k], zero, ray2[k], offset2[k] * nearness)
        third = second[0] - first[0], -ray1[k], ray2[k], second[3] - first[3]
        for i, (side, edge) in enumerate(((first, edge1[k]), (second, edge2[k]), (third, edge0[k]))):
            add_quadratic(quadrics[i], 1.0, side, side)
            quadrics[i, 9] -= edge * edge * nearness * nearness
    world, count = axes(edge1, edge2), 0
    for index in range(intersect_quadrics(quadrics, roots)):
        x, y, z, w = head(roots[index], 4)
        d0, d1, d2 = times((x, x + y, x + z), 1 / (w * nearness))
        in_front = (d0 > 0) & (d1 > 0) & (d2 > 0)
        if bits(in_front):
            corner = times(ray0, d0)
            R = aligning(world, axes(minus(along(offset1, ray1, d1), corner), minus(along(offset2, ray2, d2), corner)))
            put(solutions[count], R + minus(along(centre, ray0, d0), mapped(R, origin)))
            solutions[count, 0] = where(in_front, R[0], np.nan)
            count += 1
    return count
