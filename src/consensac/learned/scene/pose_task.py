"""Camera pose from scene points as a task for the DSAC layer.

P3P itself has no derivative here. A Gauss-Newton step from its solution has one, which by the implicit
function theorem is the solver's; the refinement on the inliers is differentiated the same way.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from consensac.errors import require

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")
cv2 = require("cv2", "vision")

_NEAREST_DEPTH = 0.05
_LARGEST_ERROR = 0.5
_LOSS_KNEE = 5.0


@dataclass(frozen=True)
class PoseTask:
    """Poses [R | t] from scene points whose unit is the scene's typical depth.

    `rays` (B, N, 2) are the points' calibrated image coordinates, and `truth` (B, 3, 4) the right poses.
    """

    rays: torch.Tensor
    truth: torch.Tensor
    sample_size: int = 4

    def solve(self, points: torch.Tensor, sets: torch.Tensor) -> torch.Tensor:
        drawn = torch.cat([points, self.rays], -1).take_along_dim(sets.flatten(1)[..., None], 1)
        drawn = drawn.unflatten(1, sets.shape[1:])
        poses = [_p3p(rows) for rows in drawn.detach().flatten(0, 1).cpu().double().numpy()]
        models = points.new_tensor(np.array(poses)).unflatten(0, sets.shape[:2])
        return _gauss_newton_step(models, drawn[..., :3], drawn[..., 3:], torch.ones_like(drawn[..., 0]))

    def residuals(self, points: torch.Tensor, models: torch.Tensor) -> torch.Tensor:
        projected, depth = _project(models, points[:, None])
        errors = torch.linalg.vector_norm(projected - self.rays[:, None], dim=-1)
        return errors.clamp(max=_LARGEST_ERROR).where(depth[..., 0] > _NEAREST_DEPTH, _LARGEST_ERROR)

    def loss(self, points: torch.Tensor, models: torch.Tensor, soft_inliers: torch.Tensor) -> torch.Tensor:
        """Degrees of rotation plus degrees that the position error subtends, growing slowly when large."""
        refined = _gauss_newton_step(models, points[:, None], self.rays[:, None], soft_inliers)
        truth = self.truth[:, None]
        turn = torch.linalg.vector_norm(refined[..., :3] - truth[..., :3], dim=(-2, -1)) / 2**0.5
        shift = torch.linalg.vector_norm(_centre(refined) - _centre(truth), dim=(-2, -1))
        return _LOSS_KNEE * ((turn + shift).rad2deg().clamp(max=180) / _LOSS_KNEE).log1p()


def _p3p(rows: np.ndarray) -> np.ndarray:
    """The pose from three rows (X, Y, Z, x, y) that suits the fourth best; failing that, any pose."""
    points, rays = np.ascontiguousarray(rows[:, :3]), np.ascontiguousarray(rows[:, 3:])
    found, turn, t = cv2.solvePnP(points, rays, np.eye(3), None, flags=cv2.SOLVEPNP_P3P)
    if not (found and np.abs([turn, t]).max() < 1e3):
        return np.eye(3, 4)
    return np.hstack([cv2.Rodrigues(turn)[0], t])


def _centre(poses: torch.Tensor) -> torch.Tensor:
    return -poses[..., :3].mT @ poses[..., 3:]


def _project(poses: torch.Tensor, points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    in_camera = points @ poses[..., :3].mT + poses[..., None, :, 3]
    depth = in_camera[..., 2:].clamp(min=_NEAREST_DEPTH)
    return (in_camera[..., :2] / depth).clamp(-4, 4), depth


def _gauss_newton_step(
    poses: torch.Tensor, points: torch.Tensor, rays: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """One step on the weighted reprojection error. The Jacobian counts as constant, as it nearly is."""
    projected, depth = _project(poses, points)
    with torch.no_grad():
        (x, y), near = projected.unbind(-1), 1 / depth[..., 0]
        zero = torch.zeros_like(x)
        along_x = torch.stack([-x * y, 1 + x * x, -y, near, zero, -x * near], -2)
        along_y = torch.stack([-1 - y * y, x * y, x, zero, near, -y * near], -2)
        jacobian = torch.cat([along_x, along_y], -1)
    weighted = jacobian * torch.cat([weights, weights], -1)[..., None, :]
    normal = weighted @ jacobian.mT
    identity = torch.eye(6, dtype=poses.dtype, device=poses.device)
    damping = 1e-5 * (1 + normal.detach().diagonal(dim1=-2, dim2=-1).sum(-1))[..., None, None]
    errors = (rays - projected).mT.flatten(-2)[..., None]
    step = torch.linalg.solve(normal + damping * identity, weighted @ errors)
    axes = identity[:3, :3].expand(*step.shape[:-2], 3, 3)
    half_turn = torch.linalg.cross(axes, step[..., :3, :].mT / 2)
    moved = torch.linalg.solve(axes - half_turn, axes + half_turn) @ poses  # Cayley's rotation
    return torch.cat([moved[..., :3], moved[..., 3:] + step[..., 3:, :]], -1)
