"""Checks on the arrays that callers pass."""

from collections.abc import Sized
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.numerics.memory import Array

MAX_ROWS = 100_000_000


def as_numbers(value: Any, name: str) -> Array:
    """An array of real numbers, not copied if it is one already. Masked entries become NaN."""
    if type(value) is not np.ndarray:
        value = _converted(value, name)
    if value.ndim:
        _check_length(len(value), name)
    if value.dtype.kind in "fiub":
        return value
    if value.dtype.kind == "O":
        try:
            return value.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers: {error}") from error
    raise InputError(f"{name} must hold real numbers, not {value.dtype}")


def as_points(value: Any, name: str, width: int | None = None) -> Array:
    """An `(N, width)` array, also from OpenCV's `(N, 1, width)` and, for one column, from `(N,)`."""
    if type(value) is np.ndarray and value.dtype.kind == "f" and value.shape[1:] == (width,) and len(value) <= MAX_ROWS:
        return value  # the usual case, without the checks' overhead
    array = as_numbers(value, name)
    if array.ndim == 3 and array.shape[1] == 1:
        array = array[:, 0]
    elif array.ndim == 1 and (width == 1 or (width and not len(array))):
        array = array.reshape(len(array), width)
    if array.ndim != 2 or (width is not None and array.shape[1] != width):
        raise InputError(f"{name} must have shape (N, {width or 'columns'}), not {array.shape}")
    return array


def as_column(value: Any, name: str, length: int) -> Array:
    """One float64 for each row."""
    array = as_numbers(value, name)
    if array.shape not in ((length,), (length, 1)):
        raise InputError(f"{name} must have one number for each of the {length} rows, not shape {array.shape}")
    return array.astype(np.float64, copy=False).ravel()


def _converted(value: Any, name: str) -> Array:
    if hasattr(value, "detach"):
        value = value.detach()
    if isinstance(value, Sized) and getattr(value, "ndim", None) != 0:
        _check_length(len(value), name)
    try:
        if isinstance(value, np.ma.MaskedArray):
            return np.ma.filled(value.astype(np.float64), np.nan)
        if hasattr(value, "to_numpy") and hasattr(value, "isna"):
            return value.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error


def _check_length(length: int, name: str) -> None:
    if length > MAX_ROWS:
        raise InputError(f"{name} has {length:,} rows, and the limit is {MAX_ROWS:,}")
