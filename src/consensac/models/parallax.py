"""Epipolar geometry where most matches obey one homography: a dominant plane, or a camera that only turns.

Matches on the homography fit any epipole. Only those off it, with parallax, say where it is.
"""

import math

import numpy as np

from consensac.engine.model import Model
from consensac.engine.problem import Problem
from consensac.engine.search import Search
from consensac.engine.significance import MARGIN, log_choose
from consensac.numerics.memory import Array

_ON_PLANE = 2.0  # a transfer distance holds both images' noise in two directions; a Sampson distance, in one
_SAMPLES = 48  # finds a plane that holds 60% of the inliers 998 times in 1,000


def dominant_transfer(search: Search, model: Model, constants: Array | None = None) -> tuple[Array, Array] | None:
    """A homography-like model that explains most of the best model's inliers, and every row's squared residual."""
    assert search.best is not None
    problem = search.problem
    inliers = np.flatnonzero(problem.squares(search.best.parameters) <= search.threshold**2)
    if len(inliers) <= model.sample_size:
        return None
    inner = search.nested(problem.subset(inliers[:128], search.key, model, constants), _SAMPLES, _ON_PLANE)
    if inner.best is None or inner.best.inliers < 0.5 * inner.problem.count:
        return None
    whole = problem.recast(model, constants)
    parameters = whole.minimize(inner.best.parameters, inner.threshold, 1.0, 3)
    return parameters, whole.squares(parameters).copy()


def rows_with_parallax(search: Search, transfer_squares: Array) -> Array:
    return np.flatnonzero(transfer_squares > (_ON_PLANE * search.threshold) ** 2)


def parallax_is_significant(search: Search, transfer_squares: Array) -> bool:
    """Whether more matches off the homography point at the best model's epipole than chance would turn that way."""
    assert search.best is not None
    problem: Problem = search.problem
    squares, threshold = problem.squares(search.best.parameters), search.threshold
    noise = math.sqrt(float(squares[squares <= threshold**2].mean()))
    radius = min(threshold, max(3 * noise, search.finest))
    rows = np.flatnonzero(transfer_squares > (_ON_PLANE * radius) ** 2)
    rows = rows[np.argsort(transfer_squares[rows])]
    hits = np.flatnonzero(squares[rows] <= radius**2)
    # A random direction passes within the radius with this probability; wrong matches favour some, so double it.
    parallax = np.sqrt(np.minimum(transfer_squares[rows[hits]], problem.dataset.spread**2))
    surprises = -np.log(np.minimum(4 / np.pi * np.arcsin(np.minimum(math.sqrt(2) * radius / parallax, 1)), 1))
    # True parallax is small beside that of wrong matches, so try each bound on it. Two rows just fix the epipole.
    evidence = np.cumsum(surprises)
    for count in range(len(hits), 2, -1 - len(hits) // 32):
        among = hits.item(count - 1) + 1
        tests = log_choose(among, count) + log_choose(count, 2)
        if evidence.item(count - 3) - tests > MARGIN:
            return True
    return False
