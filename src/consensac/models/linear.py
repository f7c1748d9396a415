"""Linear regression with an intercept, on any number of features."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.arrays import as_column, as_numbers, as_points
from consensac.engine.dataset import Dataset, Frame
from consensac.engine.model import Formulas, Model, Side
from consensac.engine.problem import Parameters, Problem
from consensac.errors import InputError
from consensac.models import linear_kernels
from consensac.models.linear_basis import independent_basis
from consensac.numerics.memory import Array

MAX_FEATURES = 200  # the solver keeps its samples on the stack


@dataclass(frozen=True, eq=False)
class FittedLinear:
    """`y = X @ coef + intercept`."""

    coef: Array
    intercept: float


class _LinearProblem(Problem):
    @property
    def largest_block(self) -> int:
        size = self.model.sample_size
        return max(8, min(super().largest_block, 100_000_000 // (size * (size * size + self.count))))

    def refine(
        self, parameters: Parameters, stages: Array, threshold: float, final: bool = False
    ) -> tuple[Parameters, float, int]:
        """However few inliers a stage is allowed, there must be several for each coefficient."""
        return super().refine(parameters, np.maximum(stages, (0, 0, 0, 8 * self.model.sample_size)), threshold, final)


class Linear(Model):
    """`y = X @ coef + intercept`. The residual is the absolute error in y.

    Columns that are constant or collinear share the smallest coefficients that give the same predictions.
    The covariance is of `coef` and then `intercept`.
    """

    name = "linear model"
    residual_dimension = 1
    max_samples = 20_000
    repeats_count, bounded = True, False
    problem_type = _LinearProblem

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 2:
            raise InputError(f"{self.name} takes the arrays (X, y), but {len(arrays)} were given")
        X = as_numbers(arrays[0], "X")
        X = as_points(X, "X", 1 if X.ndim == 1 else None)
        if not 1 <= X.shape[1] <= MAX_FEATURES:
            raise InputError(f"X must have 1 to {MAX_FEATURES} columns, not {X.shape[1]}")
        y = as_column(arrays[1], "y", len(X))[:, None]
        dataset = Dataset(_SizedLinear(X.shape[1]), [*X.T[:, :, None], y])
        features = dataset.table[:-1, : dataset.count]
        if (basis := independent_basis(features)) is None:
            return dataset
        centre, scale = dataset.frame.centre[:-1], dataset.frame.scale[:-1]
        model = _SizedLinear(len(basis), basis / scale, centre)
        return Dataset(model, [*(basis @ features)[:, :, None], y])

    def difference(self, model: FittedLinear, reference: FittedLinear) -> Array:
        return np.append(model.coef - reference.coef, model.intercept - reference.intercept)


class _SizedLinear(Linear):
    """For so many features, which are the caller's own or else `basis @ (x - origin)`."""

    def __init__(self, features: int, basis: Array | None = None, origin: Array | None = None) -> None:
        self.formulas, self.sides = _formulas_and_sides(features)
        self.sample_size = self.freedom = features + 1
        self.max_samples = max(200, min(Linear.max_samples, 500_000_000 // self.sample_size**3))
        self._basis, self._origin = basis, origin

    def __reduce__(self) -> tuple[Any, ...]:
        return _SizedLinear, (self.freedom - 1, self._basis, self._origin)

    def export(self, parameters: Array, frame: Frame) -> FittedLinear:
        coef = parameters[:-1] * (frame.scale[-1] / frame.scale[:-1])
        intercept = frame.centre[-1] + frame.scale[-1] * parameters[-1] - coef @ frame.centre[:-1]
        if self._basis is not None:
            coef = coef @ self._basis
            intercept -= coef @ self._origin
        return FittedLinear(coef, float(intercept))


@cache
def _formulas_and_sides(features: int) -> tuple[Formulas, tuple[Side, ...]]:
    size, loops = features + 1, linear_kernels
    formulas = Formulas(
        loops.solve, None, None, loops.move, columns=size, size=size, step_size=size,
        measure=loops.measure, linearize=loops.linearize,
    )  # fmt: skip
    return formulas, (Side("X", 1),) * features + (Side("y", 1),)  # a side for each column scales each by itself
