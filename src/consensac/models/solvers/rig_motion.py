"""The motion of a rig, with its true scale, from five matches of one pair of cameras and a sixth of another.

The five give the motion between their cameras up to scale, and the sixth's rays meet at only one scale (Clipp et al.
2008, "Robust 6DOF motion estimation for non-overlapping, multi-camera systems"). If the rig does not turn, that
takes a sixth whose baseline differs from the others', such as a match from the left camera to the right one.
"""

import numpy as np

from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING
from consensac.models.solvers.motion import copy_rays, five_point_motions, rays_meet
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, bits, splat, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import along, minus, point_at, times

SECOND_CENTRE = RIG_SIGHTING + SIGHTING
_SAME_BASELINE = 1e-16  # a squared difference, over the rig's size, that is mere rounding


@callback
def solve_rig_motion(sample: Array, constants: Array, solutions: Array) -> int:
    """Six rows of two rig sightings give up to ten solutions, each R and t. The first constant is as in `motion`.

    There are none unless the first five rows share both cameras. If the sixth says nothing of the scale, that is one.
    """
    usable = splat(sample[0, 0], 0) == 0
    for i in range(1, 5):
        first, second = _offsets(sample, i)
        usable &= dot(first, first) + dot(second, second) == 0
    if not bits(usable):
        return 0
    matches, (first, second), count = scratch(sample[0, 0], 5, 6), _offsets(sample, 5), 0
    copy_rays(sample, RIG_SIGHTING, matches)
    for index in range(five_point_motions(matches, constants, solutions)):
        R, direction = head(solutions[index], 9), point_at(solutions, index, 9)
        turned, ray = mapped(R, point_at(sample, 5, 0)), point_at(sample, 5, RIG_SIGHTING)
        normal, offset = cross(turned, ray), minus(mapped(R, first), second)
        scale = where(dot(offset, offset) > _SAME_BASELINE, -dot(offset, normal) / dot(direction, normal), 1)
        valid = usable & (scale > 0) & rays_meet(turned, ray, along(offset, direction, scale), constants[0])
        if bits(valid):
            mounts = minus(mapped(R, point_at(sample, 0, SIGHTING)), point_at(sample, 0, SECOND_CENTRE))
            put(solutions[count], R + minus(times(direction, scale), mounts))
            solutions[count, 0] = where(valid, R[0], np.nan)
            count += 1
    return count


@inline
def _offsets(sample: Array, row: int) -> Vector:
    """From the first row's two cameras to this row's."""
    return (
        minus(point_at(sample, row, SIGHTING), point_at(sample, 0, SIGHTING)),
        minus(point_at(sample, row, SECOND_CENTRE), point_at(sample, 0, SECOND_CENTRE)),
    )
