"""Least median of squares (Rousseeuw 1984), and least quantile of squares."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.callbacks import call_measure_fine, callbacks_for
from consensac.engine.chi import threshold_from_sigma
from consensac.engine.problem import Hypotheses, Problem
from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.parts import Candidate
from consensac.methods.scores.compiled import CompiledScore
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import WIDEST, splat, total, where
from consensac.numerics.memory import Array, load, scratch

_COVERAGE = math.erf(2.5 / math.sqrt(2))  # Rousseeuw's cut at 2.5 sigma, for any dimension
_SLACK = 3.0  # the h-th residual may be so many given thresholds,
_WIDEST = 0.5  # and an estimated threshold this share of the data's extent
_BATCH = 1 << 17  # residuals sorted at a time


@inline
def _count_within(squares: Array, limit: float) -> float:
    count = splat(squares, 0)
    for row in range(0, len(squares), WIDEST):
        count += where(load(squares, row) <= limit, 1, 0)
    return total(count)


@callback
def _quantile(squares: Array, rows: int, gain: float, inliers: float, bar: float, settings: Array) -> float:
    """Minus the h-th smallest square, by bisection on its bits, which leaves the squares in their order."""
    rank = settings[0]
    if _count_within(squares, -bar) < rank:
        return -np.inf
    low, high = -1, 0x7F800000
    while high - low > 1:
        middle = (low + high) >> 1
        if _count_within(squares, np.int32(middle).view(np.float32)) < rank:
            low = middle
        else:
            high = middle
    return -float(np.int32(high).view(np.float32))


@dataclass(frozen=True)
class LeastQuantile(CompiledScore):
    """LMedS, or least median of squares (Rousseeuw 1984), for any quantile.

    The h-th smallest squared residual, where h is this `quantile` of the rows beyond a sample, plus the sample.

    It needs no threshold. Where the call gives none, the inliers are those within 2.5 robust standard deviations.
    In regression, each hypothesis first gets its best intercept, unless the verifier is `Staged`.
    """

    quantile: float = 0.5
    function = _quantile

    def __post_init__(self) -> None:
        if not 0 < self.quantile <= 1:
            raise InputError(f"quantile must be above 0 and at most 1, not {self.quantile}")

    def rank(self, problem: Problem) -> int:
        """h: for the median of n rows and samples of m, `(n + m + 1) // 2`."""
        size = problem.model.sample_size
        return min(size + math.ceil(self.quantile * (problem.count - size)), problem.count)

    def settings(self, search: Search) -> tuple[float, ...]:
        return (self.rank(search.problem),)

    def own_threshold(self, search: Search, best: Candidate) -> float:
        problem, model, rank = search.problem, search.problem.model, self.rank(search.problem)
        distance = math.sqrt(np.partition(problem.precise_squares(best.parameters), rank - 1)[rank - 1])
        dimension, quantile = model.residual_dimension, min(self.quantile, 1 - 0.5 / problem.count)
        sigma = distance / threshold_from_sigma(1, dimension, quantile)
        # The least of many quantiles is too small, the more so with few rows (Rousseeuw and Leroy 1987).
        sigma *= 1 + 5 / max(problem.count - model.sample_size, 1)
        threshold = sigma * threshold_from_sigma(1, dimension, _COVERAGE)
        return (
            max(threshold, search.evidence.least, search.evidence.rounding / 2)
            if threshold < math.inf
            else search.threshold
        )

    def doubt(self, search: Search) -> str | None:
        assert search.best is not None
        problem, rank = search.problem, self.rank(search.problem)
        if search.automatic:
            far = problem.model.bounded and search.threshold > _WIDEST * problem.dataset.spread
        else:
            far = problem.measure(search.best.parameters, _SLACK * search.threshold)[1] < rank
        return f"no model is close to {rank} of the {problem.count} rows, as this quantile needs" if far else None

    def adjust(self, search: Search, hypotheses: Hypotheses) -> None:
        """Move each intercept to the middle of the shortest run of h sorted residuals."""
        problem, intercept = search.problem, search.problem.model.intercept
        if intercept is None:
            return
        rows, rank, measurer = problem.count, self.rank(problem), callbacks_for(problem.model.formulas).measure_fine
        squares, batch = np.empty((2, problem.fine.shape[1])), max(_BATCH // rows, 1)
        for first in range(0, len(hypotheses.origins), batch):
            parameters = hypotheses.parameters[first : first + batch]
            residuals = np.empty((len(parameters), rows))
            _signed_residuals(measurer, parameters, intercept, problem.constants, problem.fine, squares, residuals)
            residuals.sort(axis=1)
            _centre(residuals, rank, parameters, intercept)


@kernel
def _signed_residuals(
    measurer: int, hypotheses: Array, intercept: int, constants: Array, table: Array, squares: Array, residuals: Array
) -> None:
    """A model gives only squares, but `(r + 1)^2 - (r - 1)^2 = 4 r`."""
    shifted = scratch(0.0, hypotheses.shape[1])
    for index in range(len(hypotheses)):
        for side in range(2):
            for entry in range(len(shifted)):
                shifted[entry] = hypotheses[index, entry] + (1 - 2 * side) * (entry == intercept)
            call_measure_fine(measurer, shifted, constants, table, 0, table.shape[1], 1.0, squares[side])
        for row in range(residuals.shape[1]):
            # Far out the difference is lost to rounding, and only the size matters.
            difference = (squares[0, row] - squares[1, row]) / 4
            residuals[index, row] = difference if squares[0, row] < 1e24 else np.inf


@kernel
def _centre(residuals: Array, rank: int, hypotheses: Array, intercept: int) -> None:
    for index in range(len(hypotheses)):
        ordered, shortest, middle = residuals[index], np.inf, 0.0
        for low in range(len(ordered) - rank + 1):
            if ordered[low + rank - 1] - ordered[low] < shortest:
                shortest, middle = ordered[low + rank - 1] - ordered[low], (ordered[low + rank - 1] + ordered[low]) / 2
        hypotheses[index, intercept] -= middle
