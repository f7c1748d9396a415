import json

import numpy as np
import pytest
from photo_scenes import knocked, stereo_pair, texture

import consensac as cs
from consensac.io.images import read_image, read_pixels, write_image
from consensac.vision import align_rows, match_features

LEFT, RIGHT = stereo_pair()
METHODS = [{}, {"method": "ils", "threshold": 0.5}]


def disparity(left, right):
    matches = match_features(left, right)
    return np.median(np.abs(matches.x1[:, 1] - matches.x2[:, 1]))


@pytest.mark.parametrize("options", METHODS)
def test_the_model_is_recovered_among_outliers(options):
    rng = np.random.default_rng(0)
    truth = np.array([[0.02, 1.01, -6.0], [2e-5, -1e-5, 1.0]])
    x2 = rng.uniform(0, 1000, (400, 2))
    rows = np.divide(*truth @ np.c_[x2, np.ones(400)].T)
    x1 = np.c_[x2[:, 0] + rng.uniform(0, 80, 400), rows + rng.normal(0, 0.1, 400)]
    x1[:80, 1] += rng.uniform(3, 40, 80) * rng.choice([-1, 1], 80)
    fit = cs.find(cs.models.RowAlignment(), x1, x2, **options)
    predicted = np.divide(*fit.model @ np.c_[x2, np.ones(400)].T)
    assert np.abs(predicted - rows).max() < options.get("threshold", 0.1)
    assert np.allclose(fit.residuals, np.abs(predicted - x1[:, 1]), atol=1e-6)
    assert not fit.inliers[:80].any() and fit.inliers[80:].mean() > 0.95


# Trimming stops once the mean residual is under its threshold, so it is asked for the accuracy that is checked.
# At 0.5 it may keep a false match, and whether the scene has one depends on how OpenCV rounds its pixels.
@pytest.mark.parametrize("options", [{}, {"method": "ils", "threshold": 0.15}])
def test_a_knocked_camera_is_put_back(options):
    aligned = align_rows(LEFT, knocked(RIGHT, 2, 5), **options)
    assert aligned.before > 4 and aligned.after < 0.15
    # The columns come back too, so that disparities still measure depth.
    assert np.abs(aligned.right.astype(int) - RIGHT)[30:-30, 30:-30].mean() < 3


def test_the_corrected_image_keeps_its_depth():
    right = align_rows(LEFT, knocked(RIGHT[..., 1] * np.uint16(4) + 5000)).right
    assert (right.dtype, right.ndim) == (np.uint16, 2)
    assert np.abs(right - (RIGHT[..., 1] * 4.0 + 5000))[30:-30, 30:-30].mean() < 12


def test_pairs_that_are_not_nearly_rectified_are_refused():
    assert not align_rows(LEFT, texture(3))
    turned = align_rows(LEFT, knocked(RIGHT, 60))
    assert not turned and "far from rectified" in turned.reason


def test_command(tmp_path, command):
    left, right, folder = tmp_path / "left.png", tmp_path / "right.png", tmp_path / "out"
    write_image(left, LEFT)
    write_image(right, knocked(RIGHT))
    status, text = command("align-rows", left, right, "-o", folder, "--json")
    assert status == 0 and json.loads(text)["parameters"]["a"] == pytest.approx(np.radians(1), rel=0.03)
    assert disparity(folder / "left.png", folder / "right.png") < 0.15
    assert "px after" in command("align-rows", left, right, "-o", folder)[1]
    status, text = command("align-rows", left, right, "-o", tmp_path)
    assert status == 2 and "will not write over" in text


@pytest.mark.parametrize(("dtype", "suffix"), [("uint16", ".png"), ("float32", ".tif")])
def test_command_keeps_depth(tmp_path, command, dtype, suffix):
    left, right = (image[..., 1].astype(dtype) * 4 for image in (LEFT, knocked(RIGHT)))
    write_image(tmp_path / "a.tif", left)
    write_image(tmp_path / "b.tif", right)
    assert command("align-rows", tmp_path / "a.tif", tmp_path / "b.tif", "-o", tmp_path)[0] == 0
    assert np.array_equal(read_pixels(tmp_path / f"left{suffix}"), left)
    assert read_pixels(tmp_path / f"right{suffix}").dtype == dtype


@pytest.mark.parametrize("options", METHODS)
def test_aloe(data, options):
    aligned = align_rows(data / "photos/aloeL.jpg", knocked(read_image(data / "photos/aloeR.jpg")), **options)
    assert aligned.before > 5 and aligned.after < 0.3
