import numpy as np
import pytest
from shape_scenes import table

import consensac as cs

pytest.importorskip("sklearn")
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from consensac.compat import RANSACRegressor


@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks():
    results = check_estimator(RANSACRegressor(), on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_gives_the_fit_of_find_linear():
    X, y, _, _ = table(np.random.default_rng(0), 300, 3, 0.3)
    regressor, fit = RANSACRegressor().fit(X, y), cs.find_linear(X, y)
    assert (regressor.inlier_mask_ == fit.inliers).all()
    np.testing.assert_allclose(abs(regressor.predict(X) - y), fit.residuals, atol=1e-9)


def test_fits_a_polynomial_in_a_pipeline():
    x = np.linspace(1950, 2020, 200)[:, None]
    truth = 1e-4 * (x[:, 0] - 1990) ** 3
    y = truth + np.random.default_rng(0).normal(0, 0.05, 200) + 9 * (np.arange(200) % 4 == 0)
    assert abs(make_pipeline(PolynomialFeatures(3), RANSACRegressor()).fit(x, y).predict(x) - truth).max() < 0.05


@pytest.mark.parametrize("estimator", [Ridge(1e-6), LinearRegression(fit_intercept=False)])
def test_wraps_other_estimators(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = X @ [1, 2] + rng.normal(0, 0.05, 100) + 9 * (np.arange(100) < 25)
    regressor = RANSACRegressor(estimator, min_samples=4, residual_threshold=0.3).fit(X, y)
    assert type(regressor.estimator_) is type(estimator)
    assert (regressor.inlier_mask_ == (np.arange(100) >= 25)).all()


def test_obeys_a_predicate_on_models():
    x = np.arange(100.0)[:, None]
    y = np.where(np.arange(100) % 3, 2, -1) * x[:, 0]
    regressor = RANSACRegressor(residual_threshold=0.1, is_model_valid=lambda model, X, y: model.coef_[0] < 0)
    assert regressor.fit(x, y).estimator_.coef_[0] == pytest.approx(-1)


def test_warns_where_only_chance_supports_the_fit():
    X, y = np.random.default_rng(0).random((2, 200))
    with pytest.warns(ConvergenceWarning, match="chance"):
        assert RANSACRegressor(residual_threshold=0.005).fit(X[:, None], y).status_ == "no_model"
