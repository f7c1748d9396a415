"""`findHomography`."""

from typing import Any

import numpy as np

from consensac.api.find import find
from consensac.api.options import Keywords
from consensac.compat.cv2.answers import answer
from consensac.compat.cv2.arrays import Estimate, matched, with_mask
from consensac.compat.cv2.calls import overload
from consensac.compat.cv2.direct import linear_solutions, whole
from consensac.compat.cv2.settings import from_flag, from_params, gives_params, usable_threshold
from consensac.engine.normal_equations import UNBOUNDED
from consensac.models.two_view.homography import Homography
from consensac.numerics.memory import Array


class _OneWayHomography(Homography):
    """OpenCV's least squares minimize the distance in image 2 alone."""

    symmetric = Homography.formulas


def findHomography(*arguments: Any, **keywords: Any) -> Estimate:
    """`H, mask`, from either of OpenCV's forms:

    findHomography(srcPoints, dstPoints, method=0, ransacReprojThreshold=3, mask=None, maxIters=2000, confidence=0.995)
    findHomography(srcPoints, dstPoints, params, mask=None)

    Method 0 is least squares on all points. The mask holds the points within the threshold, for every method.
    """
    return (_with_params if gives_params(arguments[2:3], keywords) else _with_flag)(*arguments, **keywords)


@overload
def _with_flag(
    srcPoints: Any, dstPoints: Any, method: int = 0, ransacReprojThreshold: float = 3.0,
    mask: Any = None, maxIters: int = 2000, confidence: float = 0.995,
) -> Estimate:  # fmt: skip
    x1, x2 = matched(srcPoints, dstPoints, fewest=4)
    threshold = usable_threshold(ransacReprojThreshold)
    settings = from_flag(method, len(x1), threshold, maxIters, confidence) if method else None
    return _estimate(x1, x2, settings, threshold, mask)


@overload
def _with_params(srcPoints: Any, dstPoints: Any, params: Any, mask: Any = None) -> Estimate:
    x1, x2 = matched(srcPoints, dstPoints, fewest=4)
    return _estimate(x1, x2, from_params(params, len(x1)), params.threshold, mask)


def _estimate(x1: Array, x2: Array, settings: Keywords | None, threshold: float, mask: Any) -> Estimate:
    if settings and len(x1) > 4:
        fit = find(Homography(), x1, x2, **settings)
        H, residuals = answer(fit, settings, x2)[0], fit.residuals
    else:
        H, residuals = _least_squares(x1, x2)
    return with_mask(H, residuals <= threshold, mask)


def _least_squares(x1: Array, x2: Array) -> tuple[Array | None, Array]:
    problem = whole(_OneWayHomography(), x1, x2)
    solutions = linear_solutions(problem)
    if solutions is None or abs(np.linalg.det(solutions.reshape(3, 3))) < 1e-12:
        return None, np.full(len(x1), np.inf)
    parameters = problem.minimize(solutions[0], UNBOUNDED, 0.0, 10)
    return problem.model.export(parameters, problem.dataset.frame), problem.residuals(parameters)
