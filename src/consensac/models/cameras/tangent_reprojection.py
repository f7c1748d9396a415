"""The reprojection error of any camera, to first order about the detected pixel.

A point is carried along its own ray to the plane that touches the sighting's ray, and from there to pixels by the
sighting's Jacobian. A pose is R and t, and its step is a rotation vector that follows R, then a shift of t.
These are `residual`s and `jacobian`s of `Formulas`, and take no constants.
"""

import numpy as np

from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, dual
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, where
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import along, minus, plus, times


@inline
def tangent_error(sighting: Vector, point: Vector) -> Vector:
    """For a point in the camera's frame. NaN if it is behind the ray."""
    depth = dot(sighting[0:3], point)
    inverse = where(depth > 0, 1 / depth, np.nan)
    return dot(sighting[3:6], point) * inverse, dot(sighting[6:9], point) * inverse


@inline
def tangent_gradients(sighting: Vector, point: Vector) -> Vector:
    """Of the error's two parts, by the point."""
    ray, (u, v) = sighting[0:3], tangent_error(sighting, point)
    inverse = 1 / dot(ray, point)
    return times(along(sighting[3:6], ray, -u), inverse), times(along(sighting[6:9], ray, -v), inverse)


@inline
def _pose_derivatives(sighting: Vector, turned: Vector, point: Vector) -> Vector:
    of_u, of_v = tangent_gradients(sighting, point)
    return cross(turned, of_u) + of_u, cross(turned, of_v) + of_v


@inline
def pose_residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    """A row is a sighting and its point."""
    return tangent_error(row, plus(mapped(pose, row[SIGHTING:]), pose[9:]))


@inline
def pose_jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    turned = mapped(pose, row[SIGHTING:])
    return _pose_derivatives(row, turned, plus(turned, pose[9:]))


@inline
def rig_pose_residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    """A row is a rig's sighting and its point."""
    return tangent_error(row, plus(mapped(pose, row[RIG_SIGHTING:]), minus(pose[9:], row[SIGHTING:])))


@inline
def rig_pose_jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    turned = mapped(pose, row[RIG_SIGHTING:])
    return _pose_derivatives(row, turned, plus(turned, minus(pose[9:], row[SIGHTING:])))


@inline
def rotation_residual(R: Vector, constants: Vector, row: Vector) -> Vector:
    """The transfer error in image 2. A row is two inverse sightings, as for a motion, so one table serves both."""
    return tangent_error(dual(row[SIGHTING:]), mapped(R, row[0:3]))


@inline
def rotation_jacobian(R: Vector, constants: Vector, row: Vector) -> Vector:
    turned = mapped(R, row[0:3])
    of_u, of_v = _pose_derivatives(dual(row[SIGHTING:]), turned, turned)
    return of_u[:3], of_v[:3]
