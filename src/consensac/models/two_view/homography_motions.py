"""The motions and planes that a homography between two calibrated views allows."""

from typing import Any, NamedTuple

import numpy as np

from consensac.engine.arrays import as_numbers, as_points
from consensac.errors import InputError
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.numerics.memory import Array
from consensac.public import public

_ROUNDING = 1e-12  # singular values that are this close, over the middle one, are equal


class PlanarMotion(NamedTuple):
    """`X2 = R X1 + t`, for points on the plane `normal . X1 = 1`: t is in units of the plane's distance."""

    R: Array
    t: Array
    normal: Array  # of unit length; NaN, and t zero, if the camera only turned


@public
def homography_motions(H: Any, K1: Any, K2: Any = None, x1: Any = None) -> list[PlanarMotion]:
    """Decompose `K2^-1 H K1 = R + t normal'` (Ma, Soatto, Kosecka and Sastry 2004, section 5.3).

    There are up to four motions with both cameras on one side of the plane. Given pixels `x1` of the plane in image 1,
    only those remain that have the most of them in front: two as a rule, and one if a twin's horizon crosses them.
    Only the cameras' matrices count, since a homography holds between undistorted pixels.
    """
    matrix = as_numbers(H, "H")
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
        raise InputError(f"H must be a finite 3x3 matrix; its shape is {matrix.shape}")
    first, second = Intrinsics.of(K1, "K1").K, Intrinsics.of(K1 if K2 is None else K2, "K2").K
    calibrated = np.linalg.solve(second, matrix @ first)
    _, values, directions = np.linalg.svd(calibrated)
    if not values[2] > _ROUNDING * values[1]:
        raise InputError("H is singular")
    motions = _decompositions(calibrated / values[1] * np.sign(np.linalg.det(calibrated)), values, directions)
    if x1 is None or len(motions) == 1:
        return motions
    rays = Intrinsics.of(first).unproject(as_points(x1, "x1", 2))
    behind = [np.count_nonzero(rays @ motion.normal < 0) for motion in motions]
    return [motion for motion, count in zip(motions, behind, strict=True) if count == min(behind)]


def _decompositions(H: Array, values: Array, directions: Array) -> list[PlanarMotion]:
    """H keeps the lengths in two planes through its middle singular vector. Either may be parallel to the scene's."""
    excess = np.abs((values[[0, 2]] / values[1]) ** 2 - 1)
    stretch, squeeze = np.sqrt(np.where(excess > _ROUNDING, excess, 0))
    if not (stretch or squeeze):
        return [PlanarMotion(H, np.zeros(3), np.full(3, np.nan))]
    motions, (longest, kept, shortest) = [], directions
    for sign in (1, -1) if stretch and squeeze else (1,):  # they are one plane for a motion along its normal
        also_kept = (squeeze * longest + sign * stretch * shortest) / np.hypot(stretch, squeeze)
        normal, images = np.cross(kept, also_kept), (H @ kept, H @ also_kept)
        R = np.column_stack([*images, np.cross(*images)]) @ [kept, also_kept, normal]
        t = (H - R) @ normal
        motions += [PlanarMotion(R, t, normal), PlanarMotion(R, -t, -normal)]
    return motions
