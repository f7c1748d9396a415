"""A pinhole camera whose focal length is to be found."""

import math
import numbers
from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.errors import InputError
from consensac.models.cameras.intrinsics import checked_size
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array

_USUAL = 1.2  # focal length, over the image's longer side: COLMAP's guess
_DOUBT = 0.5  # of the logarithm of a guess: two deviations reach from a wide lens to a portrait lens


class UnknownFocal:
    """In place of `K`: a camera with square pixels and a known principal point, whose focal length is estimated.

    `guess` is a rough focal length in pixels; by default it is 1.2 times the longer side of `size`, the image's
    width and height. Only where the data say little does the estimate lean towards it.
    With `radial`, an absolute pose also estimates the coefficient of COLMAP's SIMPLE_DIVISION.

    >>> UnknownFocal((320, 240), size=(640, 480)).guess
    768.0
    """

    def __init__(
        self, principal_point: Any, size: Any = None, guess: float | None = None, radial: bool = False
    ) -> None:
        point = as_numbers(principal_point, "principal_point")
        if point.shape != (2,) or not all(map(math.isfinite, point.tolist())):
            raise InputError(f"principal_point must be two finite numbers, not {principal_point!r}")
        if guess is not None and not (isinstance(guess, numbers.Real) and 0 < guess < math.inf):
            raise InputError(f"guess must be a focal length above zero, in pixels, not {guess!r}")
        self.principal_point, self.size, self.radial = point.astype(np.float64), checked_size(size), bool(radial)
        self.guess = float(guess) if guess else self.size and _USUAL * max(self.size)

    def centred(self, pixels: Array) -> tuple[Array, float]:
        """The pixels about the principal point, and the guess: if there is none, from how far they reach."""
        centred = (np.ascontiguousarray(pixels.T) - self.principal_point[:, None]).T
        if self.guess:
            return centred, self.guess
        reach = np.abs(centred[np.isfinite(centred)])
        # Of coordinates that are spread evenly, the median is a quarter of the image's side.
        return centred, (_USUAL * 4 * float(np.median(reach)) if len(reach) else 0.0) or 1.0

    def matrix(self, focal: float) -> Array:
        """The camera matrix with this focal length."""
        cx, cy = self.principal_point.tolist()
        return np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])

    def __repr__(self) -> str:
        point = tuple(self.principal_point.tolist())
        return f"UnknownFocal({point}, size={self.size}, guess={self.guess}, radial={self.radial})"


@inline
def from_guess(focal: float, guess: float) -> tuple[float, float]:
    """A pair of a `prior`."""
    return math.log(focal / guess), _DOUBT


@inline
def zoom(focals: Array, step: Array, moved: Array) -> None:
    """A step ends with their logarithms. One that the data hardly bound must not overflow."""
    for index in range(len(focals)):
        moved[index] = focals[index] * math.exp(min(max(step[len(step) - len(focals) + index], -1.0), 1.0))
