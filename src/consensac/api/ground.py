"""The ground: the lowest large plane that faces up. The best such plane is as often a ceiling or a table."""

import time
from dataclasses import replace
from typing import Unpack

import numpy as np

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords
from consensac.engine.arrays import as_column
from consensac.models.shapes.plane import FittedPlane, Plane
from consensac.numerics.memory import Array

_MOST_LEVELS = 12  # planes that may lie above the ground, each with more points
_CLEARANCE = 3.0  # thresholds: a plane that comes nearer to the one above is a dip or a slope of the same ground
_FOOTPRINT, _SUPPORT = (
    0.2,
    0.05,
)  # of the area and the inliers of the plane above: anything smaller is a pit, or a reflection
_CORE = 0.05, 0.95  # the quantiles between which a plane's area is measured, so that strays in line with it add nothing
_PICKS = 4096  # inliers that measure it


def find_ground(model: Plane, points: Array, **keywords: Unpack[Keywords]) -> Fit[FittedPlane]:
    """Fit the best plane, then the best among the points below that, and so on down. `model` holds the normal up."""
    start, limit = time.perf_counter(), keywords.get("time_limit")
    ground = level = find(model, points, **keywords)
    below, given = points.astype(np.float64), keywords.get("sigma")
    sigma = np.ones(len(points)) if given is None else as_column(given, "sigma", len(points))
    for _ in range(_MOST_LEVELS):
        if level.candidate is None:
            break
        if limit is not None:
            keywords["time_limit"] = left = limit - (time.perf_counter() - start)
            if left <= 0:
                return replace(ground, reason="the time limit was reached before all lower planes were tried")
        below[~(_heights(level.candidate, below) < -level.threshold * sigma)] = np.nan  # the rows keep their quality
        level = find(model, below, **keywords)
        if level and _lies_under(level, ground, points, sigma):
            ground = level
    if not ground:
        return ground
    distances = abs(_heights(ground.candidate, points)) / np.where(np.isfinite(sigma), sigma, np.nan)
    residuals = np.nan_to_num(distances, nan=np.inf, posinf=np.inf)
    return replace(ground, residuals=residuals, inliers=residuals <= ground.threshold)


def _heights(plane: FittedPlane | None, points: Array) -> Array:
    assert plane is not None
    with np.errstate(invalid="ignore"):  # rows that are not finite
        return points @ plane.normal + plane.offset


def _lies_under(lower: Fit[FittedPlane], upper: Fit[FittedPlane], points: Array, sigma: Array) -> bool:
    """Whether a plane is large, and clear of the one above. A slice of a wall has no width."""
    low = _some_inliers(lower, points)
    sides = _sides(low)
    if sides.min() < _CLEARANCE * lower.threshold * np.median(sigma[lower.inliers]):
        return False
    if not upper:
        return True
    high = _some_inliers(upper, points)
    clearance = min(np.median(_heights(lower.model, high)), -np.median(_heights(upper.model, low)))
    large = sides.prod() > _FOOTPRINT * _sides(high).prod() and lower.inliers.sum() > _SUPPORT * upper.inliers.sum()
    return bool(large and clearance > _CLEARANCE * upper.threshold * np.median(sigma[upper.inliers]))


def _some_inliers(fit: Fit[FittedPlane], points: Array) -> Array:
    return points[fit.inliers][:: fit.inliers.sum() // _PICKS + 1].astype(np.float64)


def _sides(points: Array) -> Array:
    """The length and the width of flat points."""
    centred = points - points.mean(axis=0)
    low, high = np.quantile(centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T, _CORE, axis=0)
    return high - low
