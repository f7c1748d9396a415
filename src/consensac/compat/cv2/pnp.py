"""`solvePnPRansac`."""

from typing import Any

import numpy as np

from consensac.api.find import find
from consensac.api.options import Keywords
from consensac.compat.cv2.answers import Answer, answer, rough_distance
from consensac.compat.cv2.arrays import coefficients, into, matched, unless_empty, without_skew
from consensac.compat.cv2.calls import overload
from consensac.compat.cv2.flags import RANSAC, SOLVEPNP_ITERATIVE
from consensac.compat.cv2.settings import USAC, UsacParams, from_flag, from_params, gives_params
from consensac.engine.arrays import as_numbers
from consensac.errors import InputError
from consensac.models.cameras.absolute_pose import AbsolutePose, Pose
from consensac.models.cameras.camera import Camera
from consensac.numerics.memory import Array
from consensac.numerics.so3 import rotation_vector

_SOLVERS = range(9)  # the SOLVEPNP flags, which versions 4 and 5 number differently


def solvePnPRansac(*arguments: Any, **keywords: Any) -> tuple[Any, ...]:
    """Either of OpenCV's forms. `inliers` is a column of indices, or None on failure.

    solvePnPRansac(objectPoints, imagePoints, cameraMatrix, distCoeffs, rvec=None, tvec=None,
                   useExtrinsicGuess=False, iterationsCount=100, reprojectionError=8, confidence=0.99,
                   inliers=None, flags=SOLVEPNP_ITERATIVE) -> found, rvec, tvec, inliers
    solvePnPRansac(objectPoints, imagePoints, cameraMatrix, distCoeffs, rvec=None, tvec=None, inliers=None,
                   params=UsacParams()) -> found, cameraMatrix, rvec, tvec, inliers

    Every SOLVEPNP flag gives the pose of least reprojection error, which is what each solver approximates.
    The second form also estimates a camera matrix that is None.
    """
    return (_with_params if gives_params(arguments[7:8], keywords) else _with_flag)(*arguments, **keywords)


@overload
def _with_flag(
    objectPoints: Any, imagePoints: Any, cameraMatrix: Any, distCoeffs: Any, rvec: Any = None, tvec: Any = None,
    useExtrinsicGuess: bool = False, iterationsCount: int = 100, reprojectionError: float = 8.0,
    confidence: float = 0.99, inliers: Any = None, flags: int = SOLVEPNP_ITERATIVE,
) -> tuple[Any, ...]:  # fmt: skip
    if flags not in _SOLVERS and flags not in USAC:
        raise InputError(f"flags must be one of the SOLVEPNP or USAC flags, not {flags!r}")
    X, x = matched(objectPoints, imagePoints, (3, 2), fewest=4)
    settings = from_flag(flags if flags in USAC else RANSAC, len(x), reprojectionError, iterationsCount, confidence)
    guess = None
    if useExtrinsicGuess and unless_empty(rvec) is not None and unless_empty(tvec) is not None:
        guess = Pose(_rotation(_triple(rvec, "rvec")), _triple(tvec, "tvec"))
    if len(x) <= 5 and flags not in USAC:  # OpenCV solves for so few at once, whatever the threshold
        settings["threshold"] = max(settings["threshold"] or 0, rough_distance(x))
    model = AbsolutePose(cameraMatrix if flags in USAC else without_skew(cameraMatrix), coefficients(distCoeffs))
    pose, mask = _search(model, x, X, settings, guess)
    return pose is not None, *_outputs(pose, mask, rvec, tvec, inliers)


@overload
def _with_params(
    objectPoints: Any, imagePoints: Any, cameraMatrix: Any, distCoeffs: Any, rvec: Any = None, tvec: Any = None,
    inliers: Any = None, params: Any = None,
) -> tuple[Any, ...]:  # fmt: skip
    calibrated, distortion = unless_empty(cameraMatrix) is not None, coefficients(distCoeffs)
    if not calibrated and distortion is not None and np.any(distortion):
        raise InputError("distCoeffs cannot be honoured without a cameraMatrix")
    model = AbsolutePose(cameraMatrix, distortion) if calibrated else Camera()
    X, x = matched(objectPoints, imagePoints, (3, 2), fewest=model.sample_size)
    pose, mask = _search(model, x, X, from_params(params or UsacParams(), len(x)))
    K = cameraMatrix if calibrated or pose is None else pose.K
    return pose is not None, K, *_outputs(pose, mask, rvec, tvec, inliers)


def _search(model: Any, x: Array, X: Array, settings: Keywords, guess: Pose | None = None) -> Answer:
    fit = find(model, x, X, **settings | {"initial": guess})
    pose, inliers = answer(fit, settings, x)
    if fit or pose is None:
        return pose, inliers
    # Any three points have a pose, and points on a line have many. An unknown camera needs depth too.
    held = X[inliers].astype(float)
    confirmed = len(held) >= min(model.sample_size + 1, len(X))
    spanning = confirmed and np.linalg.matrix_rank(held - held[0], rtol=1e-6) > 1 + isinstance(model, Camera)
    return pose if spanning else None, inliers


def _outputs(pose: Any, mask: Array, rvec: Any, tvec: Any, inliers: Any) -> tuple[Any, Any, Array | None]:
    if pose is None:
        return np.zeros((3, 1)) if rvec is None else rvec, np.zeros((3, 1)) if tvec is None else tvec, None
    indices = np.flatnonzero(mask).astype(np.int32)[:, None]
    return into(rvec, rotation_vector(pose.R)[:, None]), into(tvec, pose.t[:, None]), into(inliers, indices)


def _triple(value: Any, name: str) -> Array:
    numbers = as_numbers(value, name)
    if numbers.size != 3 or not np.isfinite(numbers).all():
        raise InputError(f"with useExtrinsicGuess, {name} must be three finite numbers")
    return numbers.astype(float).ravel()


def _rotation(vector: Array) -> Array:
    """Rodrigues' formula."""
    turns, skew = np.linalg.norm(vector) / np.pi, np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(turns) * skew + np.sinc(turns / 2) ** 2 / 2 * skew @ skew
