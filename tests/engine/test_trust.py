"""Awkward data, with default settings, for every model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from model_cases import NOISE, THRESHOLD, noise_kinds

import consensac as cs

either_threshold = pytest.mark.parametrize("threshold", [THRESHOLD, None])


@either_threshold
def test_noise_gives_no_model(model_case, threshold):
    if model_case.name == "linear":
        pytest.skip("an unrelated response is a valid flat fit")
    rng = np.random.default_rng(0)
    problems = [
        kind(model_case, rng, rows) for kind in noise_kinds(model_case) for rows in (20, 20, 50, 200, 1000, 20_000)
    ]
    fits = [model_case.fit(*arrays, threshold=threshold, max_samples=1000) for arrays in problems]
    assert not any(fits)
    assert all(fit.model is None for fit in fits)
    assert not any(fit.inliers.any() for fit in fits if fit.status == "no_model")


@either_threshold
def test_few_rows(model_case, threshold):
    size = model_case.sized.sample_size
    arrays, _ = model_case.scene(0, outliers=0, noise=0)
    for rows in range(size + 1):
        fit = model_case.fit(*(array[:rows] for array in arrays), threshold=threshold)
        assert fit.status == "no_model"
        assert ("minimal" if rows == size else "too few") in fit.reason
        assert fit.residuals.shape == fit.inliers.shape == (rows,)
    assert fit.candidate is not None
    assert fit.residuals.max() < 1e-3
    for seed in range(5):
        fit = model_case.fit(*model_case.scene(seed, size + 4, outliers=0, noise=0)[0], threshold=threshold)
        assert fit, fit
        assert fit.inliers.all()


@either_threshold
def test_rows_that_are_not_finite_are_outliers(model_case, threshold):
    arrays, truth = model_case.scene(0)
    arrays[0][-1], arrays[model_case.noisy[-1]][-2], arrays[0][-3, 0] = np.nan, np.inf, -np.inf
    fit = model_case.fit(*arrays, threshold=threshold)
    assert np.isposinf(fit.residuals[-3:]).all()
    assert np.array_equal(fit.inliers[:-3], model_case.fit(*(a[:-3] for a in arrays), threshold=threshold).inliers)
    assert fit.inliers[truth].mean() > 0.95


@either_threshold
@pytest.mark.parametrize(("offset", "scale"), [(5e6, 1), (0, 1e-6), (0, 1e3)])
def test_units_and_origin_do_not_matter(model_case, threshold, offset, scale):
    arrays, _ = model_case.scene(0)
    movable = range(len(arrays)) if model_case.movable is None else model_case.movable
    changed = [array * scale + offset if index in movable else array for index, array in enumerate(arrays)]
    unit = scale if model_case.noisy[-1] % len(arrays) in movable else 1
    plain, fit = (
        model_case.fit(*arrays, threshold=threshold),
        model_case.fit(*changed, threshold=threshold and threshold * unit),
    )
    assert np.array_equal(fit.inliers, plain.inliers)
    assert fit.threshold == pytest.approx(plain.threshold * unit, rel=1e-3)


@either_threshold
def test_one_wild_row_costs_the_others_nothing(model_case, threshold):
    arrays, _ = model_case.scene(0)
    plain = model_case.fit(*arrays, threshold=threshold)
    for array in arrays:
        array[0] = 1e12
    assert np.array_equal(model_case.fit(*arrays, threshold=threshold).inliers, plain.inliers)


def test_exact_data_with_outliers(model_case):
    arrays, truth = model_case.scene(0, noise=0)
    for threshold in (None, 1e-6):
        fit = model_case.fit(*arrays, threshold=threshold)
        assert np.array_equal(fit.inliers, truth)
        assert fit.threshold < 1e-3


@pytest.mark.parametrize("noise", [1e-4, 0.05, 3])
def test_threshold_follows_the_noise(model_case, noise):
    fit = model_case.fit(*model_case.scene(0, noise=noise)[0])
    assert 2 * noise < fit.threshold < 8 * noise


@pytest.mark.parametrize("outliers", [0, 0.2])
def test_threshold_grows_to_meet_much_noise(model_case, outliers):
    noise = (
        8
        if model_case.name.endswith("motion") or model_case.name in ("ellipse", "fundamental", "relative-pose")
        else 16
    )
    for seed in range(3):
        arrays, truth = model_case.scene(seed, outliers=outliers, noise=noise)
        fit = model_case.fit(*arrays, max_samples=3000)
        assert fit.inliers[truth].mean() > 0.95, (seed, fit)
        assert fit.threshold < 8 * noise


def test_noise_on_a_lattice_gives_no_model(model_case):
    if model_case.movable is not None or not noise_kinds(model_case):
        pytest.skip("not plain coordinates")
    for seed in range(4):
        rng = np.random.default_rng(seed)
        assert not model_case.fit(
            *(rng.integers(0, 40, (300, side.width)) for side in model_case.sized.sides), max_samples=2000
        )


def test_whole_numbers(model_case):
    arrays, truth = model_case.scene(0, noise=0)
    for index in model_case.noisy:
        arrays[index] = arrays[index].round().astype(int)
    fit = model_case.fit(*arrays)
    assert fit.inliers[truth].mean() > 0.99
    assert not fit.inliers[~truth].any()


@either_threshold
def test_coincident_points_are_degenerate(model_case, threshold):
    if model_case.name.startswith("translation"):
        pytest.skip("one point does fix a translation")
    arrays, _ = model_case.scene(0, outliers=0, noise=0)
    fit = model_case.fit(*(np.repeat(array[:1], 50, axis=0) for array in arrays), threshold=threshold)
    assert fit.status == "degenerate", fit


@pytest.mark.parametrize("jitter", [0, NOISE])
def test_many_matches_to_one_point_count_once(model_case, jitter):
    if model_case.model.nature is not cs.models.Nature.MATCHES:
        pytest.skip("no matches")
    for seed in range(5):
        arrays, truth = model_case.scene(seed, 200, outliers=0.5)
        arrays[model_case.noisy[-1]][:80] = arrays[model_case.noisy[-1]][0]
        target = arrays[model_case.noisy[-1]][:80]
        target += np.random.default_rng(seed).normal(0, jitter, target.shape)
        fit = model_case.fit(*arrays)
        assert fit.inliers[truth].mean() > 0.95
        assert fit.threshold < 8 * NOISE


def test_same_seed_same_result_from_four_threads(model_case):
    arrays, _ = model_case.scene(0, outliers=0.5)
    expected = model_case.fit(*arrays, seed=7)
    with ThreadPoolExecutor(4) as pool:
        for fit in pool.map(lambda _: model_case.fit(*arrays, seed=7), range(8)):
            assert np.array_equal(fit.residuals, expected.residuals)


def test_wrong_shapes_name_the_argument(model_case):
    arrays, _ = model_case.scene(0)
    name = {"linear": "X", "polynomial": "x", "one-focal-motion": "x1"}.get(model_case.name) or model_case.sized.sides[
        0
    ].name
    with pytest.raises(cs.InputError, match=f"{name} must have shape"):
        model_case.fit(np.zeros((300, 5, 2)), *arrays[1:])
    if len(arrays) > 1:
        with pytest.raises(cs.InputError, match="299"):
            model_case.fit(arrays[0][:-1], *arrays[1:])
