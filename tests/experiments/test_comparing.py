import math
import time
from dataclasses import replace

import numpy as np
import pytest

import consensac as cs
from consensac.cli.examples import K, example
from consensac.experiments import Pair, Summary, compare

HOMOGRAPHY = cs.models.Homography()


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def transfer(H, x1, x2):
    mapped = np.column_stack([x1, np.ones(len(x1))]) @ H.T
    return np.linalg.norm(mapped[:, :2] / mapped[:, 2:] - x2, axis=1)


def sampson(F, x1, x2):
    a, b = (np.column_stack([x, np.ones(len(x))]) for x in (x1, x2))
    return (a @ F.T * b).sum(axis=1) / np.linalg.norm(np.hstack([(a @ F.T)[:, :2], (b @ F)[:, :2]]), axis=1)


@pytest.mark.parametrize("method", ["msac", "lo+", "default"])
def test_run_i_is_the_fit_with_seed_i(pair, method):
    trial = compare(HOMOGRAPHY, [pair], [method], runs=7, confidence=0.9)["wall", method]
    fits = [cs.find_homography(*pair.arrays, threshold=2, method=method, confidence=0.9, seed=i) for i in range(7)]
    counts = [fit.inliers.sum() for fit in fits]
    assert trial.per_run["inliers"].tolist() == counts
    assert trial.per_run["inlier_percent"] == pytest.approx(np.divide(counts, 2.9))
    assert trial.per_run["samples"].tolist() == [fit.samples for fit in fits]
    assert trial.per_run["local_optimizations"].tolist() == [fit.local_optimizations for fit in fits]
    assert trial.per_run["error"] == pytest.approx([rms(transfer(fit.model, *pair.held_out)) for fit in fits])
    assert trial.inlier_probability == pytest.approx(np.mean([fit.inliers for fit in fits], axis=0))
    assert trial.summary("inliers") == pytest.approx(
        (np.mean(counts), np.std(counts, ddof=1), min(counts), max(counts), 7)
    )
    assert np.count_nonzero(trial.residuals <= trial.threshold) == np.median(counts)
    assert (trial.per_run["time_ms"] > 0).all()


class Watched(cs.parts.Uniform):
    """Notes the caller's rows of every sample, by seed and by the sample's number."""

    def __init__(self, seen):
        object.__setattr__(self, "seen", seen)

    def draw(self, search, first, count):
        samples = super().draw(search, first, count)
        rows = search.problem.input_rows[samples].tolist()
        self.seen.update({(search.key, first + index): sample for index, sample in enumerate(rows)})
        return samples


def samples_seen(pair, **keywords):
    repeated = replace(pair, arrays=tuple(np.vstack([x[:40], x]) for x in pair.arrays), ratio=None)
    seen = {name: {} for name in ("msac", "lo", "lo+", "lo'", "sprt", "default")}
    methods = {name: replace(cs.preset(name), sampler=Watched(seen[name])) for name in seen}
    return seen, compare(HOMOGRAPHY, [repeated], methods, runs=3, confidence=1, max_samples=200, **keywords)


def test_methods_see_the_same_samples_whatever_they_optimize_or_prune(pair):
    seen, result = samples_seen(pair)
    assert len(seen["msac"]) == 3 * 200
    assert all(samples == seen["msac"] for samples in seen.values())
    assert seen["msac"][0, 0] != seen["msac"][1, 0]
    assert result["wall", "lo+"].summary("local_optimizations").minimum >= 1
    assert "Pruning of rows is off in default" in result.notes[0]


def test_a_method_may_keep_its_pruning(pair):
    seen, result = samples_seen(pair, same_samples=False)
    assert seen["lo+"] == seen["msac"] != seen["default"]
    assert "different samples" in result.notes[0]


def test_a_refused_candidate_is_scored():
    noise = Pair("noise", tuple(np.random.default_rng(1).uniform(0, 500, (2, 60, 2))), threshold=2)
    trial = compare(HOMOGRAPHY, [noise], ["msac"], runs=4, max_samples=500)["noise", "msac"]
    assert trial.summary("ok_percent").maximum == 0
    assert trial.summary("inliers").minimum >= 4


