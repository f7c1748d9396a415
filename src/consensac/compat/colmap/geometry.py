"""The two-view geometry of one image pair, classified by COLMAP's rules (Schoenberger and Frahm 2016, section 4.1)."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from consensac.api.calls import conclude, search_for
from consensac.api.cameras import find_relative_pose
from consensac.api.fit import Fit
from consensac.api.options import Options
from consensac.api.transforms import find_transform
from consensac.api.two_view import find_fundamental
from consensac.engine.model import Model
from consensac.engine.sample_counts import clean_sample_probability, samples_for
from consensac.engine.verdict import Status
from consensac.errors import InputError, require
from consensac.models.camera_choice import camera_pair
from consensac.models.cameras.unknown_focal import UnknownFocal
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.models.two_view.ray_homography import RayHomography
from consensac.numerics.memory import Array

pycolmap = require("pycolmap", "colmap")
Configuration = pycolmap.TwoViewGeometryConfiguration

_WIDEST_RAY = math.tan(math.radians(65))  # beyond it, an image plane stretches a fisheye's pixels too far
_WIDE_SHARE = 0.05


@dataclass(frozen=True)
class Rules:
    """The defaults are COLMAP's."""

    threshold: float
    min_inliers: int
    seed: int
    confidence: float = 0.999
    max_samples: int = 10_000
    least_share: float = 0.25  # of the matches: a search need not find a model with fewer inliers
    calibrated_share: float = 0.95  # of F's inliers: if E keeps fewer, the calibration is in doubt
    planar_share: float = 0.8
    watermarks: bool = True
    watermark_share: float = 0.7  # of the inliers
    border: float = 0.1  # of the image's diagonal

    def __post_init__(self) -> None:
        Options(threshold=self.threshold, seed=self.seed).key()
        if not (isinstance(self.min_inliers, int) and self.min_inliers >= 8):
            raise InputError(f"min_inliers must be a whole number from 8, not {self.min_inliers!r}")

    def keywords(self, sample_size: int, rows: int, inliers: float) -> Any:
        """For a search that may give up once it would have found so many inliers."""
        wanted = min(max(math.ceil(inliers), sample_size), rows)
        samples = samples_for(clean_sample_probability(wanted, rows, sample_size), self.confidence)
        # A clean sample of noisy matches is not always a good one, so COLMAP draws three times as many.
        budget = min(max(math.ceil(3 * samples), 32), self.max_samples)
        return {"threshold": self.threshold, "confidence": self.confidence, "max_samples": budget, "seed": self.seed}


class Pair(NamedTuple):
    images: tuple[int, int]
    cameras: tuple[Any, Any]
    points: tuple[Array, Array]  # one row for each match
    matches: Array  # indices of keypoints


def verify_pair(rules: Rules, pair: Pair) -> tuple[tuple[int, int], Any]:
    """The pair's images, and their `pycolmap.TwoViewGeometry`."""
    return pair.images, _geometry(rules, pair) if len(pair.matches) >= rules.min_inliers else _rejected()


def _geometry(rules: Rules, pair: Pair) -> Any:
    known = [camera.has_prior_focal_length or camera.is_spherical() for camera in pair.cameras]
    curved = [camera.is_perspective_fisheye() or camera.is_spherical() for camera in pair.cameras]
    if any(bent and not calibrated for bent, calibrated in zip(curved, known, strict=True)):
        return _rejected()  # as in COLMAP: no fundamental matrix relates a fisheye's pixels
    if not all(known) and not any(curved):
        return _classify(rules, pair, pair.points, Homography(), *_epipolar(rules, *pair.points, None))
    x1, x2 = map(_undistorted, pair.cameras, pair.points)
    if not all(known) or x1 is None or x2 is None:
        return _on_rays(rules, pair, known)
    calibrations = [camera.calibration_matrix() for camera in pair.cameras]
    return _classify(rules, pair, (x1, x2), Homography(), *_epipolar(rules, x1, x2, calibrations))


def _rejected() -> Any:
    geometry = pycolmap.TwoViewGeometry()
    geometry.config = Configuration.DEGENERATE
    return geometry


def _undistorted(camera: Any, points: Array) -> Array | None:
    """The pixels of a pinhole camera with the same calibration matrix, if one can see them."""
    if camera.is_spherical():
        return None
    rays = camera.cam_from_img(points)
    if camera.is_perspective_fisheye() and np.mean(np.hypot(*rays.T) < _WIDEST_RAY) < 1 - _WIDE_SHARE:
        return None
    K = camera.calibration_matrix()
    return rays * K.diagonal()[:2] + K[:2, 2]


def with_unknown_focal(camera: Any, points: Array) -> tuple[Array, UnknownFocal]:
    """A perspective camera's undistorted points, and the camera for those, with its focal length as a guess."""
    focal = camera.mean_focal_length()
    return camera.cam_from_img(points) * focal, UnknownFocal((0, 0), guess=focal)


def rescaled(camera: Any, focal: float) -> Any:
    """A copy with this mean focal length."""
    camera, params = copy.copy(camera), camera.params.copy()
    params[camera.focal_length_idxs()] *= focal / camera.mean_focal_length()
    camera.params = params
    return camera


