"""pycolmap's estimators, with its arguments and results. Options may be its classes or dicts."""

from typing import Any

import numpy as np

from consensac.api.cameras import find_absolute_pose
from consensac.api.fit import Fit
from consensac.api.model_selection import select_two_view
from consensac.api.options import Keywords
from consensac.compat.colmap.geometry import (
    Configuration,
    Pair,
    Rules,
    pycolmap,
    rescaled,
    verify_pair,
    with_unknown_focal,
)
from consensac.compat.unused import warn_unused
from consensac.engine.arrays import as_numbers, as_points
from consensac.engine.verdict import Status
from consensac.errors import InputError
from consensac.models.cameras.unknown_focal import UnknownFocal
from consensac.numerics.memory import Array

_SEARCH = {"ransac.max_error", "ransac.confidence", "ransac.max_num_trials", "ransac.random_seed"}
_POSE = _SEARCH | {"estimate_focal_length", "refine_focal_length", "refine_extra_params"}
_RULES = {
    "min_num_inliers": "min_inliers", "ransac.max_error": "threshold", "ransac.confidence": "confidence",
    "ransac.max_num_trials": "max_samples", "ransac.min_inlier_ratio": "least_share",
    "min_E_F_inlier_ratio": "calibrated_share", "max_H_inlier_ratio": "planar_share",
    "detect_watermark": "watermarks", "watermark_min_inlier_ratio": "watermark_share",
    "watermark_border_size": "border",
}  # fmt: skip
_TWO_VIEW = {*_RULES, *_SEARCH, "compute_relative_pose", "min_inlier_ratio"}
# These ask for another result, not merely for another way to it.
_REFUSED = {"use_position_prior", "multiple_models", "force_H_use", "filter_stationary_matches"}
_ROUNDS = 3  # for a focal length and the undistortion that depends on it to agree


def estimate_and_refine_absolute_pose(
    points2D: Any, points3D: Any, camera: Any, estimation_options: Any = None, refinement_options: Any = None,
    return_covariance: bool = False,
) -> dict[str, Any] | None:  # fmt: skip
    """`cam_from_world`, `num_inliers`, `inlier_mask`, and also `status` and `reason`; or None if there is no pose.

    An estimated focal length or radial coefficient is written into `camera`. The `covariance` is COLMAP's: of half
    the rotation vector and of t, for noise of one pixel. It is NaN where the status is "degenerate".
    """
    kinds = pycolmap.AbsolutePoseEstimationOptions, pycolmap.AbsolutePoseRefinementOptions
    settings = _settings(kinds[0], estimation_options, _POSE) | _settings(kinds[1], refinement_options, _POSE)
    keywords = Keywords(
        threshold=settings["ransac.max_error"], confidence=settings["ransac.confidence"],
        max_samples=settings["ransac.max_num_trials"], seed=max(settings["ransac.random_seed"], 0),
    )  # fmt: skip
    focal = settings["estimate_focal_length"] or settings["refine_focal_length"]
    radial = settings["refine_extra_params"] and len(camera.extra_params_idxs()) > 0
    if radial and not (focal and camera.model_name in ("SIMPLE_RADIAL", "SIMPLE_DIVISION")):
        raise InputError("refine_extra_params needs refine_focal_length, and SIMPLE_RADIAL or SIMPLE_DIVISION")
    x = as_points(points2D, "points2D", 2).astype(np.float64)
    estimate = _with_radial if radial else _with_focal if focal else find_absolute_pose
    fit: Fit[Any] = estimate(x, points3D, camera, **keywords)
    if fit.status is Status.NO_MODEL or fit.candidate is None:
        return None
    found = {
        "cam_from_world": pycolmap.Rigid3d(fit.candidate.Rt), "num_inliers": int(fit.inliers.sum()),
        "inlier_mask": fit.inliers, "status": str(fit.status), "reason": fit.reason,
    }  # fmt: skip
    return found | {"covariance": _covariance(fit)} if return_covariance else found


