"""Curves that find their own start.

Each is linear in its amplitude and offset. So a grid over its other parameters, with a robust line fit at each
node, covers every shape that the data can show (the idea of variable projection; Golub and Pereyra 1973).
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.numerics.memory import Array

_ROWS = 1000  # that judge the grid
_REWEIGHTINGS = 8
_NOISE_WIDTH = 3.0  # of Cauchy's loss, in median differences between neighbouring rows
_CORE = 0.02, 0.98  # the quantiles of x between which the grid lies, so that a wild x does not stretch it
_GROWTHS = np.outer([-1, 1], np.geomspace(0.1, 100, 19)).ravel()  # e-foldings over the range of x
_EXPONENTS = np.arange(-6, 6.1, 0.25)
_WIDTHS = np.geomspace(1 / 200, 1, 9)  # of a peak or a step, over the range of x
_CENTERS = np.linspace(0, 1, 61)  # quantiles of x


def exponential(x: Array, amplitude: float, rate: float, offset: float) -> Array:
    return amplitude * np.exp(rate * x) + offset


def power(x: Array, amplitude: float, exponent: float) -> Array:
    return amplitude * x**exponent


def gaussian(x: Array, amplitude: float, center: float, width: float, offset: float) -> Array:
    return amplitude * np.exp(-0.5 * ((x - center) / width) ** 2) + offset


def logistic(x: Array, amplitude: float, center: float, rate: float, offset: float) -> Array:
    return amplitude * 0.5 * (1 + np.tanh(0.5 * rate * (x - center))) + offset  # this form cannot overflow


@dataclass(frozen=True)
class NamedCurve:
    """A function whose first parameter is its amplitude, and whose last may be an offset.

    grid(x, span) -> the values of each other parameter to try
    canonical(*params) -> the usual one of the parameters that give this very curve
    """

    function: Callable[..., Array]
    formula: str
    grid: Callable[[Array, float], tuple[Array, ...]]
    canonical: Callable[..., tuple[Any, ...]] = lambda *params: params

    @property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)[1:]

    def start(self, x: Array, y: Array) -> Array:
        """The best node of the grid, for finite rows."""
        if len(x) < len(self.parameters):
            return np.ones(len(self.parameters))
        order = np.argsort(x)[:: len(x) // _ROWS + 1]
        x, y, has_offset = x[order], y[order], self.parameters[-1] == "offset"
        grid = self.grid(x, float(np.ptp(np.quantile(x, _CORE)) or np.ptp(x) or 1))
        nodes = [axis.reshape(-1, 1) for axis in np.meshgrid(*grid)]
        amplitudes, offsets, costs = _robust_lines(self.function(x, 1.0, *nodes, *[0.0] * has_offset), y, has_offset)
        best = np.fmin(costs, np.inf).argmin()
        start = np.array([amplitudes[best], *(axis.item(best) for axis in nodes), *[offsets[best]] * has_offset])
        return np.where(np.isfinite(start), start, 1.0)


def _robust_lines(shapes: Array, y: Array, has_offset: bool) -> tuple[Array, Array, Array]:
    """Fit `y = amplitude * shape + offset` to each row of `shapes`, under a Cauchy loss that narrows to the noise."""
    spread, weights = np.std(y) or 1.0, np.isfinite(shapes).astype(np.float64)
    known, shapes = weights > 0, np.where(weights > 0, shapes, 0)
    steps = abs(np.diff(y))
    noise = min(_NOISE_WIDTH * np.median(steps[steps > 0]), spread) if steps.any() else spread
    for width in np.geomspace(spread, noise, _REWEIGHTINGS):
        weights /= weights.sum(axis=1, keepdims=True)
        mean_shape, mean_y = has_offset * (weights * shapes).sum(axis=1), has_offset * (weights @ y)
        centred = shapes - mean_shape[:, None]
        amplitudes = (weights * centred) @ y / (weights * centred * centred).sum(axis=1)
        squares = np.square((y - mean_y[:, None] - amplitudes[:, None] * centred) / width)
        weights = known / (1 + squares)
    return amplitudes, mean_y - amplitudes * mean_shape, np.log1p(squares).sum(axis=1)


def _rates(x: Array, span: float) -> tuple[Array]:
    if abs(np.median(x)) > span * np.log(np.finfo(float).max) / _GROWTHS.max() ** 0.5:
        raise InputError(
            f"x lies near {np.median(x):g} and spans only {span:g}, so an exponential's amplitude at x = 0 "
            "is out of range: count x from the start of the measurement"
        )
    return (_GROWTHS / span,)


def _exponents(x: Array, span: float) -> tuple[Array]:
    if np.median(x) <= 0:
        raise InputError("a power curve needs x above zero, and most of these are not")
    return (_EXPONENTS,)


NAMED_CURVES = {
    "exponential": NamedCurve(exponential, "amplitude * exp(rate * x) + offset", _rates),
    "power": NamedCurve(power, "amplitude * x^exponent", _exponents),
    "gaussian": NamedCurve(
        gaussian,
        "amplitude * exp(-((x - center) / width)^2 / 2) + offset",
        lambda x, span: (np.quantile(x, _CENTERS), span * _WIDTHS),
        lambda amplitude, center, width, offset: (amplitude, center, abs(width), offset),
    ),
    "logistic": NamedCurve(
        logistic,
        "amplitude / (1 + exp(-rate * (x - center))) + offset",
        lambda x, span: (np.quantile(x, _CENTERS), 1 / (span * _WIDTHS)),
        lambda a, center, rate, offset: (a, center, rate, offset) if rate > 0 else (-a, center, -rate, offset + a),
    ),
}


def named_curve(name: str) -> NamedCurve:
    if name not in NAMED_CURVES:
        raise InputError(f"there is no curve {name!r}: give a function, or one of {', '.join(NAMED_CURVES)}")
    return NAMED_CURVES[name]
