"""MAGSAC++'s sigma-consensus++: least squares, reweighted by each row's likelihood of being an inlier."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.methods.optimizers.normal_equations import accumulate, fitter_of, solution_of
from consensac.methods.optimizers.refitting import Link, better, refit, rows_between
from consensac.methods.parts import Candidate, Optimizer
from consensac.methods.scores.magsac import marginal_weights
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

_RINGS = 24  # of residuals that share a weight


@dataclass(frozen=True)
class SigmaConsensus(Optimizer):
    """Sigma-consensus++ of MAGSAC++ (Barath, Noskova, Ivashechkin and Matas 2020): reweighted least squares.

    It makes up to `iterations` fits, while the score rises.

    A user's own `fit` takes no weights, so it is run at several thresholds instead, as in the first MAGSAC.
    """

    iterations: int = 10

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        if not search.problem.compiled:
            return better(start, refit(search, start.parameters, tuple(map(Link, (1.0, 0.75, 0.5, 0.25)))))
        for _ in range(self.iterations):
            moved = search.method.score.assess(search, _reweighted_fit(search, start.parameters))
            if not moved.score > start.score:
                break
            start = moved
        return start


def _reweighted_fit(search: Search, parameters: Parameters) -> Parameters:
    problem, fitter = search.problem, fitter_of(search.problem)
    if problem.measure(parameters, search.threshold)[1] < fitter.fewest:
        return parameters
    system = np.zeros(fitter.entries)
    _weigh_rings(
        fitter.accumulate, fitter.linear, parameters, problem.constants, problem.fine, problem.buffer,
        search.threshold, _ring_weights(), np.empty(problem.count, np.int64), np.empty_like(problem.fine), system,
    )  # fmt: skip
    return solution_of(problem, parameters, system)


@cache
def _ring_weights() -> Array:
    return marginal_weights((np.arange(_RINGS) + 0.5) / _RINGS)


@kernel
def _weigh_rings(
    accumulator: int, linear: int, parameters: Array, constants: Array, table: Array, squares: Array,
    threshold: float, weights: Array, rows: Array, near: Array, system: Array,
) -> None:  # fmt: skip
    part, low = scratch(0.0, len(system)), -1.0
    for ring in range(len(weights)):
        high = (threshold * (ring + 1) / len(weights)) ** 2
        count, low = rows_between(squares, low, high, rows), high
        accumulate(accumulator, linear, parameters, constants, table, rows[:count], near, True, part)
        for index in range(len(system)):
            system[index] += weights[ring] * part[index]
