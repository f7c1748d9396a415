"""`solvePnPRansac`."""

from dataclasses import replace
from typing import Any

import numpy as np

from consensac.compat.cv2.arrays import into, matched, unless_empty
from consensac.compat.cv2.flags import RANSAC, SOLVEPNP_ITERATIVE
from consensac.compat.cv2.settings import USAC, UsacParams, from_flag, from_params, gives_params
from consensac.engine.arrays import as_numbers
from consensac.engine.options import Keywords, Options
from consensac.errors import InputError
from consensac.fit import Fit
from consensac.fitting import find, report, search_for
from consensac.models.absolute_pose import AbsolutePose, Pose
from consensac.models.camera import Camera
from consensac.models.rotations import rotation_vector
from consensac.numerics.memory import Array
from consensac.presets import resolve_method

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


def _with_flag(
    objectPoints: Any, imagePoints: Any, cameraMatrix: Any, distCoeffs: Any, rvec: Any = None, tvec: Any = None,
    useExtrinsicGuess: bool = False, iterationsCount: int = 100, reprojectionError: float = 8.0,
    confidence: float = 0.99, inliers: Any = None, flags: int = SOLVEPNP_ITERATIVE,
) -> tuple[Any, ...]:  # fmt: skip
    if flags not in _SOLVERS and flags not in USAC:
        raise InputError(f"flags must be one of the SOLVEPNP or USAC flags, not {flags!r}")
    X, x = matched(objectPoints, imagePoints, (3, 2), fewest=4)
    settings = from_flag(flags if flags in USAC else RANSAC, len(x), reprojectionError, iterationsCount, confidence)
    guess = Pose(_rotation(_triple(rvec, "rvec")), _triple(tvec, "tvec")) if useExtrinsicGuess else None
    # OpenCV's own samples have four or five points, so it returns a pose for so few.
    fit = _fit(AbsolutePose(cameraMatrix, unless_empty(distCoeffs)), x, X, settings, len(x) <= 5, guess)
    return bool(fit), *_outputs(fit, rvec, tvec, inliers)


def _with_params(
    objectPoints: Any, imagePoints: Any, cameraMatrix: Any, distCoeffs: Any, rvec: Any = None, tvec: Any = None,
    inliers: Any = None, params: Any = None,
) -> tuple[Any, ...]:  # fmt: skip
    calibrated, distortion = unless_empty(cameraMatrix) is not None, unless_empty(distCoeffs)
    if not calibrated and distortion is not None and np.any(distortion):
        raise InputError("distCoeffs cannot be honoured without a cameraMatrix")
    model = AbsolutePose(cameraMatrix, distortion) if calibrated else Camera()
    X, x = matched(objectPoints, imagePoints, (3, 2), fewest=model.sample_size)
    fit = _fit(model, x, X, from_params(params or UsacParams(), len(x)), len(x) == model.sample_size)
    K = cameraMatrix if calibrated or fit.model is None else fit.model.K
    return bool(fit), K, *_outputs(fit, rvec, tvec, inliers)


def _fit(model: Any, x: Array, X: Array, settings: Keywords, minimal: bool, guess: Pose | None = None) -> Fit[Any]:
    if minimal:
        fit = find(model, x, X, **settings | {"method": replace(resolve_method(settings["method"]), verdict=False)})
        if fit.inliers.all() and np.linalg.matrix_rank(X - X[0]) > 1 + isinstance(model, Camera):
            return fit
    if guess is None:
        return find(model, x, X, **settings)
    options = Options(**settings)
    search = search_for(model, (x, X), options)
    if search.problem.count >= model.sample_size:
        centre, scale = search.problem.dataset.frame
        parameters = np.append(guess.R, (guess.t + guess.R @ centre[2:]) / scale[2])
        rival = search.method.score.assess(search, parameters)
        search.offer(rival)
        search.optimize(rival)
        search.finish()
    return report(search, options.threshold)


def _outputs(fit: Fit[Any], rvec: Any, tvec: Any, inliers: Any) -> tuple[Any, Any, Array | None]:
    if fit.model is None:
        return np.zeros((3, 1)) if rvec is None else rvec, np.zeros((3, 1)) if tvec is None else tvec, None
    indices = np.flatnonzero(fit.inliers).astype(np.int32)[:, None]
    return into(rvec, rotation_vector(fit.model.R)[:, None]), into(tvec, fit.model.t[:, None]), into(inliers, indices)


def _triple(value: Any, name: str) -> Array:
    numbers = as_numbers(np.nan if value is None else value, name)
    if numbers.size != 3 or not np.isfinite(numbers).all():
        raise InputError(f"with useExtrinsicGuess, {name} must be three finite numbers")
    return numbers.astype(float).ravel()


def _rotation(vector: Array) -> Array:
    """Rodrigues' formula."""
    turns, skew = np.linalg.norm(vector) / np.pi, np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(turns) * skew + np.sinc(turns / 2) ** 2 / 2 * skew @ skew
