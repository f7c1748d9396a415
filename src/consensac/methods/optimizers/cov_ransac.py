"""CovRANSAC (Raguram, Frahm and Pollefeys 2009): a model from a noisy sample is itself uncertain."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.covariance import information
from consensac.engine.normal_equations import UNBOUNDED
from consensac.engine.problem import Candidate, Problem
from consensac.engine.search import inner_search
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.methods.method import Method
from consensac.methods.optimizers.refitting import better
from consensac.methods.parts import Optimizer
from consensac.methods.verifiers.serial import Full
from consensac.numerics.memory import Array

_SERIAL = Method(verifier=Full(), optimizer=None)
_PROBE = 1e-7  # the step of finite differences, on normalized parameters


@dataclass(frozen=True)
class PossibleInliers(Optimizer):
    """Cov-RANSAC (Raguram, Frahm and Pollefeys 2009): uses the uncertainty of a model from a noisy sample.

    A new RANSAC of at most `budget` samples, on the rows that the model's uncertainty could make inliers.
    """

    budget: int = 200

    def check(self, search: Search) -> None:
        if not search.problem.kind.compiled:
            raise InputError(f"PossibleInliers needs derivatives, which {search.problem.model.name} does not give")

    def optimize(self, search: Search, start: Candidate) -> Candidate | None:
        problem = search.problem
        if start.inliers <= problem.model.sample_size:
            return None
        rows = possible_inliers(problem, start.parameters, search.threshold)
        return better(start, serial_search(search, problem.select(rows, search.key), self.budget))


def serial_search(search: Search, problem: Problem, budget: int) -> Candidate | None:
    """An inner search as the papers have it: one sample at a time. Its model is scored on the search's own rows."""
    found = inner_search(search, problem, budget, search.threshold, _SERIAL.parts_for(None), search.samples)
    return found and search.assess(found.parameters)


def possible_inliers(problem: Problem, parameters: Array, threshold: float) -> Array:
    """The rows within the threshold, once it is widened by the noise of the sample as it carries over to each."""
    distances = np.sqrt(problem.precise_squares(parameters))
    sample = problem.select(sample_of(problem, distances), 0)
    matrix = information(problem.kind, parameters, problem.constants, sample.fine, UNBOUNDED)[0]
    precisions, axes = np.linalg.eigh(np.nan_to_num(matrix))
    variance, moved = np.ones(problem.count), np.empty_like(parameters)
    with np.errstate(all="ignore"):
        for precision, axis in zip(np.maximum(precisions, 1e-12 * precisions[-1]), axes.T, strict=True):
            problem.kind.move(parameters, problem.constants, _PROBE * axis, moved)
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
