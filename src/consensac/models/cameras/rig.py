"""Several calibrated cameras that move as one."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import Dataset
from consensac.errors import InputError
from consensac.models.cameras.intrinsics import Intrinsics, is_one_camera
from consensac.models.cameras.rigid import pose_matrix
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, mount
from consensac.numerics.memory import Array


class Rig:
    """In place of `K`: cameras, each a matrix or an `Intrinsics`, and for each its 3x4 or 4x4 `camera_from_rig`.

    A call then takes `camera=`, the index of each row's camera, and returns the pose of the rig.

    >>> left, right = np.eye(4), np.eye(4)
    >>> right[0, 3] = -0.5
    >>> len(Rig([np.diag([700, 700, 1])] * 2, [left, right]).cameras)
    2
    """

    def __init__(self, cameras: Any, cameras_from_rig: Any) -> None:
        if is_one_camera(cameras) or not hasattr(cameras_from_rig, "__len__"):
            raise InputError("a Rig takes a list of cameras, and a list with each one's 3x4 or 4x4 camera_from_rig")
        if not 0 < len(cameras) == len(cameras_from_rig):
            raise InputError(f"a Rig needs one mount for each camera, not {len(cameras_from_rig)} for {len(cameras)}")
        self.cameras = [Intrinsics.of(camera, f"cameras[{i}]") for i, camera in enumerate(cameras)]
        self.cameras_from_rig = [pose_matrix(pose, f"cameras_from_rig[{i}]") for i, pose in enumerate(cameras_from_rig)]
        self.focal = sum(camera.focal for camera in self.cameras) / len(self.cameras)

    @property
    def centres(self) -> Array:
        """Of the cameras, in the rig's frame."""
        return np.array([-pose[:, 3] @ pose[:, :3] for pose in self.cameras_from_rig])

    def sightings(self, pixels: Array, camera: Any, unit: float, inverse: bool = False) -> Array:
        """`(N, 12)`, each by the camera with that row's index."""
        indices, table, done = as_numbers(camera, "camera"), np.empty((RIG_SIGHTING, len(pixels))), 0
        if indices.shape != (len(pixels),):
            raise InputError(f"camera must have an index for each of the {len(pixels)} rows, not shape {indices.shape}")
        for index, (intrinsics, pose) in enumerate(zip(self.cameras, self.cameras_from_rig, strict=True)):
            rows = (indices == index).nonzero()[0]
            mount(intrinsics.sightings(pixels.take(rows, 0), inverse=inverse, unit=unit), pose, rows, table)
            done += len(rows)
        if done < len(pixels):
            stray = indices[~np.isin(indices, range(len(self.cameras)))][0]
            raise InputError(f"camera must hold indices from 0 to {len(self.cameras) - 1}, not {stray}")
        return table.T

    def __repr__(self) -> str:
        return f"Rig({len(self.cameras)} cameras)"


def scale_centres(dataset: Dataset, side: int, scale: float) -> None:
    """Normalize the camera centres of the rig's sightings that begin at this column, and note that in the frame."""
    columns = slice(side + SIGHTING, side + RIG_SIGHTING)
    dataset.table[columns] *= 1 / scale
    dataset.frame.scale[columns] = scale
