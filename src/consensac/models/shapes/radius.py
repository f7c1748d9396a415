"""A radius held to a range, which is the first two constants."""

import math
from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import Dataset
from consensac.errors import InputError
from consensac.models.shapes.shape import LARGEST, Shape
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, maximum, minimum, where
from consensac.numerics.memory import Array

_SLACK = 1.25  # a sample whose radius is off by this factor is brought into range, since noise may have put it out


class RoundShape(Shape):
    """A shape with a radius, which `radius_range=(least, most)` bounds. The two may be equal."""

    def __init__(self, radius_range: tuple[float, float] | None = None) -> None:
        self.radius_range = (0.0, math.inf) if radius_range is None else _checked_range(radius_range)

    def load(self, *arrays: Any) -> Dataset:
        dataset = super().load(*arrays)
        dataset.constants = np.array(self.radius_range) / dataset.unit
        # Noise is then judged beside the shape's size, not the scene's, as far as float32 allows.
        dataset.spread = min(dataset.spread, max(dataset.constants.item(1), 0.02 * dataset.spread))
        return dataset

    def export_radius(self, radius: float) -> float:
        """Within the range to the last bit, whatever rounding did."""
        return min(max(float(radius), self.radius_range[0]), self.radius_range[1])

    def caveat(self, model: Any) -> str:
        """Equal bounds are a known radius, which is no news."""
        least, most = self.radius_range
        for bound, side, truth in (least, "lower", "smaller"), (most, "upper", "larger"):
            if least < most and math.isclose(model.radius, bound):
                return f", but the radius is on the {side} bound of radius_range: the points call for a {truth} one"
        return ""


def _checked_range(value: Any) -> tuple[float, float]:
    bounds = as_numbers(value, "radius_range")
    if bounds.shape != (2,) or not (0 <= bounds[0] <= bounds[1] and bounds[0] < math.inf and bounds[1] > 0):
        raise InputError(f"radius_range must be (least, most) with 0 <= least <= most and 0 < most, not {value!r}")
    return float(bounds[0]), float(bounds[1])


@inline
def admitted_radius(radius: Lanes, bounds: Array) -> Lanes:
    """A sample's radius brought into range, or NaN if it is too far out."""
    near = (radius * _SLACK > bounds[0]) & (radius < bounds[1] * _SLACK) & (radius < max(LARGEST, bounds[0] * _SLACK))
    return where(near, minimum(maximum(radius, bounds[0]), bounds[1]), np.nan)


@inline
def grow(radius: float, change: float, bounds: Array) -> tuple[float, float]:
    """The new radius, and the share of the step to take: one that would cross a bound stops there."""
    grown = min(max(radius + change, bounds[0], 0.1 * radius), bounds[1])
    return grown, 1.0 if grown == radius or grown == radius + change else (grown - radius) / change


@inline
def on_bound(radius: float, bounds: Vector) -> float:
    """One where the radius must be held. A pull inward still leaks through, and frees it."""
    return 1.0 if radius <= bounds[0] or radius >= bounds[1] else 0.0
