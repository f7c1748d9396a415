"""Task losses: how bad the model is that RANSAC fitted to a pair. None needs a derivative.

Each takes the fitted fundamental matrix, or None if the samples gave no model.
"""

from collections.abc import Callable

import numpy as np

from consensac.learned.guidance.pairs import Pair, sampson_distances

WORST_POSE_ERROR = 180.0
WORST_EPIPOLAR_ERROR = 1000.0  # thresholds
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def pose_error(F: np.ndarray | None, pair: Pair) -> float:
    """The larger of the errors in rotation and in the direction of travel, in degrees.

    Of the four poses that an essential matrix allows, the one nearest the truth counts.
    """
    assert pair.K1 is not None and pair.K2 is not None and pair.R is not None and pair.t is not None
    if F is None:
        return WORST_POSE_ERROR
    U, _, Vt = np.linalg.svd(pair.K2.T @ F @ pair.K1)
    rotations = np.linalg.det(U @ Vt) * np.array([U @ _QUARTER_TURN @ Vt, U @ _QUARTER_TURN.T @ Vt])
    rotation_cosine = ((rotations * pair.R).sum((1, 2)).max() - 1) / 2
    travel_cosine = abs(U[:, 2] @ pair.t) / np.linalg.norm(pair.t)
    return float(np.degrees(np.arccos(np.clip(min(rotation_cosine, travel_cosine), -1, 1))))


def epipolar_errors(F: np.ndarray, pair: Pair) -> np.ndarray:
    """The Sampson distances of the truly right matches from the model."""
    right = pair.true_residuals <= pair.threshold
    return sampson_distances(F, pair.x1[right], pair.x2[right])


def f_score(F: np.ndarray | None, pair: Pair) -> float:
    """The harmonic mean of the precision and the recall of the model's inliers."""
    found, right = inliers(F, pair), pair.true_residuals <= pair.threshold
    return float(2 * (found & right).sum() / max(found.sum() + right.sum(), 1))


def inliers(F: np.ndarray | None, pair: Pair) -> np.ndarray:
    if F is None:
        return np.zeros(len(pair.x1), bool)
    return sampson_distances(F, pair.x1, pair.x2) <= pair.threshold


def _epipolar_loss(F: np.ndarray | None, pair: Pair) -> float:
    errors = () if F is None else epipolar_errors(F, pair) / pair.threshold
    return np.log1p(min(np.mean(errors), WORST_EPIPOLAR_ERROR) if len(errors) else WORST_EPIPOLAR_ERROR)


def _inlier_loss(F: np.ndarray | None, pair: Pair) -> float:
    """Each point counts once. An epipole on a much-matched point would else win all its matches for nothing."""
    found = inliers(F, pair)
    return -min(len(np.unique(x[found, 0] + 1j * x[found, 1])) for x in (pair.x1, pair.x2)) / len(found)


# Errors enter by their logarithm, lest the luck of hopeless pairs drown the gradient of the others.
LOSSES: dict[str, Callable[[np.ndarray | None, Pair], float]] = {
    "pose": lambda F, pair: np.log1p(pose_error(F, pair)),
    "epipolar": _epipolar_loss,
    "f-score": lambda F, pair: -f_score(F, pair),
    "inliers": _inlier_loss,
}
