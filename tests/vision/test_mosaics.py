"""Tiles from instruments: their values, their transforms, and those that look alike."""

import json

import cv2
import numpy as np
import pytest
from photo_scenes import flat_views, texture, turned_view

from consensac.io.images import read_pixels, write_image
from consensac.vision import stitch
from consensac.vision.correlation import find_shift, spectra_of
from consensac.vision.planar import corners, homogeneous, transfer
from consensac.vision.tracking import Preview

SUBJECT = cv2.GaussianBlur(texture(0, (520, 300)).astype(np.float64), (0, 0), 0.8)


def halves(image):
    return [image[:, :310].copy(), image[:, 210:].copy()]


def slide(rng, side):
    """Cells that differ only in their places."""
    image = np.full((side, side), 220, np.float32)
    for centre in rng.integers(0, side, (side**2 // 2400, 2)).tolist():
        cv2.circle(image, centre, 12, 150, -1)
    return cv2.GaussianBlur(image, (0, 0), 1.5)


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [("uint16", 400, 900), ("uint16", 0, 65535), ("int16", -700, 1000), ("int32", 10**6, 5000), ("float32", 0, 1e-3)],
)
@pytest.mark.parametrize("channels", [1, slice(3)])
def test_the_mosaic_has_the_values_type_and_channels_of_its_tiles(dtype, low, span, channels):
    subject = (low + SUBJECT[..., channels] / 255 * span).astype(dtype)
    image = stitch(halves(subject)).image
    assert (image.dtype, image.shape) == (subject.dtype, subject.shape)
    # Finer than 8 bits could be.
    assert np.abs(image.astype(float) - subject).mean() < span / 2000


def test_a_hot_pixel_in_the_overlap_leaves_no_halo():
    subject = (SUBJECT * 2 + 100).astype(np.uint16)
    tiles = halves(subject)
    tiles[0][150, 262] = tiles[1][40, 48] = 65535
    image = stitch(tiles).image
    assert np.sum(np.abs(image.astype(int) - subject).max(axis=2) > 6) <= 2 * 4 * 4


def test_deep_grey_tiles_keep_their_brightness_unless_asked():
    subject = (SUBJECT[..., 1] * 100).astype(np.uint16)
    left, right = halves(subject)
    tiles = [left, (right * 1.2).astype(np.uint16)]

    def gains(tiles, **options):
        ratio = np.atleast_3d(stitch(tiles, **options).image)[..., 0] / subject
        return np.median(ratio[:, :200]), np.median(ratio[:, 320:])

    assert gains(tiles) == pytest.approx((1, 1.2), abs=1e-3)
    assert gains(tiles, even_exposure=True) == pytest.approx((1.2**0.5,) * 2, abs=0.01)
    in_colour = [np.dstack([tile] * 3) for tile in tiles]
    assert gains(in_colour) == pytest.approx((1.2**0.5,) * 2, abs=0.01)
    assert gains(in_colour, even_exposure=False) == pytest.approx((1, 1.2), abs=1e-3)


@pytest.mark.parametrize("white", [4095, 65535])
def test_mixed_images_take_the_deeper_type(white):
    subject = SUBJECT[..., 1] / 255
    left, right = halves(subject)
    image = stitch([np.uint8(np.round(left * 255)), np.dstack([np.uint16(right * white)] * 3)]).image
    assert image.dtype == np.uint16 and np.abs(image / white - subject[..., None]).mean() < 0.003


def test_missing_values_are_filled_from_another_tile_or_stay_missing():
    subject = SUBJECT[..., 1].astype(np.float32) + 1000
    left, right = halves(subject)
    left[100:120, 50:70] = left[100:120, 220:240] = np.nan
    panorama = stitch([left, right])
    assert np.array_equal(np.isnan(panorama.image), ~panorama.mask)
    assert np.sum(~panorama.mask) == 400 and not panorama.mask[100:120, 50:70].any()
    assert np.nanmax(np.abs(panorama.image - subject)) < 2


def test_command_keeps_sixteen_bits_and_another_channel_follows_its_transforms(tmp_path, command):
    views, _ = flat_views((SUBJECT * 9 + 300).astype(np.uint16), columns=2, rows=1, tilt=0.03)
    paths = [tmp_path / "a.tif", tmp_path / "b.tif"]
    for path, view in zip(paths, views, strict=True):
        write_image(path, view[..., 1])
    status, text = command("stitch", *paths, "-o", tmp_path / "mosaic.tif", "--json")
    record, mosaic = json.loads(text), read_pixels(tmp_path / "mosaic.tif")
    assert status == 0 and (mosaic.dtype, mosaic.shape) == (np.uint16, tuple(record["size"][::-1]))
    assert {"status", "output", "used", "left_out", "surface", "error", "focal_lengths"} <= set(record)
    assert (record["distortion"], record["projection"]) == (0, None)
    for view, transform in zip(views, record["transforms"], strict=True):
        placed = cv2.warpPerspective(view[..., 1], np.array(transform), record["size"], flags=cv2.INTER_CUBIC)
        assert np.median(np.abs(placed.astype(int) - mosaic)[placed > 0]) <= 2

    assert command("stitch", *paths, "-o", tmp_path / "even.png", "--even-exposure")[0] == 0
    assert 0 < np.abs(read_pixels(tmp_path / "even.png").astype(int) - mosaic).mean() < 9
    status, text = command("stitch", *paths, "-o", tmp_path / "mosaic.jpg")
    assert status == 2 and "16-bit" in text and not (tmp_path / "mosaic.jpg").exists()


@pytest.mark.parametrize("surface", ["plane", "cylinder", "sphere"])
def test_transforms_lens_and_projection_say_where_each_pixel_went(surface):
    world = texture(1, (1400, 700))
    panorama = stitch([turned_view(world, yaw, 8, distortion=-0.06) for yaw in (0, 22, 44)], surface=surface, scale=0.5)
    assert panorama.distortion == pytest.approx(-0.06, abs=0.01)
    points, centre = np.array([[0.0, 0], [300, 50], [160, 239]]), np.array([159.5, 119.5])
    squared = np.sum((points - centre) ** 2, axis=1, keepdims=True) / 200**2
    undistorted = centre + (points - centre) / (1 + panorama.distortion * squared)
    for image, transform in zip(panorama.used, panorama.transforms, strict=True):
        x, y, z = transform @ homogeneous(undistorted).T
        places = np.c_[x / z, y / z]
        if surface != "plane":
            down = y / np.hypot(x, z)
            angles = np.c_[np.arctan2(x, z), np.arctan(down) if surface == "sphere" else down]
            places = panorama.projection["principal_point"] + panorama.projection["radius"] * angles
        assert np.allclose(places, panorama.locate(image, points), atol=1e-6)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_look_alike_tiles_are_joined_at_a_tenth_of_overlap(seed):
    rng = np.random.default_rng(seed)
    subject = slide(rng, 1700)
    places = rng.permutation(
        [(540 * column, 540 * row) for row, column in np.ndindex(2, 3)] + rng.integers(0, 8, (6, 2))
    )
    y, x = np.mgrid[-1:1:600j, -1:1:600j]
    vignette = 1 - 0.15 * (x * x + y * y)
    tiles = [*(subject[top : top + 600, left : left + 600] for left, top in places), slide(rng, 600)]
    panorama = stitch([rng.normal(10 * tile * vignette, 60).astype(np.uint16) for tile in tiles])
    assert (panorama.surface, panorama.left_out) == ("plane", (6,))
    outline = corners((600, 600))
    offsets = np.vstack(
        [transfer(t, outline) - outline - at for t, at in zip(panorama.transforms, places, strict=True)]
    )
    assert np.abs(offsets - offsets.mean(axis=0)).max() < 0.6


def test_correlation_gives_no_shift_for_a_pattern_that_repeats():
    rng = np.random.default_rng(0)
    cells = slide(rng, 1200)

    def shift_in(image):
        tiles = [np.uint8(rng.normal(image[y : y + 600, x : x + 600], 3)) for x, y in ((0, 0), (540, 20))]
        return find_shift(*spectra_of([Preview(tile, (600, 600)) for tile in tiles]))

    assert np.allclose(shift_in(cells)[:2, 2], [-540, -20], atol=2.5)
    assert shift_in(np.tile(cells[:97, :97], (13, 13))) is None


@pytest.mark.parametrize("period", [45, 97, 160, 250])
def test_tiles_of_a_pattern_that_repeats_are_joined_only_by_a_mark_that_does_not(period):
    rng = np.random.default_rng(0)
    pattern = np.tile(texture(2, (period, period))[..., 1], (620 // period + 1, 1100 // period + 1))

    def joined():
        tiles = [pattern[y : y + 600, x : x + 600] for x, y in ((0, 0), (450, 10))]
        return stitch([np.uint8(rng.normal(tile, 3).clip(0, 255)) for tile in tiles])

    assert joined().left_out == (0, 1)
    pattern[200:330, 460:590] = texture(3, (130, 130))[..., 1]
    first, second = joined().transforms
    assert np.allclose((second - first)[:2, 2], [450, 10], atol=0.5)
