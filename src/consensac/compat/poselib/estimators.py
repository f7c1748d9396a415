"""PoseLib's `estimate_*` functions."""

from typing import Any

import numpy as np

from consensac.api.find import fit_model
from consensac.api.options import Keywords
from consensac.compat.poselib.values import Camera, CameraPose, ImagePair
from consensac.compat.unused import warn_unused
from consensac.engine.arrays import as_points
from consensac.engine.verdict import Status
from consensac.errors import InputError
from consensac.models.cameras.absolute_pose import AbsolutePose
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.rig import Rig
from consensac.models.cameras.rigid import initial_pose
from consensac.models.cameras.unknown_focal import UnknownFocal
from consensac.models.two_view.focal_motion import CalibratedMotion
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.models.two_view.relative_pose import RelativePose
from consensac.numerics.memory import Array

Info = dict[str, Any]
Settings = dict[str, Any] | None

_DEFAULTS: dict[str, Any] = {
    "max_iterations": 100_000, "success_prob": 0.9999, "max_reproj_error": 12.0, "max_epipolar_error": 1.0,
    "seed": 0, "progressive_sampling": False,
}  # fmt: skip
_UNUSED = {"min_iterations", "dyn_num_trials_mult", "max_prosac_iterations", "real_focal_check"}


def estimate_absolute_pose(
    points2D: Any, points3D: Any, camera: Any, ransac_opt: Settings = None, bundle_opt: Settings = None,
    initial_pose: Any = None,
) -> tuple[CameraPose, Info]:  # fmt: skip
    """The pose of a calibrated camera."""
    pose, info = _estimate(AbsolutePose(camera), points2D, points3D, ransac_opt, bundle_opt, initial_pose)
    return _camera_pose(pose), info


def estimate_relative_pose(
    points2D_1: Any, points2D_2: Any, camera1: Any, camera2: Any, ransac_opt: Settings = None,
    bundle_opt: Settings = None, initial_pose: Any = None,
) -> tuple[CameraPose, Info]:  # fmt: skip
    """The motion between two calibrated cameras, with a unit t."""
    model = RelativePose(camera1, camera2)
    motion, info = _estimate(model, points2D_1, points2D_2, ransac_opt, bundle_opt, initial_pose)
    return _camera_pose(motion), info


def estimate_shared_focal_relative_pose(
    points2D_1: Any, points2D_2: Any, pp: Any = (0, 0), ransac_opt: Settings = None, bundle_opt: Settings = None,
    initial_image_pair: Any = None,
) -> tuple[ImagePair, Info]:  # fmt: skip
    """The motion and the focal length of one camera whose principal point is `pp`."""
    unknown, initial = UnknownFocal(np.ravel(pp)), None
    if initial_image_pair is not None:
        K = Intrinsics.of(initial_image_pair.camera1).K
        initial = CalibratedMotion(*initial_pose(initial_image_pair.pose), K, K)
    motion, info = _estimate(RelativePose(unknown), points2D_1, points2D_2, ransac_opt, bundle_opt, initial)
    params = [float(motion.K1[0, 0]) if motion else 1.0, *unknown.principal_point.tolist()]
    return ImagePair(_camera_pose(motion), Camera("SIMPLE_PINHOLE", params), Camera("SIMPLE_PINHOLE", params)), info


def estimate_fundamental(
    points2D_1: Any, points2D_2: Any, ransac_opt: Settings = None, bundle_opt: Settings = None, initial_F: Any = None
) -> tuple[Array, Info]:
    """The fundamental matrix, at unit norm."""
    F, info = _estimate(Fundamental(), points2D_1, points2D_2, ransac_opt, bundle_opt, initial_F)
    return np.eye(3) if F is None else F, info


def estimate_homography(
    points2D_1: Any, points2D_2: Any, ransac_opt: Settings = None, bundle_opt: Settings = None, initial_H: Any = None
) -> tuple[Array, Info]:
    """The homography, at unit norm."""
    H, info = _estimate(Homography(), points2D_1, points2D_2, ransac_opt, bundle_opt, initial_H)
    return np.eye(3) if H is None else H / np.linalg.norm(H), info


