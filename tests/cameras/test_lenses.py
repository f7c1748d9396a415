import cv2
import numpy as np
import pytest
from camera_scenes import K, degrees_apart, direction, points, project, rotation, spoil

import consensac as cs

COEFFICIENTS = np.array([-0.28, 0.09, 1e-3, -2e-3, -0.01, 0.05, 0.01, 0.002, 1e-3, 2e-3, -1e-3, 1e-3, 0.02, -0.03])


def through_lens(X, distortion):
    return cv2.projectPoints(X, np.zeros(3), np.zeros(3), K, distortion)[0][:, 0]


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_reprojection_agrees_with_opencv(count):
    rng, distortion = np.random.default_rng(0), COEFFICIENTS[None, :count]
    X = points(rng, view=0.7)
    exact = cs.find_absolute_pose(through_lens(X, distortion), X, K, distortion=distortion)
    assert exact.residuals.max() < 1e-8
    assert np.allclose(exact.model.t, 0, atol=1e-9)
    x = spoil(rng, through_lens(X, distortion))
    fit = cs.find_absolute_pose(x, X, K, distortion=distortion)
    expected = np.linalg.norm(through_lens(X @ fit.model.R.T + fit.model.t, distortion) - x, axis=1)
    assert np.allclose(fit.residuals[60:], expected[60:], atol=1e-8)


@pytest.mark.parametrize(
    ("first", "second", "given"),
    [
        (COEFFICIENTS[:5], COEFFICIENTS[:5], COEFFICIENTS[:5]),
        (COEFFICIENTS, -COEFFICIENTS[:4], (COEFFICIENTS, -COEFFICIENTS[:4])),
        (COEFFICIENTS[:4], -COEFFICIENTS[:4], np.array([COEFFICIENTS[:4], -COEFFICIENTS[:4]])),
        (None, COEFFICIENTS, [None, COEFFICIENTS]),
    ],
)
def test_two_cameras_take_one_set_or_a_pair(first, second, given):
    rng = np.random.default_rng(1)
    X, R, t = points(rng), rotation(rng, 0.05), direction(rng)
    x1 = through_lens(X, first)
    motion = cs.find_relative_pose(x1, through_lens(X @ R.T + t, second), K, distortion=given).model
    assert np.allclose(motion.t, t, atol=1e-8)
    assert degrees_apart(cs.find_rotation(x1, through_lens(X @ R.T, second), K, distortion=given).model, R) < 1e-7


def test_sampson_distances_are_in_the_distorted_pixels():
    rng, distortion = np.random.default_rng(2), COEFFICIENTS[:4]
    X = points(rng, 4000, view=0.8)
    x1, x2 = (spoil(rng, through_lens(seen, distortion), 0.5, 0) for seen in (X, X + np.array([0.5, 0.2, 0])))
    fit = cs.find_relative_pose(x1, x2, K, distortion=distortion, threshold=3)
    assert np.sqrt(np.mean(fit.residuals**2)) == pytest.approx(0.5, rel=0.04)


def test_where_the_distortion_folds_back_there_are_no_inliers():
    distortion, X = np.array([-0.3, 0, 0, 0]), points(np.random.default_rng(3))
    X[0] = [8, 0, 5]  # far outside the view, but the polynomial brings it into the image
    x = through_lens(X, distortion)
    x[1] = [1400, 400]  # no ray lands so far out
    fit = cs.find_absolute_pose(x, X, K, distortion=distortion)
    assert np.isinf(fit.residuals[:2]).all()
    assert fit.inliers[2:].all()


@pytest.mark.parametrize(
    ("matrix", "distortion", "message"),
    [
        (np.zeros((3, 3)), None, "singular"),
        (np.diag([800, 0, 1]), None, "singular"),
        (K * np.nan, None, "finite"),
        (K.T, None, "transposed"),
        (K[:2], None, "3x3"),
        (None, None, "need a camera"),
        (K, [0.1, 0.2, 0.3], "4, 5, 8, 12 or 14"),
        (K, [0.1, 0.2], "4, 5, 8, 12 or 14"),
        (K, 0.1, "4, 5, 8, 12 or 14"),
        (K, [np.inf, 0, 0, 0], "finite"),
    ],
)
def test_bad_lenses_are_refused(matrix, distortion, message):
    X = points(np.random.default_rng(4))
    x = project(X)
    for function, other in ((cs.find_absolute_pose, X), (cs.find_relative_pose, x), (cs.find_rotation, x)):
        with pytest.raises(cs.InputError, match=message):
            function(x, other, matrix, distortion=distortion)


def test_the_scale_of_k_means_nothing():
    X = points(np.random.default_rng(5))
    assert np.allclose(cs.find_absolute_pose(project(X), X, -2 * K).model.t, 0, atol=1e-9)
