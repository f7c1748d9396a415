"""Scores that kernels can call, so that a whole block of hypotheses is scored without Python."""

from functools import cache
from typing import ClassVar, NamedTuple

import numpy as np
from numba import types

from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Score
from consensac.methods.scores.msac import TruncatedQuadratic
from consensac.numerics.calls import address, caller
from consensac.numerics.kernel import Kernel, callback, inline, kernel
from consensac.numerics.lanes import WIDEST, maximum, splat, total
from consensac.numerics.least_squares import NUMBERS
from consensac.numerics.memory import Array, load, padded

# (squares, rows, gain, inliers, bar, settings) -> score. The squares are padded with infinity; the truncated
# quadratic gain and the inlier count come with them for free. A score that cannot pass the bar may be left at -inf.
SCORE = types.float64(types.float32[::1], types.intp, types.float64, types.float64, types.float64, NUMBERS)
call_score = caller(SCORE)

_NO_SETTINGS = np.empty(0)


class Scoring(NamedTuple):
    """A score as kernels take it."""

    function: int  # the address, or zero for a score that only Python can compute
    settings: Array
    threshold: float


@callback
def _truncated(squares: Array, rows: int, gain: float, inliers: float, bar: float, settings: Array) -> float:
    return gain


@inline
def hinge(squares: Array, peak: float, slope: float) -> float:
    """The sum of `max(peak - slope r^2, 0)`."""
    sums = splat(squares, 0)
    for row in range(0, len(squares), WIDEST):
        sums += maximum(peak - slope * load(squares, row), 0)
    return total(sums)


@callback
def hinge_score(squares: Array, rows: int, gain: float, inliers: float, bar: float, settings: Array) -> float:
    return hinge(squares, settings[0], settings[1])


class CompiledScore(Score):
    """Subclasses give a `callback` with the signature `SCORE`, and its settings."""

    function: ClassVar[Kernel]

    def settings(self, search: Search) -> tuple[float, ...]:
        return ()

    def gain(self, squares: Array, search: Search) -> float:
        function, settings, threshold = self.scoring(search)
        whole = np.full(padded(len(squares)), np.inf, np.float32)
        whole[: len(squares)] = squares
        ratios = squares[squares <= threshold**2] / threshold**2
        return _score(function, whole, len(squares), float((1 - ratios).sum()), len(ratios), settings)

    def assess(self, search: Search, parameters: Parameters) -> Candidate:
        if type(self).gain is not CompiledScore.gain:
            return super().assess(search, parameters)
        problem, (function, settings, threshold) = search.problem, self.scoring(search)
        gain, inliers = problem.measure(parameters, threshold)
        return Candidate(parameters, _score(function, problem.buffer, problem.count, gain, inliers, settings), inliers)

    def scoring(self, search: Search) -> Scoring:
        scoring = search.memory.get(id(self))  # hashing a part takes longer than scoring a small problem
        if scoring is None or scoring.threshold != search.threshold:
            settings = np.array(self.settings(search), np.float64)
            scoring = search.memory[id(self)] = Scoring(_address(type(self).function), settings, search.threshold)
        return scoring


def scoring_of(search: Search) -> Scoring:
    score = search.method.score
    if isinstance(score, CompiledScore) and type(score).gain is CompiledScore.gain:
        return score.scoring(search)
    function = _address(_truncated) if type(score) is TruncatedQuadratic else 0
    return Scoring(function, _NO_SETTINGS, search.threshold)


@cache
def _address(function: Kernel) -> int:
    return address(function, SCORE)


@kernel
def _score(function: int, squares: Array, rows: int, gain: float, inliers: int, settings: Array) -> float:
    return call_score(function, squares, rows, gain, float(inliers), -np.inf, settings)
