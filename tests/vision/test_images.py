import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from consensac.errors import InputError
from consensac.io.images import list_images, read_image, read_pixels, write_image

PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8), (96, 64))


def test_round_trip_through_a_non_ascii_path(tmp_path):
    path = tmp_path / "žluťoučký 写真.png"
    write_image(path, PICTURE)
    assert np.array_equal(np.asarray(Image.open(path)), PICTURE)
    assert np.array_equal(read_image(path), PICTURE)
    assert read_image(path, grey=True).shape == (64, 96)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    path, stored = tmp_path / f"turned{suffix}", Image.fromarray(PICTURE)
    stored.getexif()[0x0112] = orientation
    stored.save(path, exif=stored.getexif(), **({} if suffix == ".tif" else {"quality": 98}))
    expected = np.asarray(ImageOps.exif_transpose(stored))
    assert np.abs(read_image(path).astype(int) - expected).mean() < 3


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bit_files_keep_their_brightness(tmp_path, white, suffix):
    path = tmp_path / f"deep{suffix}"
    write_image(path, np.round(PICTURE * (white / 255)).astype(np.uint16))
    assert np.array_equal(read_image(path), PICTURE)


@pytest.mark.parametrize("dtype", ["uint16", "int16", "int32", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, slice(3)])
def test_files_keep_their_values_type_and_channels(tmp_path, dtype, channels):
    image = (PICTURE[..., channels] * 100.3 + 7).astype(dtype)
    for suffix in [".tif", ".png"] if dtype == "uint16" else [".tif"]:
        write_image(tmp_path / f"deep{suffix}", image)
        pixels = read_pixels(tmp_path / f"deep{suffix}")
        assert pixels.dtype == dtype and np.array_equal(pixels, image)


@pytest.mark.parametrize(("dtype", "name"), [("uint16", "a.jpg"), ("uint16", "a.webp"), ("float32", "a.png")])
def test_a_format_that_would_lose_bits_is_refused(tmp_path, dtype, name):
    with pytest.raises(InputError, match=rf"cannot hold .*{dtype}.*\.tif"):
        write_image(tmp_path / name, PICTURE.astype(dtype))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("dtype", "low", "span", "wild"),
    [("uint16", 100, 500, 65535), (">u2", 30_000, 300, 0), ("int16", -900, 400, 32767), ("float32", 0, 1e-4, np.nan)],
)
def test_contrast_is_stretched_past_wild_pixels(dtype, low, span, wild):
    image = (low + PICTURE[..., 0] / 255 * span).astype(dtype)
    clean = read_image(image, grey=True)
    assert clean.min() == 0 and clean.max() == 255 and np.corrcoef(clean.ravel(), image.ravel())[0, 1] > 0.99
    image[7, 9] = image[:, 50] = wild
    assert np.median(np.abs(read_image(image, grey=True).astype(int) - clean)) <= 1


def test_a_filled_border_leaves_the_rest_its_contrast():
    image = np.pad(PICTURE[..., 0] + np.uint16(30_000), 20)
    assert np.ptp(read_image(image, grey=True)[20:-20, 20:-20]) > 50


def test_sparse_beads_are_not_drowned_in_stretched_noise():
    image = np.random.default_rng(0).normal(500, 5, (300, 300)).astype(np.uint16)
    image[100:105, 100:105] = 3000
    shown = read_image(image, grey=True)
    assert shown[102, 102] - np.median(shown) > 8 * shown[:90].std()


def test_a_stack_is_refused_where_its_values_would_be_lost(tmp_path):
    page = Image.fromarray(PICTURE)
    page.save(tmp_path / "stack.tif", save_all=True, append_images=[page])
    page.save(tmp_path / "pyramid.tif", save_all=True, append_images=[page.reduce(2)])
    with pytest.raises(InputError, match="several pages"):
        read_pixels(tmp_path / "stack.tif")
    assert np.array_equal(read_image(tmp_path / "stack.tif"), PICTURE)
    assert np.array_equal(read_pixels(tmp_path / "pyramid.tif"), PICTURE)


@pytest.mark.parametrize(("tag", "old", "new", "cause"), [(262, 2, 1, "not RGB"), (284, 1, 2, "separate planes")])
def test_channels_that_would_be_mixed_up_are_refused(tmp_path, tag, old, new, cause):
    """The tags are the photometric interpretation and the planar configuration."""
    encoded = cv2.imencode(".tif", np.uint16(PICTURE[:8]), [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1].tobytes()
    path = tmp_path / "channels.tif"
    path.write_bytes(encoded.replace(*(struct.pack("<HHIH", tag, 3, 1, value) for value in (old, new))))
    with pytest.raises(InputError, match=cause):
        read_pixels(path)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_other_pixel_formats_become_rgb(tmp_path, mode):
    path, stored = (
        tmp_path / ("image.jpg" if mode == "CMYK" else "image.png"),
        Image.fromarray(PICTURE).convert(mode),
    )
    stored.save(path, quality=98)
    assert np.abs(read_image(path).astype(int) - np.asarray(stored.convert("RGB"))).mean() < 3


def test_transparent_pixels_are_white_or_kept():
    image = np.dstack([PICTURE, np.full((64, 96), 255, np.uint8)])
    assert read_image(image, alpha=True).shape == PICTURE.shape
    image[:10, :, 3] = 0
    assert (read_image(image)[:10] == 255).all()
    assert np.array_equal(read_image(image)[10:], PICTURE[10:])
    assert np.array_equal(read_image(image, alpha=True), image)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("kept", [0.0, 0.01, 0.7])
def test_a_damaged_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    write_image(path, PICTURE)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


def test_wrong_shapes_and_suffixes_are_refused(tmp_path):
    with pytest.raises(InputError, match="shape"):
        read_image(np.zeros((3, 40, 50)))
    with pytest.raises(InputError, match="image format"):
        write_image(tmp_path / "picture.txt", PICTURE)


def test_listing_skips_hidden_and_other_files(tmp_path):
    for name in ["b.JPG", "a.png", "._a.png", "notes.txt"]:
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["a.png", "b.JPG"]


def test_images_are_read_with_the_argument_order_of_opencv_4(tmp_path, monkeypatch):
    decode = cv2.imdecodeWithMetadata

    def in_version_4(buf, metadata=None, flags=cv2.IMREAD_ANYCOLOR):
        return decode(buf, metadata=metadata, flags=flags)

    monkeypatch.setattr(cv2, "imdecodeWithMetadata", in_version_4)
    write_image(tmp_path / "picture.png", PICTURE)
    assert np.array_equal(read_image(tmp_path / "picture.png"), PICTURE)
