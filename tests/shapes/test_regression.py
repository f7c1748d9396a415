import json
import pickle

import numpy as np
import pytest
from shape_scenes import table

import consensac as cs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def predictions(fit, X):
    return X @ fit.model.coef + fit.model.intercept


def rare_categories(rng):
    levels = np.r_[rng.integers(0, 3, 560), np.repeat(np.arange(3, 8), 8)]
    return np.column_stack([rng.normal(size=600), np.eye(8)[levels]])


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


FEATURES = {
    "wild scales": lambda rng: rng.normal(size=(600, 4)) * (1e-9, 1, 1, 1e11) + (0, 0, 1e7, 0),
    "constant": lambda rng: np.column_stack([rng.normal(size=600), np.full(600, 0.1)]),
    "collinear": lambda rng: rng.normal(size=(600, 2)) @ [[1, 0, 2, 1], [0, 1, 3, 0]],
    "powers of years": lambda rng: rng.uniform(1950, 2020, (600, 1)) ** (1, 2, 3),
    "integers": lambda rng: rng.integers(0, 3, (600, 3)),
    "rare categories": rare_categories,
    "standardized categories": lambda rng: standardized(rare_categories(rng)),
}


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)
def test_awkward_features(rng, features, threshold):
    X, y, truth, _ = table(rng, 600, None, 0.2, X=features(rng))
    fit = cs.find_linear(X, y, threshold=threshold)
    assert abs(predictions(fit, X) - truth).max() < 0.15
    np.testing.assert_allclose(fit.residuals, abs(predictions(fit, X) - y), atol=1e-5)


@pytest.mark.parametrize("rows, features, outlying", [(30, 1, 0.3), (500, 1, 0.8), (1000, 10, 0.4), (1500, 100, 0.2)])
def test_any_number_of_features(rng, rows, features, outlying):
    X, y, truth, sound = table(rng, rows, features, outlying)
    fit = cs.find_linear(X, y)
    assert np.std(predictions(fit, X) - truth) < 0.05
    assert fit.inliers[sound].mean() > 0.97


@pytest.mark.parametrize("rows, features, noise", [(12, 1, 0.1), (50, 3, 3), (200, 5, 3)])
def test_without_outliers_it_is_least_squares(rng, rows, features, noise):
    X, y, _, _ = table(rng, rows, features, 0, noise)
    fit, design = cs.find_linear(X, y), np.column_stack([X, np.ones(rows)])
    best, squares = np.linalg.lstsq(design, y)[:2]
    deviations = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * squares / (rows - features - 1))
    assert fit.inliers.mean() >= 0.99
    assert (abs(np.append(fit.model.coef, fit.model.intercept) - best) < 0.6 * deviations).all()
    np.testing.assert_allclose(np.sqrt(fit.covariance.diagonal()), deviations, rtol=0.15)


def test_a_cluster_of_outlying_features_does_not_pull_the_fit(rng):
    X, y, truth, _ = table(rng, 1000, 10, 0)
    X[:400], y[:400] = rng.normal(8, 1, (400, 10)), rng.normal(-10, 1, 400)
    assert abs(predictions(cs.find_linear(X, y), X) - truth)[400:].max() < 0.1


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("copies", [[60], [600], [40, 40, 40, 40], [8000]])
def test_padding_does_not_pull_the_fit(rng, copies, threshold):
    X, y, truth, sound = table(rng, 200, 2, 0.1)
    padding = np.repeat(-np.arange(len(copies)) * 7.0, copies)
    fit = cs.find_linear(np.vstack([X, padding[:, None] * (1, 1)]), np.append(y, padding), threshold=threshold)
    assert abs(predictions(fit, X) - truth).max() < 0.06
    assert fit.inliers[:200][sound].mean() > 0.97


@pytest.mark.parametrize("noise", [0.5, 1.15, 3])
@pytest.mark.parametrize("rows, values, step", [(300, 20, 1), (300, 20, 0.1), (300, 200, 0.25), (5000, 5, 1)])
def test_rounding_makes_no_false_peak(rng, rows, values, step, noise):
    x, sound = rng.integers(0, values, rows), rng.random(rows) > 0.1
    y = np.round(2 * x + 1 + rng.normal(0, noise, rows)) + ~sound * rng.uniform(-50, 50, rows)
    fit = cs.find_linear(step * x, step * y)
    assert fit.inliers[sound].mean() > 0.98
    assert abs(predictions(fit, step * x[:, None]) / step - 2 * x - 1).max() < 0.3 * noise


def test_exact_whole_numbers_stay_exact(rng):
    x, errors = rng.integers(0, 4, 400), rng.choice([0, 0, 0, -9, 9], 400)
    assert (cs.find_linear(x, 2 * x + 1 + errors).inliers == (errors == 0)).all()


def test_missing_values_are_outliers_and_the_fit_pickles(rng):
    X, y, _, _ = table(rng, 100, None, 0, X=np.column_stack([rng.normal(size=100), np.ones(100)]))
    X[3, 1] = y[5] = np.nan
    fit = pickle.loads(pickle.dumps(cs.find_linear(X, y)))
    assert np.flatnonzero(np.isinf(fit.residuals)).tolist() == [3, 5]
    assert fit.model.coef[1] == 0
    assert fit.covariance.shape == (3, 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wild", [(1e200, 0), (3, -1e200), (1e12, 1e12)])
def test_one_wild_row_changes_nothing(rng, wild):
    x = np.arange(50.0)
    fit = cs.find_linear(np.append(x, wild[0]), np.append(2 * x + rng.normal(0, 0.1, 50), wild[1]))
    assert fit.model.coef[0] == pytest.approx(2, abs=0.005)
    assert fit.inliers.tolist() == [True] * 50 + [False]


def test_poor_data(rng):
    assert cs.find_linear(np.ones(50), rng.normal(size=50)).status == "degenerate"
    assert cs.find_linear(rng.random(300), rng.random(300), threshold=0.01).status == "no_model"
    assert cs.find_linear(rng.random((4, 6)), rng.random(4)).status == "no_model"
    assert cs.find_linear([], []).status == "no_model"
    assert cs.find_linear(range(20), np.full(20, 7)).model.intercept == pytest.approx(7)


@pytest.mark.parametrize("shape, rows, cause", [((9, 2), 8, "y must have one"), ((9, 201), 9, "1 to 200 columns")])
def test_wrong_calls(shape, rows, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.find_linear(np.ones(shape), np.ones(rows))


GROSS = {
    "stackloss": {4, 21},
    "stars_cyg": {11, 20, 30, 34},
    "phones": set(range(15, 21)),
    "wood": {4, 6, 8, 19},
    "hbk": set(range(1, 11)),
}


@pytest.mark.parametrize("name", GROSS)
def test_the_classic_tables(data, name):
    rows = np.loadtxt(data / f"tables/{name}.csv", delimiter=",", skiprows=1)
    known = json.loads((data / "tables/fits.json").read_text())[name]
    listed = set(known.get("robustbase_ltsReg_outliers_1based", range(14, 22)))
    fit = cs.find_linear(rows[:, :-1], rows[:, -1])
    assert fit
    assert GROSS[name] <= set(np.flatnonzero(~fit.inliers) + 1) <= listed