def estimate_generalized_absolute_pose(
    points2D: Any, points3D: Any, camera_ext: Any, cameras: Any, ransac_opt: Settings = None,
    bundle_opt: Settings = None, initial_pose: Any = None,
) -> tuple[CameraPose, Info]:  # fmt: skip
    """The pose of a rig, from a list of pixels and of points for each of its cameras."""
    counts = [len(part) for part in points2D]
    if counts != [len(part) for part in points3D] or len(counts) != len(cameras):
        raise InputError("points2D and points3D must each have one array for each camera, with the same rows")
    model = AbsolutePose(Rig(cameras, camera_ext), camera=np.repeat(np.arange(len(counts)), counts))
    x, X = _joined(points2D, "points2D", 2), _joined(points3D, "points3D", 3)
    pose, info = _estimate(model, x, X, ransac_opt, bundle_opt, initial_pose)
    return _camera_pose(pose), _split(info, counts)


def estimate_generalized_relative_pose(
    matches: Any, camera1_ext: Any, cameras1: Any, camera2_ext: Any, cameras2: Any, ransac_opt: Settings = None,
    bundle_opt: Settings = None, initial_pose: Any = None,
) -> tuple[CameraPose, Info]:  # fmt: skip
    """The motion of a rig, with its true scale, from a list of `PairwiseMatches`."""
    counts = [len(pair.x1) for pair in matches]
    if counts != [len(pair.x2) for pair in matches]:
        raise InputError("each of the matches must have as many rows in x1 as in x2")
    indices = np.repeat(np.reshape([(pair.cam_id1, pair.cam_id2) for pair in matches], (-1, 2)), counts, axis=0)
    model = RelativePose(Rig(cameras1, camera1_ext), Rig(cameras2, camera2_ext), camera=indices.T)
    x1, x2 = (_joined([getattr(pair, name) for pair in matches], name, 2) for name in ("x1", "x2"))
    motion, info = _estimate(model, x1, x2, ransac_opt, bundle_opt, initial_pose)
    return _camera_pose(motion), _split(info, counts)


def _estimate(model: Any, a: Any, b: Any, ransac: Settings, bundle: Settings, initial: Any) -> tuple[Any, Info]:
    given = set(ransac or ())
    if unknown := given - _UNUSED - set(_DEFAULTS):
        raise InputError(f"ransac_opt has no {', '.join(sorted(unknown))}; it takes {', '.join(_DEFAULTS)}")
    warn_unused(given & _UNUSED | {f"bundle_opt's {name}" for name in bundle or ()}, "PoseLib")
    settings = _DEFAULTS | (ransac or {})
    threshold = settings["max_epipolar_error" if model.residual_dimension == 1 else "max_reproj_error"]
    keywords = Keywords(
        threshold=threshold, max_samples=settings["max_iterations"], confidence=settings["success_prob"],
        seed=settings["seed"], initial=initial,
        quality=-np.arange(len(a)) if settings["progressive_sampling"] else None,
    )  # fmt: skip
    fit = fit_model(model, (a, b), keywords)
    held = int(np.count_nonzero(fit.inliers))
    return None if fit.status is Status.NO_MODEL else fit.candidate, {
        "refinements": fit.local_optimizations,
        "iterations": fit.samples,
        "num_inliers": held,
        "inlier_ratio": held / max(len(fit.inliers), 1),
        "model_score": float(np.square(np.minimum(fit.residuals, threshold)).sum()),
        "inliers": fit.inliers.tolist(),
        "status": str(fit.status),
        "reason": fit.reason,
    }


def _camera_pose(pose: Any) -> CameraPose:
    return CameraPose() if pose is None else CameraPose(pose.R, pose.t)


def _joined(parts: Any, name: str, width: int) -> Array:
    return np.concatenate([np.empty((0, width)), *(as_points(part, name, width) for part in parts)])


def _split(info: Info, counts: list[int]) -> Info:
    """With a list of inliers for each part."""
    ends = np.cumsum(counts).tolist()
    return info | {"inliers": [info["inliers"][end - count : end] for end, count in zip(ends, counts, strict=True)]}
