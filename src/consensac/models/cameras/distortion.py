"""A lens's distortion of the plane of an ideal projection.

It is OpenCV's, from `lens`, and a fisheye's longer radial polynomial (Kannala and Brandt 2006). The polynomial's shift
is either added to the other's, or comes first.
"""

from collections.abc import Sequence

import numpy as np

from consensac.models.cameras.lens import OPTICS, Lens
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDTH, Lanes, Vector, bits, minimum, sqrt, where
from consensac.numerics.memory import Array, head, load, load_columns, store

_opencv = OPTICS[True].project
_OWN = 8  # constants: the polynomial's six, whether it comes first, and its reach. OpenCV's follow
_SIZE = _OWN + OPTICS[True].size
_ANGLES = np.linspace(0, np.pi, 721)  # at which a fisheye's polynomial is checked for growth
_SAFE_START = 0.8  # of the squared reach: at the reach the slope is zero, and Newton's method leaps
_MOST_STEPS = 50
_SETTLED = 1e-13  # focal lengths: a little above rounding


class Distortion:
    """From OpenCV's coefficients, and the polynomial's of `r^2` to `r^12`. Planes are padded arrays of two rows."""

    def __init__(self, opencv: Sequence[float], polynomial: Sequence[float], polynomial_first: bool) -> None:
        self._lens = Lens(np.eye(3), opencv)
        slope = np.polyval([(2 * n + 1) * c for n, c in enumerate([1.0, *polynomial])][::-1], _ANGLES**2)
        reach = _ANGLES[np.logical_and.accumulate(slope > 0)][-1] ** 2 if any(polynomial) else np.inf
        self._constants = np.array([*polynomial, polynomial_first, reach, *self._lens.constants(1.0, True)])

    def apply(self, plane: Array) -> None:
        """In place. NaN where the distortion folds back into the image."""
        _apply(self._constants, plane)

    def undo(self, plane: Array) -> Array:
        """In place, with NaN where nothing lands. Returns the four entries of this inverse's Jacobian, by rows."""
        table = np.empty((4, plane.shape[1]))
        table[:2], table[2:] = self._lens.rays(plane.T).T, plane
        _undo(self._constants, table, plane)
        return table


@inline
def _distort(constants: Vector, x: Lanes, y: Lanes) -> Vector:
    """The distorted point, and its Jacobian by rows."""
    k1, k2, k3, k4, k5, k6, first, _ = constants[:_OWN]
    r, beside = x * x + y * y, 1 - first
    gain = r * (k1 + r * (k2 + r * (k3 + r * (k4 + r * (k5 + r * k6)))))
    slope = 2 * (k1 + r * (2 * k2 + r * (3 * k3 + r * (4 * k4 + r * (5 * k5 + r * 6 * k6)))))
    xx, xy, yy = gain + slope * x * x, slope * x * y, gain + slope * y * y
    (u, v), (a, b, c, d) = _opencv(constants[_OWN:], x + first * gain * x, y + first * gain * y)
    p, q, s, t = first * a + beside, first * b, first * c, first * d + beside  # by the polynomial's shift
    jacobian = a + p * xx + q * xy, b + p * xy + q * yy, c + s * xx + t * xy, d + s * xy + t * yy
    return (u + beside * gain * x, v + beside * gain * y), jacobian


@kernel
def _apply(constants: Array, plane: Array) -> None:
    fixed, reach = head(constants, _SIZE), constants[_OWN - 1]
    for start in range(0, plane.shape[1], WIDTH):
        x, y = load(plane[0], start), load(plane[1], start)
        point = _distort(fixed, x, y)[0]
        for axis in range(2):
            store(plane[axis], start, where(x * x + y * y <= reach, point[axis], np.nan))


@kernel
def _undo(constants: Array, table: Array, plane: Array) -> None:
    """Newton's method. The table comes with its start, where only the polynomial is left to undo, and its goal."""
    fixed, reach = head(constants, _SIZE), constants[_OWN - 1]
    for start in range(0, plane.shape[1], WIDTH):
        x, y, u, v = load_columns(table, start, 4)
        shrink = sqrt(minimum(_SAFE_START * reach / (x * x + y * y), 1))
        x, y = x * shrink, y * shrink
        for _ in range(_MOST_STEPS):
            (at_u, at_v), (a, b, c, d) = _distort(fixed, x, y)
            du, dv, factor = u - at_u, v - at_v, 1 / (a * d - b * c)
            x, y, miss = x + (d * du - b * dv) * factor, y + (a * dv - c * du) * factor, abs(du) + abs(dv)
            if not bits(miss > _SETTLED):
                break
        found = (miss <= _SETTLED) & (x * x + y * y <= reach)
        store(plane[0], start, where(found, x, np.nan))
        store(plane[1], start, where(found, y, np.nan))
        for row, entry in enumerate((d, -b, -c, a)):
            store(table[row], start, entry * factor)
