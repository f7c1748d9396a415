"""Which fits are handed to a program that was written for OpenCV, where there is no verdict."""

from collections.abc import Callable
from typing import Any

import numpy as np

from consensac.api.find import fit_model
from consensac.api.fit import Fit
from consensac.api.options import Keywords
from consensac.engine.model import Model
from consensac.engine.verdict import Status
from consensac.numerics.memory import Array

Answer = tuple[Any, Array]  # a model or None, and its inliers

_FEW_ROWS = 40  # among so few, sound matches can be too little to rule out chance
_AMPLE_SHARE = 0.25
_ROUGH = 0.05
_FINEST_MEDIAN = 1e-3  # OpenCV's least threshold for LMEDS, without which rounding would decide on exact data


def answer(fit: Fit[Any], settings: Keywords, target: Array) -> Answer:
    """The candidate and its mask, whatever the verdict, unless the data are plainly noise.

    `target` holds the points among which the residuals are measured.
    """
    by_median = settings["threshold"] is None
    if fit and not by_median:
        return fit.candidate, fit.inliers
    inliers = fit.residuals <= (max(fit.threshold, _FINEST_MEDIAN) if by_median else fit.threshold)
    if fit.status is not Status.NO_MODEL or len(inliers) < _FEW_ROWS:
        return fit.candidate, inliers
    # A threshold from the median takes in half the rows of anything.
    ample = np.median(fit.residuals) <= rough_distance(target) if by_median else inliers.mean() >= _AMPLE_SHARE
    return fit.candidate if ample else None, inliers


def answer_or_special_case(
    model: Model, special: Model, widen: Callable[[Any], Any], x1: Array, x2: Array, settings: Keywords
) -> Answer:
    """Where matches fit a special case exactly, no sample of them determines the model. `widen` makes one of many."""
    fit = fit_model(model, (x1, x2), settings)
    if not fit:
        rival = fit_model(special, (x1, x2), settings)
        found, inliers = answer(rival, settings, x2)
        if found is not None and _merit(rival, settings) > _merit(fit, settings):
            return widen(found), inliers
    return answer(fit, settings, x2)


def _merit(fit: Fit[Any], settings: Keywords) -> float:
    threshold = settings["threshold"]
    return float(-np.median(fit.residuals) if threshold is None else np.count_nonzero(fit.residuals <= threshold))


def rough_distance(points: Array) -> float:
    """A residual that is small beside these points' extent."""
    finite = points[np.isfinite(points).all(axis=1)].astype(float)
    return _ROUGH * float(np.ptp(finite, axis=0).max()) if len(finite) else 0.0
