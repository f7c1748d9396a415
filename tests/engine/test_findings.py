"""What a fit reports beside its model: the noise, the alternatives, and the causes of a refusal."""

import pickle

import numpy as np
import pytest
from model_cases import BY_NAME, NOISE, THRESHOLD, K, project, turn

import consensac as cs


@pytest.mark.parametrize("threshold", [None, THRESHOLD])
@pytest.mark.parametrize("name", ["line-2d", "circle", "plane", "rigid-3d", "absolute-pose", "fundamental", "linear"])
def test_sigma_is_the_noise(name, threshold):
    case = BY_NAME[name]
    assert case.fit(*case.scene(0, 2000)[0], threshold=threshold).sigma == pytest.approx(NOISE, rel=0.1)


def test_rows_too_few_for_a_peak_still_give_a_sigma():
    corners = 0.2 * np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = project(corners @ turn(rng, 0.4).T + [0, 0, 1]) + rng.normal(0, NOISE, (4, 2))
        fit = cs.find_absolute_pose(x, corners, K, threshold=THRESHOLD)
        assert fit.sigma == pytest.approx(np.sqrt((fit.residuals**2).sum() / 2), rel=0.05)


def test_no_model_has_no_sigma():
    fit = cs.find_homography(*np.random.default_rng(0).uniform(0, 640, (2, 300, 2)))
    assert fit.status == "no_model"
    assert np.isnan(fit.sigma)


def test_a_marker_that_fits_two_tilts_gives_both():
    corners, tied = 0.1 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        R = turn(rng, 0.4)
        x = project(corners @ R.T + [0, 0, 5]) + rng.normal(0, NOISE, (4, 2))
        fit = pickle.loads(pickle.dumps(cs.find_absolute_pose(x, corners, K, threshold=THRESHOLD)))
        if fit.alternatives:
            poses, tied = [fit.candidate, *fit.alternatives], tied + 1
            squares = [((project(corners @ pose.R.T + pose.t) - x) ** 2).sum() for pose in poses]
            assert fit.status == "degenerate"
            assert squares[0] <= 1.01 * squares[1]
            assert min(np.abs(pose.R - R).max() for pose in poses) < 0.25
    assert tied >= 12


@pytest.mark.parametrize("threshold", [None, THRESHOLD])
def test_clean_gaussian_data_get_least_squares(threshold):
    gaps = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 100, (60, 2))
        y = X @ [1, 2] + rng.normal(0, NOISE, 60)
        fit = cs.find_linear(X, y, threshold=threshold)
        exact = np.linalg.lstsq(np.c_[X, np.ones(60)][fit.inliers], y[fit.inliers])[0]
        gaps.append(max(abs(np.r_[fit.model.coef, fit.model.intercept] - exact) / fit.covariance.diagonal() ** 0.5))
        assert fit.inliers.sum() >= 58
    assert np.quantile(gaps, 0.95) < 0.01  # in standard errors; a few Gaussian samples do look heavy-tailed


def test_a_threshold_far_under_the_noise_is_named():
    case = BY_NAME["homography"]
    assert "far under the noise" in case.fit(*case.scene(0, 1000)[0], threshold=NOISE / 5).reason


def test_one_stray_does_not_pin_down_a_short_arc():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 0.7, 150)
    arc = 100 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, NOISE, (150, 2))
    strays = np.vstack([rng.uniform(-120, 120, (60, 2)), [[-98, -34]]])
    alone, beside = (cs.find_circle(points, threshold=THRESHOLD) for points in (arc, np.vstack([arc, strays])))
    assert beside.covariance[2, 2] == pytest.approx(alone.covariance[2, 2], rel=0.5)


@pytest.mark.parametrize("upper", [500, 800, 1000])
def test_layers_seven_sigma_apart_are_not_blended(upper):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points = np.c_[rng.uniform(0, 10, (2000, 2)), rng.normal(0, 0.01, 2000)]
        points[:upper, 2] += 0.07
        assert cs.find_plane(points).sigma == pytest.approx(0.01, rel=0.15), seed


class Polynomial:
    def __init__(self, degree, submodels=()):
        self.sample_size, self.submodels = degree + 1, submodels

    def fit(self, x, y):
        return np.linalg.lstsq(np.vander(x, self.sample_size), y)[0]

    def residuals(self, coefficients, x, y):
        return np.polyval(coefficients, x) - y


@pytest.mark.parametrize(("bend", "status"), [(0, "degenerate"), (0.3, "ok")])
def test_an_own_model_may_name_its_submodels(bend, status):
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, 300)
    y = bend * x**2 + 2 * x + rng.normal(0, 0.1, 300)
    y[:80] = rng.uniform(-30, 50, 80)
    assert cs.find(Polynomial(2, [Polynomial(1)]), x, y).status == status
    assert cs.find(Polynomial(2), x, y)


def test_an_own_models_freedom_sets_its_noise():
    x = np.linspace(0, 10, 12)
    y, counted = 2 * x + np.random.default_rng(0).normal(0, 0.1, 12), Polynomial(1)
    counted.sample_size, counted.freedom, counted.fit = 4, 2, Polynomial(1).fit
    fit = cs.find(counted, x, y, threshold=0.5)
    assert fit.sigma == pytest.approx(np.sqrt((fit.residuals**2).sum() / 10), rel=0.05)
