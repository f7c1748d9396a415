"""`sigma=`: rows that differ in noise."""

import numpy as np
import pytest
from model_cases import BY_NAME, NOISE

import consensac as cs
from consensac.api.presets import presets


def uneven_scene(case, seed=0, rows=300):
    """Noise that varies twentyfold. The outliers come first, and keep clear of the noisiest rows."""
    rng = np.random.default_rng(seed + 1)
    arrays, sound = case.scene(seed, rows, noise=0, clearance=30)
    sigma = NOISE * np.exp(rng.uniform(-2, 1, rows))
    for index in case.noisy:
        arrays[index] = arrays[index] + (rng.normal(size=arrays[index].shape).T * sigma).T
    return arrays, sound, sigma


def test_every_model_keeps_its_noisy_rows_and_gains_from_its_precise_ones(model_case):
    arrays, sound, sigma = uneven_scene(model_case)
    fit = model_case.fit(*arrays, sigma=sigma)
    assert fit and not fit.inliers[~sound].any() and fit.inliers[sound].mean() > 0.97
    assert fit.sigma == pytest.approx(1, abs=0.15) and 2.5 < fit.threshold < 6
    np.testing.assert_allclose(fit.residuals[sound], (model_case.twin(fit.model, *arrays) / sigma)[sound], atol=1e-3)
    assert np.trace(fit.covariance) < 0.6 * np.trace(model_case.fit(*arrays, threshold=12 * NOISE).covariance)

    scaled = model_case.fit(*arrays, sigma=1024 * sigma)
    assert np.array_equal(scaled.inliers, fit.inliers) and scaled.threshold == pytest.approx(fit.threshold / 1024)
    given = model_case.fit(*arrays, sigma=sigma, threshold=5)
    assert given.threshold == 5 and np.array_equal(given.inliers, sound)


def test_qdegsac_refuses_it():
    arrays, _, sigma = uneven_scene(BY_NAME["fundamental"])
    with pytest.raises(cs.InputError, match="no sigma"):
        cs.find_fundamental(*arrays, sigma=sigma, method="qdegsac")


@pytest.mark.parametrize("method", [name for name in presets() if name != "qdegsac"])
def test_every_other_preset_honours_it(method):
    case = BY_NAME["fundamental" if method == "degensac" else "homography"]
    arrays, sound, sigma = uneven_scene(case)
    guide = {"guided": "sampling_weights", "prosac": "quality"}.get(method)
    keywords = {"sigma": sigma, "threshold": 5, "method": method} | ({guide: 1 / sigma} if guide else {})
    fit = case.fit(*arrays, **keywords)
    assert fit and not fit.inliers[~sound].any() and fit.inliers[sound].mean() > 0.5  # some never refine
    np.testing.assert_allclose(fit.residuals, case.twin(fit.model, *arrays) / sigma, atol=1e-3)


def test_a_calibration_with_relative_noise_keeps_its_sound_rows():
    x, exact = np.geomspace(1, 1000, 30), 0
    for seed in range(50):
        y = np.random.default_rng(seed).normal(0.05 * x, 0.001 * x)
        y[seed % 30] *= 1.3
        fit = cs.find_linear(x, y, sigma=x)
        assert not fit.inliers[seed % 30] and fit.inliers.sum() >= 27
        exact += fit.inliers.sum() == 29
    assert exact >= 45


def test_each_of_several_instances_honours_it():
    rng = np.random.default_rng(0)
    x, sigma, which = rng.uniform(0, 100, 400), np.exp(rng.uniform(-4, -1, 400)), np.arange(400) < 250
    points = np.c_[x, rng.normal(np.where(which, 0, 50), sigma)]
    for threshold in None, 4:
        found = cs.find_multiple(cs.models.Line(), points, sigma=sigma, threshold=threshold)
        assert len(found.fits) == 2 and np.mean(found.labels == np.where(which, 1, 2)) > 0.98
        assert all(fit.sigma == pytest.approx(1, abs=0.2) for fit in found.fits)


@pytest.mark.parametrize("name", ["homography", "fundamental", "affine-fundamental"])
def test_two_view_selection_honours_it(name):
    arrays, sound, sigma = uneven_scene(BY_NAME[name])
    selection = cs.select_two_view(*arrays, sigma=sigma)
    assert selection.name == name.replace("-", "_") and np.mean(selection.fit.inliers == sound) > 0.97
    assert selection.fit.sigma == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_the_ground_honours_it(unit):
    rng = np.random.default_rng(0)
    sigma, floor = 0.01 * np.exp(rng.uniform(-2, 1, 3000)), np.arange(3000) < 1000
    points = np.c_[rng.uniform(0, 10, (3000, 2)), rng.normal(np.where(floor, 0, 3), sigma)]
    fit = cs.find_plane(points, ground=(0, 0, 1), sigma=sigma * unit)
    assert np.mean(fit.inliers == floor) > 0.99
    np.testing.assert_allclose(fit.residuals, abs(points @ fit.model.normal + fit.model.offset) / (sigma * unit))


def test_a_missing_sigma_leaves_its_row_out_and_a_wrong_one_is_refused():
    x, sigma = np.arange(20.0), np.ones(20)
    sigma[[3, 4]] = np.nan, np.inf
    for fit in cs.find_linear(x, 2 * x, sigma=sigma), cs.find_curve(lambda x, a: a * x, x, 2 * x, 1, sigma=sigma):
        assert np.flatnonzero(~fit.inliers).tolist() == [3, 4]
    for wrong, message in (x, "above zero"), (x - 99, "above zero"), (x[:5], "each of the 20"), (np.eye(20), "shape"):
        with pytest.raises(cs.InputError, match=message):
            cs.find_linear(x, 2 * x, sigma=wrong)
