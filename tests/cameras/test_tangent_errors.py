"""The residuals that serve every camera, against finite differences and against true reprojection errors."""

from functools import cache

import numpy as np
import pytest
from camera_models import CAMERAS, rays_seen_by
from camera_scenes import direction, rotation
from scipy.spatial.transform import Rotation

from consensac.models.cameras import tangent_reprojection as reprojection
from consensac.models.cameras.sightings import mounted
from consensac.models.two_view import tangent_sampson as sampson
from consensac.models.two_view.triangulation import triangulate
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import width
from consensac.numerics.memory import head, load_columns, store

FORMULAS = {  # with their columns, the residual's dimension, and the size of a step
    "pose": (reprojection.pose_residual, reprojection.pose_jacobian, 12, 2, 6),
    "rig pose": (reprojection.rig_pose_residual, reprojection.rig_pose_jacobian, 15, 2, 6),
    "rotation": (reprojection.rotation_residual, reprojection.rotation_jacobian, 18, 2, 3),
    "motion": (sampson.motion_residual, sampson.motion_jacobian, 18, 1, 6),
    "rig motion": (sampson.rig_motion_residual, sampson.rig_motion_jacobian, 24, 1, 6),
}
ROWS, FISHEYE = 96, CAMERAS["OPENCV_FISHEYE"]
every_kind = pytest.mark.parametrize("kind", FORMULAS)


@cache
def evaluator(kind):
    residual, jacobian, columns, dimension, steps = FORMULAS[kind]

    @kernel
    def evaluate(pose, table, out):
        for start in range(0, table.shape[1], width(table)):
            arguments = head(pose, 12), (1e-6,), load_columns(table, start, columns)
            components, derivatives = residual(*arguments), jacobian(*arguments)
            for i in range(dimension):
                store(out[i, 0], start, components[i])
                for j in range(steps):
                    store(out[i, 1 + j], start, derivatives[i][j])

    return evaluate


def evaluated(kind, R, t, rows, dtype=np.float64):
    """The residual's components, and their derivatives."""
    out = np.empty((FORMULAS[kind][3], 1 + FORMULAS[kind][4], len(rows)), dtype)
    evaluator(kind)(np.append(R, t), np.ascontiguousarray(rows.T, dtype), out)
    return out[:, 0], out[:, 1:]


def rigid(R, t):
    return np.vstack([np.column_stack([R, t]), [0, 0, 0, 1]])


def scene(kind, camera, noise=0.5):
    """A pose, rows of noisy pixels, and their true errors. The first view is always a fisheye's."""
    rng, rig = np.random.default_rng(0), kind.startswith("rig")
    R, t = rotation(rng, 0.05), direction(rng) * (kind != "rotation")
    mounts = [rigid(rotation(rng, 0.05), 0.3 * direction(rng)) if rig else np.eye(4) for _ in range(2)]
    seen = rays_seen_by(rng, camera)[:ROWS] * rng.uniform(6, 9, (ROWS, 1))
    second_pose = mounts[1] @ rigid(R, t)
    X = (seen - second_pose[:3, 3]) @ second_pose[:3, :3]
    x1, x2 = FISHEYE.project(X @ mounts[0][:3, :3].T + mounts[0][:3, 3]), camera.project(seen)
    shifts = rng.normal(0, noise, (2, ROWS, 2))
    x1, x2, errors = x1 + shifts[0] * (kind != "rotation"), x2 + shifts[1], np.hypot(*shifts[1].T)
    sides = FISHEYE.sightings(x1, inverse=True), camera.sightings(x2, inverse=not kind.endswith("pose"))
    first, second = map(mounted, sides, mounts) if rig else sides
    if kind.endswith("motion"):
        points = triangulate(x1, x2, mounts[0], second_pose, FISHEYE, camera).points
        views = (FISHEYE, mounts[0], x1), (camera, second_pose, x2)
        errors = np.hypot(*(np.hypot(*(c.project(points @ P[:3, :3].T + P[:3, 3]) - x).T) for c, P, x in views))
    return R, t, np.hstack([second, X] if kind.endswith("pose") else [first, second]), errors


@every_kind
def test_residuals_are_reprojection_errors_for_every_camera(kind):
    for camera in CAMERAS.values():
        R, t, rows, errors = scene(kind, camera)
        lengths = np.linalg.norm(evaluated(kind, R, t, rows)[0], axis=0)
        assert np.quantile(np.abs(lengths - errors), 0.95) < 0.01, camera


@every_kind
def test_jacobians_agree_with_finite_differences(kind):
    R, t, rows, _ = scene(kind, CAMERAS["THIN_PRISM_FISHEYE"], noise=2.0)
    derivatives = evaluated(kind, R, t, rows)[1]
    for index in range(derivatives.shape[1]):
        ahead, behind = (
            evaluated(kind, Rotation.from_rotvec(step[:3]).as_matrix() @ R, t + step[3:], rows)[0]
            for step in np.outer([1e-6, -1e-6], np.eye(6)[index])
        )
        known = np.isfinite(ahead - behind)
        assert known.mean() > 0.9
        assert derivatives[:, index][known] == pytest.approx((ahead - behind)[known] / 2e-6, rel=1e-5, abs=1e-5)


@every_kind
def test_single_precision_resolves_a_hundredth_of_a_pixel(kind):
    R, t, rows, _ = scene(kind, FISHEYE)
    assert evaluated(kind, R, t, rows, np.float32)[0] == pytest.approx(evaluated(kind, R, t, rows)[0], abs=0.01)


@pytest.mark.parametrize("kind", ["pose", "rig pose", "motion", "rig motion"])
def test_a_point_behind_its_ray_is_an_outlier(kind):
    R, t, rows, _ = scene(kind, FISHEYE, noise=0.0)
    rows[:, :3] *= -1
    assert np.isnan(evaluated(kind, R, t, rows)[0]).all()
