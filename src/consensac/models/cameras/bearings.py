"""Directions that come without a camera, and the one way from either kind of array to sightings."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers, as_points
from consensac.errors import InputError
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.sightings import sightings_of_bearings
from consensac.numerics.memory import Array


class Bearings:
    """Stands in for a camera where the rows are directions already. Its residuals are angles, in radians."""

    focal, K = 1.0, np.eye(3)


Central = Intrinsics | Bearings


def central(camera: Any, distortion: Any, name: str) -> Central:
    """A calibrated camera with one centre. None stands for bearings."""
    if camera is None and distortion is not None:
        raise InputError(f"distortion needs the camera matrix {name}")
    return Bearings() if camera is None else Intrinsics.of(camera, name, distortion)


def sight(camera: Central, array: Any, name: str, unit: float, inverse: bool = False) -> Array:
    """The sightings of a caller's pixels or bearings."""
    array = as_numbers(array, name)
    if isinstance(camera, Intrinsics):
        if array.shape[1:] == (3,):
            raise InputError(f"{name} has three columns: give pixels with a camera, or bearing vectors without one")
        return camera.sightings(as_points(array, name, 2), inverse=inverse, unit=unit)
    if array.shape[1:] == (2,):
        raise InputError(f"{name} holds pixels, which need a camera: only (N, 3) bearing vectors need none")
    return sightings_of_bearings(as_points(array, name, 3).astype(np.float64))
