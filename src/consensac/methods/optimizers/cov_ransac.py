"""CovRANSAC (Raguram, Frahm and Pollefeys 2009): a model from a noisy sample is itself uncertain."""

from dataclasses import dataclass

import numpy as np

from consensac.engine import operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.inner_search import serial_search
from consensac.engine.problem import Problem
from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.optimizers.normal_equations import UNBOUNDED
from consensac.methods.optimizers.refitting import better
from consensac.methods.parts import Candidate, Optimizer
from consensac.numerics.memory import Array

_PROBE = 1e-7  # the step of finite differences, on normalized parameters


@dataclass(frozen=True)
class PossibleInliers(Optimizer):
    """Cov-RANSAC (Raguram, Frahm and Pollefeys 2009): uses the uncertainty of a model from a noisy sample.

    A new RANSAC of at most `budget` samples, on the rows that the model's uncertainty could make inliers.
    """

    budget: int = 200

    def check(self, search: Search) -> None:
        if not search.problem.compiled:
            raise InputError(f"PossibleInliers needs derivatives, which {search.problem.model.name} does not give")

    def optimize(self, search: Search, start: Candidate) -> Candidate | None:
        problem = search.problem
        if start.inliers <= problem.model.sample_size:
            return None
        rows = possible_inliers(problem, start.parameters, search.threshold)
        return better(start, serial_search(search, problem.subset(rows, search.key), self.budget))


def possible_inliers(problem: Problem, parameters: Array, threshold: float) -> Array:
    """The rows within the threshold, once it is widened by the noise of the sample as it carries over to each."""
    callbacks, size = callbacks_for(problem.model.formulas), problem.model.formulas.step_size
    distances = np.sqrt(problem.precise_squares(parameters))
    sample = problem.subset(sample_of(problem, distances), 0)
    packed, system = np.empty((size + 1) * (size + 2) // 2), np.zeros((size + 1, size + 1))
    operations.linearize(callbacks.linearize, parameters, problem.constants, sample.fine, UNBOUNDED, 0.0, packed)
    system[np.tril_indices(size + 1)] = np.nan_to_num(packed)
    precisions, axes = np.linalg.eigh(system[:size, :size])
    variance, moved = np.ones(problem.count), np.empty_like(parameters)
    with np.errstate(all="ignore"):
        for precision, axis in zip(np.maximum(precisions, 1e-12 * precisions[-1]), axes.T, strict=True):
            operations.move(callbacks.move, parameters, problem.constants, _PROBE * axis, moved)
            variance += ((np.sqrt(problem.precise_squares(moved)) - distances) / _PROBE) ** 2 / precision
        return np.flatnonzero(distances**2 <= threshold**2 * variance)


def sample_of(problem: Problem, residuals: Array) -> Array:
    """The rows that a minimal model came from: the distinct ones that it fits best."""
    size = problem.model.sample_size
    nearest = np.argpartition(residuals, min(8 * size, len(residuals) - 1))[: 8 * size]
    nearest = nearest[np.argsort(residuals[nearest], kind="stable")]
    distinct: dict[bytes, int] = {}
    for row, values in zip(nearest.tolist(), problem.fine[:, nearest].T, strict=True):
        distinct.setdefault(values.tobytes(), row)
        if len(distinct) == size:
            break
    return np.array(list(distinct.values()))
