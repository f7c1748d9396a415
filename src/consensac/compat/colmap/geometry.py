"""The two-view geometry of one image pair, classified by COLMAP's rules (Schoenberger and Frahm 2016, section 4.1)."""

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
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.numerics.memory import Array

pycolmap = require("pycolmap", "colmap")
Configuration = pycolmap.TwoViewGeometryConfiguration

# COLMAP's defaults.
_CONFIDENCE, _MAX_SAMPLES, _LEAST_SHARE = 0.999, 10_000, 0.25
_CALIBRATED_SHARE = 0.95  # of F's inliers: if E keeps fewer, the calibration is in doubt
_PLANAR_SHARE = 0.8
_WATERMARK_SHARE, _BORDER = 0.7, 0.1  # of the inliers, and of the image's diagonal

_WIDEST_RAY = math.tan(math.radians(65))  # beyond it, an image plane stretches a fisheye's pixels too far
_WIDE_SHARE = 0.05


@dataclass(frozen=True)
class Rules:
    threshold: float
    min_inliers: int
    seed: int

    def __post_init__(self) -> None:
        Options(threshold=self.threshold, seed=self.seed).key()
        if not (isinstance(self.min_inliers, int) and self.min_inliers >= 8):
            raise InputError(f"min_inliers must be a whole number from 8, not {self.min_inliers!r}")

    def keywords(self, sample_size: int, rows: int, inliers: float) -> Any:
        """For a search that may give up once it would have found so many inliers."""
        wanted = min(max(math.ceil(inliers), sample_size), rows)
        samples = samples_for(clean_sample_probability(wanted, rows, sample_size), _CONFIDENCE)
        # A clean sample of noisy matches is not always a good one, so COLMAP draws three times as many.
        budget = min(max(math.ceil(3 * samples), 32), _MAX_SAMPLES)
        return {"threshold": self.threshold, "confidence": _CONFIDENCE, "max_samples": budget, "seed": self.seed}


class Pair(NamedTuple):
    images: tuple[int, int]
    cameras: tuple[Any, Any]
    points: tuple[Array, Array]  # one row for each match
    matches: Array  # indices of keypoints


def verify_pair(rules: Rules, pair: Pair) -> tuple[tuple[int, int], Any]:
    """The pair's images, and their `pycolmap.TwoViewGeometry`."""
    if len(pair.matches) < rules.min_inliers:
        return pair.images, _rejected()
    if any(camera.is_spherical() for camera in pair.cameras):
        return pair.images, _by_colmap(rules, pair)
    if not all(camera.has_prior_focal_length for camera in pair.cameras):
        if any(camera.is_perspective_fisheye() for camera in pair.cameras):
            return pair.images, _by_colmap(rules, pair)
        return pair.images, _classify(rules, pair, *pair.points)
    x1, x2 = map(_undistorted, pair.cameras, pair.points)
    if x1 is None or x2 is None:
        return pair.images, _by_colmap(rules, pair)
    return pair.images, _classify(rules, pair, x1, x2, [camera.calibration_matrix() for camera in pair.cameras])


def _rejected() -> Any:
    geometry = pycolmap.TwoViewGeometry()
    geometry.config = Configuration.DEGENERATE
    return geometry


def _undistorted(camera: Any, points: Array) -> Array | None:
    """The pixels of a pinhole camera with the same calibration matrix, if one can see them."""
    rays = camera.cam_from_img(points)
    if camera.is_perspective_fisheye() and np.mean(np.hypot(*rays.T) < _WIDEST_RAY) < 1 - _WIDE_SHARE:
        return None
    K = camera.calibration_matrix()
    return rays * K.diagonal()[:2] + K[:2, 2]


def _by_colmap(rules: Rules, pair: Pair) -> Any:
    """Our models need an image plane, so rays that fit on none go to COLMAP's own estimator.

    No fundamental matrix relates a fisheye's pixels: COLMAP rejects one with no prior focal length, and says why.
    """
    ransac = {"max_error": rules.threshold, "random_seed": rules.seed % 2**31}
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=rules.min_inliers, ransac=ransac)
    (first, second), (x1, x2) = pair.cameras, pair.points
    in_order = np.arange(len(x1), dtype=np.uint32).repeat(2).reshape(-1, 2)
    geometry = pycolmap.estimate_two_view_geometry(first, x1, second, x2, in_order, options)
    if len(geometry.inlier_matches) < rules.min_inliers:
        return _rejected()
    geometry.inlier_matches = pair.matches[geometry.inlier_matches[:, 0]]
    return geometry


def _classify(rules: Rules, pair: Pair, x1: Array, x2: Array, calibrations: list[Array] | None = None) -> Any:
    geometry, best = _epipolar(rules, x1, x2, calibrations)
    inliers = best.inliers
    if _support(best) < rules.min_inliers:
        if best.status is not Status.DEGENERATE:
            return _rejected()
        inliers = np.ones(len(x1), bool)  # matches that fit a homography exactly may give no epipolar model at all
    least = max(_PLANAR_SHARE * int(inliers.sum()), rules.min_inliers)
    if flat := _rival(rules, Homography(), x1[inliers], x2[inliers], least):
        if not best:  # an epipolar model that is undetermined spends its freedom on outliers
            inliers[inliers] = flat.inliers
        geometry.config, geometry.H = Configuration.PLANAR_OR_PANORAMIC, flat.model
    elif _support(best) < rules.min_inliers:
        return _rejected()
    elif best and geometry.config == Configuration.CALIBRATED:
        geometry.cam2_from_cam1 = pycolmap.Rigid3d(np.column_stack([best.model.R, best.model.t]))
    if _is_watermark(rules, pair, inliers):
        geometry.config = Configuration.WATERMARK
    geometry.inlier_matches = pair.matches[inliers]
    return geometry


def _epipolar(rules: Rules, x1: Array, x2: Array, calibrations: list[Array] | None) -> tuple[Any, Any]:
    """A calibrated or an uncalibrated geometry, with no inliers yet, and the fit behind it."""
    geometry, rows = pycolmap.TwoViewGeometry(), len(x1)
    least = max(rules.min_inliers, _LEAST_SHARE * rows)
    if calibrations:
        K1, K2 = calibrations
        motion: Any = find_relative_pose(x1, x2, K1, K2, **rules.keywords(5, rows, least))
        if _support(motion) >= rules.min_inliers:
            geometry.config, geometry.E = Configuration.CALIBRATED, motion.candidate.E
            free = _rival(rules, Fundamental(), x1, x2, _support(motion) / _CALIBRATED_SHARE)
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
    at_border, least = inliers, _WATERMARK_SHARE * np.count_nonzero(inliers)
    for camera, points in zip(pair.cameras, pair.points, strict=True):
        width, height = camera.width, camera.height
        border = _BORDER * math.hypot(width, height)
        across, down = abs(points[:, 0] - width / 2), abs(points[:, 1] - height / 2)
        at_border = at_border & ((across > width / 2 - border) | (down > height / 2 - border))
        if np.count_nonzero(at_border) < least:
            return False
    x1, x2 = (points[inliers] for points in pair.points)
    return bool(_support(find_transform(x1, x2, "translation", **rules.keywords(1, len(x1), least))) >= least)
