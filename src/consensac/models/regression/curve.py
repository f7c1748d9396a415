"""Nonlinear regression: `y = f(x, *params)`, for a function in NumPy."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from consensac.engine.arrays import as_column, as_numbers
from consensac.engine.dataset import Dataset, Nature, Side
from consensac.engine.model import Pitfalls
from consensac.engine.own_model import Adapter, OwnDataset
from consensac.engine.own_operations import OwnRows
from consensac.engine.problem import ROWS, Problem
from consensac.errors import InputError
from consensac.models.regression.named_curves import NamedCurve, named_curve
from consensac.numerics.differences import Residuals, jacobian, least_squares, scales_of
from consensac.numerics.memory import Array
from consensac.numerics.routines import in_python
from consensac.numerics.words import Floats, Table

_SAMPLE_STEPS, _STEPS = 15, 200  # of Levenberg-Marquardt: most samples hold an outlier, and never converge
_DEPENDENT = 1e-7  # the least singular value of the scaled Jacobian that is more than the error of its differences
_SAME_CURVE = 0.01  # of the threshold: two fits whose residuals differ by less are one
_GUESS_ROWS = 4 * ROWS
_NARROWING, _NARROWINGS = 3.0, 20  # Cauchy's loss shrinks by this factor at a time, down to the noise
_CAUCHY_WIDTH = 2.0  # in median absolute residuals


@dataclass(frozen=True, eq=False)
class FittedCurve:
    """The `params` of `y = f(x, *params)`."""

    params: Array


@in_python
@np.errstate(all="ignore")
def _degeneracy(problem: Problem, parameters: Floats, threshold: float) -> float:
    rows = OwnRows.of(problem)
    model = rows.own(parameters)
    slopes = rows.model.slopes(model, *rows.some(rows.squares(model) <= threshold**2))
    slopes = slopes / np.linalg.norm(slopes, axis=0)
    if len(slopes) < len(model.params) or not np.isfinite(slopes).all():
        return 1.0
    return float(np.linalg.svd(slopes, compute_uv=False)[-1] < _DEPENDENT)


@in_python
@np.errstate(all="ignore")
def _rivals(problem: Problem, parameters: Floats, threshold: float) -> Table:
    """A blunder may have led the best model into a valley, and the guesses may have lost at too fine a threshold."""
    rows = OwnRows.of(problem)
    models = [*problem.dataset.guesses, _from_start(rows, rows.own(parameters), threshold)]
    return np.array([rows.parameters(model) for model in models])


@in_python
@np.errstate(all="ignore")
def _orient(problem: Problem, parameters: Floats, threshold: float) -> None:
    """Where two terms can trade places, as two peaks can, they keep those that the start gave them."""
    rows = OwnRows.of(problem)
    if not rows.model.named:
        other = _from_start(rows, model := rows.own(parameters), threshold)
        ours, theirs = np.sqrt([rows.squares(model), rows.squares(other)])
        if (abs(ours - theirs)[ours <= threshold] < _SAME_CURVE * threshold).all():
            parameters[:] = rows.parameters(other)


def _from_start(rows: OwnRows, model: FittedCurve, threshold: float) -> FittedCurve:
    """The fit to a model's inliers, from the start and not from that model."""
    return rows.refit(None, np.flatnonzero(rows.squares(model) <= threshold**2)[:ROWS]) or model


