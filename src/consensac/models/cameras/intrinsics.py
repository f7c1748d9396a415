"""A calibrated camera of any of COLMAP's models: between its pixels and their rays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers, as_points
from consensac.errors import InputError
from consensac.models.cameras.camera_models import PARAMETERS, stages_of
from consensac.models.cameras.distortion import Distortion
from consensac.models.cameras.lens import Lens
from consensac.models.cameras.projections import DIVISION, flatten, lift
from consensac.models.cameras.sightings import SIGHTING, dual
from consensac.numerics.algebra import dot
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDTH, sqrt
from consensac.numerics.memory import Array, load_columns, padded, store
from consensac.numerics.vectors import along, times

_NO_POLYNOMIAL = (0.0,) * 6


class Intrinsics:
    """A camera, by the name and the `params` of one of COLMAP's models. `size` is its image's width and height.

    Pixels are used as given: the principal point must follow their convention about a pixel's centre.
    Fisheyes see past 180 degrees.

    >>> camera = Intrinsics("SIMPLE_FISHEYE", [300, 640, 480])
    >>> camera.project([[1.0, 0.0, -0.1]]).round(1)
    array([[1141.1,  480. ]])
    """

    def __init__(self, model: str, params: Any, size: Any = None) -> None:
        if not isinstance(model, str) or model.upper() not in PARAMETERS:
            raise InputError(f"the camera model must be one of {', '.join(PARAMETERS)}, not {model!r}")
        values = as_numbers(params, "params")
        if values.ndim != 1 or not np.isfinite(values).all():
            raise InputError(f"params must be a list of finite numbers, not {params!r}")
        self.model, self.params, self.size = model.upper(), tuple(map(float, values)), checked_size(size)
        K, self._distortion, self._projection = stages_of(self.model, self.params)
        self._sensor = Lens(K)

    @classmethod
    def of(cls, camera: Any, name: str = "K", distortion: Any = None) -> Intrinsics:
        """From a `pycolmap.Camera`, a `poselib.Camera`, their dict or a 3x3 camera matrix, which keeps its skew.

        A matrix may come with OpenCV's `distortion`.
        """
        if distortion is not None and _is_described(camera):
            raise InputError(f"distortion= goes with a camera matrix, but {name} is a camera with a model of its own")
        if isinstance(camera, Intrinsics):
            return camera
        if hasattr(camera, "model_name") and hasattr(camera, "params"):
            model = camera.model_name() if callable(camera.model_name) else camera.model_name
            camera = {"model": model, "params": camera.params, "width": camera.width, "height": camera.height}
        if isinstance(camera, Mapping):
            if "model" not in camera or "params" not in camera:
                raise InputError(f"as a dict, {name} needs 'model' and 'params', but it has {list(camera)}")
            size = camera.get("width"), camera.get("height")  # both libraries write 0 or -1 for an unknown size
            model = camera["model"]  # in pycolmap's dict, a member of an enumeration
            return cls(
                model.name if hasattr(model, "name") else model,
                camera["params"],
                size if all(size) and size != (-1, -1) else None,
            )
        if not hasattr(camera, "__len__"):
            raise InputError(f"{name} must be a 3x3 camera matrix or one calibrated camera, not {camera!r}")
        # COLMAP's params can hold neither skew nor a mirrored image, so the stages are set directly.
        made, sensor = cls.__new__(cls), Lens(camera, name=name)
        made.model, made.size, made.params = "PINHOLE", None, (abs(sensor.fx), abs(sensor.fy), sensor.cx, sensor.cy)
        made._sensor, made._distortion, made._projection = sensor, None, (DIVISION, 0.0, 0.0)
        if distortion is not None and (lens := Lens(camera, distortion, name)).distorted:
            made.model, made.params = "FULL_OPENCV", made.params + lens.coefficients[:8]
            made._distortion = Distortion(lens.coefficients, _NO_POLYNOMIAL, False)
        return made

    @property
    def K(self) -> Array:
        """The camera matrix, which acts after the projection and its distortion."""
        sensor = self._sensor
        return np.array([[sensor.fx, sensor.skew, sensor.cx], [0, sensor.fy, sensor.cy], [0, 0, 1]])

    @property
    def focal(self) -> float:
        """The geometric mean of the two focal lengths, in pixels."""
        return self._sensor.focal

    def project(self, points: Any) -> Array:
        """The pixels of `(N, 3)` points in the camera's frame, or NaN where it cannot see them."""
        points = np.ascontiguousarray(as_points(points, "points", 3), np.float64)
        plane, K = np.zeros((2, padded(len(points)))), self.K
        flatten(*self._projection, points, plane)
        if self._distortion:
            self._distortion.apply(plane)
        return plane[:, : len(points)].T @ K[:2, :2].T + K[:2, 2]

    def unproject(self, pixels: Any) -> Array:
        """The `(N, 3)` unit rays of pixels, or NaN where no ray lands."""
        return self.sightings(pixels, inverse=True)[:, :3].copy()

    def sightings(self, pixels: Any, *, inverse: bool = False, unit: float = 1.0) -> Array:
        """`(N, 9)`: each pixel's unit ray, then the projection's 2x3 Jacobian there, by rows.

        With `inverse`, the ray's derivatives by the pixel's two coordinates take the Jacobian's place.
        Either counts lengths in the image in units of `unit` pixels.
        """
        pixels, sensor = as_points(pixels, "pixels", 2), self._sensor
        count = len(pixels)
        plane, table = np.zeros((2, padded(count))), np.empty((SIGHTING, padded(count)))
        plane[:, :count] = sensor.rays(pixels).T
        slopes = self._distortion.undo(plane) if self._distortion else np.empty((4, 0))
        lift(*self._projection, plane, table)
        _chain(table, slopes, unit / sensor.fx, -sensor.skew / sensor.fy, unit / sensor.fy, inverse)
        return table[:, :count].T

    def __repr__(self) -> str:
        return f"Intrinsics({self.model!r}, {list(self.params)}, size={self.size})"


