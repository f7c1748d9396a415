"""Points from their pixels in two posed views."""

from typing import Any, NamedTuple

import numpy as np

from consensac.errors import InputError
from consensac.models.camera_choice import camera_pair
from consensac.models.cameras.bearings import sight
from consensac.models.cameras.rigid import pose_matrix
from consensac.models.cameras.sightings import mounted
from consensac.numerics.memory import Array
from consensac.public import public

_CORRECTIONS = 2  # Lindstrom's number: a third changes nothing that noise would not hide


class Triangulation(NamedTuple):
    """One entry for each match. A point is NaN where the rays are parallel, or a pixel has none."""

    points: Array  # in the world's frame
    angles: Array  # between the two rays, in degrees
    errors: Array  # how far the match had to move for its rays to meet, in pixels over both images
    in_front: Array  # of both cameras


@public
def triangulate(
    x1: Any, x2: Any, pose1: Any, pose2: Any, K1: Any = None, K2: Any = None, *, distortion: Any = None
) -> Triangulation:
    """The points that reproject closest to matches, for any cameras (after Lindstrom 2010, "Triangulation made easy").

    Each match takes the shortest step in pixels that makes its rays meet. A pose takes the world to the camera: it is
    a 3x4 or 4x4 matrix, or has `.R` and `.t`. The cameras are as in `find_relative_pose`, and must be calibrated.
    """
    cameras, poses = camera_pair(K1, K2, distortion), (pose_matrix(pose1, "pose1"), pose_matrix(pose2, "pose2"))
    x1, x2 = sight(cameras[0], x1, "x1", 1.0, True), sight(cameras[1], x2, "x2", 1.0, True)
    if len(x1) != len(x2):
        raise InputError(f"x1 has {len(x1)} rows, but x2 has {len(x2)}")
    views = [mounted(x1, poses[0]), mounted(x2, poses[1])]
    vectors = np.stack(views).reshape(2, len(x1), 4, 3)  # for each view and match: ray, two derivatives, centre
    centres = vectors[:, :, 3]
    baseline = centres[1] - centres[0]
    with np.errstate(all="ignore"):  # parallel rays give NaN
        (first, second), errors = _meeting_rays(vectors[:, :, 0], vectors[:, :, 1:3], baseline)
        normal = np.cross(first, second)
        square = np.vecdot(normal, normal)
        depths = np.vecdot(np.cross(baseline, [second, first]), normal) / square
        points = (centres + depths[..., None] * [first, second]).mean(0)
    angles = np.degrees(np.arctan2(np.sqrt(square), np.vecdot(first, second)))
    return Triangulation(points, angles, errors, (depths > 0).all(0))


def _meeting_rays(detected: Array, derivatives: Array, baseline: Array) -> tuple[Array, Array]:
    """Linearize the epipolar constraint at the corrected rays, and solve it for the least shift of the pixels."""
    rays, shifts = detected, np.zeros(derivatives.shape[:3])
    for _ in range(_CORRECTIONS):
        normals = np.stack([np.cross(rays[1], baseline), np.cross(baseline, rays[0])])
        gradient = np.vecdot(derivatives, normals[:, :, None])
        error = np.vecdot(rays[0], normals[0]) - (gradient * shifts).sum((0, 2))
        shifts = -gradient * (error / (gradient**2).sum((0, 2)))[:, None]
        rays = detected + (shifts[..., None] * derivatives).sum(2)
    return rays, np.sqrt((shifts**2).sum((0, 2)))
