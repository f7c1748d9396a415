"""A polynomial in one variable: a linear model on Chebyshev's polynomials, since powers are nearly collinear."""

from __future__ import annotations

import math
import numbers
from dataclasses import InitVar, dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from consensac.engine.arrays import as_column, as_points
from consensac.engine.dataset import Dataset, Frame
from consensac.engine.model import Model
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.models.regression.linear import FittedLinear, Linear, SizedLinear, load_features
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

MAX_DEGREE = 15  # beyond it, the coefficients of powers lose the curve to rounding
_MOST_DECADES = 200  # by which powers of x may scale a coefficient, which must stay within float64
_PICKS = 256  # values of x that fix the interval
_FAR = 10.0  # interquartile ranges from the median: a wild x must not squeeze the others into one point

_Series = tuple[float, float, Array]  # the middle and half the length of an interval, and Chebyshev's coefficients


@dataclass(frozen=True, eq=False)
class FittedPolynomial:
    """`y = coef[0] + coef[1] * x + ...`. Call it to evaluate it, which stays precise where x is far from zero."""

    coef: Array
    series: InitVar[_Series | None] = None
    _series = None

    def __post_init__(self, series: _Series | None) -> None:
        vars(self)["_series"] = series

    def __call__(self, x: ArrayLike) -> Array:
        x = np.asarray(x, np.float64)
        if self._series is None:
            return np.polynomial.polynomial.polyval(x, self.coef)
        middle, reach, series = self._series
        return chebyshev.chebval((x - middle) / reach, series)


@routine
def _degeneracy(problem: Problem, parameters: Floats, threshold: float) -> float:
    """The number of values of x that the polynomial needs, if the inliers have fewer."""
    needed, squares, found = int(problem.constants[0]), problem.squares(parameters), 0
    if len(parameters) < needed or problem.constants[1] > _MOST_DECADES:
        return needed
    seen = problem.near[0]
    for row in range(problem.count):
        fresh = squares[row] <= threshold * threshold
        for index in range(found):
            fresh &= seen[index] != problem.fine[0, row]
        if fresh:
            seen[found], found = problem.fine[0, row], found + 1
            if found == needed:
                return 0.0
    return needed


class Polynomial(Model):
    """`y = coef[0] + coef[1] * x + ...`, up to a `degree`. The residual is the absolute error in y.

    The covariance is of `coef`.
    """

    name = "polynomial"
    nature = Linear.nature

    def __init__(self, degree: int) -> None:
        if isinstance(degree, bool) or not (isinstance(degree, numbers.Integral) and 0 <= degree <= MAX_DEGREE):
            raise InputError(f"degree must be an integer from 0 to {MAX_DEGREE}, not {degree!r}")
        self.degree: int = int(degree)

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 2:
            raise InputError(f"{self.name} takes the arrays (x, y), but {len(arrays)} were given")
        x = as_points(arrays[0], "x", 1)[:, 0]
        y = as_column(arrays[1], "y", len(x))
        with np.errstate(over="ignore", invalid="ignore"):  # a wild x is left out
            middle, reach = _interval(x)
        terms = np.empty((self.degree, len(x)))
        if self.degree:
            terms[0] = x
            _fill_chebyshev(terms, middle, reach)
        dataset = load_features(_SizedPolynomial, terms.T, y if self.degree else np.where(np.isfinite(x), y, np.nan))
        decades = self.degree * (abs(math.log10(reach)) + math.log10(1 + abs(middle) / reach))
        dataset.model.interval, dataset.constants = (middle, reach), np.array([self.degree + 1.0, decades])
        return dataset

    def __repr__(self) -> str:
        return f"Polynomial({self.degree})"


class _SizedPolynomial(SizedLinear):
    name = Polynomial.name
    pitfalls = Linear.pitfalls._replace(
        degeneracy=_degeneracy,
        degenerate="a polynomial of this degree needs inliers at {:.0f} clearly different values of x, of a usual size",
    )
    sandwich = False
    interval: tuple[float, float]

    @np.errstate(all="ignore")  # coefficients out of range are degenerate
    def export(self, parameters: Array, frame: Frame) -> FittedPolynomial:  # type: ignore[override]
        linear, (middle, reach) = super().export(parameters, frame), self.interval
        series = np.append(linear.intercept, linear.coef)
        coef = (_powers_from_chebyshev(len(series)) @ series / reach ** np.arange(len(series))).tolist()
        for first in range(len(coef)):  # Taylor's shift, by Horner's rule
            for power in range(len(coef) - 2, first - 1, -1):
                coef[power] -= middle * coef[power + 1]
        return FittedPolynomial(np.array(coef), (middle, reach, series))

    def restore(self, model: FittedPolynomial, frame: Frame) -> Array:  # type: ignore[override]
        (middle, reach), degree = self.interval, self.given_features
        if len(model.coef) != degree + 1:
            raise InputError(f"initial must be a polynomial of degree {degree}, not {len(model.coef) - 1}")
        nodes = chebyshev.chebpts1(degree + 1)
        series = chebyshev.chebfit(nodes, model(middle + reach * nodes), degree)
        return super().restore(FittedLinear(series[1:], series[0]), frame)

    def difference(self, model: FittedPolynomial, reference: FittedPolynomial) -> Array:  # type: ignore[override]
        return model.coef - reference.coef


def _interval(x: Array) -> tuple[float, float]:
    """The middle and half the length of the range of x, without wild values."""
    picks = x[:: len(x) // _PICKS + 1]
    picks = np.sort(picks[np.isfinite(picks)]).astype(np.float64)
    if not len(picks):
        return 0.0, 1.0
    low, median, high = (picks.item(len(picks) * quarter // 4) for quarter in (1, 2, 3))
    near = picks[abs(picks - median) <= _FAR * (high - low)] if high > low else picks
    first, last = near.item(0) / 2, near.item(-1) / 2
    return first + last, last - first or 1.0


@routine
def _fill_chebyshev(terms: Table, middle: float, reach: float) -> None:
    """`[order - 1, row]`, from x in the first. On large inputs, NumPy's `chebvander` takes longer than the fit."""
    t = terms[0]
    for row in range(len(t)):
        t[row] = (t[row] - middle) * (1 / reach)
    for index in range(1, len(terms)):
        term, last, earlier = terms[index], terms[index - 1], terms[max(index - 2, 0)]
        for row in range(len(t)):
            term[row] = 2 * t[row] * last[row] - (earlier[row] if index > 1 else 1.0)


@cache
def _powers_from_chebyshev(size: int) -> Array:
    return np.column_stack([np.pad(chebyshev.cheb2poly(one), (0, size))[:size] for one in np.eye(size)])
