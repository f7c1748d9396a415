"""Image files in and out. In memory an image is 8-bit RGB, RGBA or grey, upright."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from consensac.errors import InputError, require
from consensac.io.output import StrPath, check_output, whole_file

cv2 = require("cv2", "vision")

ImageSource = StrPath | np.ndarray

SUFFIXES = (".avif", ".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp")

_ORIENTATION_TAG = 0x0112
# EXIF orientation: whether to transpose, and then OpenCV's flip code (1 mirrors, 0 upends, -1 does both).
_UPRIGHT = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}


def read_image(source: ImageSource, *, grey: bool = False, alpha: bool = False) -> np.ndarray:
    """Read a file, or take an array, as uint8 RGB of shape (height, width, 3), turned as its EXIF data say.

    `grey` gives (height, width). Transparent parts become white, unless `alpha` asks for RGBA, which an
    image that is opaque everywhere still does not get. Arrays are grey, RGB or RGBA, in that channel order.
    """
    image = source if isinstance(source, np.ndarray) else _decode(Path(source))
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))):
        raise InputError(f"an image has shape (height, width) or (height, width, 3 or 4), not {image.shape}")
    if image.ndim == 2:
        image = _eight_bit(image)
        return image if grey else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    colour = _eight_bit(image[..., :3])
    if image.shape[2] == 4 and (opacity := _eight_bit(image[..., 3])).min() < 255:
        if alpha and not grey:
            return np.dstack([colour, opacity])
        colour = ~cv2.multiply(~colour, cv2.merge([opacity] * 3), scale=1 / 255)
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY) if grey else colour


def write_image(path: StrPath, image: np.ndarray, inputs: Iterable[StrPath] = ()) -> None:
    """Write a grey, RGB or RGBA image in the format that the suffix names, but never over one of `inputs`."""
    path = Path(path)
    check_image_output(path)
    if image.ndim == 3:
        image = _swap_red_and_blue(image)
    written, encoded = cv2.imencode(path.suffix, image)
    if not written:
        raise InputError(f"{path}: this format cannot hold {image.shape[1]} x {image.shape[0]} pixels; try .png")
    with whole_file(path, inputs=inputs) as temporary:
        encoded.tofile(temporary)


def check_image_output(path: Path, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output that `write_image` could not write. Call it before long work."""
    if path.suffix.lower() not in SUFFIXES or not cv2.haveImageWriter(f"image{path.suffix}"):
        raise InputError(f"{path}: the name must end in an image format, such as .jpg, .png or .tif")
    check_output(path, inputs)


def list_images(folder: Path) -> list[Path]:
    """The image files in a folder and below it, sorted, without hidden ones."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _decode(path: Path) -> np.ndarray:
    # Python opens the file, since OpenCV cannot open every non-ASCII path.
    encoded = np.frombuffer(path.read_bytes(), np.uint8)
    unreadable = InputError(f"{path} is not a readable image: it is damaged, or not JPEG, PNG, TIFF, WebP or the like")
    try:
        # By name, since OpenCV 4 and 5 take the flags in different places.
        image, kinds, blocks = cv2.imdecodeWithMetadata(encoded, flags=cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise unreadable from error
    if image is None:
        raise unreadable
    if image.ndim == 3:
        image = _swap_red_and_blue(image)
    for kind, block in zip(np.ravel(kinds), blocks, strict=True):
        if kind == cv2.IMAGE_METADATA_EXIF:
            image = _upright(image, block.tobytes())
    return image


def _upright(image: np.ndarray, exif_block: bytes) -> np.ndarray:
    exif = require("PIL.Image", "vision").Exif()
    try:
        exif.load(exif_block)
    except (SyntaxError, struct.error):  # Viewers show the pixels as stored when the block is broken.
        return image
    transpose, flip = _UPRIGHT.get(exif.get(_ORIENTATION_TAG), (False, None))
    if transpose:
        image = cv2.transpose(image)
    return image if flip is None else cv2.flip(image, flip)


def _swap_red_and_blue(image: np.ndarray) -> np.ndarray:
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        return image[..., [2, 1, 0, 3][: image.shape[2]]]
    return cv2.cvtColor(image, cv2.COLOR_RGBA2BGRA if image.shape[2] == 4 else cv2.COLOR_RGB2BGR)


def _eight_bit(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    if values.dtype.kind not in "buif":
        raise InputError(f"an image holds numbers, not {values.dtype}")
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0).clip(min=0)
    # Cameras put 10 to 14 bits in a 16-bit file, and floats run to 1 or to 255: take the range that fits.
    peak = float(values.max())
    white = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top), peak)
    return cv2.convertScaleAbs(values, alpha=255 / (max(peak, 1) if peak < 16 else white))
