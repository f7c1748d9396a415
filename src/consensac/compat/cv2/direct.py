"""Estimates from every row, with no search and no verdict: least squares, and minimal samples."""

from typing import Any

import numpy as np

from consensac.api.calls import prepare
from consensac.api.options import Options
from consensac.engine.model import Model
from consensac.engine.normal_equations import system_of
from consensac.engine.problem import Problem
from consensac.numerics.memory import Array

_EVERY_ROW = Options()
_LOWER = np.tril_indices(9)
_SINGULAR = 1e-13  # of the largest eigenvalue


def whole(model: Model, *arrays: Array) -> Problem:
    """The finite rows, repeats included."""
    return prepare(model.load(*arrays), _EVERY_ROW, False, 0)


def linear_solutions(problem: Problem, count: int = 1) -> Array | None:
    """The `count` unit vectors that best solve a 3x3 matrix's linear equations. None if more would do as well."""
    moments = np.zeros((9, 9))
    moments[_LOWER] = system_of(problem, np.ones(9), np.arange(problem.count))
    if not np.isfinite(moments).all():
        return None
    values, vectors = np.linalg.eigh(moments)
    return vectors.T[:count].copy() if values[count] > _SINGULAR * values[-1] else None


def exact_models(model: Model, *arrays: Array) -> list[Any]:
    """Every model that fits one minimal sample."""
    problem = whole(model, *arrays)
    if problem.count < problem.model.sample_size:
        return []
    solutions = problem.solve(np.arange(problem.count)[None]).parameters
    return [problem.model.export(row, problem.dataset.frame) for row in solutions if np.isfinite(row).all()]
