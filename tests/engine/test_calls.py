"""The keywords, the kinds of array, and wrong calls."""

import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from model_cases import BY_NAME, THRESHOLD

import consensac as cs

CASE = BY_NAME["homography"]
(X1, X2), TRUTH = CASE.scene(0)
WHOLE1, WHOLE2 = X1.round(), X2.round()


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def tensor(array):
    return pytest.importorskip("torch").tensor(array, requires_grad=True)


FORMS = {
    "ints": lambda x: x.astype(np.int32),
    "float32": lambda x: x.astype(np.float32),
    "big-endian": lambda x: x.astype(">f8"),
    "objects": lambda x: x.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::2],
    "read-only": read_only,
    "list": np.ndarray.tolist,
    "opencv": lambda x: x[:, None],
    "frame": pd.DataFrame,
    "nullable frame": lambda x: pd.DataFrame(x).convert_dtypes(),
    "masked": np.ma.array,
    "tensor": tensor,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS.keys())
def test_every_kind_of_array_gives_the_same_fit(form):
    x1, x2 = WHOLE1.copy(), WHOLE2.copy()
    assert np.array_equal(cs.find_homography(form(x1), form(x2)).model, cs.find_homography(x1, x2).model)
    assert np.array_equal(x1, WHOLE1)
    assert np.array_equal(x2, WHOLE2)


def test_masked_rows_are_outliers():
    hidden = np.ma.array(X1)
    hidden[-1] = np.ma.masked
    assert cs.find_homography(hidden, X2).residuals[-1] == np.inf


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threshold": 0}, "threshold"),
        ({"threshold": -1.0}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"threshold": "3"}, "threshold"),
        ({"confidence": 1.5}, "confidence"),
        ({"max_samples": 0}, "max_samples"),
        ({"max_samples": 2.5}, "max_samples"),
        ({"time_limit": 0}, "time_limit"),
        ({"seed": "x"}, "seed"),
        ({"accept": 3}, "accept"),
        ({"method": "best"}, "method must be .*ransac"),
        ({"quality": np.ones(5)}, "quality must have one number for each of the 300"),
        ({"sampling_weights": -np.ones(300)}, "sampling_weights"),
        ({"sampling_weights": np.zeros(300)}, "sampling_weights"),
        ({"quality": np.ones(300), "sampling_weights": np.ones(300)}, "not both"),
        ({"quality": np.ones(300), "method": "msac"}, "would ignore quality"),
        ({"method": "prosac"}, "needs quality"),
    ],
)
def test_bad_options_are_named(keywords, message):
    with pytest.raises(cs.InputError, match=message):
        cs.find_homography(X1, X2, **keywords)


@pytest.mark.parametrize("x1", [X1.T, X1.astype(complex), X1.astype(str), [[1, 2], [3]], None, 3.0])
def test_bad_arrays_are_named(x1):
    with pytest.raises(cs.InputError, match="x1"):
        cs.find_homography(x1, X2)


def test_misspelt_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="treshold"):
        cs.find_homography(X1, X2, treshold=3)


def test_too_many_rows_are_refused_before_any_copy():
    endless = np.broadcast_to(np.zeros(2), (10**11, 2))
    with pytest.raises(cs.InputError, match="limit is 100,000,000"):
        cs.find_homography(endless, endless)


def test_fit_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        cs.find_homography(X1, X2).threshold = 1


def test_limits_show_in_the_confidence():
    x1, x2 = CASE.scene(0, 2000, outliers=0.9)[0]
    few = cs.find_homography(x1, x2, threshold=THRESHOLD, max_samples=50)
    assert few.samples == 50
    assert few.confidence < 0.1
    hurried = cs.find_homography(x1, x2, threshold=THRESHOLD, time_limit=1e-9)
    assert 0 < hurried.samples < 100
    assert hurried.confidence < 0.1
    assert cs.find_homography(X1, X2, confidence=1, max_samples=3000).samples == 3000


@pytest.mark.parametrize("guide", ["quality", "sampling_weights"])
def test_guidance_finds_what_uniform_sampling_misses(guide):
    (x1, x2), truth = CASE.scene(0, 1000, outliers=0.96)
    hints = truth + np.random.default_rng(0).uniform(0, 0.02, 1000)
    assert not cs.find_homography(x1, x2, max_samples=200)
    assert cs.find_homography(x1, x2, max_samples=200, **{guide: hints}).inliers[truth].mean() > 0.9


def test_only_the_order_of_quality_counts():
    quality = np.random.default_rng(0).normal(size=300)
    assert np.array_equal(*(cs.find_homography(X1, X2, quality=q).model for q in (quality, np.exp(quality))))


def test_a_reversed_ranking_still_finds_the_model():
    assert cs.find_homography(X1, X2, quality=~TRUTH, max_samples=500).inliers[TRUTH].mean() > 0.97


def test_accept_holds_for_the_final_model():
    (y1, y2), _ = CASE.scene(1, 100, outliers=0)
    minor = cs.find_homography(y1, y2).model
    fit = cs.find_homography(
        np.r_[X1, y1], np.r_[X2, y2], threshold=THRESHOLD, accept=lambda H: abs(H - minor).max() < 3
    )
    assert fit.inliers[-100:].mean() > 0.97


def test_seeds():
    def fit(seed):
        return cs.find_homography(X1, X2, method="ransac", threshold=1, seed=seed).candidate

    assert np.array_equal(fit(np.random.default_rng(5)), fit(np.random.default_rng(5)))
    assert not np.array_equal(fit(1), fit(2))
    assert not np.array_equal(fit(None), fit(None))


def test_a_large_input_is_searched_in_part_and_polished_in_full():
    (x1, x2), truth = CASE.scene(0, 200_000)
    exact = CASE.scene(0, 200_000, noise=0)[0]
    fit = cs.find_homography(x1, x2)
    assert fit.inliers[truth].mean() > 0.995
    assert CASE.twin(fit.model, *exact)[truth].mean() < 0.007


@pytest.mark.parametrize("guide", ["quality", "sampling_weights"])
def test_guidance_keeps_the_best_rows_of_a_large_input(guide):
    (x1, x2), truth = CASE.scene(0, 200_000, outliers=0.9997)
    assert cs.find_homography(x1, x2, max_samples=300, **{guide: truth}).inliers[truth].mean() > 0.95


def run(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_a_new_process_gives_the_same_bits(tmp_path):
    np.savez(tmp_path / "pair.npz", X1, X2)
    code = f"""
import sys, consensac as cs
assert not {{"numpy", "numba"}} & set(sys.modules)
import numpy as np
print(cs.find_homography(*np.load({str(tmp_path / "pair.npz")!r}).values()).model.tobytes().hex())
assert not {{"cv2", "torch", "matplotlib", "sklearn", "typer"}} & set(sys.modules)
"""
    assert run(code).strip() == cs.find_homography(X1, X2).model.tobytes().hex()


def test_every_public_name_resolves():
    assert all(getattr(cs, name) for name in dir(cs))
    assert all(getattr(cs.models, name) for name in dir(cs.models))
    with pytest.raises(AttributeError):
        _ = cs.find_nothing
