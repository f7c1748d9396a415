import json

import cv2
import numpy as np
import pytest
from photo_scenes import stereo_pair, texture

from consensac.errors import InputError
from consensac.io.images import read_image, read_pixels, write_image
from consensac.io.matches import read_matches
from consensac.vision import detect_features, match_features, match_images
from consensac.vision.matching import nearest_with_ratio
from consensac.vision.planar import corners, transfer
from consensac.vision.tracking import overlap
from consensac.vision.warping import warp

PICTURE = texture(0, (320, 240))
TRUTH = {
    "translation": [[1, 0, 21.5], [0, 1, -9], [0, 0, 1]],
    "rigid": [[0.96, -0.28, 40], [0.28, 0.96, -30], [0, 0, 1]],
    "similarity": [[0.7, -0.4, 90], [0.4, 0.7, -20], [0, 0, 1]],
    "affine": [[0.9, 0.2, 5], [-0.1, 0.8, 30], [0, 0, 1]],
    "homography": [[0.9, 0.1, 15], [-0.1, 1, 20], [6e-4, -2e-4, 1]],
}


def warped(model):
    return cv2.warpPerspective(PICTURE, np.array(TRUTH[model], float), (320, 240))


def test_nearest_neighbours_equal_the_obvious_ones():
    descriptors = np.random.default_rng(0).random((300, 128), np.float32)
    queries, candidates = np.split(descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True), [100])
    distances = np.linalg.norm(queries[:, None] - candidates, axis=2)
    nearest, ratio = nearest_with_ratio(queries, candidates)
    assert np.array_equal(nearest, distances.argmin(axis=1))
    assert np.allclose(ratio, np.divide(*np.sort(distances, axis=1).T[:2]), atol=1e-4)


@pytest.mark.parametrize("max_pixels", [1e6, 20_000])
def test_points_are_in_full_size_pixels_with_centres_at_integers(max_pixels):
    matches = match_features(
        *(detect_features(image, max_pixels=max_pixels) for image in (PICTURE, PICTURE[::-1, ::-1]))
    )
    assert matches.size1 == (320, 240)
    assert np.allclose(np.median(matches.x1 + matches.x2, axis=0), [319, 239], atol=0.1)


def test_filtered_and_unfiltered_matches():
    first, second = detect_features(PICTURE), detect_features(warped("affine"))
    assert len(match_features(first, second, max_ratio=None)) == len(first)
    strict = match_features(first, second, max_ratio=0.6)
    assert strict.ratio.max() < 0.6 and len(np.unique(strict.x2, axis=0)) == len(strict) > 50


@pytest.mark.parametrize(("model", "guided"), [*((model, False) for model in TRUTH), ("homography", True)])
def test_each_model_is_recovered(model, guided):
    pair = match_images(PICTURE, warped(model), model, guided=guided)
    points = corners((320, 240))
    assert pair.name == model
    assert np.abs(transfer(pair.fit.model, points) - transfer(np.array(TRUTH[model]), points)).max() < 0.6


@pytest.mark.parametrize("method", ["ransac", "prosac"])
def test_methods_with_their_own_samplers_run(method):
    assert match_images(PICTURE, warped("homography"), "homography", method=method, threshold=2).fit.inliers.sum() > 100


def test_auto_names_what_the_pair_supports():
    assert match_images(PICTURE, warped("homography")).name == "homography"
    assert "fundamental" in match_images(*stereo_pair()).name
    for other in (texture(5, (320, 240)), np.zeros((50, 50))):
        pair = match_images(PICTURE, other)
        assert not pair and pair.name is None and pair.reason


@pytest.mark.parametrize("options", [{"model": "plane"}, {"max_ratio": 8}, {"max_features": 0}])
def test_wrong_calls(options):
    with pytest.raises(InputError):
        match_images(PICTURE, PICTURE, **options)


def test_command(tmp_path, command):
    names = "a", "b", "other", "left", "right"
    a, b, other, left, right = paths = [tmp_path / f"{name}.png" for name in names]
    for path, image in zip(paths, (PICTURE, warped("homography"), texture(5), *stereo_pair()), strict=True):
        write_image(path, image)
    plot, table = tmp_path / "plot.png", tmp_path / "matches.csv"
    status, text = command("match", a, b, "--json", "--plot", plot, "--matches", table, "--threshold", 2)
    record = json.loads(text)
    assert (status, record["kind"], record["threshold"]) == (0, "homography", 2)
    assert len(read_matches(table).ratio) == record["rows"] and read_image(plot).std() > 10
    assert command("match", left, right, "--model", "fundamental", "--plot", plot)[0] == 0
    status, text = command("match", a, other, "--plot", plot)
    assert status == 1 and text.startswith("no model")
    status, text = command("match", a, table)
    assert status == 2 and "matches.csv is not a readable image" in text
    assert command("match", a, b, "--plot", b)[0] == 2


