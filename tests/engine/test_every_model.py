"""What every built-in model promises about its mathematics."""

import pickle

import numpy as np
import pytest
from model_cases import NOISE, THRESHOLD, coverage

from consensac import InputError
from consensac.api.calls import initial_parameters, prepare, search_for
from consensac.api.options import Options
from consensac.engine.callbacks import callbacks_for


@pytest.mark.parametrize("threshold", [THRESHOLD, None])
def test_finds_the_inliers(model_case, threshold):
    for seed in range(5):
        arrays, truth = model_case.scene(seed)
        fit = model_case.fit(*arrays, threshold=threshold)
        assert fit, fit
        assert not fit.inliers[~truth].any()
        assert fit.inliers[truth].mean() > 0.97
        assert 2 * NOISE < fit.threshold < 8 * NOISE
        assert fit.confidence >= 0.999


def test_residuals_agree_with_the_numpy_twin(model_case):
    arrays, truth = model_case.scene(1)
    fit = model_case.fit(*arrays, threshold=THRESHOLD)
    seen = np.isfinite(fit.residuals)
    assert seen[truth].all()
    np.testing.assert_allclose(fit.residuals[seen], model_case.twin(fit.model, *arrays)[seen], rtol=1e-5, atol=1e-5)
    assert fit.residuals.dtype == np.float64
    assert np.array_equal(fit.inliers, fit.residuals <= fit.threshold)


def test_float32_scoring_agrees_with_float64(model_case):
    search = search_for(model_case.model, model_case.scene(2)[0], Options(threshold=THRESHOLD))
    squares = search.problem.precise_squares(search.best.parameters) / search.threshold**2
    gain, inliers = search.problem.measure(search.best.parameters, search.threshold)
    assert inliers == (squares <= 1).sum()
    assert gain == pytest.approx(np.maximum(1 - squares, 0).sum(), rel=1e-4)


def test_solver_finds_the_truth_in_exact_samples(model_case):
    solved = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        problem = prepare(model_case.model.load(*model_case.exact(rng, 60)), Options(), True, 0)
        samples = rng.random((50, 60)).argsort(axis=1)[:, : problem.model.sample_size].copy()
        if regroup := problem.model.formulas.regroup:
            regroup(problem, samples, seed)
        hypotheses = problem.solve(samples)
        errors = np.array([np.median(problem.precise_squares(one)) ** 0.5 for one in hypotheses.parameters])
        solved.extend(np.isin(np.arange(50), hypotheses.origins[errors * problem.dataset.unit < 1e-2]))
    assert np.mean(solved) >= (0.98 if model_case.name == "relative-pose" else 0.99)


def test_jacobian_agrees_with_finite_differences(model_case):
    search = search_for(model_case.model, model_case.scene(3, outliers=0)[0], Options(threshold=THRESHOLD))
    problem, rng = search.problem, np.random.default_rng(0)
    for formulas in problem.model.formulas, *(problem.model.formulas.symmetric or ())[:1]:
        callbacks, size = callbacks_for(formulas), formulas.step_size

        def move(parameters, step, callbacks=callbacks):
            moved = np.empty_like(parameters)
            callbacks.move(parameters, problem.constants, step, moved)
            return moved

        def system(parameters, callbacks=callbacks, size=size):
            packed = np.empty((size + 1) * (size + 2) // 2)
            callbacks.linearize(parameters, problem.constants, problem.fine, problem.count, 1e3, 0.0, packed)
            return packed

        start = move(search.best.parameters, rng.normal(0, 1e-3, size))
        gradient = 2 * system(start)[-1 - size : -1]
        slopes = [
            (system(move(start, step))[-1] - system(move(start, -step))[-1]) / 2e-7 for step in 1e-7 * np.eye(size)
        ]
        # Where steps are projected onto valid models, only the directions that survive can be compared.
        paths = np.array([(move(start, step) - move(start, -step)) / 2e-7 for step in 1e-7 * np.eye(size)])
        valid = paths @ np.linalg.pinv(paths, 1e-4)
        np.testing.assert_allclose(valid @ slopes, valid @ gradient, atol=2e-3 * np.linalg.norm(gradient))


def test_covariance_holds_the_truth(model_case):
    assert 0.87 <= coverage(model_case, 120, THRESHOLD) <= 0.995


def test_fit_survives_pickling_and_changes_to_the_input(model_case):
    arrays, _ = model_case.scene(4)
    expected, fit = (model_case.fit(*arrays, threshold=THRESHOLD) for _ in range(2))
    for array in arrays:
        array[:] = 0
    restored = pickle.loads(pickle.dumps(fit))
    assert restored
    assert np.array_equal(restored.covariance, expected.covariance)
    assert len(repr(restored)) < 80


def test_restore_undoes_export(model_case):
    arrays, _ = model_case.scene(5)
    fit, problem = model_case.fit(*arrays), prepare(model_case.model.load(*arrays), Options(), True, 0)
    residuals = problem.residuals(initial_parameters(problem.dataset, fit.model))
    np.testing.assert_allclose(residuals, fit.residuals, rtol=1e-6, atol=1e-6)


def test_a_good_initial_model_needs_no_luck_and_a_bad_one_does_no_harm(model_case):
    (arrays, truth), other = model_case.scene(6, outliers=0.5), model_case.fit(*model_case.scene(7)[0]).model
    good = model_case.fit(*arrays, threshold=THRESHOLD).model
    for keywords in {"initial": good, "max_samples": 1}, {"initial": other}:
        fit = model_case.fit(*arrays, threshold=THRESHOLD, **keywords)
        assert fit, fit
        assert (fit.inliers == truth).mean() > 0.97


@pytest.mark.parametrize("initial", ["a model", np.ones(7), np.full((3, 3), np.nan)], ids=["text", "shape", "nan"])
def test_an_initial_model_of_another_kind_is_refused(model_case, initial):
    with pytest.raises(InputError, match="initial"):
        model_case.fit(*model_case.scene(0, outliers=0)[0], initial=initial)
