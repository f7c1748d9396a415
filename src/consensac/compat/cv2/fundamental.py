"""`findFundamentalMat`."""

import math
import numbers
from typing import Any

import numpy as np

from consensac.api.options import Keywords
from consensac.compat.cv2 import flags
from consensac.compat.cv2.answers import Answer, answer_or_special_case
from consensac.compat.cv2.arrays import Estimate, matched, with_mask
from consensac.compat.cv2.calls import overload
from consensac.compat.cv2.direct import linear_solutions, whole
from consensac.compat.cv2.settings import (
    USAC,
    from_flag,
    from_params,
    gives_params,
    or_least_median,
    usable_confidence,
    usable_threshold,
)
from consensac.models.two_view.epipolar import epipolar_error
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, head

_POINT_COUNTS = flags.FM_7POINT | flags.FM_8POINT  # OpenCV ignores these bits beside FM_RANSAC


def findFundamentalMat(*arguments: Any, **keywords: Any) -> Estimate:
    """`F, mask`, with `F[2, 2] = 1`, from any of OpenCV's forms:

    findFundamentalMat(points1, points2, method=FM_RANSAC, ransacReprojThreshold=3, confidence=0.99, mask=None)
    findFundamentalMat(points1, points2, method, ransacReprojThreshold, confidence, maxIters, mask=None)
    findFundamentalMat(points1, points2, params, mask=None)

    The threshold of `FM_RANSAC` bounds the distance to the epipolar line in both images; that of the USAC flags,
    the Sampson distance. Seven points give up to three matrices, stacked, but one for the USAC flags.
    """
    if gives_params(arguments[2:3], keywords):
        return _with_params(*arguments, **keywords)
    if len(arguments) == 6 and not isinstance(arguments[5], numbers.Real):
        return _with_flag(*arguments[:5], **keywords, mask=arguments[5])  # type: ignore[misc]
    return _with_flag(*arguments, **keywords)


@overload
def _with_flag(
    points1: Any, points2: Any, method: int = flags.FM_RANSAC, ransacReprojThreshold: float = 3.0,
    confidence: float = 0.99, maxIters: int = 1000, mask: Any = None,
) -> Estimate:  # fmt: skip
    x1, x2 = matched(points1, points2, fewest=7 if method in USAC else 0)
    threshold, confidence = usable_threshold(ransacReprojThreshold), usable_confidence(confidence)
    if method in USAC:
        return _usac(x1, x2, from_flag(method, len(x1), threshold, maxIters, confidence), mask)
    flag = or_least_median(flags.RANSAC if method & ~_POINT_COUNTS == flags.RANSAC else method)
    # Where both images have the same scale, the distance to a line is the Sampson distance times the root of two.
    settings = from_flag(flag, len(x1), threshold / math.sqrt(2), maxIters, confidence)
    if len(x1) < 7:
        return None, None
    if len(x1) == 7 or method == flags.FM_8POINT:
        return with_mask(*_from_all(x1, x2), mask)
    F, inliers = _search(x1, x2, settings)
    if F is not None and flag != flags.LMEDS:
        _near_both_lines(F.ravel(), np.concatenate([x1, x2], axis=1, dtype=float), float(threshold), inliers)
    return with_mask(F, inliers, mask)


@overload
def _with_params(points1: Any, points2: Any, params: Any, mask: Any = None) -> Estimate:
    x1, x2 = matched(points1, points2, fewest=7)
    return _usac(x1, x2, from_params(params, len(x1)), mask)


def _usac(x1: Array, x2: Array, settings: Keywords, mask: Any) -> Estimate:
    if len(x1) == 7:
        stacked, used = _from_all(x1, x2)
        repeats = any(len(np.unique(x, axis=0)) < 7 for x in (x1, x2))  # they would put an epipole on that point
        return with_mask(None if stacked is None or repeats else stacked[:3], used, mask)
    return with_mask(*_search(x1, x2, settings), mask)


def _search(x1: Array, x2: Array, settings: Keywords) -> Answer:
    F, inliers = answer_or_special_case(Fundamental(), Homography(), _with_any_epipole, x1, x2, settings)
    return _scaled(F), inliers


def _with_any_epipole(H: Array) -> Array:
    return np.cross([1.0, 0, 0], H.T).T


def _from_all(x1: Array, x2: Array) -> tuple[Array | None, Array]:
    """The eight-point algorithm, or for seven points every singular matrix of their pencil; and the rows used."""
    problem = whole(Fundamental(), x1, x2)
    basis = linear_solutions(problem, 2 if len(x1) == 7 else 1)
    used = np.isfinite(problem.dataset.table[0, : len(x1)])
    if basis is None:
        return None, used
    if len(basis) == 1:
        U, values, Vt = np.linalg.svd(basis.reshape(3, 3))
        solutions = [(U[:, :2] * values[:2]) @ Vt[:2]]
    else:
        # The model's own solver would leave out those that put a point behind a camera.
        A, B = sorted(basis.reshape(2, 3, 3), key=lambda matrix: -abs(np.linalg.det(matrix)))
        solutions = [B - root.real * A for root in np.linalg.eigvals(np.linalg.pinv(A) @ B) if root.imag == 0]
    return np.concatenate([_scaled(problem.model.export(F.ravel(), problem.dataset.frame)) for F in solutions]), used


def _scaled(F: Any) -> Any:
    return F if F is None or abs(F[2, 2]) < 1e-12 else F / F[2, 2]


@kernel
def _near_both_lines(F: Array, matches: Array, threshold: float, near: Array) -> None:
    for row in range(len(matches)):
        error, (a1, b1, a2, b2) = epipolar_error(head(F, 9), head(matches[row], 4))
        near[row] = error * error <= threshold * threshold * min(a1 * a1 + b1 * b1, a2 * a2 + b2 * b2) < np.inf
