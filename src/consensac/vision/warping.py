"""Resampling that keeps an image's values, type and channels."""

import numpy as np

from consensac.errors import InputError
from consensac.io.images import cv2, has_alpha, opacity, with_alpha
from consensac.vision.planar import Size, size_of

MAX_SIDE = 32_766  # OpenCV's remap addresses pixels in 16 bits.
_OPAQUE = 250
_REMAPPED_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


def check_side(size: Size, name: object = "an image") -> None:
    if max(size) > MAX_SIDE:
        raise InputError(f"{name} has a side of {max(size)} pixels; the limit is {MAX_SIDE}")


def float_type(dtype: np.dtype) -> np.dtype:
    """The narrowest type of float that OpenCV takes and that holds the values of `dtype`."""
    return np.result_type(dtype, np.float32)


def samples_of(image: np.ndarray) -> np.ndarray:
    """An image as `resample` takes it: grey or RGB, in a type that OpenCV knows, and NaN where transparent."""
    if has_alpha(image):
        values = image[..., :3].astype(float_type(image.dtype))
        values[opacity(image) < _OPAQUE] = np.nan
        return values
    return image if image.dtype in _REMAPPED_TYPES else image.astype(float_type(image.dtype))


def resample(samples: np.ndarray, x: np.ndarray, y: np.ndarray, interpolation: int) -> tuple[np.ndarray, np.ndarray]:
    """The values at positions, all finite, and the mask of the positions at which the image has any."""
    width, height = size_of(samples)
    covered = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)
    x, y = x.clip(-1, width), y.clip(-1, height)
    values = cv2.remap(samples, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)
    if samples.dtype.kind == "f" and not np.isfinite(values).all():
        # Interpolation spreads a missing value over its neighbours.
        nearest = cv2.remap(samples, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        values = np.where(np.isfinite(values), values, nearest)
        missing = ~np.isfinite(values)
        covered &= ~np.atleast_3d(missing).any(axis=2)
        values[missing] = 0
    return values, covered


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Values in another type: rounded and clipped, if that holds integers."""
    if dtype.kind != "f" and values.dtype != dtype:
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def blank_outside(image: np.ndarray, mask: np.ndarray) -> None:
    """Mark the pixels that have no value: with NaN, or with zero among integers."""
    image[~mask] = np.nan if image.dtype.kind == "f" else 0


def warp(image: np.ndarray, image_from_result: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """An image under a homography, and the mask of the pixels that it covers.

    The homography's sign must give the pixels in front of the camera a positive third coordinate.
    """
    check_side(size)
    check_side(size_of(image))
    columns, rows = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    x, y, depth = (a * columns + (b * rows + c) for a, b, c in image_from_result.tolist())
    behind = depth <= 0
    x[behind], depth[behind] = -1, 1
    values, mask = resample(samples_of(image), x / depth, y / depth, cv2.INTER_CUBIC)
    values = as_type(values, image.dtype)
    blank_outside(values, mask)
    return with_alpha(values, mask) if has_alpha(image) else values, mask
