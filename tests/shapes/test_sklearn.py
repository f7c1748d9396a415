import numpy as np
import pytest
from shape_scenes import table

import consensac as cs

pytest.importorskip("sklearn")
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, OrthogonalMatchingPursuit, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from consensac.compat import RANSACRegressor


@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks():
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": "a row has one vote" for kind in ("dense", "sparse")}
    results = check_estimator(RANSACRegressor(), expected_failed_checks=excused, on_fail=None)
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


RNG = np.random.default_rng(1)
X = RNG.normal(size=(120, 2))
CLEAN = np.arange(120) >= 30
Y = X @ [1, 2] + RNG.uniform(-0.1, 0.1, 120) + ~CLEAN * RNG.uniform(3, 30, 120)
BOTH_WAYS = pytest.mark.parametrize("options", [{}, {"min_samples": 3}], ids=["compiled", "by trials"])


@BOTH_WAYS
@pytest.mark.parametrize("container", [sparse.coo_matrix, sparse.csr_array, sparse.csc_array])
def test_takes_sparse_features(options, container):
    regressor = RANSACRegressor(residual_threshold=0.3, **options).fit(container(X), Y)
    assert (regressor.inlier_mask_ == CLEAN).all()
    np.testing.assert_allclose(regressor.predict(container(X)), X @ [1, 2], atol=0.05)


@BOTH_WAYS
def test_the_estimator_is_the_weighted_fit_to_the_inliers(options):
    weights = np.random.default_rng(0).exponential(size=120) ** 2
    regressor = RANSACRegressor(residual_threshold=0.3, **options).fit(X, Y, weights)
    assert (regressor.inlier_mask_ == CLEAN).all()
    expected = LinearRegression().fit(X[CLEAN], Y[CLEAN], weights[CLEAN])
    np.testing.assert_allclose(regressor.estimator_.coef_, expected.coef_, rtol=1e-12)


@BOTH_WAYS
def test_rows_of_no_weight_have_no_vote(options):
    y = np.where(CLEAN, X @ [1, 2] + 50, X @ [3, 1])
    y[-1] = X[-1] @ [3, 1]
    regressor = RANSACRegressor(residual_threshold=0.3, **options).fit(X, y, ~CLEAN)
    np.testing.assert_allclose(regressor.estimator_.coef_, [3, 1])
    assert np.flatnonzero(regressor.inlier_mask_).tolist() == [*range(30), 119]


@BOTH_WAYS
@pytest.mark.parametrize("loss", ["squared_error", lambda true, predicted: (true - predicted) ** 2])
def test_the_threshold_bounds_the_loss(options, loss):
    y = Y + 0.5 * (np.arange(120) >= 115)  # an error of 0.5 is a loss of 0.25
    y[110:115] += 0.9
    for threshold, kept in (0.05, 80), (0.42, 85):
        regressor = RANSACRegressor(residual_threshold=threshold, loss=loss, **options).fit(X, y)
        assert regressor.inlier_mask_.sum() == kept and regressor.residual_threshold_ == threshold


def test_an_estimated_threshold_is_in_the_unit_of_the_loss():
    plain, squared = (RANSACRegressor(loss=loss).fit(X, Y) for loss in ("absolute_error", "squared_error"))
    assert squared.residual_threshold_ == pytest.approx(plain.residual_threshold_**2)


@pytest.mark.parametrize("threshold", [0.3, None])
def test_predicates_see_only_samples(threshold):
    samples, judged = [], []
    regressor = RANSACRegressor(
        min_samples=4,
        residual_threshold=threshold,
        is_data_valid=lambda X, y: samples.append(tuple(y)) or len(X) == 4,
        is_model_valid=lambda model, X, y: judged.append(tuple(y)) or len(X) == 4,
    ).fit(X, Y)
    assert {len(sample) for sample in samples} == {4} and set(judged) == set(samples)
    assert not regressor.inlier_mask_[~CLEAN].any() and regressor.inlier_mask_[CLEAN].mean() > 0.95
    assert regressor.n_skips_invalid_data_ == regressor.n_skips_invalid_model_ == 0


def test_refitting_does_not_reach_a_forbidden_model():
    regressor = RANSACRegressor(residual_threshold=0.3, is_model_valid=lambda model, X, y: model.coef_[0] > 1.05)
    assert regressor.fit(X, Y).estimator_.coef_[0] > 1.05


@pytest.mark.parametrize(("rule", "trials"), [({"stop_n_inliers": 50}, 1), ({"stop_score": 0.9}, 1), ({}, 60)])
def test_stops_at_a_model_that_is_good_enough(rule, trials):
    regressor = RANSACRegressor(min_samples=10, residual_threshold=0.15, max_trials=60, stop_probability=1, **rule)
    y = Y[CLEAN] + 0.3 * (np.arange(90) == 0)
    assert regressor.fit(X[CLEAN], y).n_trials_ == trials
    assert regressor.set_params(stop_n_inliers=91, stop_score=1.1).fit(X[CLEAN], y).n_trials_ == 60


@pytest.mark.parametrize(
    ("options", "skips"),
    [
        ({"is_data_valid": lambda *_: False}, (0, 7, 0)),
        ({"is_model_valid": lambda *_: False}, (0, 0, 7)),
        ({"is_data_valid": lambda *_: False, "max_skips": 2}, (0, 3, 0)),
        ({"min_samples": 20, "residual_threshold": 1e-9}, (7, 0, 0)),
    ],
)
def test_skips_are_counted(options, skips):
    regressor = RANSACRegressor(max_trials=7, **options)
    with pytest.raises(ValueError, match=f"consensus set.*{sum(skips)} samples were skipped"):
        regressor.fit(X, Y)
    assert (regressor.n_skips_no_inliers_, regressor.n_skips_invalid_data_, regressor.n_skips_invalid_model_) == skips


def test_too_many_skips_end_the_search_with_what_it_has():
    answers = iter([True] + [False] * 3)
    regressor = RANSACRegressor(
        min_samples=10, residual_threshold=0.09, is_data_valid=lambda *_: next(answers), max_skips=2, stop_probability=1
    )
    with pytest.warns(ConvergenceWarning, match="max_skips"):
        regressor.fit(X[CLEAN], Y[CLEAN])
    assert regressor.n_trials_ == 4
    np.testing.assert_allclose(regressor.estimator_.coef_, [1, 2], atol=0.05)


@pytest.mark.parametrize(
    ("options", "weights", "cause"),
    [
        ({"loss": "huber"}, None, "loss must be"),
        ({"loss": lambda *_: 1.0}, None, "one number for each"),
        ({"max_trials": 0, "min_samples": 3}, None, "max_trials"),
        ({"max_skips": -1}, None, "max_skips"),
        ({"stop_score": None}, None, "stop_score"),
        ({"residual_threshold": -1, "loss": "squared_error"}, None, "residual_threshold"),
        ({}, -np.ones(120), "not negative"),
        ({}, np.ones(7), "sample_weight"),
        ({"estimator": OrthogonalMatchingPursuit()}, np.ones(120), "does not support sample_weight"),
    ],
)
def test_a_wrong_call_is_named(options, weights, cause):
    with pytest.raises(cs.InputError, match=cause):
        RANSACRegressor(**options).fit(X, Y, weights)