def estimate_two_view_geometry(
    camera1: Any, points1: Any, camera2: Any, points2: Any, matches: Any = None, options: Any = None
) -> Any:
    """A `pycolmap.TwoViewGeometry`, classified by COLMAP's rules. Without `matches`, the points match row by row."""
    settings = _settings(pycolmap.TwoViewGeometryOptions, options, _TWO_VIEW)
    rules = Rules(
        seed=max(settings["ransac.random_seed"], 0), **{ours: settings[name] for name, ours in _RULES.items()}
    )
    first, second = as_points(points1, "points1", 2), as_points(points2, "points2", 2)
    if matches is None and len(first) != len(second):
        raise InputError(f"without matches, points1 and points2 need the same rows, not {len(first)} and {len(second)}")
    pairs = np.arange(len(first)).repeat(2).reshape(-1, 2) if matches is None else as_numbers(matches, "matches")
    pairs = as_points(pairs, "matches", 2).astype(np.int64)
    if ((pairs < 0) | (pairs >= [len(first), len(second)])).any():
        raise InputError(f"matches must index the {len(first)} points1 and the {len(second)} points2")
    points = first[pairs[:, 0]].astype(np.float64), second[pairs[:, 1]].astype(np.float64)
    geometry = verify_pair(rules, Pair((0, 1), (camera1, camera2), points, pairs.astype(np.uint32)))[1]
    held = geometry.inlier_matches
    if len(held) < settings["min_inlier_ratio"] * len(pairs):
        return pycolmap.TwoViewGeometry(config=Configuration.DEGENERATE)
    if settings["compute_relative_pose"] and geometry.config not in (Configuration.DEGENERATE, Configuration.WATERMARK):
        cameras = geometry.camera1 or camera1, geometry.camera2 or camera2
        _add_pose(geometry, first[held[:, 0]], second[held[:, 1]], cameras, rules)
    return geometry


def _add_pose(geometry: Any, x1: Array, x2: Array, cameras: tuple[Any, Any], rules: Rules) -> None:
    """From the inliers, with the cameras as they are."""
    choice = select_two_view(x1, x2, *cameras, threshold=rules.threshold, seed=rules.seed)
    if choice.motion:
        geometry.cam2_from_cam1, geometry.tri_angle = pycolmap.Rigid3d(choice.motion.Rt), np.radians(choice.angle)
        if geometry.config == Configuration.PLANAR_OR_PANORAMIC:
            geometry.config = Configuration.PANORAMIC if choice.name == "rotation" else Configuration.PLANAR


def _settings(kind: type, options: Any, used: set[str]) -> dict[str, Any]:
    """All of a class's options by their dotted names, once those that differ from the defaults are accounted for."""
    defaults, given = _flattened(kind()), _flattened(options if isinstance(options, kind) else kind(options or {}))
    changed = {name for name in given.keys() - used if not np.array_equal(given[name], defaults[name])}
    if refused := changed & _REFUSED:
        raise InputError(f"consensac does not offer {', '.join(sorted(refused))}")
    warn_unused(changed, "COLMAP")
    return given


def _flattened(options: Any) -> dict[str, Any]:
    values = options.todict()
    return {f"ransac.{name}": value for name, value in values.pop("ransac", {}).items()} | values


def _with_focal(x: Array, X: Any, camera: Any, **keywords: Any) -> Fit[Any]:
    if camera.is_perspective_fisheye() or camera.is_spherical():
        raise InputError(f"the focal length can be estimated for a perspective camera, not for {camera.model_name}")
    for _ in range(_ROUNDS if camera.params[camera.extra_params_idxs()].any() else 1):
        pixels, unknown = with_unknown_focal(camera, x)
        fit: Fit[Any] = find_absolute_pose(pixels, X, unknown, **keywords)
        if fit.status is Status.NO_MODEL or fit.candidate is None:
            break
        camera.params, keywords["initial"] = rescaled(camera, fit.candidate.K[0, 0]).params, fit.candidate
    return fit


def _with_radial(x: Array, X: Any, camera: Any, **keywords: Any) -> Fit[Any]:
    focal, cx, cy, _ = camera.params
    fit: Fit[Any] = find_absolute_pose(x, X, UnknownFocal((cx, cy), guess=focal, radial=True), **keywords)
    if fit.status is Status.NO_MODEL or fit.candidate is None:
        return fit
    focal, k = fit.candidate.K[0, 0], fit.candidate.k
    if camera.model_name == "SIMPLE_RADIAL":  # the polynomial that comes closest to the division, over the inliers
        radii = np.hypot(*(x[fit.inliers] - [cx, cy]).T)
        tangents = radii / focal / (1 + k * (radii / focal) ** 2)
        focal, bend = np.linalg.lstsq(np.column_stack([tangents, tangents**3]), radii)[0]
        k = bend / focal
    camera.params = [focal, cx, cy, k]
    return fit


def _covariance(fit: Fit[Any]) -> Array:
    if fit.covariance is None or fit.model is None:
        return np.full((6, 6), np.nan)
    change = np.block([[np.eye(3) / 2, np.zeros((3, 3))], [np.cross(fit.model.t, np.eye(3)), -fit.model.R]])
    return change @ fit.covariance[:6, :6] @ change.T / fit.sigma**2