@pytest.mark.parametrize("rows", [0, 3])
def test_too_few_rows_give_no_error_figure(pair, rows):
    few = replace(pair, arrays=tuple(x[:rows] for x in pair.arrays), ratio=None)
    trial = compare(HOMOGRAPHY, [few], ["lo+"], runs=2)["wall", "lo+"]
    assert trial.summary("inliers").maximum == trial.summary("error").runs == 0


class Mean:
    sample_size = 1

    def fit(self, values):
        return values.mean()

    def residuals(self, model, values):
        return abs(values - model)


def reprojection(pose, x, X):
    seen = (X @ pose.R.T + pose.t) @ K.T
    return np.linalg.norm(seen[:, :2] / seen[:, 2:] - x, axis=1)


def pose_sampson(motion, x1, x2):
    return sampson(np.linalg.inv(K).T @ motion.E @ np.linalg.inv(K), x1, x2)


@pytest.mark.parametrize(
    ("kind", "model", "keys", "residuals"),
    [
        ("fundamental", cs.models.Fundamental(), "x1 x2", sampson),
        ("relative-pose", cs.models.RelativePose(K), "x1 x2", pose_sampson),
        ("absolute-pose", cs.models.AbsolutePose(K), "x X", reprojection),
        ("plane", cs.models.Plane(), "points", lambda plane, points: points @ plane.normal + plane.offset),
        ("linear", cs.models.Linear(), "X y", lambda line, X, y: X @ line.coef + line.intercept - y),
        ("linear", Mean(), "y", lambda mean, y: y - mean),
    ],
)
def test_the_error_is_the_models_own_residual_on_the_held_out_rows(kind, model, keys, residuals):
    given = [example(kind)[key] for key in keys.split()]
    arrays, held_out = tuple(array[2:] for array in given), tuple(array[:2] for array in given)
    error = compare(model, [Pair("p", arrays, held_out, 0.5)], ["msac"], runs=1)["p", "msac"].summary("error").mean
    fit = cs.find(model, *arrays, method="msac", threshold=0.5)
    assert error == pytest.approx(rms(residuals(fit.candidate, *held_out)), rel=1e-5)


def test_stability_plots():
    probability = np.array([0, 1, 0.3, 1, 0.95, 0])
    trial = cs.experiments.Trial("p", "m", {}, np.arange(6), probability, np.zeros(6), 1)
    assert trial.stability_profile.tolist() == [1, 1, 0.95, 0.3, 0, 0]
    assert trial.stability_histogram.tolist() == [2, 0, 0, 1, 0, 0, 0, 0, 0, 3]


def test_a_summary_counts_the_runs_that_have_a_value():
    assert Summary.of(np.array([1, np.nan, 3, np.inf])) == pytest.approx((2, math.sqrt(2), 1, 3, 2))


def test_thresholds(pair):
    def used(pair, **keywords):
        return compare(HOMOGRAPHY, [pair], ["default"], runs=1, **keywords)["wall", "default"].threshold

    assert [used(pair), used(pair, threshold=3), used(pair, threshold_scale=1.25)] == [2, 3, 2.5]
    assert used(replace(pair, threshold=None)) == cs.find_homography(*pair.arrays).threshold


def test_guided_samplers_go_by_the_ratio(pair):
    result = compare(HOMOGRAPHY, [pair], ["prosac", "guided"], runs=1)
    for method, guide in ("prosac", {"quality": -pair.ratio}), ("guided", {"sampling_weights": 1 - pair.ratio}):
        fit = cs.find_homography(*pair.arrays, threshold=2, method=method, **guide)
        assert np.array_equal(result["wall", method].residuals, fit.residuals)


