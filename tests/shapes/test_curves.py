"""Polynomials, curves and circles in space, and their uncertainties."""

import pickle

import numpy as np
import pytest
from curve_scenes import NAMED, nist_problems, region_coverage, with_blunders
from scipy.optimize import curve_fit

import consensac as cs
from consensac.models.regression.named_curves import NAMED_CURVES


def decay(x, amplitude, time):
    return amplitude * np.exp(-x / time)


def decaying(rows=60):
    rng, x = np.random.default_rng(0), np.linspace(0, 10, rows)
    sigma = 0.02 * decay(x, 7, 3)
    y = decay(x, 7, 3) + sigma * rng.uniform(-1.7, 1.7, rows)
    y[::6] = y[::6] * 1.5 + 0.5
    return x, y, sigma, np.arange(rows) % 6 > 0


@pytest.mark.parametrize("degree", [0, 1, 2, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_polynomial_is_polyfit_on_its_inliers(degree, weighted):
    rng, x = np.random.default_rng(degree), np.linspace(-2, 5, 80)
    sigma = 0.05 * np.exp(x / 3 * weighted)
    y = rng.normal(np.polyval(rng.normal(size=degree + 1) / 3.0 ** np.arange(degree + 1)[::-1], x), sigma)
    y[::5] += rng.choice([-1, 1], 16) * rng.uniform(3, 20, 16)
    fit, sound = cs.find_polynomial(x, y, degree, sigma=sigma if weighted else None), np.arange(80) % 5 > 0
    assert not fit.inliers[~sound].any() and fit.inliers.sum() >= 63
    coef, covariance = np.polyfit(x[fit.inliers], y[fit.inliers], degree, w=1 / sigma[fit.inliers], cov=True)
    np.testing.assert_allclose(fit.model.coef, coef[::-1], rtol=1e-5)
    np.testing.assert_allclose(fit.covariance, covariance[::-1, ::-1], rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("x", [np.linspace(2000, 2020, 50), 1.7e9 + np.arange(50.0), np.geomspace(1e-9, 1e-6, 50)])
def test_a_polynomial_and_its_band_stay_precise_wherever_x_lies(x):
    t = (x - x[0]) / np.ptp(x)
    y = np.random.default_rng(0).normal(1 + t - 4 * t**4, 0.01)
    fit, near_zero = cs.find_polynomial(x, y, 4), cs.find_polynomial(t, y, 4)
    np.testing.assert_allclose(fit.model(x), near_zero.model(t), atol=1e-6)
    powers = np.vander(t, 5, increasing=True)
    band = np.sqrt(np.einsum("ij,jk,ik->i", powers, near_zero.covariance, powers))
    np.testing.assert_allclose(fit.standard_errors(lambda model: model(x)), band, rtol=1e-3)


def test_a_wild_x_is_an_outlier():
    x = np.r_[np.linspace(0, 1, 30), 1e12, -1e200, np.nan]
    fit = cs.find_polynomial(x, np.r_[x[:30] ** 3, 1, 1, 1], 3)
    assert fit.inliers.tolist() == [True] * 30 + [False] * 3
    np.testing.assert_allclose(fit.model.coef, [0, 0, 0, 1], atol=1e-9)


@pytest.mark.parametrize("levels", [1, 2, 3])
def test_a_cubic_through_too_few_levels_is_degenerate(levels):
    x = np.repeat(np.arange(levels), 10)
    fit = cs.find_polynomial(x, np.random.default_rng(0).normal(x, 0.01), 3)
    assert fit.status == "degenerate" and "4 clearly different values of x" in fit.reason


def test_a_curve_is_curve_fit_on_its_inliers():
    x, y, sigma, sound = decaying()
    fit = cs.find_curve(lambda *arguments: decay(*arguments), x, y, (1, 1), sigma=sigma)
    params, covariance = curve_fit(decay, x[sound], y[sound], (1, 1), sigma=sigma[sound])
    assert np.array_equal(fit.inliers, sound)
    np.testing.assert_allclose(fit.model.params, params, rtol=1e-6)
    x[:] = y[:] = 0
    restored = pickle.loads(pickle.dumps(fit))
    np.testing.assert_allclose(restored.covariance, covariance, rtol=1e-4)
    half_life = restored.standard_errors(lambda model: np.log(2) * model.params[1])
    assert half_life == pytest.approx(np.log(2) * covariance[1, 1] ** 0.5, rel=1e-4)


def test_predictors_arrive_as_they_were_given():
    X = np.random.default_rng(0).uniform(1, 2, (2, 40))
    for f, x in (lambda x, a, b: a * x[0] ** b * x[1], X), (lambda x, a, b: a * x[:, 0] ** b * x[:, 1], X.T):
        np.testing.assert_allclose(cs.find_curve(f, x, 3 * X[0] ** 2 * X[1], (1, 1)).model.params, [3, 2])


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(("x_unit", "y_unit", "rows"), [(1, 1, 25), (1e-6, -1e9, 60), (1e5, 1e-9, 5000)])
def test_named_curves_find_their_own_start(name, x_unit, y_unit, rows):
    rng, (span, truth), f = np.random.default_rng(1), NAMED[name], NAMED_CURVES[name].function
    x = rng.permutation(np.linspace(*span, rows))
    fit = cs.find_curve(name, x * x_unit, with_blunders(rng, rng.normal(f(x, *truth), 0.03), 0.3) * y_unit)
    assert abs(f(x * x_unit, *fit.model.params) / y_unit - f(x, *truth)).max() < 0.1
    assert name not in ("gaussian", "logistic") or fit.model.params[2] > 0


def test_a_narrow_peak_far_from_zero_is_found():
    rng, x = np.random.default_rng(0), 5e6 + np.linspace(0, 100, 800)
    y = with_blunders(rng, rng.normal(NAMED_CURVES["gaussian"].function(x, 4, 5e6 + 71, 0.9, 2), 0.1), 0.05)
    fit = cs.find_curve("gaussian", x, y)
    np.testing.assert_allclose(fit.model.params, [4, 5e6 + 71, 0.9, 2], rtol=0, atol=0.15)
    assert fit.standard_errors().max() < 0.06  # the peak's few rows all count


def test_terms_that_can_trade_places_keep_those_of_the_start():
    def two_decays(x, a, b, c, d):
        return decay(x, a, b) + decay(x, c, d)

    x = np.linspace(0, 20, 40)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        y = with_blunders(rng, rng.normal(two_decays(x, 3, 1, 2, 6), 0.002), 0.3)
        np.testing.assert_allclose(cs.find_curve(two_decays, x, y, (1, 2, 1, 4)).model.params, [3, 1, 2, 6], atol=0.1)


def test_parameters_that_the_data_do_not_determine_are_degenerate():
    x = np.linspace(1, 2, 30)
    y = np.random.default_rng(0).normal(6 * x, 0.01)
    for f in (lambda x, a, b: a * b * x), (lambda x, a, b: a * x):
        assert cs.find_curve(f, x, y, (1, 1)).status == "degenerate"


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_give_no_model(rows):
    x = np.arange(rows) + 1.0
    for fit in cs.find_curve("gaussian", x, x), cs.find_curve("exponential", x, x), cs.find_polynomial(x, x, 2):
        assert fit.status == "no_model"


def test_a_fit_s_model_is_a_start():
    x, y, _, _ = decaying()
    ring = np.c_[np.cos(x), np.sin(x), np.cos(x)] * [0.6, 1, 0.8]
    for find in (
        lambda **keywords: cs.find_curve(decay, x, y, (1, 1), threshold=0.3, **keywords),
        lambda **keywords: cs.find_polynomial(x + 100, y, 4, threshold=0.3, **keywords),
        lambda **keywords: cs.find_linear(np.c_[x, 2 * x, x * x], y, threshold=0.7, **keywords),
        lambda **keywords: cs.find_circle(ring + (y > 4)[:, None] * x[:, None], threshold=0.01, **keywords),
    ):
        fit = find()
        again = find(initial=fit.model, method=cs.Method(optimizer=None, polish=None, repair=False), max_samples=1)
        assert np.mean(again.inliers == fit.inliers) > 0.95


def test_curves_are_found_among_several():
    rng, x = np.random.default_rng(0), np.tile(np.linspace(0, 5, 60), 2)
    y = rng.normal(np.r_[decay(x[:60], 7, 3), decay(x[:60], 2, 1)], 0.02)
    found = cs.find_multiple(cs.models.Curve(decay, (4, 2)), x, y)
    np.testing.assert_allclose(sorted(fit.model.params.tolist() for fit in found.fits), [[2, 1], [7, 3]], atol=0.05)


X = np.arange(1.0, 11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.find_polynomial(X, X, 1.5), "degree must be an integer"),
        (lambda: cs.find_polynomial(X, X, 99), "from 0 to 15"),
        (lambda: cs.find_polynomial(np.c_[X, X], X, 1), "x must have shape"),
        (lambda: cs.find_polynomial(X, X, 1, initial=cs.find_polynomial(X, X, 2).model), "of degree 1"),
        (lambda: cs.find_curve("a * x", X, X), "there is no curve"),
        (lambda: cs.find_curve(3, X, X, 1), "f must be a function"),
        (lambda: cs.find_curve(decay, X, X), "needs p0"),
        (lambda: cs.find_curve(decay, X, X, (1, 2, 3)), "3 parameters of p0"),
        (lambda: cs.find_curve(decay, X, X, (1, np.nan)), "p0 must be"),
        (lambda: cs.find_curve(decay, X, X[:4], (1, 1)), "y must have"),
        (lambda: cs.find_curve(lambda x, a: a * X, X, X, 1), "values of x that it is given"),
        (lambda: cs.find_curve(lambda x, a: 1j * a * x, X, X, 1), "real number"),
        (lambda: cs.find_curve(lambda x, a: np.log(a * x), X, X, -1), "not finite at any x"),
        (lambda: cs.find_curve("power", -X, X), "above zero"),
        (lambda: cs.find_curve("exponential", 1.7e9 + X, X), "count x from"),
        (lambda: cs.find_circle(np.ones((9, 4))), r"\(N, 2\) or \(N, 3\)"),
    ],
)
def test_wrong_calls_name_their_cause(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


def test_a_circle_in_space_keeps_to_its_radius_range_and_to_a_level_plane():
    turn = np.linspace(0, 6, 40)
    ring = np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    fit = cs.find_circle(np.r_[5 * ring, 2 * ring[::2] + 1], radius_range=(1, 3))
    np.testing.assert_allclose(
        np.r_[fit.model.center, fit.model.normal, fit.model.radius], [1, 1, 1, 0, 0, 1, 2], atol=1e-9
    )


@pytest.mark.parametrize(("name", "runs"), [("polynomial", 400), ("circle", 400), ("exponential", 150)])
@pytest.mark.parametrize(("rows", "share"), [(10, 0), (30, 0.2)])
def test_regions_hold_the_truth(name, runs, rows, share):
    assert 0.9 <= region_coverage(name, rows, share, runs) <= 0.98


def test_nist_s_certified_values(data):
    whole = near = 0
    for problem in nist_problems(data / "tables" / "nist"):
        fit = cs.find_curve(problem.f, problem.x, problem.y, problem.start)
        if fit.inliers.all():
            whole += 1
            np.testing.assert_allclose(fit.model.params, problem.params, rtol=1e-3)
            np.testing.assert_allclose(fit.standard_errors(), problem.errors, rtol=2e-3)
        fit = cs.find_curve(
            problem.f, problem.x, with_blunders(np.random.default_rng(0), problem.y, 0.2), problem.start
        )
        near += bool(fit) and problem.is_near(fit.model.params)
    assert whole >= 14 and near >= 22
