"""The ground: the lowest large plane that faces up. The best such plane is as often a ceiling or a table."""

import time
from dataclasses import replace
from typing import Unpack

import numpy as np

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords
from consensac.models.shapes.plane import FittedPlane, Plane
from consensac.numerics.memory import Array

_MOST_LEVELS = 12  # planes that may lie above the ground, each with more points
_CLEARANCE = 3.0  # thresholds: a plane that comes nearer to the one above is a dip or a slope of the same ground
_FOOTPRINT = 0.2  # of the area of the plane above: anything smaller is a pit, or a reflection
_CORE = 0.05, 0.95  # the quantiles between which a plane's area is measured, so that strays in line with it add nothing
_PICKS = 4096  # inliers that measure it


def find_ground(model: Plane, points: Array, **keywords: Unpack[Keywords]) -> Fit[FittedPlane]:
    """Fit the best plane, then the best among the points below that, and so on down. The model holds the normal upward."""
    start, limit = time.perf_counter(), keywords.get("time_limit")
    ground = level = find(model, points, **keywords)
    below = points.astype(np.float64)
    for _ in range(_MOST_LEVELS):
        if level.candidate is None:
            break
        if limit is not None:
            keywords["time_limit"] = left = limit - (time.perf_counter() - start)
            if left <= 0:
                return replace(ground, reason="the time limit was reached before all lower planes were tried")
        below[~(_heights(level.candidate, below) < -level.threshold)] = np.nan  # the rows keep their quality
        level = find(model, below, **keywords)
        if level and (not ground or _lies_under(level, ground, points)):
            ground = level
    if not ground:
        return ground
    residuals = np.nan_to_num(abs(_heights(ground.candidate, points)), nan=np.inf, posinf=np.inf)
    return replace(ground, residuals=residuals, inliers=residuals <= ground.threshold)


def _heights(plane: FittedPlane | None, points: Array) -> Array:
    assert plane is not None
    with np.errstate(invalid="ignore"):  # rows that are not finite
        return points @ plane.normal + plane.offset


def _lies_under(lower: Fit[FittedPlane], upper: Fit[FittedPlane], points: Array) -> bool:
    low, high = (points[fit.inliers][:: fit.inliers.sum() // _PICKS + 1].astype(np.float64) for fit in (lower, upper))
    clearance = min(np.median(_heights(lower.model, high)), -np.median(_heights(upper.model, low)))
    return bool(clearance > _CLEARANCE * upper.threshold and _area(low) > _FOOTPRINT * _area(high))


def _area(points: Array) -> float:
    centred = points - points.mean(axis=0)
    low, high = np.quantile(centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T, _CORE, axis=0)
    return float(np.prod(high - low))
