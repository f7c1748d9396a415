"""Arrays as OpenCV takes and returns them."""

import numbers
from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers, as_points
from consensac.errors import InputError
from consensac.numerics.memory import Array

Estimate = tuple[Array | None, Array | None]  # a matrix, and the mask of its inliers


def matched(first: Any, second: Any, widths: tuple[int, int] = (2, 2), fewest: int = 0) -> tuple[Array, Array]:
    """Two equally long sets of points, each `(N, width)`, `(N, 1, width)` or `(1, N, width)`."""
    a, b = _points(first, "the first points", widths[0]), _points(second, "the second points", widths[1])
    if len(a) != len(b):
        raise InputError(f"the two sets of points must be equally long, not {len(a)} and {len(b)}")
    if len(a) < fewest:
        raise InputError(f"this needs at least {fewest} pairs of points, not {len(a)}")
    return a, b


def _points(value: Any, name: str, width: int) -> Array:
    array = as_numbers(value, name)
    if array.shape[1:] == (width,):
        return array
    if array.ndim == 3 and 1 in array.shape[:2]:
        array = array.reshape(array.shape[0] * array.shape[1], array.shape[2])
    if width == 2 and array.shape[1:] == (3,):  # homogeneous
        with np.errstate(divide="ignore", invalid="ignore"):
            return array[:, :2] / array[:, 2:]
    return as_points(array, name, width)


def unless_empty(array: Any) -> Any:
    """OpenCV also spells "none" as an empty array."""
    return None if array is None or not np.size(array) else array


def coefficients(distortion: Any) -> Any:
    """OpenCV reads a bare number as four, of which the others are zero."""
    return [distortion, 0, 0, 0] if isinstance(distortion, numbers.Real) else unless_empty(distortion)


def without_skew(cameraMatrix: Any) -> Array:
    """Outside USAC, OpenCV reads only the focal lengths and the principal point."""
    K = as_numbers(cameraMatrix, "cameraMatrix").astype(float)
    if K.shape == (3, 3):
        K[0, 1] = 0
    return K


def into(output: Any, value: Array) -> Array:
    """OpenCV fills an output argument that has the right shape and type, and otherwise makes a new array."""
    if not isinstance(output, np.ndarray) or (output.dtype, output.shape) != (value.dtype, value.shape):
        return value
    output[...] = value
    return output


def with_mask(matrix: Array | None, inliers: Array, output: Any) -> Estimate:
    """The matrix and its `(N, 1)` mask of bytes, which is zero if there is no matrix."""
    mask = np.zeros(len(inliers), np.uint8) if matrix is None else inliers.view(np.uint8)
    return matrix, into(output, mask[:, None])
