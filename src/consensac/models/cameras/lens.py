"""A calibrated camera: between pixels and rays `(x, y, 1)`, with or without OpenCV's distortion.

Kernels get a lens as a tuple of constants. Their pixels are divided by one focal length, the magnification.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.errors import InputError
from consensac.numerics.kernel import Kernel, inline, kernel
from consensac.numerics.lanes import WIDTH, Lanes, Vector, bits, splat, where
from consensac.numerics.memory import Array, head, load, padded, store

_COEFFICIENT_COUNTS = 4, 5, 8, 12, 14
_RADII = np.tan(np.radians(np.arange(90)))


class Optics(NamedTuple):
    """The formulas of one kind of lens, and how many constants they take.

    project(lens, x, y) -> (u, v), and the four derivatives of those by rows
    spread(lens, x, y) -> the covariance (xx, xy, yy) that unit noise in the image gives a ray
    """

    project: Kernel
    spread: Kernel
    size: int


@inline
def _project_pinhole(lens: Vector, x: Lanes, y: Lanes) -> Vector:
    return (lens[0] * x + lens[1] * y, lens[2] * y), (lens[0], lens[1], 0.0, lens[2])


@inline
def _spread_pinhole(lens: Vector, x: Lanes, y: Lanes) -> Vector:
    return lens[3:6]


@inline
def _project_distorted(lens: Vector, x: Lanes, y: Lanes) -> Vector:
    """Distort, and apply the homography S of the sensor. Past the reach, the model folds back into the image."""
    S, reach = lens[0:9], lens[9]
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = lens[10:22]
    r = x * x + y * y
    inverse = where(r <= reach, 1, np.nan) / (1 + r * (k4 + r * (k5 + r * k6)))
    radial = (1 + r * (k1 + r * (k2 + r * k3))) * inverse
    slope = (k1 + r * (2 * k2 + 3 * k3 * r) - radial * (k4 + r * (2 * k5 + 3 * k6 * r))) * inverse
    gain = radial + 2 * (p1 * y + p2 * x)
    a, b = x * gain + r * (p2 + s1 + s2 * r), y * gain + r * (p1 + s3 + s4 * r)
    ar, br = 2 * (x * slope + p2 + s1 + 2 * s2 * r), 2 * (y * slope + p1 + s3 + 2 * s4 * r)
    ax, ay, bx, by = gain + x * (ar + 2 * p2), y * ar + 2 * p1 * x, x * br + 2 * p2 * y, gain + y * (br + 2 * p1)
    w = 1 / (S[6] * a + S[7] * b + S[8])
    u, v = (S[0] * a + S[1] * b + S[2]) * w, (S[3] * a + S[4] * b + S[5]) * w
    ua, ub, va, vb = (S[0] - u * S[6]) * w, (S[1] - u * S[7]) * w, (S[3] - v * S[6]) * w, (S[4] - v * S[7]) * w
    return (u, v), (ua * ax + ub * bx, ua * ay + ub * by, va * ax + vb * bx, va * ay + vb * by)


@inline
def _spread_distorted(lens: Vector, x: Lanes, y: Lanes) -> Vector:
    _, (a, b, c, d) = _project_distorted(lens, x, y)
    determinant = a * d - b * c
    factor = 1 / (determinant * determinant)
    return (b * b + d * d) * factor, -(a * b + c * d) * factor, (a * a + c * c) * factor


OPTICS = Optics(_project_pinhole, _spread_pinhole, 6), Optics(_project_distorted, _spread_distorted, 22)


class Lens:
    """A checked camera matrix, and distortion coefficients in OpenCV's order."""

    def __init__(self, K: Any, distortion: Any = None, name: str = "K") -> None:
        self.fx, self.skew, self.cx, self.fy, self.cy = _checked_matrix(K, name)
        self.focal = math.sqrt(abs(self.fx * self.fy))
        self.coefficients = (0.0,) * 14 if distortion is None else _checked_coefficients(distortion)
        self.distorted = any(self.coefficients)

    def constants(self, magnification: float, distorted: bool) -> list[float]:
        """For `OPTICS[distorted]`."""
        a, s, b = self.fx / magnification, self.skew / magnification, self.fy / magnification
        if not distorted:
            return [a, s, b, (s * s + b * b) / (a * b) ** 2, -s / (a * b * b), 1 / (b * b)]
        sensor = np.array([[a, s, 0], [0, b, 0], [0, 0, 1]]) @ _tilt(*self.coefficients[12:])
        return [*sensor.ravel().tolist(), _reach(self.coefficients), *self.coefficients[:12]]

    def rays(self, pixels: Array) -> Array:
        """The `(x, y)` of each pixel's ray, or NaN where the distortion sends none."""
        table = np.zeros((2, padded(len(pixels))))
        table[:, : len(pixels)] = pixels.T
        if self.distorted:
            _unproject(table, self.focal, 0.0, self.cx, self.focal, self.cy)
            _undistort(table, np.array(self.constants(self.focal, True)))
        else:
            _unproject(table, self.fx, self.skew, self.cx, self.fy, self.cy)
        return table[:, : len(pixels)].T