def _on_rays(rules: Rules, pair: Pair, known: list[bool]) -> Any:
    """Rays that fit on no image plane have no F. One camera may have an unknown focal length."""
    points, cameras, rows = list(pair.points), list(pair.cameras), len(pair.matches)
    unknown = None if all(known) else known.index(False)
    if unknown is not None:
        points[unknown], cameras[unknown] = with_unknown_focal(cameras[unknown], points[unknown])
    keywords = rules.keywords(5 if unknown is None else 6, rows, max(rules.min_inliers, rules.least_share * rows))
    fit: Any = find_relative_pose(points[0], points[1], *cameras, **keywords)
    geometry = pycolmap.TwoViewGeometry()
    geometry.config = Configuration.CALIBRATED if unknown is None else Configuration.UNCALIBRATED
    if fit.candidate:
        geometry.E = fit.candidate.E
    if fit and unknown is not None:
        focal = (fit.model.K1, fit.model.K2)[unknown][0, 0]
        setattr(geometry, f"camera{unknown + 1}", rescaled(pair.cameras[unknown], focal))
    return _classify(
        rules, pair, pair.points, RayHomography(*camera_pair(pair.cameras[0], pair.cameras[1], None)), geometry, fit
    )


def _classify(rules: Rules, pair: Pair, points: tuple[Array, Array], plane: Model, geometry: Any, best: Any) -> Any:
    """Complete an epipolar geometry, unless a plane or a watermark explains the inliers of its fit."""
    x1, x2 = points
    inliers = best.inliers
    if _support(best) < rules.min_inliers:
        if best.status is not Status.DEGENERATE:
            return _rejected()
        inliers = np.ones(len(x1), bool)  # matches that fit a homography exactly may give no epipolar model at all
    least = max(rules.planar_share * int(inliers.sum()), rules.min_inliers)
    if flat := _rival(rules, plane, x1[inliers], x2[inliers], least):
        if not best:  # an epipolar model that is undetermined spends its freedom on outliers
            inliers[inliers] = flat.inliers
        geometry.config, geometry.H = Configuration.PLANAR_OR_PANORAMIC, flat.model
    elif _support(best) < rules.min_inliers:
        return _rejected()
    elif best and geometry.config == Configuration.CALIBRATED:
        geometry.cam2_from_cam1 = pycolmap.Rigid3d(np.column_stack([best.model.R, best.model.t]))
    if rules.watermarks and _is_watermark(rules, pair, inliers):
        geometry.config = Configuration.WATERMARK
    geometry.inlier_matches = pair.matches[inliers]
    return geometry


def _epipolar(rules: Rules, x1: Array, x2: Array, calibrations: list[Array] | None) -> tuple[Any, Any]:
    """A calibrated or an uncalibrated geometry, with no inliers yet, and the fit behind it."""
    geometry, rows = pycolmap.TwoViewGeometry(), len(x1)
    least = max(rules.min_inliers, rules.least_share * rows)
    if calibrations:
        K1, K2 = calibrations
        motion: Any = find_relative_pose(x1, x2, K1, K2, **rules.keywords(5, rows, least))
        if _support(motion) >= rules.min_inliers:
            geometry.config, geometry.E = Configuration.CALIBRATED, motion.candidate.E
            free = _rival(rules, Fundamental(), x1, x2, _support(motion) / rules.calibrated_share)
            if not free:
                geometry.F = np.linalg.inv(K2).T @ geometry.E @ np.linalg.inv(K1)
                return geometry, motion
            geometry.config, geometry.F = Configuration.UNCALIBRATED, free.model
            return geometry, free
    free = find_fundamental(x1, x2, **rules.keywords(7, rows, least))
    geometry.config, geometry.F = Configuration.UNCALIBRATED, free.candidate
    return geometry, free


def _rival(rules: Rules, model: Model, x1: Array, x2: Array, least: float) -> Fit[Array] | None:
    """A model that matters only if it has so many inliers. Most do not, and are neither polished nor judged."""
    if least > len(x1):
        return None
    search = search_for(model, (x1, x2), Options(**rules.keywords(model.sample_size, len(x1), least)))
    if search.best is None or search.best.inliers / search.problem.count < least / len(x1):
        return None
    fit = conclude(search, rules.threshold)
    return fit if _support(fit) >= least else None


def _support(fit: Fit[Any]) -> int:
    return int(np.count_nonzero(fit.inliers))


def _is_watermark(rules: Rules, pair: Pair, inliers: Array) -> bool:
    """Whether most inliers lie at both images' borders and merely shift, as a logo or a time stamp does."""
    at_border, least = inliers, rules.watermark_share * np.count_nonzero(inliers)
    for camera, points in zip(pair.cameras, pair.points, strict=True):
        width, height = camera.width, camera.height
        border = rules.border * math.hypot(width, height)
        across, down = abs(points[:, 0] - width / 2), abs(points[:, 1] - height / 2)
        at_border = at_border & ((across > width / 2 - border) | (down > height / 2 - border))
        if np.count_nonzero(at_border) < least:
            return False
    x1, x2 = (points[inliers] for points in pair.points)
    return bool(_support(find_transform(x1, x2, "translation", **rules.keywords(1, len(x1), least))) >= least)
