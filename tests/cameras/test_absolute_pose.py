import numpy as np
import pytest
from camera_scenes import ODD_K, K, degrees_apart, points, project, rotation, spoil, views

import consensac as cs

UTM = np.array([512_345.0, 5_412_345.0, 310.0])


def scene(rng, center=(1.0, 2.0, 3.0), noise=0.5, **shape):
    seen, R = points(rng, **shape), rotation(rng, 2)
    return spoil(rng, project(seen, ODD_K), noise), seen @ R + center, R


@pytest.mark.parametrize("center", [np.array([1.0, 2, 3]), UTM])
@pytest.mark.parametrize("normal", [None, np.array([0.0, 0, 1]), np.array([0.5, 0.3, 1])])
def test_pose_of_deep_and_flat_scenes_anywhere_on_earth(center, normal):
    x, X, R = scene(np.random.default_rng(0), center, normal=normal)
    fit = cs.find_absolute_pose(x, X, ODD_K)
    assert degrees_apart(fit.model.R, R) < 0.1
    assert np.allclose(fit.model.center, center, atol=0.01, rtol=0)
    expected = np.linalg.norm(project(X @ fit.model.R.T + fit.model.t, ODD_K) - x, axis=1)
    assert np.allclose(fit.residuals, expected, atol=1e-5)
    assert np.sqrt(fit.covariance.diagonal()).max() < 0.01


@pytest.mark.parametrize("threshold", [None, 3.0])
def test_a_small_flat_target_is_not_flipped(threshold):
    tilt = np.radians(40)
    R = np.array([[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]])
    for seed in range(50):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.uniform(-0.6, 0.6, (40, 2)), np.zeros(40)])
        x = spoil(rng, project(X @ R.T + [0.5, 0, 12]), 0.5, 0.2)
        assert degrees_apart(cs.find_absolute_pose(x, X, K, threshold=threshold).model.R, R) < 5


@pytest.mark.parametrize("fit_pose", [lambda x, X: cs.find_absolute_pose(x, X, K), cs.find_camera])
def test_points_behind_the_camera_are_outliers(fit_pose):
    X = points(np.random.default_rng(1))
    X[:40] *= -1
    fit = fit_pose(project(X), X)
    assert np.isinf(fit.residuals[:40]).all()
    assert fit.inliers[40:].all()


def test_points_on_a_line_are_degenerate():
    rng = np.random.default_rng(2)
    X = rng.uniform(-2, 2, (100, 1)) * [1, 0.5, 0.3] + [0, 0, 6]
    assert cs.find_absolute_pose(spoil(rng, project(X)), X, K).status == "degenerate"


def test_three_exact_matches_give_the_true_pose():
    rng = np.random.default_rng(3)
    triangles = [points(rng, 3) for _ in range(200)]
    equilateral = [[1, 0, 5], [-0.5, 0.75**0.5, 5], [-0.5, -(0.75**0.5), 5]]
    for X in [*triangles, np.array(equilateral), np.array([[1.0, 0, 5], [-1, 0, 5], [0, 2, 5]])]:
        fit = cs.find_absolute_pose(project(X), X, K, accept=lambda pose: abs(pose.t).max() < 1e-5)
        assert fit.candidate is not None


@pytest.mark.parametrize("center", [np.array([1.0, 2, 3]), UTM])
def test_calibration_is_split_into_k_r_and_t(center):
    x, X, R = scene(np.random.default_rng(4), center, noise=0.01)
    fit = cs.find_camera(x, X)
    assert np.allclose(fit.model.K, ODD_K, atol=0.2)
    assert degrees_apart(fit.model.R, R) < 0.01
    assert np.allclose(fit.model.center, center, atol=0.001, rtol=0)
    image = X @ fit.model.P[:, :3].T + fit.model.P[:, 3]
    assert np.allclose(fit.residuals, np.linalg.norm(image[:, :2] / image[:, 2:] - x, axis=1), atol=1e-5)


def test_calibration_of_a_mirrored_image_keeps_a_proper_rotation():
    x, X, R = scene(np.random.default_rng(5), noise=0.01)
    camera = cs.find_camera(x * [1, -1], X).model
    assert np.allclose(camera.K, np.diag([1, -1, 1]) @ ODD_K, atol=0.2)
    assert degrees_apart(camera.R, R) < 0.01


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("strays", [0, 40])
def test_calibration_from_a_plane_is_degenerate(seed, noise, strays):
    rng = np.random.default_rng(seed)
    x, X, _ = scene(rng, noise=noise, normal=np.array([0.5, 0.3, 1]))
    X[:strays] += rng.normal(size=(strays, 3))
    fit = cs.find_camera(x, X)
    assert fit.status == "degenerate"
    assert "plane" in fit.reason


@pytest.mark.parametrize("noise", [0, 0.5])
def test_calibration_without_perspective_is_degenerate(noise):
    rng = np.random.default_rng(6)
    X = points(rng)
    fit = cs.find_camera(spoil(rng, 100 * X[:, :2], noise), X)
    assert fit.status == "degenerate"
    assert "perspective" in fit.reason


def test_rotation_between_different_cameras():
    rng = np.random.default_rng(7)
    X, R = points(rng), rotation(rng)
    x1, x2 = views(rng, X, R, 0, K, ODD_K)
    fit = cs.find_rotation(x1, x2, K, ODD_K)
    assert degrees_apart(fit.model, R) < 0.03
    rays = np.column_stack([x1, np.ones(len(x1))]) @ np.linalg.inv(K).T
    assert np.allclose(fit.residuals, np.linalg.norm(project(rays @ fit.model.T, ODD_K) - x2, axis=1))


def test_affine_fundamental_matrix_of_distant_cameras():
    rng = np.random.default_rng(8)
    X = 100 * points(rng)
    x1, x2 = X[:, :2], spoil(rng, (X @ rotation(rng, 0.4).T)[:, :2])
    fit = cs.find(cs.models.AffineFundamental(), x1, x2)
    F = fit.model
    assert not F[:2, :2].any()
    assert fit.inliers[60:].mean() > 0.97
    errors = x1 @ F[2, :2] + x2 @ F[:2, 2] + F[2, 2]
    assert np.allclose(fit.residuals, abs(errors) / np.linalg.norm([*F[2, :2], *F[:2, 2]]))
    assert cs.find(cs.models.AffineFundamental(), x1, spoil(rng, 2 * x1)).status == "degenerate"
