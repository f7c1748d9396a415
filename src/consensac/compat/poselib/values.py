"""The classes that PoseLib's estimators take and return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.rigid import Rigid, pose_matrix
from consensac.numerics.memory import Array


@dataclass(eq=False)
class CameraPose(Rigid):
    """`X -> R X + t`. `R`, `t`, `Rt` and the quaternion `q`, which is `(w, x, y, z)`, can all be set."""

    R: Array = field(default_factory=lambda: np.eye(3))
    t: Array = field(default_factory=lambda: np.zeros(3))

    @property
    def q(self) -> Array:
        return self.quaternion

    @q.setter
    def q(self, quaternion: Any) -> None:
        w, *axis = np.asarray(quaternion) / np.linalg.norm(quaternion)
        skew = np.cross(np.eye(3), axis)
        self.R = np.eye(3) + 2 * (w * skew + skew @ skew)

    @property
    def Rt(self) -> Array:
        return super().Rt

    @Rt.setter
    def Rt(self, matrix: Any) -> None:
        checked = pose_matrix(matrix, "Rt")
        self.R, self.t = checked[:, :3], checked[:, 3]

    def center(self) -> Array:
        """Where the camera is in the world."""
        return -np.ravel(self.t) @ self.R


class Camera:
    """By the name and the params of one of COLMAP's models."""

    def __init__(self, model: str, params: Any, width: int = -1, height: int = -1) -> None:
        self._model, self.params, self.width, self.height = model, list(params), width, height

    def model_name(self) -> str:
        """COLMAP's."""
        return self._model

    def focal(self) -> float:
        """The mean of the two focal lengths."""
        return float(Intrinsics.of(self).K.diagonal()[:2].mean())

    def principal_point(self) -> Array:
        """In pixels."""
        return Intrinsics.of(self).K[:2, 2]


@dataclass(eq=False)
class ImagePair:
    """Two cameras, and the motion from the first to the second."""

    pose: CameraPose = field(default_factory=CameraPose)
    camera1: Any = None
    camera2: Any = None


@dataclass(eq=False)
class PairwiseMatches:
    """The matches from one camera of a rig to one camera of the rig after its motion."""

    cam_id1: int = 0
    cam_id2: int = 0
    x1: Any = ()
    x2: Any = ()
