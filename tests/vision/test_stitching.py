import json

import cv2
import numpy as np
import pytest
from photo_scenes import flat_views, photographed, texture, turned_view

from consensac.errors import InputError
from consensac.io.images import read_image, write_image
from consensac.vision import stitch
from consensac.vision.planar import corners, size_of, transfer

SUBJECT = texture(0, (640, 400))
WORLD = texture(1, (1400, 700))


def misplacement(panorama, views, homographies):
    """How far the views' corners are from their true places, whichever plane the mosaic was drawn in."""
    found = np.vstack([panorama.locate(i, corners(size_of(views[i]))) for i in panorama.used])
    true = np.vstack([transfer(homographies[i], corners(size_of(views[i]))) for i in panorama.used])
    return np.linalg.norm(transfer(cv2.findHomography(found, true)[0], found) - true, axis=1).max()


def unlikeness(panorama, image, view):
    """The mean difference between a view and the panorama's pixels at the same places."""
    points = np.random.default_rng(0).integers(2, np.array(size_of(view)) - 2, (2000, 2))
    places = panorama.locate(image, points).astype(np.float32)[None]
    painted = cv2.remap(panorama.image, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)[0]
    return np.abs(painted.astype(int) - view[points[:, 1], points[:, 0]]).mean()


def test_shuffled_crops_give_back_the_picture_without_the_stranger():
    views, _ = flat_views(SUBJECT)
    panorama = stitch([views[4], views[0], texture(9, (260, 230)), views[5], views[2], views[1], views[3]])
    assert (panorama.surface, panorama.left_out, panorama.focal_lengths) == ("plane", (2,), None)
    height, width = panorama.mask.shape
    assert panorama.mask.all() and 0 <= 640 - width <= 2 and 0 <= 400 - height <= 2
    assert np.abs(panorama.image.astype(int) - SUBJECT[:height, :width]).mean() < 1
    with pytest.raises(InputError, match="not in the panorama"):
        panorama.locate(2, [0, 0])


def test_a_flat_subject_from_tilted_viewpoints():
    views, homographies = flat_views(SUBJECT, tilt=0.06)
    panorama = stitch([photographed(view, seed) for seed, view in enumerate(views)])
    assert panorama.surface == "plane" and len(panorama.used) == 6
    assert misplacement(panorama, views, homographies) < 1
    assert max(unlikeness(panorama, i, view) for i, view in enumerate(views)) < 3


def test_exposure_is_evened_out():
    views, _ = flat_views(SUBJECT)
    gains = [0.7, 1.1, 0.8, 1.0, 0.65, 1.05]
    image = stitch([photographed(view, 0, gain) for view, gain in zip(views, gains, strict=True)]).image
    ratio = cv2.resize(image, (12, 8), interpolation=cv2.INTER_AREA) / cv2.resize(
        SUBJECT[: image.shape[0], : image.shape[1]], (12, 8), interpolation=cv2.INTER_AREA
    )
    assert ratio.std() < 0.02


def test_something_that_moved_is_whole_or_absent():
    (left, right), _ = flat_views(SUBJECT, columns=2, rows=1, overlap=0.5)
    cv2.circle(left, (320, 200), 25, (255, 0, 255), -1)
    changed = np.abs(stitch([left, right]).image[:, :630].astype(int) - SUBJECT[:, :630]).max(axis=2) > 8
    assert changed.sum() < 20 or changed.sum() == pytest.approx(np.pi * 25**2, rel=0.1)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_repeated_pattern_does_not_fold_the_mosaic(seed):
    subject = texture(seed, (640, 400))
    subject[230:400, 0:130] = subject[0:170, 510:640]
    views, homographies = flat_views(subject, tilt=0.02 * seed)
    panorama = stitch(views)
    assert len(panorama.used) == 6 and misplacement(panorama, views, homographies) < 1


@pytest.mark.parametrize("distortion", [0.0, -0.06])
def test_a_full_turn_closes_and_stands_level(distortion):
    rng = np.random.default_rng(0)
    yaws = rng.permutation(np.arange(0, 360, 45))
    views = [turned_view(WORLD, yaw, pitch=10, focal=220, distortion=distortion) for yaw in yaws]
    panorama = stitch(views)
    assert panorama.surface == "cylinder" and not panorama.left_out
    assert np.allclose(panorama.focal_lengths, 220, rtol=0.005)
    assert panorama.mask.shape[1] == pytest.approx(2 * np.pi * 220, rel=0.005)
    centres = np.vstack([panorama.locate(i, [159.5, 119.5]) for i in range(8)])
    assert np.ptp(centres[:, 1]) < 1 and panorama.mask[int(centres[0, 1])].all()
    assert max(unlikeness(panorama, i, view) for i, view in enumerate(views)) < 3
    with pytest.raises(InputError, match="too wide an angle for a plane"):
        stitch(views, surface="plane")