def test_each_sweep_changes_its_setting(pair):
    sweeps = {"threshold": [4, 0.5], "inlier_limit": [2], "ratio": [0.5, 0.9]}
    result = compare(HOMOGRAPHY, [pair], ["msac", "lo+"], runs=1, sweeps=sweeps)

    def residuals(keep=slice(None), threshold=2, method="lo+"):
        return cs.find_homography(*(x[keep] for x in pair.arrays), threshold=threshold, method=method).residuals

    limited = replace(cs.preset("lo+"), optimizer=cs.parts.InnerRansac(inlier_limit=2))
    expected = {
        "threshold": {0.5: residuals(threshold=0.5), 4: residuals(threshold=4)},
        "inlier_limit": {2: residuals(method=limited), math.inf: residuals(method="lo")},
        "ratio": {cut: residuals(pair.ratio < cut) for cut in (0.5, 0.9)},
    }
    for setting, by_value in expected.items():
        trials = result.sweep(setting, "wall")["lo+"]
        assert [trial.value for trial in trials] == list(by_value)
        assert all(np.array_equal(trial.residuals, by_value[trial.value]) for trial in trials)
    assert list(result.sweep("inlier_limit", "wall")) == ["lo+"]
    assert np.array_equal(result.sweep("ratio", "wall")["msac"][0].rows, np.flatnonzero(pair.ratio < 0.5))


def test_waiting_for_the_processor_is_noted(pair, monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr(time, "perf_counter", lambda: 1000.0 * next(clock))
    assert "Times are unreliable" in compare(HOMOGRAPHY, [pair], ["msac"], runs=1).notes[-1]


@pytest.mark.parametrize(
    ("changes", "methods", "keywords", "cause"),
    [
        ({}, [], {}, "at least one method"),
        ({}, ["msac", "msac"], {}, "msac is given 2 times"),
        ({}, ["msak"], {}, "msak"),
        ({}, [cs.Method()], {}, "labels"),
        ({}, ["msac"], {"runs": 0}, "runs must be"),
        ({}, ["msac"], {"threshold": 0}, "threshold must be"),
        ({}, ["msac"], {"sweeps": {"sigma": None}}, "cannot sweep"),
        ({}, ["msac"], {"sweeps": {"threshold": [1, -1]}}, "above zero"),
        ({}, ["msac"], {"sweeps": {"ratio": [2]}}, "at most 1"),
        ({}, ["msac"], {"sweeps": {"inlier_limit": None}}, "none of the methods"),
        ({"ratio": None}, ["msac"], {"sweeps": {"ratio": None}}, "wall: a ratio cut needs"),
        ({"ratio": None}, ["prosac"], {}, "wall: a guided sampler needs"),
        ({"threshold": None}, ["msac"], {"threshold_scale": 2}, "no threshold to scale"),
        ({"held_out": (np.ones((3, 2)),)}, ["msac"], {}, "same arrays"),
        ({"held_out": (np.ones((3, 2)), np.full((3, 2), np.nan))}, ["msac"], {}, "finite"),
        ({"arrays": (np.ones((3, 2)), np.ones((4, 2)))}, ["msac"], {}, "equally many rows"),
    ],
)
def test_wrong_calls(pair, changes, methods, keywords, cause):
    with pytest.raises(cs.InputError, match=cause):
        compare(HOMOGRAPHY, [replace(pair, **changes)], methods, **keywords)


def test_the_thesis_pairs(data):
    pairs = cs.experiments.read_pairs(data / "two_view" / "kusvod2", data / "images" / "kusvod2")
    assert (len(pairs), sum(bool(pair.images) for pair in pairs)) == (16, 4)
    head = [pair for pair in pairs if pair.name == "head"]
    result = compare(cs.models.Fundamental(), head, ["msac", "lo+"], runs=50, confidence=0.95, threshold_scale=1.5)
    assert result["head", "lo+"].summary("inliers").mean == pytest.approx(77, rel=0.02)
    assert result["head", "lo+"].summary("error").mean < result["head", "msac"].summary("error").mean
