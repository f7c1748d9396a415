"""The ideal projections between rays and a plane, on which a lens's distortion then acts.

| projection | a point m of the plane has the ray | source |
| --- | --- | --- |
| division | `(m, 1 + a r^2)` with `r = |m|`; for `a = 0`, a pinhole's | Fitzgibbon 2001 |
| field of view | `(m, b r / tan(a r))`; for `a = b = 1`, an equidistant fisheye's | Devernay and Faugeras 2001 |
| unified | on an ellipsoid of shape b, seen from a viewpoint set by a | Khomutenko, Garcia and Martinet 2016 |
| equirectangular | at the longitude and latitude m | |

These take one point at a time, since lanes have no trigonometry.
"""

import math

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array

DIVISION, FIELD_OF_VIEW, UNIFIED, EQUIRECTANGULAR = range(4)
_TINY_ANGLE = 1e-4  # below it, two terms of the cotangent's series are exact, and its closed form cancels


@kernel
def lift(projection: int, a: float, b: float, plane: Array, table: Array) -> None:
    """Write nine rows for the two of `plane`: a ray of any length, and its derivatives by both coordinates."""
    for index in range(plane.shape[1]):
        x, y = plane[0, index], plane[1, index]
        if projection == EQUIRECTANGULAR:
            entries = _on_globe(x, y)
        else:
            height, slope = _height(projection, a, b, x * x + y * y)
            entries = x, y, height, 1.0, 0.0, 2 * x * slope, 0.0, 1.0, 2 * y * slope
        for row in range(9):
            table[row, index] = entries[row]


@inline
def _on_globe(longitude: float, latitude: float) -> Vector:
    east, ahead, down, level = math.sin(longitude), math.cos(longitude), math.sin(latitude), math.cos(latitude)
    return east * level, down, ahead * level, ahead * level, 0.0, -east * level, -east * down, level, -ahead * down


@inline
def _height(projection: int, a: float, b: float, square: float) -> tuple[float, float]:
    """The ray's third coordinate, and its derivative by the squared radius. NaN outside the image circle."""
    if projection == DIVISION:
        return 1 + a * square if a * square < 1 else np.nan, a
    if projection == UNIFIED:
        root = np.sqrt(1 - (2 * a - 1) * b * square)
        below = a * root + 1 - a
        height = (1 - a * a * b * square) / below
        return height, a * b * (height * (a - 0.5) / root - a) / below
    angle = a * math.sqrt(square)
    if angle < _TINY_ANGLE:
        return b / a * (1 - angle * angle / 3), -a * b / 3
    ratio = angle / math.tan(angle) if angle < math.pi else np.nan
    return b / a * ratio, 0.5 * a * b * (ratio * (1 - ratio) / (angle * angle) - 1)


@kernel
def flatten(projection: int, a: float, b: float, points: Array, plane: Array) -> None:
    """From `(N, 3)` points to the two rows of `plane`. NaN where the camera cannot see."""
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        if projection == EQUIRECTANGULAR:
            plane[0, index], plane[1, index] = math.atan2(x, z), math.atan(y / math.hypot(x, z))
        else:
            scale = _scale(projection, a, b, x * x + y * y, z)
            scale = scale if 0 < scale < np.inf else np.nan
            plane[0, index], plane[1, index] = x * scale, y * scale


@inline
def _scale(projection: int, a: float, b: float, square: float, z: float) -> float:
    if projection == DIVISION:
        return 2 / (z + np.sqrt(z * z - 4 * a * square))
    if projection == UNIFIED:
        distance = np.sqrt(b * square + z * z)
        return 1 / (a * distance + (1 - a) * z) if a * z + (1 - a) * distance > 0 else np.nan
    radius = math.sqrt(square)
    return math.atan2(b * radius, z) / (a * radius) if radius else b / (a * z)
