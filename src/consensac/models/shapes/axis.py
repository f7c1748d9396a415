"""A line in space, as a line's or a cylinder's axis.

It is held as two perpendicular planes `u . p = a` and `v . p = b`, in the order (u, v, a, b), so that a
point's offset from it costs two dot products. A step tilts it toward u and v, and shifts it along them.
"""

import numpy as np

from consensac.engine.dataset import Frame
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, copysign
from consensac.numerics.memory import Array, head
from consensac.numerics.vectors import agreeing_sign, along, in_lanes, inner, leading_sign, put_first_lane, times, unit


@inline
def axis_through(anchor: Vector, direction: Vector) -> Vector:
    """The parameters, by the branchless basis of Duff et al. 2017. The direction need not be a unit."""
    x, y, z = unit(direction)
    sign = copysign(1, z)
    k = -1 / (sign + z)
    u, v = (1 + sign * x * x * k, sign * x * y * k, -sign * x), (x * y * k, sign + y * y * k, -y)
    return (*u, *v, inner(u, anchor), inner(v, anchor))


@inline
def offset_from_axis(parameters: Vector, row: Vector) -> Vector:
    return inner(parameters[0:3], row) - parameters[6], inner(parameters[3:6], row) - parameters[7]


@inline
def height_along_axis(parameters: Vector, row: Vector) -> Lanes:
    return inner(cross(parameters[0:3], parameters[3:6]), row)


@inline
def move_axis(parameters: Array, step: Array, share: float, moved: Array) -> None:
    """Take a share of the step. The offsets then grow by about (s0 h + s2, s1 h + s3) at height h."""
    axis = head(parameters, 8)
    u, v = axis[0:3], axis[3:6]
    anchor = along(times(u, axis[6] - share * step[2]), v, axis[7] - share * step[3])
    direction = along(along(cross(u, v), u, -share * step[0]), v, -share * step[1])
    put_first_lane(moved, axis_through(in_lanes(step, anchor), in_lanes(step, direction)))


def export_axis(parameters: Array, frame: Frame) -> tuple[Array, Array]:
    """The point nearest the data's centre, and the unit direction, whose largest entry is positive."""
    ux, uy, uz, vx, vy, vz, a, b = parameters[:8].tolist()
    direction = np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
    anchor = frame.centre[:3] + frame.scale[0] * (a * parameters[0:3] + b * parameters[3:6])
    return anchor, leading_sign(direction) * direction


def restore_axis(anchor: Array, direction: Array, frame: Frame) -> Array:
    """The parameters, in which u x v is along the direction."""
    _, u, v = np.linalg.svd(np.reshape(direction, (1, 3)) / np.linalg.norm(direction))[2]
    v, anchor = v * np.sign(np.cross(u, v) @ direction), (anchor - frame.centre[:3]) / frame.scale[0]
    return np.r_[u, v, u @ anchor, v @ anchor]


def axis_difference(anchor: Array, direction: Array, reference_anchor: Array, reference_direction: Array) -> Array:
    """The shift across a line at the reference's point, and the change of direction. Also for 2D."""
    shift = anchor - reference_anchor
    turn = agreeing_sign(direction, reference_direction) * direction - reference_direction
    return np.concatenate([shift - (shift @ direction) * direction, turn])
