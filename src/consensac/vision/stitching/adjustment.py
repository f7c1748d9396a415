"""Bundle adjustment: all images' placements refined together.

An image's placement is a 3x3 matrix from its normalized coordinates to a common plane, or to viewing
directions. A kind of motion is the set of generators by which that matrix may change, so one solver serves
similarities, homographies and turning cameras. All images share one radial distortion `k`, in the division
model: a point `x` belongs at `x / (1 + k |x|^2)`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

_MAX_STEPS = 30
# Errors beyond this share of the half diagonal count linearly (Huber), so a false link cannot dominate.
_HUBER = 5e-4
_MAX_DISTORTION = 0.24


@dataclass(frozen=True)
class Motion:
    """How a stack of placements may change: their generators, and a map back onto the allowed matrices."""

    generators: Callable[[np.ndarray], np.ndarray]
    project: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Bundles:
    """Matches between pairs of images, in normalized coordinates, padded to one length."""

    source: np.ndarray  # [pair]: an image's number.
    target: np.ndarray
    x1: np.ndarray  # [pair, axis, match]
    x2: np.ndarray
    real: np.ndarray  # [pair, match]: false for padding.


@dataclass(frozen=True, eq=False)
class Placements:
    """Every image's matrix, with a positive determinant, and the lens that they share."""

    motion: Motion
    matrices: np.ndarray
    distortion: float = 0.0

    def homographies(self, bundles: Bundles) -> np.ndarray:
        return np.linalg.inv(self.matrices)[bundles.target] @ self.matrices[bundles.source]

    def errors(self, bundles: Bundles) -> np.ndarray:
        """Each match's transfer distance, as [pair, match]."""
        mapped = self.homographies(bundles) @ rays(bundles.x1, self.distortion)
        return np.sqrt(_squared(_residuals(mapped, bundles.x2, self.distortion)))


def rays(points: np.ndarray, distortion: float) -> np.ndarray:
    """Undistorted homogeneous coordinates of points given as [..., axis, point]."""
    return np.concatenate([points, 1 + distortion * _squared(points)[..., None, :]], axis=-2)


def focal_lengths(matrices: np.ndarray) -> np.ndarray:
    """Of placements `R K^-1`, in half diagonals."""
    lengths = np.linalg.norm(matrices, axis=-2)
    return lengths[..., 2] / np.sqrt(lengths[..., 0] * lengths[..., 1])


def _nearest_cameras(matrices: np.ndarray) -> np.ndarray:
    calibrations = focal_lengths(matrices)[..., None, None] ** [1, 1, 0]
    left, _, right = np.linalg.svd(matrices * calibrations)
    return left @ right / calibrations


def _unit(row: int, column: int) -> np.ndarray:
    return np.outer(np.eye(3)[row], np.eye(3)[column])


_SIMILARITIES = np.array([_unit(0, 0) + _unit(1, 1), _unit(1, 0) - _unit(0, 1), _unit(0, 2), _unit(1, 2)])
# What a turning camera adds to a shift of its image, times the squared focal length.
_KEYSTONES = -np.array([np.zeros((3, 3)), np.zeros((3, 3)), _unit(2, 0), _unit(2, 1)])
_HOMOGRAPHIES = np.eye(9)[:8].reshape(8, 3, 3)

SIMILARITY = Motion(lambda matrices: np.array([_SIMILARITIES] * len(matrices)), lambda matrices: matrices)
HOMOGRAPHY = Motion(
    lambda matrices: np.array([_HOMOGRAPHIES] * len(matrices)),
    lambda matrices: matrices / np.cbrt(np.linalg.det(matrices))[..., None, None],
)
ROTATION = Motion(
    lambda matrices: _SIMILARITIES + _KEYSTONES / focal_lengths(matrices)[:, None, None, None] ** 2,
    _nearest_cameras,
)


