import pickle

import numpy as np
import pytest

import consensac as cs


class Parabola:
    sample_size = 3

    def fit(self, x, y):
        return np.linalg.lstsq(np.vander(x, 3), y)[0]

    def residuals(self, coefficients, x, y):
        return np.polyval(coefficients, x) - y


class FastParabola(Parabola):
    def fit_batch(self, x, y):
        return np.linalg.solve(x[..., None] ** [2, 1, 0], y[..., None])[..., 0]

    def residuals_batch(self, models, x, y):
        return models @ np.vander(x, 3).T - y


class TwoGuesses(Parabola):
    def solutions(self, x, y):
        return [np.zeros(3), self.fit(x, y)]


def scene(unit=1.0):
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, 200)
    y = x**2 - 2 * x + 3 + rng.normal(0, 0.1, 200)
    y[:70] += rng.choice([-1, 1], 70) * rng.uniform(2, 50, 70)
    return x, y * unit


@pytest.mark.parametrize("model", [Parabola(), FastParabola(), TwoGuesses()], ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_finds_the_model_and_its_noise_in_any_unit(model, unit):
    x, y = scene(unit)
    x[-1] = np.nan
    fit = cs.find(model, x, y)
    np.testing.assert_allclose(fit.model / unit, [1, -2, 3], atol=0.05)
    assert not fit.inliers[:70].any()
    assert fit.inliers[70:].mean() > 0.97
    np.testing.assert_allclose(fit.residuals[:-1], abs(model.residuals(fit.model, x, y))[:-1])
    assert fit.residuals[-1] == np.inf
    plain = np.polyfit(x[fit.inliers], y[fit.inliers], 2, cov=True)[1]
    np.testing.assert_allclose(fit.standard_errors(), np.sqrt(plain.diagonal()), rtol=0.15)


def test_only_a_vector_of_parameters_has_a_covariance():
    class Boxed(Parabola):
        def fit(self, x, y):
            return np.poly1d(super().fit(x, y))

    class Tupled(Parabola):
        def fit(self, x, y):
            return tuple(super().fit(x, y))

    boxed, tupled = cs.find(Boxed(), *scene()), cs.find(Tupled(), *scene())
    assert boxed and boxed.covariance is None and boxed.standard_errors() is None
    np.testing.assert_allclose(pickle.loads(pickle.dumps(tupled)).covariance, cs.find(Parabola(), *scene()).covariance)


def test_a_distance_in_the_plane_gives_the_covariance_of_a_mean():
    class Spot:
        sample_size, residual_dimension = 1, 2

        def fit(self, points):
            return points.mean(axis=0)

        def residuals(self, centre, points):
            return np.linalg.norm(points - centre, axis=1)

    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(5e6, 0.1, (900, 2)), 5e6 + rng.uniform(-50, 50, (1000, 2))]
    np.testing.assert_allclose(cs.find(Spot(), points, threshold=0.5).standard_errors(), 0.1 / 30, rtol=0.1)


def test_sigma_reaches_a_fit_that_takes_it_and_the_covariance_knows_whether_it_did():
    class Weighing(Parabola):
        def fit(self, x, y, sigma=None):
            return np.polyfit(x, y, 2, w=None if sigma is None else 1 / sigma)

    x, rng = np.linspace(0, 10, 400), np.random.default_rng(0)
    sigma = 0.02 + 0.03 * x
    y = rng.normal(x**2, sigma)
    weighted, plain = (cs.find(model, x, y, sigma=sigma, threshold=20) for model in (Weighing(), Parabola()))
    coef, covariance = np.polyfit(x, y, 2, w=1 / sigma, cov=True)
    np.testing.assert_allclose(weighted.model, coef)
    np.testing.assert_allclose(weighted.standard_errors(), np.sqrt(covariance.diagonal()), rtol=0.15)
    np.testing.assert_allclose(plain.residuals, abs(np.polyval(plain.model, x) - y) / sigma)
    np.testing.assert_allclose(plain.model, np.polyfit(x, y, 2))
    true_errors = np.linalg.norm(np.linalg.pinv(np.vander(x, 3)) * sigma, axis=1)
    assert (0.85 * true_errors < plain.standard_errors()).all()


def test_a_singular_sample_does_not_fail_the_batch():
    x, y = scene()
    x[:40] = 1.0
    assert cs.find(FastParabola(), x, y).inliers[70:].mean() > 0.97


def test_noise_and_too_few_rows_give_no_model():
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 300))
    assert cs.find(FastParabola(), x, y, max_samples=500).status == "no_model"
    assert cs.find(FastParabola(), x, y, threshold=1, max_samples=500).status == "no_model"
    assert cs.find(Parabola(), x[:2], y[:2]).status == "no_model"


def test_broken_models_are_named():
    class Scalar(Parabola):
        def residuals(self, coefficients, x, y):
            return 0.0

    for model, message in [(object(), "lacks sample_size"), (Parabola, "instance"), (Scalar(), "must return shape")]:
        with pytest.raises(cs.InputError, match=message):
            cs.find(model, *scene())


def test_the_models_own_exceptions_reach_the_caller():
    class Faulty(Parabola):
        def fit(self, x, y):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        cs.find(Faulty(), *scene())
