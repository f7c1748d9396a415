"""The covariance of a pose whose matches are the cells of one picture, which err together with their neighbours.

The errors are taken for a Gaussian field over the picture. The pose absorbs its smoothest part, which no residual
shows, so the field's size and range come from the restricted likelihood (Patterson and Thompson 1971).
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from consensac.engine.covariance import NUDGE, Probes, Propagation
from consensac.models.cameras.absolute_pose import Pose
from consensac.numerics.memory import Array

_CELLS = 200  # enough to show the field
_RANGES = 4.0 ** np.arange(-2, 2)  # tried, over the width of the inliers
_OWN_SHARES = 0.5, 0.1, 0.02  # of the variance, tried for each cell's own error


@dataclass(frozen=True)
class CellUncertainty(Propagation):
    """Of the inlying cells: their rays in the camera's frame, and the points seen there, turned into that frame."""

    rays: Array
    points: Array
    pose: Pose

    def covariance(self) -> Array:
        """Of the rotation and the centre, as for `find_absolute_pose`."""
        some = np.random.default_rng(0).permutation(len(self.rays))[:_CELLS]
        rays, points = self.rays[some], self.points[some]
        residuals, jacobian = (points[:, :2] / points[:, 2:] - rays).T, self._jacobian(points)
        gaps = np.linalg.norm(rays[:, None] - rays, axis=2) / np.ptp(rays, axis=0).max()
        fields = [
            (1 - own) * np.exp(-gaps / reach) + own * np.eye(len(rays))
            for reach, own in itertools.product(_RANGES, _OWN_SHARES)
        ]
        likelihoods, variances = np.transpose([_restricted_fit(field, jacobian, residuals) for field in fields])
        weights = np.exp(likelihoods - likelihoods.max())
        field = np.tensordot(weights * variances / weights.sum(), fields, 1)
        # The pose was fitted as if the cells were independent.
        inverse = np.linalg.pinv(_summed(jacobian, jacobian))
        return inverse @ _summed(jacobian, field @ jacobian) @ inverse

    def probes(self) -> Probes:
        variances, axes = np.linalg.eigh(self.covariance())
        steps = NUDGE * (axes * np.sqrt(variances.clip(min=0))).T
        return self.pose, [(self._moved(step), self._moved(-step), NUDGE) for step in steps]

    def _moved(self, step: Array) -> Pose:
        R = Rotation.from_rotvec(step[:3]).as_matrix() @ self.pose.R
        return Pose(R, -R @ (self.pose.center + step[3:]))

    def _jacobian(self, points: Array) -> Array:
        """Of the projections, with shape (2, cells, 6)."""
        rows = np.eye(3)[:2, None] - (points[:, :2] / points[:, 2:]).T[..., None] * [0, 0, 1]
        rows /= points[:, 2:]
        return np.concatenate([np.cross(points, rows), -rows @ self.pose.R], axis=2)


def _restricted_fit(field: Array, jacobian: Array, residuals: Array) -> tuple[float, float]:
    """The log likelihood of this correlation between the cells, and the variance that goes with it."""
    columns = np.concatenate([jacobian, residuals[..., None]], axis=2)
    system, spare = _summed(columns, np.linalg.solve(field, columns)), residuals.size - 6
    pivots = np.linalg.cholesky(system).diagonal()
    variance = pivots[-1] ** 2 / spare
    return -np.linalg.slogdet(field)[1] - np.log(pivots[:-1]).sum() - spare / 2 * np.log(variance), variance


def _summed(left: Array, right: Array) -> Array:
    """Over both axes of the picture, and all cells."""
    return np.tensordot(left, right, ((0, 1), (0, 1)))
