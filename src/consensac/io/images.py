"""Image files in and out. In memory an image is grey, RGB or RGBA, and upright."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from consensac.errors import InputError, require
from consensac.io import tiff
from consensac.io.contrast import full_scale, stretched
from consensac.io.output import StrPath, check_output, whole_file

cv2 = require("cv2", "vision")

ImageSource = StrPath | np.ndarray

SUFFIXES = (".avif", ".bmp", ".gif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp")

_TIFF = (".tif", ".tiff")
_TRANSPARENT = (".png", ".webp", *_TIFF)
_ONLY_COLOUR = (".gif", ".ppm")
# OpenCV writes any other pairing of type and format in 8 bits, with no error.
_FORMATS_OF_TYPE = {
    "uint8": SUFFIXES,
    "uint16": (*_TIFF, ".png", ".pgm", ".ppm", ".pnm", ".jp2"),
    **dict.fromkeys(("int8", "int16", "int32", "uint32", "float32", "float64"), _TIFF),
}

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


def read_pixels(source: ImageSource) -> np.ndarray:
    """Read a file, or take an array, with its own values, type and channels, turned as its EXIF data say.

    The result is grey, of shape (height, width), or RGB, or RGBA if any pixel is transparent.
    """
    return _checked(source if isinstance(source, np.ndarray) else _decode(Path(source), whole=True))


def read_image(source: ImageSource, *, grey: bool = False, alpha: bool = False) -> np.ndarray:
    """An image to look at or to search: uint8 RGB of shape (height, width, 3), turned as its EXIF data say.

    Values of any other type are `stretched`. `grey` gives (height, width). Transparent parts become white,
    unless `alpha` asks for RGBA, which an image that is opaque everywhere still does not get.
    """
    image = _checked(source if isinstance(source, np.ndarray) else _decode(Path(source), whole=False))
    values = image if image.ndim == 2 else image[..., :3]
    values = np.ascontiguousarray(values if image.dtype == np.uint8 else stretched(values))
    if image.ndim == 2:
        return values if grey else cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    if has_alpha(image):
        if alpha and not grey:
            return np.dstack([values, opacity(image)])
        values = ~cv2.multiply(~values, cv2.merge([opacity(image)] * 3), scale=1 / 255)
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY) if grey else values


def has_alpha(image: np.ndarray) -> bool:
    return image.shape[2:] == (4,)


def opacity(image: np.ndarray) -> np.ndarray:
    """The alpha channel of an RGBA image, from 0 to 255."""
    alpha = np.nan_to_num(image[..., 3].astype(np.float32)).clip(min=0)
    opaque = np.iinfo(image.dtype).max if image.dtype.kind == "i" else np.inf
    return cv2.convertScaleAbs(alpha, alpha=255 / min(full_scale(float(alpha.max())), opaque))


def with_alpha(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """An RGB image as RGBA, transparent where `mask` is false."""
    opaque = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
    return np.dstack([image, mask * image.dtype.type(opaque)])


def write_image(
    path: StrPath, image: np.ndarray, inputs: Iterable[StrPath] = (), *, mask: np.ndarray | None = None
) -> None:
    """Write a grey, RGB or RGBA image at its own depth, in the format that the suffix names.

    An RGB image is transparent where `mask` is false, if the format allows. None of `inputs` is written over.
    """
    path = Path(path)
    check_image_output(path, dtype=image.dtype)
    suffix = path.suffix.lower()
    if image.ndim == 2 and suffix in _ONLY_COLOUR:
        image = np.dstack([image] * 3)
    if mask is not None and not mask.all() and image.shape[2:] == (3,) and suffix in _TRANSPARENT:
        image = with_alpha(image, mask)
    if image.ndim == 3:
        image = _swap_red_and_blue(image)
    channels = "grey" if image.ndim == 2 else "RGBA" if has_alpha(image) else "RGB"
    unfit = InputError(
        f"{path}: this format cannot hold {image.shape[1]} x {image.shape[0]} {channels} pixels; try .png"
    )
    try:
        written, encoded = cv2.imencode(suffix, image)
    except cv2.error as error:
        raise unfit from error
    if not written:
        raise unfit
    with whole_file(path, inputs=inputs) as temporary:
        encoded.tofile(temporary)


def check_image_output(path: Path, inputs: Iterable[StrPath] = (), dtype: DTypeLike = np.uint8) -> None:
    """Refuse an output that `write_image` could not write with values of `dtype`. Call it before long work."""
    if path.suffix.lower() not in SUFFIXES or not cv2.haveImageWriter(f"image{path.suffix}"):
        raise InputError(f"{path}: the name must end in an image format, such as .jpg, .png or .tif")
    name = np.dtype(dtype).name
    if name not in _FORMATS_OF_TYPE:
        raise InputError(f"{path}: no image format holds values of type {name}")
    if path.suffix.lower() not in _FORMATS_OF_TYPE[name]:
        raise InputError(
            f"{path}: this format cannot hold the image's {8 * np.dtype(dtype).itemsize}-bit values ({name}): "
            f"end the name in one of {', '.join(_FORMATS_OF_TYPE[name])}"
        )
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


def _checked(image: np.ndarray) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.size == 0 or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))):
        raise InputError(f"an image has shape (height, width) or (height, width, 3 or 4), not {image.shape}")
    if image.dtype.kind not in "buif":
        raise InputError(f"an image holds numbers, not {image.dtype}")
    if image.dtype == bool:
        image = image * np.uint8(255)
    if has_alpha(image) and opacity(image).min() == 255:
        image = image[..., :3]
    return np.ascontiguousarray(image, image.dtype.newbyteorder("="))


def _decode(path: Path, *, whole: bool) -> np.ndarray:
    """A file's first image. With `whole`, a file of which that is only a part is refused."""
    # Python opens the file, since OpenCV cannot open every non-ASCII path.
    encoded = path.read_bytes()
    unreadable = InputError(f"{path} is not a readable image: it is damaged, or not JPEG, PNG, TIFF, WebP or the like")
    try:
        # By name, since OpenCV 4 and 5 take the flags in different places.
        image, kinds, blocks = cv2.imdecodeWithMetadata(np.frombuffer(encoded, np.uint8), flags=cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise unreadable from error
    if image is None:
        raise unreadable
    if encoded.startswith(tiff.SIGNATURES):
        tiff.check_tiff(path, encoded, image, whole=whole)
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
