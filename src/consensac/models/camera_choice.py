"""Which model a caller's cameras and priors call for. None stands for the plain one, of camera matrices."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import NO_CONSTANTS
from consensac.engine.model import Model
from consensac.errors import InputError
from consensac.models.cameras.bearings import Central, central
from consensac.models.cameras.focal_pose import FocalPose, RadialPose
from consensac.models.cameras.intrinsics import Intrinsics, is_pinhole
from consensac.models.cameras.lens import distortion_pair
from consensac.models.cameras.ray_pose import RayPose, RigPose, UprightPose
from consensac.models.cameras.rig import Rig
from consensac.models.cameras.unknown_focal import UnknownFocal
from consensac.models.solvers.upright import level_frames
from consensac.models.two_view.focal_motion import FocalMotion
from consensac.models.two_view.focal_rotation import FocalRotation
from consensac.models.two_view.focal_views import unknown_focals
from consensac.models.two_view.ray_motion import RayMotion, RayRotation, UprightMotion
from consensac.models.two_view.rig_motion import RigMotion
from consensac.numerics.memory import Array


def absolute_pose_model(K: Any, distortion: Any = None, *, camera: Any = None, up: Any = None) -> Model | None:
    if isinstance(K, Rig):
        _refuse("a Rig", distortion=distortion, up=up)
        if camera is None:
            raise InputError("a Rig needs camera=, the index of each row's camera")
        return RigPose(K, camera)
    _refuse("one camera; it is for a Rig", camera=camera)
    if isinstance(K, UnknownFocal):
        _refuse("an UnknownFocal", distortion=distortion, up=up)
        return RadialPose(K) if K.radial else FocalPose(K)
    if up is not None:
        return UprightPose(central(K, distortion, "K"), _levels(up, "the world's frame, and in the camera's"))
    return None if is_pinhole(K) else RayPose(central(K, distortion, "K"), NO_CONSTANTS)


def relative_pose_model(
    K1: Any, K2: Any = None, distortion: Any = None, *, camera: Any = None, up: Any = None
) -> Model | None:
    if isinstance(K1, Rig) or isinstance(K2, Rig):
        _refuse("a Rig", distortion=distortion, up=up)
        if not (isinstance(K1, Rig) and isinstance(K2, Rig | None)):
            raise InputError("if K1 or K2 is a Rig, both must be: a single camera is a Rig of one")
        if not (hasattr(camera, "__len__") and len(camera) == 2):
            raise InputError("a Rig needs camera=(first, second): for each view, the index of each row's camera")
        return RigMotion((K1, K2 or K1), (camera[0], camera[1]))
    _refuse("one camera in each view; it is for a Rig", camera=camera)
    if isinstance(K1, UnknownFocal) or isinstance(K2, UnknownFocal):
        _refuse("an UnknownFocal", up=up)
        return FocalMotion(unknown_focals(K1, K2), *_focal_pair(K1, K2, distortion))
    if up is not None:
        return UprightMotion(*camera_pair(K1, K2, distortion), levels=_levels(up, "each camera's frame"))
    return None if _both_pinhole(K1, K2) else RayMotion(*camera_pair(K1, K2, distortion))


def rotation_model(K1: Any, K2: Any = None, distortion: Any = None) -> Model | None:
    if isinstance(K1, UnknownFocal) or isinstance(K2, UnknownFocal):
        return FocalRotation(unknown_focals(K1, K2), *_focal_pair(K1, K2, distortion))
    return None if _both_pinhole(K1, K2) else RayRotation(*camera_pair(K1, K2, distortion))


def camera_pair(K1: Any, K2: Any, distortion: Any) -> tuple[Central, Central]:
    """Two calibrated cameras, or two sets of bearings."""
    if K1 is None and K2 is not None:
        raise InputError("K2 needs K1: the matches are pixels in both views, or bearing vectors in both")
    first, second = distortion_pair(distortion)
    return central(K1, first, "K1"), central(K1 if K2 is None else K2, second, "K2")


def _both_pinhole(K1: Any, K2: Any) -> bool:
    return is_pinhole(K1) and (K2 is None or is_pinhole(K2))


def _focal_pair(K1: Any, K2: Any, distortion: Any) -> list[Any]:
    """Each an `UnknownFocal` or an `Intrinsics`; the second is None if it is the first again."""
    cameras: list[Any] = []
    for K, coefficients, name in zip((K1, K2), distortion_pair(distortion), ("K1", "K2"), strict=True):
        if isinstance(K, UnknownFocal) or (K is None and cameras):
            _refuse("an UnknownFocal", distortion=coefficients)
            if K and K.radial:
                raise InputError("radial=True is for absolute pose only: two views determine distortion too poorly")
        else:
            K = Intrinsics.of(K, name, coefficients)
        cameras.append(K)
    return cameras


def _levels(up: Any, frames: str) -> Array:
    directions = as_numbers(up, "up")
    if directions.shape != (2, 3) or not (np.isfinite(directions).all() and directions.any(axis=1).all()):
        raise InputError(f"up must be two vectors of three finite numbers, not all zero: one direction in {frames}")
    return level_frames(*directions.astype(np.float64))


def _refuse(what: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name}= does not go with {what}")
