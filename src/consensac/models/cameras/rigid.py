"""What every pose and motion offers, and the checks on those that callers pass."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.errors import InputError
from consensac.numerics.memory import Array
from consensac.numerics.so3 import rotation_vector

_ORTHONORMAL = 1e-3  # lets in a rotation that was printed with four digits
_IDENTITY = np.eye(3)


class Rigid:
    """The map `X -> R X + t`."""

    R: Array
    t: Array

    @property
    def Rt(self) -> Array:
        """The 3x4 matrix `[R | t]`."""
        return np.column_stack([self.R, self.t])

    @property
    def matrix(self) -> Array:
        """The homogeneous 4x4 matrix."""
        return np.vstack([self.Rt, [0, 0, 0, 1]])

    @property
    def quaternion(self) -> Array:
        """R as `(w, x, y, z)`, with w not negative."""
        half = rotation_vector(self.R) / 2
        angle = np.linalg.norm(half)
        return np.append(np.cos(angle), half * np.sinc(angle / np.pi))


def pose_matrix(pose: Any, name: str) -> Array:
    """A checked `[R | t]`, from a 3x4 or 4x4 matrix, a `pycolmap.Rigid3d`, or anything with `.R` and `.t`."""
    if hasattr(pose, "R"):
        pose = np.column_stack([pose.R, pose.t])
    matrix = as_numbers(pose.matrix() if hasattr(pose, "rotation") else pose, name)
    if matrix.shape not in ((3, 4), (4, 4)) or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be a finite 3x4 or 4x4 matrix, or have .R and .t; its shape is {matrix.shape}")
    if not _is_rotation(matrix[:3, :3]):
        raise InputError(f"{name} must be [R | t] with a rotation R: does it include the camera matrix?")
    return matrix[:3].astype(np.float64)


def initial_rotation(R: Any) -> Array:
    """Orthonormal to the last bit, since refinement would keep any error in that."""
    matrix = as_numbers(R, "initial")
    if matrix.shape != (3, 3) or not _is_rotation(matrix):
        raise InputError(f"initial must be a 3x3 rotation, not {R!r}")
    left, _, right = np.linalg.svd(matrix.astype(np.float64))
    return left @ right


def initial_pose(pose: Any) -> tuple[Array, Array]:
    """R and t."""
    matrix = pose_matrix(pose, "initial")
    return initial_rotation(matrix[:, :3]), matrix[:, 3]


def _is_rotation(R: Array) -> bool:
    (a, b, c), (d, e, f), (g, h, i) = R.tolist()
    handedness = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
    return bool(handedness > 0 and abs(R @ R.T - _IDENTITY).max() <= _ORTHONORMAL)
