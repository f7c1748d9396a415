"""Least median of squares (Rousseeuw 1984), and least quantile of squares."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.chi import threshold_from_sigma
from consensac.engine.problem import Candidate, Hypotheses, Problem
from consensac.engine.state import Scoring, Search
from consensac.errors import InputError
from consensac.methods.parts import Score
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch
from consensac.numerics.order import count_within, smallest
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares, Table

_COVERAGE = math.erf(2.5 / math.sqrt(2))  # Rousseeuw's cut at 2.5 sigma, for any dimension
_SLACK = 3.0  # the h-th residual may be so many given thresholds,
_WIDEST = 0.5  # and an estimated threshold this share of the data's extent
_BATCH = 1 << 17  # residuals sorted at a time


@routine
def _rank(problem: Problem, quantile: float) -> int:
    size = problem.kind.sample_size
    return min(size + math.ceil(quantile * (problem.count - size)), problem.count)


@routine
def _quantile(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    """Minus the h-th smallest square."""
    rank = _rank(search.problem, score.settings[0])
    return -np.inf if count_within(squares, -bar) < rank else -smallest(squares, rank)


@dataclass(frozen=True)
class LeastQuantile(Score):
    """LMedS, or least median of squares (Rousseeuw 1984), for any quantile.

    The h-th smallest squared residual, where h is this `quantile` of the rows beyond a sample, plus the sample.

    It needs no threshold. Where the call gives none, the inliers are those within 2.5 robust standard deviations.
    In regression, each hypothesis first gets its best intercept, unless the verifier is `Staged`.

    For the median of n rows and samples of m, h is `(n + m + 1) // 2`. If no model is close to h rows, the status is
    "no_model"; a lower `quantile` finds a smaller structure. The best intercept takes a sort of the residuals, which
    makes a regression's sample far slower than in MSAC.
    """

    quantile: float = 0.5
    routines = {"gain": _quantile}

    def __post_init__(self) -> None:
        if not 0 < self.quantile <= 1:
            raise InputError(f"quantile must be above 0 and at most 1, not {self.quantile}")

    def rank(self, problem: Problem) -> int:
        """h: for the median of n rows and samples of m, `(n + m + 1) // 2`."""
        return _rank(problem, self.quantile)

    def routine_settings(self) -> tuple[float, ...]:
        return (self.quantile,)

    def own_threshold(self, search: Search, best: Candidate) -> float:
        problem, model, rank = search.problem, search.problem.model, self.rank(search.problem)
        distance = math.sqrt(np.partition(problem.precise_squares(best.parameters), rank - 1)[rank - 1])
        dimension, quantile = model.residual_dimension, min(self.quantile, 1 - 0.5 / problem.count)
        sigma = distance / threshold_from_sigma(1, dimension, quantile)
        # The least of many quantiles is too small, the more so with few rows (Rousseeuw and Leroy 1987).
        sigma *= 1 + 5 / max(problem.count - model.sample_size, 1)
        threshold = sigma * threshold_from_sigma(1, dimension, _COVERAGE)
        return (
            max(threshold, problem.setting.exact, problem.setting.rounding / 2)
            if threshold < math.inf
            else search.threshold
        )

    def doubt(self, search: Search) -> str | None:
        assert search.best is not None
        problem, rank = search.problem, self.rank(search.problem)
        if search.automatic:
            far = problem.kind.bounded and search.threshold > _WIDEST * problem.dataset.spread
        else:
            far = problem.measure(search.best.parameters, _SLACK * search.threshold)[1] < rank
        return f"no model is close to {rank} of the {problem.count} rows, as this quantile needs" if far else None

    def adjust(self, search: Search, hypotheses: Hypotheses) -> None:
        """Move each intercept to the middle of the shortest run of h sorted residuals."""
        problem, intercept = search.problem, search.problem.model.formulas.intercept
        if intercept is None or len(problem.fine) > problem.kind.columns:  # weighted rows shift unequally
            return
        rows, rank, batch = problem.count, self.rank(problem), max(_BATCH // problem.count, 1)
        for first in range(0, len(hypotheses.origins), batch):
            parameters = hypotheses.parameters[first : first + batch]
            residuals = np.empty((len(parameters), rows))
            _signed_residuals(problem, parameters, intercept, residuals)
            residuals.sort(axis=1)
            _centre(residuals, rank, parameters, intercept)


@routine
def _signed_residuals(problem: Problem, hypotheses: Table, intercept: int, residuals: Table) -> None:
    """A model gives only squares, but `(r + 1)^2 - (r - 1)^2 = 4 r`."""
    shifted, squares = scratch(0.0, hypotheses.shape[1]), scratch(0.0, 2, len(problem.buffer))
    for index in range(len(hypotheses)):
        for side in range(2):
            for entry in range(len(shifted)):
                shifted[entry] = hypotheses[index, entry] + (1 - 2 * side) * (entry == intercept)
            problem.measure_finely(shifted, False, 0.0, squares[side])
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