def test_a_nearly_symmetric_room_is_not_folded_in_half():
    world = WORLD.copy()
    world[:340, 700:] = world[:340, :700]
    panorama = stitch([turned_view(world, yaw, focal=220) for yaw in range(0, 360, 40)])
    assert panorama.mask.shape[1] == pytest.approx(2 * np.pi * 220, rel=0.005)


def test_views_up_to_the_zenith_go_on_a_sphere():
    angles = [(-35, 0), (0, 0), (35, 0), (0, 40), (0, 80)]
    views = [turned_view(WORLD, yaw, pitch, focal=220) for yaw, pitch in angles]
    panorama = stitch(views)
    assert panorama.surface == "sphere" and not panorama.left_out
    assert panorama.mask[1].all()
    assert max(unlikeness(panorama, i, view) for i, view in enumerate(views[:4])) < 3
    with pytest.raises(InputError, match="too wide an angle for a cylinder"):
        stitch(views, surface="cylinder")


def test_a_zoom_between_shots_gives_each_its_focal_length():
    views = [turned_view(WORLD, yaw, focal=focal) for yaw, focal in [(0, 240), (30, 320), (60, 240)]]
    assert np.allclose(stitch(views).focal_lengths, [240, 320, 240], rtol=0.02)


def test_transparent_pixels_are_not_painted():
    (left, right), _ = flat_views(SUBJECT, columns=2, rows=1, overlap=0.4)
    left = np.dstack([left, np.full(left.shape[:2], 255, np.uint8)])
    left[100:150, 30:80] = left[100:150, 250:300] = 0
    panorama = stitch([left, right])
    assert not panorama.mask[105:145, 35:75].any()
    assert np.abs(panorama.image[100:150, 250:300].astype(int) - SUBJECT[100:150, 250:300]).mean() < 0.5


def test_scale_sets_the_size_and_an_absurd_canvas_is_refused():
    views, _ = flat_views(SUBJECT, columns=2, rows=1)
    assert stitch(views, scale=0.25).mask.shape == (100, 160)
    with pytest.raises(InputError, match="megapixels"):
        stitch(views, scale=1000)


def test_unrelated_and_blank_images_give_no_panorama():
    panorama = stitch([texture(2, (200, 150)), texture(3, (200, 150)), np.zeros((90, 90)), np.zeros((1, 1))])
    assert not panorama and panorama.left_out == (0, 1, 2, 3)


@pytest.mark.parametrize("options", [{"surface": "cone"}, {"scale": 0}, {"scale": np.nan}, {"images": "one.jpg"}])
def test_wrong_calls(options):
    with pytest.raises(InputError):
        stitch(**{"images": [SUBJECT, SUBJECT], **options})


def test_command(tmp_path, command):
    views, _ = flat_views(SUBJECT, columns=3, rows=1, tilt=0.03)
    (folder := tmp_path / "výlet").mkdir()
    for number, view in enumerate([*views, texture(4, (200, 150))]):
        write_image(folder / f"{number}.jpg", view)
    status, text = command("stitch", folder, "-o", tmp_path / "all.png", "--json", "--thorough")
    record = json.loads(text)
    assert status == 0 and record["left_out"] == [str(folder / "3.jpg")]
    assert read_image(tmp_path / "all.png", alpha=True).shape == (*record["size"][::-1], 4)
    assert f"left out   {folder / '3.jpg'}" in command("stitch", folder, "-o", tmp_path / "all.jpg")[1]
    assert command("stitch", folder / "0.jpg", folder / "3.jpg", "-o", tmp_path / "none.jpg")[0] == 1
    assert not (tmp_path / "none.jpg").exists()
    status, text = command("stitch", folder, "-o", folder / "1.jpg")
    assert status == 2 and "will not write over" in text


@pytest.mark.parametrize("pattern", ["photos/weir_*", "images/panorama/hill_*", "images/panorama/ledge_*"])
def test_real_panoramas(data, pattern):
    paths = sorted(data.glob(pattern), reverse=True)
    panorama = stitch(paths)
    assert [paths[i].name for i in panorama.used] == [path.name for path in paths if "noise" not in path.name]
    assert panorama.error < 1.5