@pytest.mark.parametrize(("dtype", "low", "span"), [("uint16", 100, 500), ("uint16", 40_000, 300), ("uint8", 20, 12)])
def test_a_faint_image_with_a_hot_pixel_is_matched(dtype, low, span):
    faint = (low + PICTURE[..., 1] / 255 * span).astype(dtype)
    first, second = faint[:, :280].copy(), faint[:, 40:].copy()
    clean = match_images(first, second, "translation").fit
    first[7, 9] = second[7, 9] = np.iinfo(dtype).max
    fit = match_images(first, second, "translation").fit
    assert np.allclose(fit.model[:2, 2], [-40, 0], atol=0.1)
    assert fit.inliers.sum() > max(200, 0.95 * clean.inliers.sum())


def test_warp_command_keeps_depth_and_draws_an_overlay(tmp_path, command):
    first, second, out, overlay = (tmp_path / name for name in ("a.png", "b.tif", "on a.tif", "on a-overlay.png"))
    write_image(first, PICTURE)
    write_image(second, warped("homography")[..., 1] * np.uint16(3) + 20_000)
    status, text = command("match", first, second, "--warp", out, "--json")
    record, image = json.loads(text), read_pixels(out)
    assert (status, record["warped"], record["overlay"]) == (0, str(out), str(overlay))
    assert (image.dtype, image.shape) == (np.uint16, (240, 320)) and 0.7 < np.mean(image > 0) < 1
    assert np.median(np.abs(image - (PICTURE[..., 1] * 3.0 + 20_000))[image > 0]) <= 3
    drawn = read_image(overlay)
    assert np.median(np.abs(drawn[200:-200, 300:-300, 0].astype(int) - drawn[200:-200, 300:-300, 1])) < 20
    assert f"wrote {out} and {overlay}" in command("match", first, second, "--warp", out)[1]
    for options, cause in [
        (["--warp", tmp_path / "out.jpg"], "16-bit"),
        (["--warp", second], "will not write over"),
        (["--warp", out, "--plot", overlay], "another name"),
    ]:
        status, text = command("match", first, second, *options)
        assert status == 2 and cause in text


def test_warp_command_writes_nothing_without_a_transform(tmp_path, command):
    left, right, other = paths = [tmp_path / f"{name}.png" for name in ("left", "right", "other")]
    for path, image in zip(paths, (*stereo_pair(), texture(5)), strict=True):
        write_image(path, image)
    status, text = command("match", left, right, "--warp", tmp_path / "out.png")
    assert status == 2 and "choose the model 'homography'" in text
    assert command("match", left, other, "--warp", tmp_path / "out.png")[0] == 1
    assert set(tmp_path.iterdir()) == set(paths)


def test_another_channel_follows_the_warp():
    pair = match_images(PICTURE, warped("similarity"), "similarity")
    channel = np.tile(np.arange(320, dtype=np.float32), (240, 1))
    channel[100, 100] = np.nan
    image, mask = pair.warp(channel)
    points = np.argwhere(mask)[:, ::-1]
    assert image.dtype == np.float32 and np.array_equal(np.isfinite(image), mask)
    assert np.abs(image[mask] - transfer(np.array(TRUTH["similarity"]), points)[:, 0]).max() < 1
    with pytest.raises(InputError, match="size"):
        pair.warp(channel[:100])


def test_what_lies_behind_the_camera_is_not_warped():
    # Past the column 50 both the depth and the position change sign, and so land in the image again.
    _, mask = warp(PICTURE, np.array([[-1.0, 0, 50], [0, -1, 20], [-0.02, 0, 1]]), (100, 40))
    assert mask[:20, :40].all() and not mask[:, 50:].any()


def test_graffiti_against_its_ground_truth(data):
    storage = cv2.FileStorage(str(data / "photos/H1to3p.xml"), cv2.FILE_STORAGE_READ)
    truth = storage.getFirstTopLevelNode().mat()
    pair = match_images(data / "photos/graf1.png", data / "photos/graf3.png", "homography")
    points = overlap(pair.matches.size1, pair.matches.size2, truth)
    assert np.linalg.norm(transfer(pair.fit.model, points) - transfer(truth, points), axis=1).mean() < 2


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("images/homogr/boatA.png", "images/homogr/boatB.png", ["homography"]),
        ("photos/aloeL.jpg", "photos/aloeR.jpg", ["fundamental", "affine_fundamental"]),
        ("photos/graf1.png", "photos/box.png", [None]),
    ],
)
def test_auto_on_real_pairs(data, first, second, names):
    assert match_images(data / first, data / second).name in names
