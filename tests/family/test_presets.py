"""What every named method promises."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from family.family_scenes import OwnLine, guide_for, line_points, matches, varied

import consensac as cs
from consensac import models, parts
from consensac.api.presets import presets, resolve_method
from consensac.cli import main
from consensac.cli.examples import INLIERS, K, T, example

NAMES = [name for name in presets() if name != "default"]
SAMPLING = [name for name in NAMES if name != "ils"]
MODELS = {
    "homography": (models.Homography("sampson"), "x1", "x2"),
    "fundamental": (models.Fundamental(), "x1", "x2"),
    "relative-pose": (models.RelativePose(K), "x1", "x2"),
    "absolute-pose": (models.AbsolutePose(K), "x", "X"),
    "camera": (models.Camera(), "x", "X"),
    "rotation": (models.Rotation(K), "x1", "x2"),
    "translation": (models.Transform("translation"), "src", "dst"),
    "similarity": (models.Transform("similarity"), "src", "dst"),
    "line": (models.Line(), "points"),
    "plane": (models.Plane(), "points"),
    "circle": (models.Circle(), "points"),
    "ellipse": (models.Ellipse(), "points"),
    "cylinder": (models.Cylinder(), "points"),
    "linear": (models.Linear(), "X", "y"),
    "own": (OwnLine(), "points"),
}
ONLY_FOR = {"degensac": {"fundamental"}, "qdegsac": {"homography", "fundamental", "camera"}}
ONLY_FOR["covransac"] = set(MODELS) - {"own"}


def fit_with(method, model, *arrays, **keywords):
    return cs.find(model, *arrays, method=method, **guide_for(resolve_method(method), len(arrays[0])), **keywords)


@pytest.mark.parametrize("kind", MODELS)
def test_every_method_fits_every_model_or_refuses_it(kind):
    model, *keys = MODELS[kind]
    arrays = [example("line" if kind == "own" else kind)[key] for key in keys]
    if kind == "cylinder":  # estimated normals are too rough for a model straight from a sample
        arrays.append((arrays[0] - T) * [1, 1, 0])
    threshold = 2 * cs.find(model, *arrays).threshold
    for name in SAMPLING:
        if kind not in ONLY_FOR.get(name, MODELS):
            with pytest.raises(cs.InputError, match=r"DEGSAC|DEGENSAC|derivatives"):
                fit_with(name, model, *arrays)
            continue
        for given in threshold, None:
            fit = fit_with(name, model, *arrays, threshold=given, max_samples=600)
            assert fit, (name, given, fit.reason)
            # A minimal sample of neighbours gives a rough model, and plain NAPSAC does not refine it.
            assert fit.inliers[:INLIERS].mean() > (0.15 if name == "napsac" else 0.7), (name, given)
            assert fit.inliers[INLIERS:].mean() < 0.3, (name, given)


@pytest.mark.parametrize("name", NAMES)
def test_the_size_of_a_block_changes_nothing(name, monkeypatch):
    x1, x2 = matches(inliers=100, on_plane=70)
    for seed in range(3):
        outcomes = []
        for block in 1, 7, 32, 1000:
            verifier = copy.copy(cs.preset(name).verifier)
            object.__setattr__(verifier, "block", verifier.block or block)
            fit = fit_with(
                replace(cs.preset(name), verifier=verifier),
                models.Fundamental(),
                x1,
                x2,
                threshold=1.0,
                max_samples=1500,
                seed=seed,
            )
            outcomes.append((fit.samples, fit.local_optimizations, fit.confidence, fit.residuals.tobytes()))
        assert len(set(outcomes)) == 1


@pytest.mark.parametrize("name", NAMES)
def test_noise_gives_no_model(name):
    x1, x2 = np.random.default_rng(1).uniform(0, 800, (2, 150, 2))
    for threshold in 2.0, None:
        assert not fit_with(name, models.Fundamental(), x1, x2, threshold=threshold, max_samples=500)


@pytest.mark.parametrize("name", NAMES)
def test_awkward_rows(name):
    x1, x2 = matches(60, 60, noise=0.0)
    for count in 0, 6, 7:
        assert fit_with(name, models.Fundamental(), x1[:count], x2[:count], max_samples=100).status == "no_model"
    assert not fit_with(name, models.Fundamental(), x1[[0] * 30], x2[[0] * 30], max_samples=100)
    x2[0], x2[1] = np.nan, 1e12
    for threshold in 0.01, None:
        fit = fit_with(name, models.Fundamental(), x1, x2, threshold=threshold, max_samples=300)
        assert fit.inliers[2:].all() and not fit.inliers[0], threshold


def test_a_method_refuses_a_guide_that_it_would_ignore():
    x1, x2 = matches()
    with pytest.raises(cs.InputError, match="would ignore quality"):
        cs.find_fundamental(x1, x2, method="msac", quality=np.ones(200))
    with pytest.raises(cs.InputError, match="needs quality"):
        cs.find_fundamental(x1, x2, method="prosac")
    with pytest.raises(cs.InputError, match=r"one of default, ransac.*'lo-ransac'"):
        cs.find_fundamental(x1, x2, method="lo-ransac")


@pytest.mark.parametrize(
    ("part", "settings"),
    [
        (parts.Napsac, {"share": 0}),
        (parts.Likelihood, {"mixing": 1}),
        (parts.LeastQuantile, {"quantile": 0}),
        (parts.Pretest, {"rows": 0}),
        (parts.BailOut, {"risk": 1}),
        (parts.Preemptive, {"rows": 100}),
        (parts.InnerRansac, {"inlier_limit": 0}),
        (parts.Trimming, {"until": "median"}),
        (parts.FixedCount, {"samples": -1}),
    ],
)
def test_a_bad_setting_is_named(part, settings):
    with pytest.raises(cs.InputError, match=next(iter(settings))):
        part(**settings)


@pytest.mark.parametrize(
    "method",
    [
        varied("msac", stopping=parts.Thorough()),
        varied("msac", stopping=parts.ProgressiveStopping()),
        varied("preemptive", score=parts.LeastQuantile()),
    ],
)
def test_parts_that_do_not_go_together_say_so(method):
    with pytest.raises(cs.InputError, match=r"Thorough|Progressive|Preemptive"):
        cs.find_line(line_points(), method=method)


@pytest.mark.parametrize("name", ["lo+", "lmeds", "sprt", "magsac++"])
def test_a_score_works_in_the_default_method_too(name):
    fit = cs.find_line(line_points(inliers=140), method=cs.Method(score=cs.preset(name).score))
    assert fit.inliers[:140].mean() > 0.95 and fit.inliers[140:].mean() < 0.1


def test_a_fit_with_the_sampson_error_pickles():
    fit = cs.find(models.Homography(error="sampson"), *matches(on_plane=120), method="lo+")
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).covariance, fit.covariance)


def test_the_default_method_imports_no_other():
    script = "import sys, consensac as cs; cs.preset('default'); print('consensac.parts' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_the_command_lists_parts_and_papers(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["methods"])
    listing = capsys.readouterr().out
    assert [line.split()[0] for line in listing.splitlines()[::2]] == list(presets())
    assert "InnerRansac(inlier_limit=7)" in listing and "Capel 2005" in listing


@pytest.mark.parametrize("name", ["ransac", "msac", "gold"])
def test_repeated_rows_do_not_shrink_an_automatic_threshold(name):
    rng = np.random.default_rng(0)
    x1 = rng.uniform(0, 640, (200, 2))
    x2 = 0.9 * x1 + 30 + rng.normal(0, 0.5, x1.shape)
    x2[:40] = rng.uniform(0, 640, (40, 2))
    rows = np.r_[np.arange(200), np.arange(200), np.arange(0, 200, 3)]
    for seed in range(10):
        fit = cs.find_homography(x1[rows], x2[rows], method=name, seed=seed)
        assert fit.status == "ok"
        assert fit.inliers[40:200].mean() > 0.8
