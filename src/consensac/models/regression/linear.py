"""Linear regression with an intercept, on any number of features."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.arrays import as_column, as_numbers, as_points
from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls
from consensac.engine.peaks import FEW
from consensac.engine.problem import ROWS, Problem
from consensac.errors import InputError
from consensac.models.regression import kernels
from consensac.models.regression.basis import independent_basis, is_well_posed
from consensac.models.regression.rare_levels import fit_rare_levels
from consensac.models.regression.trimmed_squares import Design, trimmed_fits, with_predicted_rows
from consensac.numerics.memory import Array
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Table

MAX_FEATURES = 200  # the solver keeps its samples on the stack


@dataclass(frozen=True, eq=False)
class FittedLinear:
    """`y = X @ coef + intercept`."""

    coef: Array
    intercept: float


@in_python
@np.errstate(over="ignore", invalid="ignore")  # a wild row's square may be infinite
def _rivals(problem: Problem, parameters: Floats, threshold: float) -> Table:
    rivals, size, rows = fit_rare_levels(problem, parameters, threshold), len(parameters), problem.count
    if rows < ROWS // 4:  # among more, none is so far from the rest
        rivals += with_predicted_rows(Design(problem.fine[:size, :rows]), parameters, threshold)
    if 2**size > ROWS and size + 1 < rows > 2 * problem.measure(parameters, threshold)[1] - size:  # no clean sample
        rivals += trimmed_fits(Design(problem.fine[:size, : min(rows, ROWS + FEW * size)]))
    return np.reshape(rivals, (-1, size))


@routine
def _degeneracy(problem: Problem, parameters: Floats, threshold: float) -> float:
    return len(parameters) == 1


class Linear(Model):
    """`y = X @ coef + intercept`. The residual is the absolute error in y.

    Columns that are constant or collinear share the smallest coefficients that give the same predictions.
    The covariance is of `coef` and then `intercept`.
    """

    name = "linear model"
    residual_dimension = 1
    max_samples = 50_000
    nature = Nature.RESPONSES
    pitfalls = Pitfalls(
        rivals=_rivals, degeneracy=_degeneracy, degenerate="no column of X varies, so nothing determines a slope"
    )

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 2:
            raise InputError(f"{self.name} takes the arrays (X, y), but {len(arrays)} were given")
        X = as_numbers(arrays[0], "X")
        X = as_points(X, "X", 1 if X.ndim == 1 else None)
        if not 1 <= X.shape[1] <= MAX_FEATURES:
            raise InputError(f"X must have 1 to {MAX_FEATURES} columns, not {X.shape[1]}")
        y = as_column(arrays[1], "y", len(X))[:, None]
        dataset = Dataset(_SizedLinear(X.shape[1]), [*X.T[:, :, None], y])
        if is_well_posed(dataset):
            return dataset
        finite = np.isfinite(dataset.table[0, : dataset.count])
        origin, basis = independent_basis(X[finite])
        features = np.full((basis.shape[1], len(X), 1), np.nan)
        features[:, finite, 0] = ((X[finite] - origin) @ basis).T
        return Dataset(_SizedLinear(len(features), basis, origin), [*features, np.where(finite[:, None], y, np.nan)])

    def difference(self, model: FittedLinear, reference: FittedLinear) -> Array:
        return np.append(model.coef - reference.coef, model.intercept - reference.intercept)


class _SizedLinear(Linear):
    """For so many features, which are the caller's own or else `(x - origin) @ basis`."""

    def __init__(self, features: int, basis: Array | None = None, origin: Array | None = None) -> None:
        self.formulas = _formulas(features)
        # With a side of its own, each column gets a scale of its own.
        self.sides = (Side("X", 1, scale="own" if basis is None else None),) * features + (Side("y", 1),)
        self.sample_size = self.freedom = features + 1
        self.max_samples = max(200, min(Linear.max_samples, 500_000_000 // self.sample_size**3))
        self._basis, self._origin = basis, origin

    def __reduce__(self) -> tuple[Any, ...]:
        return _SizedLinear, (self.freedom - 1, self._basis, self._origin)

    def export(self, parameters: Array, frame: Frame) -> FittedLinear:
        coef = parameters[:-1] * (frame.scale[-1] / frame.scale[:-1])
        intercept = frame.centre[-1] + frame.scale[-1] * parameters[-1] - coef @ frame.centre[:-1]
        if self._basis is not None:
            coef = self._basis @ coef
            intercept -= coef @ self._origin
        return FittedLinear(coef, float(intercept))

    def restore(self, model: Any, frame: Frame) -> Array:
        coef, intercept = np.ravel(model.coef), model.intercept
        if self._basis is not None and self._origin is not None:
            coef, intercept = np.linalg.lstsq(self._basis, coef)[0], intercept + coef @ self._origin
        intercept = intercept + coef @ frame.centre[:-1] - frame.centre[-1]
        return np.append(coef * frame.scale[:-1], intercept) / frame.scale[-1]


@cache
def _formulas(features: int) -> Formulas:
    size, loops = features + 1, kernels
    return Formulas(
        loops.solve, None, None, loops.move, columns=size, size=size, step_size=size,
        measure=loops.measure, linearize=loops.linearize, intercept=features,
    )  # fmt: skip
