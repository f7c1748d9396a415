"""The reprojection error of a point in a calibrated camera's frame, and its derivatives."""

from functools import cache

import numpy as np

from consensac.models.cameras.lens import OPTICS
from consensac.numerics.kernel import Kernel, inline
from consensac.numerics.lanes import Lanes, Vector, where


@cache
def reprojection(distorted: bool) -> tuple[Kernel, Kernel]:
    """Make `error(lens, point, x, y)` against the ray `(x, y, 1)`, and `gradients(lens, point)` of its two parts."""
    project = OPTICS[distorted].project

    @inline
    def pinhole_error(lens: Vector, point: Vector, x: Lanes, y: Lanes) -> Vector:
        inverse = where(point[2] > 0, 1 / point[2], np.nan)
        return project(lens, point[0] * inverse - x, point[1] * inverse - y)[0]

    @inline
    def distorted_error(lens: Vector, point: Vector, x: Lanes, y: Lanes) -> Vector:
        inverse = where(point[2] > 0, 1 / point[2], np.nan)
        (u, v), (seen_u, seen_v) = project(lens, point[0] * inverse, point[1] * inverse)[0], project(lens, x, y)[0]
        return u - seen_u, v - seen_v

    @inline
    def gradients(lens: Vector, point: Vector) -> Vector:
        inverse = 1 / point[2]
        x, y = point[0] * inverse, point[1] * inverse
        _, (a, b, c, d) = project(lens, x, y)
        return (
            (a * inverse, b * inverse, -(a * x + b * y) * inverse),
            (c * inverse, d * inverse, -(c * x + d * y) * inverse),
        )

    return distorted_error if distorted else pinhole_error, gradients
