import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from consensac.errors import InputError
from consensac.io.images import list_images, read_image, write_image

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
