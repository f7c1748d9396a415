import pickle

import numpy as np
import pytest
from camera_scenes import ODD_K, K, degrees_apart, direction, points, project, rotation, views

import consensac as cs

THRESHOLDS = pytest.mark.parametrize("threshold", [None, 0.5, 2.0])


@pytest.mark.parametrize("seed", range(20))
def test_the_right_one_of_four_decompositions(seed):
    rng = np.random.default_rng(seed)
    R, t = rotation(rng), direction(rng)
    motion = cs.find_relative_pose(*views(rng, points(rng), R, t, K, ODD_K), K, ODD_K).model
    assert degrees_apart(motion.R, R) < 0.5
    assert degrees_apart(motion.t, t) < 2
    assert np.allclose(motion.R @ motion.R.T, np.eye(3), atol=1e-12)
    assert np.linalg.norm(motion.t) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("t", [*np.eye(3), *-np.eye(3)])
def test_tidy_motions_are_exact(t):
    X = points(np.random.default_rng(0))
    fit = cs.find_relative_pose(project(X), project(X + t), K)
    assert fit.inliers.all()
    assert np.allclose(fit.model.t, t, atol=1e-8)
    assert np.allclose(fit.model.R, np.eye(3), atol=1e-8)


def test_cameras_that_face_each_other():
    rng = np.random.default_rng(0)
    R, t = np.diag([-1.0, 1, -1]), np.array([0.5, 0, 12])
    motion = cs.find_relative_pose(*views(rng, points(rng, view=0.3), R, t), K).model
    assert degrees_apart(motion.R, R) < 1
    assert degrees_apart(motion.t, t) < 1


def test_residuals_are_sampson_distances_in_pixels():
    rng = np.random.default_rng(1)
    x1, x2 = views(rng, points(rng), rotation(rng), direction(rng), K, ODD_K)
    fit = cs.find_relative_pose(x1, x2, K, ODD_K)
    F = np.linalg.inv(ODD_K).T @ fit.model.E @ np.linalg.inv(K)
    h1, h2 = (np.column_stack([x, np.ones(len(x))]) for x in (x1, x2))
    gradients = np.column_stack([(h2 @ F)[:, :2], (h1 @ F.T)[:, :2]])
    expected = abs((h2 @ F * h1).sum(1)) / np.linalg.norm(gradients, axis=1)
    finite = np.isfinite(fit.residuals)
    assert finite[60:].all()
    assert np.allclose(fit.residuals[finite], expected[finite])


def test_points_behind_either_camera_are_outliers():
    rng = np.random.default_rng(2)
    X, t = points(rng), np.array([0.6, 0, -0.8])
    X[:10] *= -1
    X[10:20] *= 0.05  # between the cameras
    fit = cs.find_relative_pose(project(X), project(X + t), K, threshold=1)
    assert np.isinf(fit.residuals[:20]).all()
    assert fit.inliers[20:].all()


@pytest.mark.parametrize("seed", range(10))
def test_far_points_stay_inliers_and_near_ones_give_t(seed):
    rng = np.random.default_rng(seed)
    X, R, t = np.vstack([1e5 * points(rng, 170), points(rng, 30)]), rotation(rng), direction(rng)
    fit = cs.find_relative_pose(*views(rng, X, R, t), K, threshold=2)
    assert degrees_apart(fit.model.t, t) < 3
    assert fit.inliers[60:].mean() > 0.98


@THRESHOLDS
def test_a_plane_gives_the_true_pose_or_admits_its_twin(threshold):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, R = points(rng, normal=np.array([0.3, -0.2, 1])), rotation(rng)
        sideways, oblique = np.array([1, 0.2, 0.05]), np.array([-0.4, 0.3, 1])
        motion = cs.find_relative_pose(*views(rng, X, R, R @ sideways), K, threshold=threshold).model
        assert degrees_apart(motion.t, R @ sideways) < 4
        fit = cs.find_relative_pose(*views(rng, X, R, R @ oblique), K, threshold=threshold)
        assert fit.status == "degenerate"
        assert "flat" in fit.reason


@pytest.mark.parametrize("seed", range(10))
def test_points_off_a_plane_decide_between_its_twins(seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([points(rng, 300, normal=np.array([0.3, -0.2, 1])), 0.6 * points(rng, 15)])
    t = np.array([-0.4, 0.3, 1])
    assert degrees_apart(cs.find_relative_pose(*views(rng, X, rotation(rng, 0.05), t), K).model.t, t) < 2


@THRESHOLDS
@pytest.mark.parametrize(("turn", "noise", "outliers"), [(0, 0, 0), (0, 0, 0.3), (0.1, 0, 0), (0.1, 1, 0.3)])
def test_no_translation_is_degenerate(turn, noise, outliers, threshold):
    rng = np.random.default_rng(3)
    x1, x2 = views(rng, points(rng, 400), rotation(rng, turn), 0, noise=noise, outliers=outliers)
    fit = cs.find_relative_pose(x1, x2, K, threshold=threshold)
    assert fit.status == "degenerate"
    assert "only turned" in fit.reason


def test_five_exact_matches_nearly_always_give_the_true_motion():
    rng, found = np.random.default_rng(4), 0
    for _ in range(200):
        X, R, t = points(rng, 5), rotation(rng), direction(rng)
        fit = cs.find_relative_pose(
            project(X), project(X @ R.T + t), K, accept=lambda motion, t=t: abs(motion.t - t).max() < 1e-4
        )
        found += fit.candidate is not None
    assert found >= 196


def test_a_model_is_reusable_and_picklable():
    rng = np.random.default_rng(5)
    x1, x2 = views(rng, points(rng), rotation(rng), direction(rng))
    model = cs.models.RelativePose(K, distortion=[0.01, 0, 0, 0])
    before, fit = pickle.dumps(model), cs.find(model, x1, x2)
    assert pickle.dumps(model) == before
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).model.E, cs.find(pickle.loads(before), x1, x2).model.E)


def test_real_pairs(data):
    for path in sorted(data.glob("two_view/strecha_f*/*.npz"))[:3]:
        pair = np.load(path)
        motion = cs.find_relative_pose(pair["x1"], pair["x2"], pair["K1"], pair["K2"], quality=-pair["ratio"]).model
        assert degrees_apart(motion.R, pair["R"]) < 1
        assert degrees_apart(motion.t, pair["t"].ravel()) < 2


@pytest.mark.parametrize("seed", range(10))
def test_points_on_a_line_give_no_camera(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (200, 1)) * [1, 0.5, 0.3] + [0, 0, 6]
    x1, x2 = views(rng, X, rotation(rng), direction(rng))
    assert not cs.find_relative_pose(x1, x2, K)  # along an epipolar line, wrong pairings fit too: "no_model"
    assert cs.find_camera(x2, X).status == "degenerate"