def _is_described(camera: Any) -> bool:
    """By a model's name and params, and not by a matrix."""
    return type(camera) is not np.ndarray and (hasattr(camera, "params") or isinstance(camera, Mapping))


def is_one_camera(cameras: Any) -> bool:
    """And not a list of them."""
    if _is_described(cameras) or not hasattr(cameras, "__len__"):
        return True
    return len(cameras) > 0 and not _is_described(cameras[0]) and np.ndim(cameras[0]) == 1


def is_pinhole(camera: Any) -> bool:
    """Whether `pinhole_matrix` says all there is to say of it."""
    return Intrinsics.of(camera).model.endswith("PINHOLE") if _is_described(camera) else hasattr(camera, "__len__")


def pinhole_matrix(camera: Any) -> Any:
    """The matrix of a pinhole camera in any form. A matrix stays as it is, unchecked."""
    return Intrinsics.of(camera).K if _is_described(camera) else camera


def checked_size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = as_numbers(size, "size")
    if sides.shape != (2,) or not (np.isfinite(sides) & (sides >= 1)).all():
        raise InputError(f"size must be the image's width and height in pixels, not {size!r}")
    return int(sides[0]), int(sides[1])


@kernel
def _chain(table: Array, slopes: Array, across: float, shear: float, down: float, inverse: bool) -> None:
    """Turn `lift`'s rows into sightings, by the chain rule through the distortion, if any, and the camera matrix."""
    for start in range(0, table.shape[1], WIDTH):
        lifted = load_columns(table, start, SIGHTING)
        factor = 1 / sqrt(dot(lifted, lifted))
        ray, by_x, by_y = times(lifted[0:3], factor), times(lifted[3:6], factor), times(lifted[6:9], factor)
        by_x, by_y = along(by_x, ray, -dot(by_x, ray)), along(by_y, ray, -dot(by_y, ray))
        if slopes.shape[1]:
            a, b, c, d = load_columns(slopes, start, 4)
            by_x, by_y = along(times(by_x, a), by_y, c), along(times(by_x, b), by_y, d)
        by_u = times(by_x, across)
        sighting = ray + by_u + along(times(by_y, down), by_u, shear)
        if not inverse:
            sighting = dual(sighting)
        for row in range(SIGHTING):
            store(table[row], start, sighting[row])