class Curve(Adapter):
    """`y = f(x, *params)`, as for SciPy's `curve_fit`. The residual is the absolute error in y.

    `f` is a function, with `p0` as its first parameters. Or it is "exponential", "power", "gaussian" or
    "logistic", which find their own. The covariance is of `params`.
    """

    nature = Nature.RESPONSES
    pitfalls = Pitfalls(
        orient=_orient,
        rivals=_rivals,
        degeneracy=_degeneracy,
        degenerate="some change of the parameters leaves the curve as it is at the inliers, so they are not determined",
    )
    residual_dimension = 1
    max_samples = 500  # each is an iterative fit in Python
    batched, weighs, sandwich = False, True, False
    # Of the copy that `load` binds to the data.
    start: Array
    scales: Array  # of the parameters, at the start
    unit: float  # of y
    transposed: bool  # the function takes x as `[predictor, row]`

    def __init__(self, f: Callable[..., ArrayLike] | str, p0: ArrayLike | None = None) -> None:
        self.named: NamedCurve | None = named_curve(f) if isinstance(f, str) else None
        self.function: Callable[..., Any] = self.named.function if self.named else f  # type: ignore[assignment]
        self.name = f"{f} curve" if self.named else "curve"
        if not callable(self.function):
            raise InputError(f"f must be a function f(x, *params) or the name of a curve, not {f!r}")
        self.p0 = None if p0 is None and self.named else _checked_start(self.function, p0)

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 2:
            raise InputError(f"{self.name} takes the arrays (x, y), but {len(arrays)} were given")
        x, y = as_numbers(arrays[0], "x").astype(np.float64), as_numbers(arrays[1], "y")
        predictors = x.ndim == 1 or (x.ndim == 2 and (x.shape[1] == 1 if self.named else x.size or not y.size))
        if not (y.ndim and predictors):
            shapes = "(N,)" if self.named else "(N,), (predictors, N) or (N, predictors)"
            raise InputError(f"x must have shape {shapes} and y (N,), not {x.shape} and {y.shape}")
        bound = copy(self)
        bound.transposed = x.ndim == 2 and x.shape[1] == len(y) and len(x) > 0 and not self.named
        x = x.T if bound.transposed else x.ravel() if self.named else x
        y = as_column(y, "y", len(x)).copy()
        bound.models, bound.sides = [], (Side("x", math.prod(x.shape[1:])), Side("y", 1))
        dataset = OwnDataset(bound, [x, y])
        finite = [array[dataset.finite_rows] for array in (x, y)]
        bound.unit = dataset.unit
        with np.errstate(all="ignore"):
            bound.start = self._start_for(*finite)
            bound.sample_size = bound.freedom = len(bound.start)
            if len(finite[0]) and not np.isfinite(bound.predict(finite[0], bound.start)).any():
                raise InputError(f"the {self.name} is not finite at any x for the parameters {bound.start}")
            bound.scales = scales_of(bound.residuals_on(finite), bound.start)
        return dataset

    def predict(self, x: Array, params: Array) -> Array:
        values = np.asarray(self.function(x.T if self.transposed else x, *params))
        if values.dtype.kind not in "fiub" or values.shape not in ((len(x),), (len(x), 1), ()):
            raise InputError(
                f"f must return a real number for each of the {len(x)} values of x that it is given, "
                f"not {values.dtype} of shape {values.shape}"
            )
        return values.ravel()

    def residuals_on(self, arrays: list[Array], sigma: Array | None = None) -> Residuals:
        (x, y), unit = arrays, self.unit if sigma is None else self.unit * sigma
        return lambda params: (y - self.predict(x, params)) / unit

    def distances(self, model: FittedCurve, arrays: list[Array]) -> Array:
        return arrays[1] - self.predict(arrays[0], model.params)

    def slopes(self, model: FittedCurve, arrays: list[Array], sigma: Array | None) -> Array:
        return jacobian(self.residuals_on(arrays, sigma), model.params)

    def solutions(self, sample: list[Array]) -> list[FittedCurve]:
        return [self._fitted(least_squares(self.residuals_on(sample), self.start, _SAMPLE_STEPS, self.scales))]

    def fit(self, arrays: list[Array], sigma: Array | None = None, start: FittedCurve | None = None) -> FittedCurve:
        params = self.start if start is None else start.params
        return self._fitted(least_squares(self.residuals_on(arrays, sigma), params, _STEPS))

    def guesses(self, arrays: list[Array], sigma: Array | None) -> list[FittedCurve]:
        """Robust fits to all rows. A minimal sample seldom pins down a curve with many parameters."""
        if len(arrays[0]) <= self.freedom:
            return []
        some = slice(None, None, len(arrays[0]) // _GUESS_ROWS + 1)
        residuals = self.residuals_on([array[some] for array in arrays], None if sigma is None else sigma[some])
        # Least squares reaches farther from a poor start, but blunders can lead it astray.
        starts = self.start, least_squares(residuals, self.start, _STEPS)
        return [self._fitted(_graduated(residuals, start)) for start in starts]

    def restore(self, model: Any, frame: Any) -> Array:
        params = np.array(model.params, np.float64)
        if params.shape != (self.freedom,):
            raise InputError(f"initial must have {self.freedom} params, not {params.size}")
        return super().restore(FittedCurve(params), frame)

    def vector_of(self, model: FittedCurve) -> Array:
        return model.params

    @staticmethod
    def with_vector(model: FittedCurve, vector: Array) -> FittedCurve:
        return FittedCurve(vector)

    def difference(self, model: FittedCurve, reference: FittedCurve) -> Array:
        return model.params - reference.params

    def _start_for(self, x: Array, y: Array) -> Array:
        if self.p0 is not None:
            return self.p0
        assert self.named
        return self.named.start(x, y)

    def _fitted(self, params: Array) -> FittedCurve:
        return FittedCurve(np.array(self.named.canonical(*params)) if self.named else params)


def _checked_start(function: Callable[..., Any], p0: ArrayLike | None) -> Array:
    if p0 is None:
        raise InputError("a function needs p0, its first parameters: only the named curves find their own")
    start = np.atleast_1d(as_numbers(p0, "p0")).astype(np.float64)
    if start.ndim != 1 or not len(start) or not np.isfinite(start).all():
        raise InputError(f"p0 must be one finite number for each parameter, not {p0!r}")
    try:
        inspect.signature(function).bind(None, *start)
    except TypeError as error:
        raise InputError(f"f cannot take x and the {len(start)} parameters of p0: {error}") from error
    except ValueError:
        pass  # a compiled function may have no signature
    return start


def _graduated(residuals: Residuals, params: Array) -> Array:
    """Minimize Cauchy's loss, from a width that holds nearly every row down to that of the noise."""
    width = _NARROWING * _width(residuals(params))
    for _ in range(_NARROWINGS):
        scales = scales_of(residuals, params)
        params = least_squares(lambda p, width=width: _cauchy(residuals(p), width), params, _STEPS, scales)  # type: ignore[misc]
        if (needed := _width(residuals(params))) * np.sqrt(_NARROWING) > width:
            break
        width = max(needed, width / _NARROWING**2)
    return params


def _width(residuals: Array) -> float:
    return max(_CAUCHY_WIDTH * float(np.median(np.fmin(abs(residuals), np.inf))), np.finfo(float).eps)


def _cauchy(residuals: Array, width: float) -> Array:
    """Residuals whose squares are Cauchy's loss. One that is not finite costs much, but no more than a finite one."""
    return np.copysign(width * np.sqrt(np.log1p(np.fmin(np.square(residuals / width), np.finfo(float).max))), residuals)
