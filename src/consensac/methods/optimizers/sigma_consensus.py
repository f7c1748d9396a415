"""MAGSAC++'s sigma-consensus++: least squares, reweighted by each row's likelihood of being an inlier."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.normal_equations import accumulate, entries_of, fewest_rows, solve_system
from consensac.engine.problem import Candidate
from consensac.engine.state import Optimizing, Search
from consensac.methods.optimizers.refitting import better, refit, rows_between
from consensac.methods.parts import Optimizer
from consensac.methods.scores.magsac import marginal_weights
from consensac.numerics.arena import copy, first
from consensac.numerics.memory import scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats

_UNWEIGHTED = np.array([(width, np.inf, 1.0, False) for width in (1.0, 0.75, 0.5, 0.25)])
_RINGS = 24  # of residuals that share a weight


@routine
def _optimize(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    if not search.problem.kind.compiled:
        return better(start, refit(search, start.parameters, _UNWEIGHTED))
    for _ in range(int(optimizer.settings[_RINGS])):
        moved = search.assess(_reweighted_fit(search, start.parameters, optimizer.settings))
        if not moved.score > start.score:
            break
        start = moved
    return start


@routine
def _reweighted_fit(search: Search, parameters: Floats, weights: Floats) -> Floats:
    problem, low = search.problem, -1.0
    if problem.measure(parameters, search.threshold)[1] < fewest_rows(problem):
        return parameters
    system, part, rows = scratch(0.0, entries_of(problem)), scratch(0.0, entries_of(problem)), scratch(0, problem.count)
    for ring in range(_RINGS):
        high = (search.threshold * (ring + 1) / _RINGS) ** 2
        count, low = rows_between(problem.buffer, low, high, rows), high
        accumulate(problem, parameters, first(rows, count), True, part)
        for index in range(len(system)):
            system[index] += weights[ring] * part[index]
    solved = copy(problem.arena, parameters)
    solve_system(problem, system, solved)
    return solved


@dataclass(frozen=True)
class SigmaConsensus(Optimizer):
    """Sigma-consensus++ of MAGSAC++ (Barath, Noskova, Ivashechkin and Matas 2020): reweighted least squares.

    It makes up to `iterations` fits, while the score rises.

    A user's own `fit` takes no weights, so it is run at several thresholds instead, as in the first MAGSAC.
    """

    iterations: int = 10
    routines = {"optimize": _optimize}

    def routine_settings(self) -> tuple[float, ...]:
        return *marginal_weights((np.arange(_RINGS) + 0.5) / _RINGS), self.iterations
