"""A seeded sweep of everyday scenes that invite a confident wrong answer.

A fit is right if it is ok and the truth is within five of its own standard errors, in the worst direction.
It is silently wrong if it is ok and the truth is not. A scene says how many fits must be right.
"""

import numpy as np
import pytest
from model_cases import K, homogeneous, in_view, mapped, pixels, project, turn, unit
from scipy.stats import chi2

import consensac as cs

SEEDS, SIGMA = 25, 0.5
SCENES = {}


def scene(least_right):
    return lambda draw: SCENES.setdefault(draw.__name__, (draw, least_right))


def noisy(rng, values, sigma=SIGMA):
    return values + rng.normal(0, sigma, np.shape(values))


def on_circle(angles):
    return 100 * np.c_[np.cos(angles), np.sin(angles)]


def circle_gap(circle):
    return np.r_[circle.center, circle.radius - 100]


def regression(rng, rows):
    X = rng.uniform(0, 100, (rows, 2))
    return X, noisy(rng, X @ [0.5, 0.2] + 40), lambda line: np.r_[line.coef, line.intercept] - [0.5, 0.2, 40]


def pose_gap(model, R, t):
    return lambda pose: model.difference(type(pose)(R, t), pose)


@scene(24)
def missing_values_coded_as_zero(rng):
    X, y, gap = regression(rng, 200)
    y[:20] = 0
    return cs.models.Linear(), (X, y), gap


@scene(24)
def a_saturated_sensor(rng):
    X, y, gap = regression(rng, 300)
    return cs.models.Linear(), (X, np.minimum(y, np.quantile(y, 0.85))), gap


@scene(23)
def a_blunder_among_eight_points(rng):
    points = noisy(rng, on_circle(np.arange(8) * np.pi / 4 + rng.uniform(0, 0.3, 8)))
    points[0] *= 1.5
    return cs.models.Circle(), (points,), circle_gap


@scene(23)
def an_arc_among_strays(rng):
    points = np.vstack([noisy(rng, on_circle(rng.uniform(0, 1.2, 150))), rng.uniform(-120, 120, (150, 2))])
    return cs.models.Circle(), (points,), circle_gap


@scene(24)
def two_instruments_of_unequal_noise(rng):
    points = noisy(rng, on_circle(rng.uniform(0, 2 * np.pi, 200)), rng.choice([0.1, SIGMA], (200, 1)))
    return cs.models.Circle(), (np.vstack([points, rng.uniform(-120, 120, (60, 2))]),), circle_gap


@scene(24)
def five_clean_landmarks(rng):
    face, model = np.array([[38, 52], [74, 52], [56, 72], [42, 92], [71, 92.0]]), cs.models.Transform("similarity")
    truth = np.vstack([np.c_[2 * turn(rng, 0.3, 2), rng.uniform(0, 200, 2)], [0, 0, 1]])
    return model, (face, noisy(rng, mapped(truth, face))), lambda found: model.difference(truth, found)


@scene(22)
def matches_on_a_strip(rng):
    x, H, model = pixels(rng, 300), np.array([[0.9, 0.1, 20], [-0.05, 1, 9], [1e-4, 0, 1]]), cs.models.Homography()
    x[150:, 1] = rng.uniform(200, 260, 150)
    y = np.vstack([pixels(rng, 150), noisy(rng, mapped(H, x[150:]))])
    return model, (x, y), lambda found: model.difference(H, found)


@scene(20)
def tracked_features_with_a_small_baseline(rng):
    X, R, t, model = in_view(rng, 400), turn(rng, 0.01), unit(rng.normal(size=3)), cs.models.RelativePose(K)
    x1, x2 = noisy(rng, project(X), 0.3), noisy(rng, project(X @ R.T + 0.1 * t), 0.3)
    x2[:40] += rng.uniform(-15, 15, (40, 2))
    return model, (x1, x2), pose_gap(model, R, t)


@scene(0)
def a_far_marker(rng):
    corners, model = 0.1 * homogeneous([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [1, 1, 0], cs.models.AbsolutePose(K)
    R, t = turn(rng, 0.35), np.array([0.2, -0.1, 4])
    return model, (noisy(rng, project(corners @ R.T + t)), corners), pose_gap(model, R, t)


def within_its_errors(fit, gap):
    scales = np.sqrt(fit.covariance.diagonal()) + 1e-30
    values, axes = np.linalg.eigh(fit.covariance / np.outer(scales, scales))
    free = values > 1e-9 * values[-1]
    distance = ((gap / scales @ axes[:, free]) ** 2 / values[free]).sum()
    # From a few rows the noise itself is uncertain, and may have come out far too small.
    return distance * min(fit.sigma / SIGMA, 1) ** 2 < chi2.isf(chi2.sf(25, 1), free.sum())


@pytest.mark.parametrize("threshold", [None, 4 * SIGMA])
@pytest.mark.parametrize("name", SCENES)
def test_a_fit_is_right_or_refused(name, threshold):
    (draw, least_right), right, wrong = SCENES[name], [], []
    for seed in range(SEEDS):
        model, arrays, gap = draw(np.random.default_rng(seed))
        if fit := cs.find(model, *arrays, threshold=threshold):
            (right if within_its_errors(fit, gap(fit.model)) else wrong).append(seed)
    assert wrong == []
    assert len(right) >= least_right


def test_a_deep_scene_has_no_homography():
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        X = in_view(rng, 300)
        fit = cs.find_homography(noisy(rng, project(X)), noisy(rng, project(X @ turn(rng).T + [0.5, 0.1, 0])))
        assert fit.status == "degenerate", seed
