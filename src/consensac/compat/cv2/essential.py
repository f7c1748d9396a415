"""`findEssentialMat`."""

import math
from typing import Any

import numpy as np

from consensac.api.options import Keywords
from consensac.compat.cv2 import flags
from consensac.compat.cv2.answers import answer_or_special_case
from consensac.compat.cv2.arrays import Estimate, coefficients, matched, with_mask, without_skew
from consensac.compat.cv2.calls import overload
from consensac.compat.cv2.direct import exact_models
from consensac.compat.cv2.settings import USAC, from_flag, from_params, gives_params, or_least_median
from consensac.models.two_view.relative_pose import Motion, RelativePose
from consensac.models.two_view.rotation import Rotation
from consensac.numerics.memory import Array


def findEssentialMat(*arguments: Any, **keywords: Any) -> Estimate:
    """`E, mask`, with E of unit norm, from any of OpenCV's forms:

    findEssentialMat(points1, points2, cameraMatrix, method=RANSAC, prob=0.999, threshold=1, maxIters=1000, mask=None)
    findEssentialMat(points1, points2, focal=1, pp=(0, 0), method, prob, threshold, maxIters, mask)
    findEssentialMat(points1, points2, cameraMatrix1, distCoeffs1, cameraMatrix2, distCoeffs2, method, prob,
                     threshold, mask)
    findEssentialMat(points1, points2, cameraMatrix1, cameraMatrix2, dist_coeff1, dist_coeff2, params, mask=None)

    Inliers lie in front of both cameras. Five points give every matrix that puts them there, stacked,
    but one for the USAC flags.
    """
    if gives_params(arguments[6:7], keywords):
        return _with_params(*arguments, **keywords)
    if "cameraMatrix2" in keywords or (len(arguments) > 4 and np.ndim(arguments[4]) == 2):
        return _with_two_cameras(*arguments, **keywords)
    if "cameraMatrix" in keywords or (len(arguments) > 2 and np.ndim(arguments[2]) == 2):
        return _with_one_camera(*arguments, **keywords)
    return _with_focal_length(*arguments, **keywords)


@overload
def _with_one_camera(
    points1: Any, points2: Any, cameraMatrix: Any, method: int = flags.RANSAC, prob: float = 0.999,
    threshold: float = 1.0, maxIters: Any = None, mask: Any = None,
) -> Estimate:  # fmt: skip
    K = cameraMatrix if method in USAC else without_skew(cameraMatrix)
    return _with_flag(points1, points2, RelativePose(K), method, prob, threshold, maxIters, mask)


@overload
def _with_focal_length(
    points1: Any, points2: Any, focal: float = 1.0, pp: Any = (0.0, 0.0), method: int = flags.RANSAC,
    prob: float = 0.999, threshold: float = 1.0, maxIters: Any = None, mask: Any = None,
) -> Estimate:  # fmt: skip
    K = [[focal, 0, pp[0]], [0, focal, pp[1]], [0, 0, 1]]
    return _with_flag(points1, points2, RelativePose(K), method, prob, threshold, maxIters, mask)


@overload
def _with_two_cameras(
    points1: Any, points2: Any, cameraMatrix1: Any, distCoeffs1: Any, cameraMatrix2: Any, distCoeffs2: Any,
    method: int = flags.RANSAC, prob: float = 0.999, threshold: float = 1.0, mask: Any = None,
) -> Estimate:  # fmt: skip
    K1, K2 = without_skew(cameraMatrix1), without_skew(cameraMatrix2)
    model = RelativePose(K1, K2, (coefficients(distCoeffs1), coefficients(distCoeffs2)))
    return _with_flag(points1, points2, model, method, prob, threshold, None, mask)


@overload
def _with_params(
    points1: Any, points2: Any, cameraMatrix1: Any, cameraMatrix2: Any, dist_coeff1: Any, dist_coeff2: Any,
    params: Any, mask: Any = None,
) -> Estimate:  # fmt: skip
    x1, x2 = matched(points1, points2, fewest=5)
    model = RelativePose(cameraMatrix1, cameraMatrix2, (coefficients(dist_coeff1), coefficients(dist_coeff2)))
    return _estimate(x1, x2, model, from_params(params, len(x1)), mask, stacked=False)


def _with_flag(
    points1: Any, points2: Any, model: RelativePose, method: int, prob: float, threshold: float, samples: Any, mask: Any
) -> Estimate:
    if isinstance(samples, np.ndarray):  # early releases of version 4 had the mask in this place
        samples, mask = None, samples
    x1, x2 = matched(points1, points2, fewest=5 if method in USAC else 1)
    settings = from_flag(or_least_median(method), len(x1), threshold, 1000 if samples is None else samples, prob)
    return (None, None) if len(x1) < 5 else _estimate(x1, x2, model, settings, mask, stacked=method not in USAC)


def _estimate(x1: Array, x2: Array, model: RelativePose, settings: Keywords, mask: Any, stacked: bool) -> Estimate:
    if len(x1) == 5:
        motions, inliers = exact_models(model, x1, x2)[: None if stacked else 1], np.ones(5, bool)
    else:
        motion, inliers = answer_or_special_case(
            model, Rotation.between(model.lenses), _with_any_shift, x1, x2, settings
        )
        motions = [motion] if motion else []
    E = np.concatenate([motion.E for motion in motions]) / math.sqrt(2) if motions else None
    return with_mask(E, inliers, mask)


def _with_any_shift(R: Array) -> Motion:
    return Motion(R, np.array([1.0, 0, 0]))
