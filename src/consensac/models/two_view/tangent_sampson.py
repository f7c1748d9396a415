"""The Sampson distance of any two cameras, in their pixels as detected.

The epipolar error of two rays is divided by the length of its gradient by the four pixel coordinates (Terekhov and
Larsson 2023, "Tangent Sampson error: fast approximate two-view reprojection error for central camera models").
A row is two inverse sightings. A motion is R and t, and its step is a rotation vector that follows R, then a shift
of t. These are `residual`s and `jacobian`s of `Formulas`, whose first constant is the squared parallax to forgive.
"""

import numpy as np

from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING
from consensac.models.solvers.motion import rays_meet
from consensac.models.two_view.epipolar import sampson
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, where
from consensac.numerics.so3 import mapped, transposed
from consensac.numerics.vectors import along, minus, plus, times


@inline
def _distance(R: Vector, baseline: Vector, first: Vector, second: Vector) -> Vector:
    """The signed distance, the factor that made it from the error, and the error's gradient."""
    by_first, by_second = mapped(transposed(R), cross(second, baseline)), cross(baseline, mapped(R, first))
    gradient = (
        dot(first[3:6], by_first), dot(first[6:9], by_first), dot(second[3:6], by_second), dot(second[6:9], by_second)
    )  # fmt: skip
    return (*sampson(dot(second, by_second), gradient, gradient), gradient)


@inline
def facing_distance(R: Vector, baseline: Vector, first: Vector, second: Vector, forgiven: float) -> Lanes:
    in_front = rays_meet(mapped(R, first), second, baseline, forgiven)
    return where(in_front, _distance(R, baseline, first, second)[0], np.nan)


@inline
def sampson_derivatives(R: Vector, baseline: Vector, first: Vector, second: Vector) -> Vector:
    """By the rotation, by the baseline, and by each ray's z. The divisor's change enters as the rays' corrections."""
    distance, factor, gradient = _distance(R, baseline, first, second)
    u1, v1 = times(gradient[:2], -distance * factor)
    u2, v2 = times(gradient[2:], -distance * factor)
    turned, corrected = mapped(R, first), mapped(R, along(along(first[0:3], first[3:6], u1), first[6:9], v1))
    correction = along(times(second[3:6], u2), second[6:9], v2)
    by_turn = plus(cross(corrected, cross(second, baseline)), cross(turned, cross(correction, baseline)))
    by_depths = dot(plus(second, correction), cross(baseline, transposed(R)[6:9])), cross(baseline, corrected)[2]
    by_shift = plus(cross(corrected, second), cross(turned, correction))
    return times(by_turn, factor), times(by_shift, factor), times(by_depths, factor)


@inline
def motion_residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    return (facing_distance(pose[:9], pose[9:], row[:SIGHTING], row[SIGHTING:], constants[0]),)


@inline
def motion_jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    """Six entries for five degrees of freedom: a shift along t changes nothing."""
    by_turn, by_shift, _ = sampson_derivatives(pose[:9], pose[9:], row[:SIGHTING], row[SIGHTING:])
    return (by_turn + by_shift,)


@inline
def _between_cameras(pose: Vector, row: Vector) -> Vector:
    """The two sightings, the first camera's centre turned, and the baseline from the second camera to the first."""
    first, second = row[:RIG_SIGHTING], row[RIG_SIGHTING:]
    lever = mapped(pose, first[SIGHTING:])
    return first, second, lever, minus(plus(lever, pose[9:]), second[SIGHTING:])


@inline
def rig_motion_residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    first, second, _, baseline = _between_cameras(pose, row)
    return (facing_distance(pose[:9], baseline, first, second, constants[0]),)


@inline
def rig_motion_jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    first, second, lever, baseline = _between_cameras(pose, row)
    by_turn, by_shift, _ = sampson_derivatives(pose[:9], baseline, first, second)
    return (plus(by_turn, cross(lever, by_shift)) + by_shift,)
