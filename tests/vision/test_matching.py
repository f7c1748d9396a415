import json

import cv2
import numpy as np
import pytest
from photo_scenes import stereo_pair, texture

from consensac.errors import InputError
from consensac.io.images import read_image, write_image
from consensac.io.matches import read_matches
from consensac.vision import detect_features, match_features, match_images
from consensac.vision.matching import nearest_with_ratio
from consensac.vision.planar import corners, transfer
from consensac.vision.tracking import overlap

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
