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
    assert fit.covariance is None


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
