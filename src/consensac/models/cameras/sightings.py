"""A sighting: what a row holds of one pixel, so that one set of formulas serves every camera.

It is the pixel's unit ray, and two vectors at right angles to the ray that stand for the camera near that pixel.
Against known points, they are the rows of the projection's Jacobian. Between two views they are the columns of its
inverse: how the ray moves with each coordinate of the pixel. Either pair is the `dual` of the other.
In a rig, all three are in the rig's frame, and the centre of the camera follows them.
"""

import numpy as np

from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array
from consensac.numerics.vectors import times

SIGHTING, RIG_SIGHTING = 9, 12  # columns


@inline
def dual(sighting: Vector) -> Vector:
    """The sighting with a Jacobian in place of its inverse, or the other way round."""
    ray, first, second = sighting[0:3], sighting[3:6], sighting[6:9]
    across = cross(second, ray)
    factor = 1 / dot(first, across)
    return ray + times(across, factor) + times(cross(ray, first), factor)


def sightings_of_bearings(bearings: Array) -> Array:
    """For `(N, 3)` directions that come without a camera. Errors are then angles, and a sighting is its own dual."""
    with np.errstate(all="ignore"):  # a direction of no length becomes NaN, and so an outlier
        rays = bearings / np.linalg.norm(bearings, axis=1, keepdims=True)
        first = np.cross(rays, np.eye(3)[np.abs(rays).argmin(1)])
        first /= np.linalg.norm(first, axis=1, keepdims=True)
    return np.hstack([rays, first, np.cross(rays, first)])


def mounted(sightings: Array, camera_from_rig: Array) -> Array:
    """One camera's sightings as the rig's. The mount is a 3x4 or 4x4 matrix."""
    R, t = camera_from_rig[:3, :3], camera_from_rig[:3, 3]
    rows = np.empty((len(sightings), RIG_SIGHTING))
    rows[:, :SIGHTING], rows[:, SIGHTING:] = sightings @ np.kron(np.eye(3), R), -t @ R
    return rows