def adjust(placements: Placements, bundles: Bundles, *, lens: bool = False) -> Placements:
    """Minimize the transfer errors by Levenberg-Marquardt. `lens` frees the distortion too.

    No image is held fixed: the damping keeps steps out of the directions that move all alike.
    """
    damping, cost = 1e-8, _cost(placements, bundles)
    for _ in range(_MAX_STEPS):
        hessian, gradient = _normal_equations(placements, bundles, lens)
        scale = np.trace(hessian) / len(hessian) * np.eye(len(hessian))
        while True:
            trial = _stepped(placements, np.linalg.solve(hessian + damping * scale, -gradient))
            if (trial_cost := _cost(trial, bundles)) < cost:
                break
            damping *= 30
            if damping > 1e3:
                return placements
        if trial_cost > 0.995 * cost:
            return trial
        placements, cost, damping = trial, trial_cost, max(damping / 30, 1e-10)
    return placements


def _squared(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0, :] ** 2 + vectors[..., 1, :] ** 2


def _residuals(mapped: np.ndarray, observed: np.ndarray, distortion: float) -> np.ndarray:
    """Measured in the target as it was taken, so that no lens gains by shrinking the picture."""
    return mapped[:, :2] / mapped[:, 2:] * (1 + distortion * _squared(observed)[:, None]) - observed


def _cost(placements: Placements, bundles: Bundles) -> float:
    return float(np.sum(np.sqrt(placements.errors(bundles)[bundles.real] ** 2 + _HUBER**2) - _HUBER))


def _normal_equations(placements: Placements, bundles: Bundles, lens: bool) -> tuple[np.ndarray, np.ndarray]:
    """The parameters are each image's in turn, and last the distortion."""
    generators, distortion = placements.motion.generators(placements.matrices), placements.distortion
    homographies, points = placements.homographies(bundles), rays(bundles.x1, distortion)
    mapped = homographies @ points
    projected, residuals = mapped[:, :2] / mapped[:, 2:], _residuals(mapped, bundles.x2, distortion)

    stacked = homographies[:, None]
    changes = np.concatenate([stacked @ generators[bundles.source], -generators[bundles.target] @ stacked], axis=1)
    by_lens = stacked[..., 2:] * _squared(bundles.x1)[:, None, None]
    moves = np.concatenate([changes @ points[:, None], by_lens], axis=1)  # [pair, parameter, axis, match]
    jacobian = moves[:, :, :2] - moves[:, :, 2:] * projected[:, None]
    jacobian *= ((1 + distortion * _squared(bundles.x2)) / mapped[:, 2])[:, None, None]
    jacobian[:, -1] = lens * (jacobian[:, -1] + projected * _squared(bundles.x2)[:, None])

    weights = bundles.real / np.sqrt(_squared(residuals) + _HUBER**2)
    weighted = (jacobian * weights[:, None, None]).reshape(*jacobian.shape[:2], -1)
    count = generators.shape[0] * generators.shape[1]
    own = np.arange(count).reshape(generators.shape[:2])
    columns = np.column_stack([own[bundles.source], own[bundles.target], np.full(len(weighted), count)])
    hessian, gradient = np.zeros((count + 1, count + 1)), np.zeros(count + 1)
    np.add.at(hessian, (columns[:, :, None], columns[:, None]), weighted @ jacobian.reshape(weighted.shape).mT)
    np.add.at(gradient, columns, (weighted @ residuals.reshape(len(weighted), -1, 1))[..., 0])
    return hessian, gradient


def _stepped(placements: Placements, step: np.ndarray) -> Placements:
    motion, matrices = placements.motion, placements.matrices
    change = np.einsum("ip,iprc->irc", step[:-1].reshape(len(matrices), -1), motion.generators(matrices))
    # The exponential to second order: to first order, a large turn would also change the focal length.
    matrices = motion.project(matrices @ (np.eye(3) + change + change @ change / 2))
    distortion = float(np.clip(placements.distortion + step[-1], -_MAX_DISTORTION, _MAX_DISTORTION))
    return replace(placements, matrices=matrices, distortion=distortion)