def lens_pair(K1: Any, K2: Any, distortion: Any) -> tuple[Lens, Lens]:
    """Two cameras' lenses. `K2` defaults to `K1`, and `distortion` is one set for both, or a pair."""
    first, second = distortion_pair(distortion)
    lens = Lens(K1, first, "K1")
    return lens, lens if K2 is None and first is second else Lens(K1 if K2 is None else K2, second, "K2")


def distortion_pair(distortion: Any) -> tuple[Any, Any]:
    paired = (isinstance(distortion, list | tuple) or np.ndim(distortion) > 0) and len(distortion) == 2
    return (distortion[0], distortion[1]) if paired else (distortion, distortion)


def _checked_matrix(K: Any, name: str) -> tuple[float, float, float, float, float]:
    matrix = as_numbers(K, name)
    if matrix.shape != (3, 3):
        raise InputError(f"{name} must be a 3x3 camera matrix, not of shape {matrix.shape}")
    fx, skew, cx, below, fy, cy, left, middle, scale = entries = matrix.ravel().tolist()
    if not all(map(math.isfinite, entries)):
        raise InputError(f"{name} must be finite")
    if not min(abs(fx), abs(fy), abs(scale)) > 1e-12 * max(map(abs, entries)):
        raise InputError(f"{name} is singular: its diagonal is {fx:g}, {fy:g}, {scale:g}")
    if max(abs(below / fy), abs(left / scale), abs(middle / scale)) > 1e-9:
        raise InputError(f"{name} must have the form [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]: is it transposed?")
    return fx / scale, skew / scale, cx / scale, fy / scale, cy / scale


def _checked_coefficients(distortion: Any) -> tuple[float, ...]:
    values = as_numbers(distortion, "distortion")
    if values.size not in _COEFFICIENT_COUNTS or values.size not in values.shape:
        raise InputError(
            "distortion must be 4, 5, 8, 12 or 14 coefficients in OpenCV's order (k1, k2, p1, p2, k3, ...), "
            f"not of shape {values.shape}"
        )
    if not np.isfinite(values).all():
        raise InputError("distortion must be finite")
    return (*map(float, values.flat), *[0.0] * (14 - values.size))


def _tilt(about_x: float, about_y: float) -> Array:
    """The homography onto a tilted sensor."""
    cx, sx, cy, sy = math.cos(about_x), math.sin(about_x), math.cos(about_y), math.sin(about_y)
    return np.array([[cx, 0, 0], [-sx * sy, cy, 0], [sy, -cy * sx, cy * cx]])


def _reach(coefficients: tuple[float, ...]) -> float:
    """The squared radius, to a degree of view, up to which the distorted radius grows."""
    k1, k2, _, _, k3, k4, k5, k6 = coefficients[:8]
    r = _RADII**2
    with np.errstate(all="ignore"):
        growing = np.diff(_RADII * (1 + r * (k1 + r * (k2 + r * k3))) / (1 + r * (k4 + r * (k5 + r * k6)))) > 0
    return float(r[-1 if growing.all() else growing.argmin()])


@kernel
def _unproject(table: Array, fx: float, skew: float, cx: float, fy: float, cy: float) -> None:
    for start in range(0, table.shape[1], WIDTH):
        y = (load(table[1], start) - cy) * (1 / fy)
        store(table[0], start, (load(table[0], start) - cx - skew * y) * (1 / fx))
        store(table[1], start, y)


@kernel
def _undistort(table: Array, constants: Array) -> None:
    """Newton's method from the centre. A step that does not come closer is halved."""
    lens = head(constants, 22)
    for start in range(0, table.shape[1], WIDTH):
        u, v = load(table[0], start), load(table[1], start)
        x = y = dx = dy = splat(table, 0)
        least = splat(table, np.inf)
        for _ in range(100):
            (at_u, at_v), (a, b, c, d) = _project_distorted(lens, x + dx, y + dy)
            du, dv, inverse = u - at_u, v - at_v, 1 / (a * d - b * c)
            square = du * du + dv * dv
            closer = (square < least) & (inverse * lens[0] * lens[4] > 0)
            x, y, least = where(closer, x + dx, x), where(closer, y + dy, y), where(closer, square, least)
            dx = where(closer, (d * du - b * dv) * inverse, 0.5 * dx)
            dy = where(closer, (a * dv - c * du) * inverse, 0.5 * dy)
            if not bits(abs(dx) + abs(dy) > 1e-14):
                break
        store(table[0], start, where(least < 1e-20, x, np.nan))
        store(table[1], start, where(least < 1e-20, y, np.nan))
