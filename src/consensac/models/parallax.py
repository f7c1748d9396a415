"""Epipolar geometry where most matches obey one homography: a dominant plane, or a camera that only turns.

Matches on the homography fit any epipole. Only those off it, with parallax, say where it is.
"""

import math

import numpy as np

from consensac.engine.model import Model
from consensac.engine.search import Search
from consensac.engine.significance import MARGIN
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array

_ON_PLANE = 2.0  # a transfer distance holds both images' noise in two directions; a Sampson distance, in one
_STAGES = np.array([(2.0, 1, 1, 128), (1.5, 1, 1, 128), (1.0, 0, 1, 256)])
_SAMPLES = 32  # finds a plane that holds 60% of the inliers 99 times in 100


def dominant_transfer(search: Search, model: Model, constants: Array | None = None) -> tuple[Array, Array] | None:
    """A homography-like model that explains most of the best model's inliers, and every row's squared residual."""
    assert search.best is not None
    problem = search.problem
    inliers = np.flatnonzero(problem.squares(search.best.parameters) <= search.threshold**2)
    if len(inliers) <= model.sample_size:
        return None
    inner = search.nested(problem.subset(inliers[:128], search.key, model, constants), _SAMPLES, _ON_PLANE)
    if inner.best is None or inner.best.inliers < 0.3 * inner.problem.count:
        return None
    whole = problem.recast(model, constants)
    parameters, _, _ = whole.refine(inner.best.parameters, _STAGES, inner.threshold)
    squares = whole.buffer[: whole.count].copy()
    return (
        (parameters, squares) if 2 * np.count_nonzero(squares[inliers] <= inner.threshold**2) > len(inliers) else None
    )


def rows_with_parallax(search: Search, transfer_squares: Array) -> Array:
    return np.flatnonzero(transfer_squares > (_ON_PLANE * search.threshold) ** 2)


def parallax_is_significant(search: Search, transfer_squares: Array) -> bool:
    """Whether the matches off the homography point at the best model's epipole more than chance would turn them."""
    assert search.best is not None
    squares = search.problem.squares(search.best.parameters)
    order = np.argsort(transfer_squares)
    return (
        _evidence(squares, transfer_squares, order, search.threshold, search.finest, search.problem.dataset.spread)
        > MARGIN
    )


@kernel
def _evidence(squares: Array, transfers: Array, order: Array, threshold: float, finest: float, spread: float) -> float:
    """The log odds that the parallax points at the epipole. `order` sorts the rows by parallax."""
    across = along = flat = 1e-30
    for row in order:
        if transfers[row] <= (_ON_PLANE * threshold) ** 2 and squares[row] <= threshold**2:
            across, along, flat = across + squares[row], along + transfers[row], flat + 1
    noise = max(math.sqrt(across / flat), finest)
    # A Sampson distance is shorter than one in image 2: by the root of 2, or more if that image is magnified.
    sigma = noise * min(max(math.sqrt(along / across / 2), math.sqrt(2)), 4.0)
    best = total = first = second = 0.0
    count = 0
    for row in order:
        parallax = math.sqrt(transfers[row])
        if 5 * sigma < parallax < np.inf:
            # The miss is Cauchy for 70% of true parallax, and nearly uniform for a random direction.
            ratio = min(parallax, spread) / sigma / (1 + squares[row] / noise**2)
            odds = math.log(0.7 * ratio + 0.3)
            total, count = total + odds, count + 1
            first, second = max(first, odds), max(second, min(first, odds))
            # Any two rows fix an epipole. True parallax is small beside a wrong match's, so try each bound on it.
            if count > 2:
                best = max(best, total - first - second - math.log(count * (count - 1) / 2))
    return best
