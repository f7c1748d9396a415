"""`estimateAffine2D`, `estimateAffinePartial2D` and `estimateAffine3D`."""

from dataclasses import replace
from typing import Any

import numpy as np

from consensac.api.find import fit_model
from consensac.api.options import Keywords
from consensac.api.presets import resolve_method
from consensac.compat.cv2 import flags
from consensac.compat.cv2.answers import answer
from consensac.compat.cv2.arrays import Estimate, into, matched, with_mask
from consensac.compat.cv2.calls import overload
from consensac.compat.cv2.direct import exact_models
from consensac.compat.cv2.settings import from_flag, from_params, gives_params, usable_confidence, usable_threshold
from consensac.errors import InputError
from consensac.models.transforms.transform import Kind, Transform
from consensac.numerics.memory import Array

_SAMPLES_3D = 1000  # OpenCV's budget, for which it has no argument


def estimateAffine2D(*arguments: Any, **keywords: Any) -> Estimate:
    """The 2x3 affine map and the mask of its inliers, from either of OpenCV's forms:

    estimateAffine2D(from_, to, inliers=None, method=RANSAC, ransacReprojThreshold=3, maxIters=2000,
                     confidence=0.99, refineIters=10)
    estimateAffine2D(pts1, pts2, params, inliers=None)

    With `refineIters=0` the map is a minimal sample's. Otherwise it is refined, and being linear converges at once.
    """
    if gives_params(arguments[2:3], keywords):
        return _with_params(*arguments, **keywords)
    return _with_flag("affine", *arguments, **keywords)


def estimateAffinePartial2D(*arguments: Any, **keywords: Any) -> Estimate:
    """The 2x3 similarity and the mask of its inliers. The arguments are those of `estimateAffine2D`'s first form."""
    return _with_flag("similarity", *arguments, **keywords)


def estimateAffine3D(*arguments: Any, **keywords: Any) -> tuple[Any, ...]:
    """Either of OpenCV's forms:

    estimateAffine3D(src, dst, out=None, inliers=None, ransacThreshold=3, confidence=0.99) -> found, 3x4 map, mask
    estimateAffine3D(src, dst, force_rotation=...) -> [R | t], scale

    The second is least squares on all points, for `dst = scale R src + t`.
    """
    return (_umeyama if "force_rotation" in keywords else _robust_3d)(*arguments, **keywords)


@overload
def _with_flag(
    kind: Kind, from_: Any, to: Any, inliers: Any = None, method: int = flags.RANSAC,
    ransacReprojThreshold: float = 3.0, maxIters: int = 2000, confidence: float = 0.99, refineIters: int = 10,
) -> Estimate:  # fmt: skip
    a, b = matched(from_, to, fewest=1)
    settings = from_flag(method, len(a), ransacReprojThreshold, maxIters, confidence)
    if not refineIters:
        settings["method"] = replace(resolve_method(settings["method"]), optimizer=None, polish=None)
    return _estimate(kind, a, b, settings, inliers)


@overload
def _with_params(pts1: Any, pts2: Any, params: Any, inliers: Any = None) -> Estimate:
    a, b = matched(pts1, pts2, fewest=3)
    return _estimate("affine", a, b, from_params(params, len(a)), inliers)


@overload
def _robust_3d(
    src: Any, dst: Any, out: Any = None, inliers: Any = None, ransacThreshold: float = 3.0, confidence: float = 0.99
) -> tuple[bool, Array | None, Array | None]:
    a, b = matched(src, dst, (3, 3), fewest=1)
    threshold, confidence = usable_threshold(ransacThreshold), usable_confidence(confidence)
    matrix, mask = _estimate("affine", a, b, from_flag(flags.RANSAC, 0, threshold, _SAMPLES_3D, confidence), inliers)
    return (False, None, None) if matrix is None else (True, into(out, matrix), mask)


def _estimate(kind: Kind, a: Array, b: Array, settings: Keywords, mask: Any) -> Estimate:
    sample_size = a.shape[1] + (kind == "affine")
    if len(a) == sample_size:
        spanning = np.isfinite(a).all() and np.linalg.matrix_rank(np.diff(a.astype(float), axis=0)) == sample_size - 1
        matrix = next(iter(exact_models(Transform(kind), a, b)), None) if spanning else None
        inliers = np.ones(len(a), bool)
    else:
        matrix, inliers = answer(fit_model(Transform(kind), (a, b), settings), settings, b)
    return with_mask(None if matrix is None else matrix[:-1], inliers, mask)


@overload
def _umeyama(src: Any, dst: Any, force_rotation: bool = True) -> tuple[Array, float]:
    """Umeyama 1991, equations 38 to 42. Unlike `Transform`, it may reflect."""
    a, b = (points.astype(float) for points in matched(src, dst, (3, 3), fewest=3))
    centred = a - a.mean(axis=0)
    covariance = (b - b.mean(axis=0)).T @ centred
    if not np.isfinite(covariance).all():
        raise InputError("the points must be finite")
    U, values, Vt = np.linalg.svd(covariance)
    if values[1] <= 1e-14 * values[0]:
        raise InputError("the points lie on one line, which does not determine a rotation")
    signs = np.array([1, 1, np.sign(np.linalg.det(U @ Vt)) if force_rotation else 1])
    R, scale = (U * signs) @ Vt, float(values @ signs / np.square(centred).sum())
    return np.column_stack([R, b.mean(axis=0) - scale * R @ a.mean(axis=0)]), scale
