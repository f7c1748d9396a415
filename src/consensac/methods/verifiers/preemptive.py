"""Preemptive scoring (Nister 2003): a fixed set of hypotheses races over the rows, and half drop out at each lap."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.problem import Hypotheses
from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.parts import Candidate, Verifier
from consensac.methods.scores.compiled import call_score, scoring_of
from consensac.methods.scores.lmeds import LeastQuantile
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class Preemptive(Verifier):
    """Preemptive RANSAC (Nister 2003): hypotheses race over the rows, and half drop out at each lap.

    Each `block` of samples is one race, with laps of so many `rows` (a multiple of 16).

    The paper runs a single race: pair this with `FixedCount(block)`.
    """

    block: int = 500
    rows: int = 96

    def __post_init__(self) -> None:
        if not (isinstance(self.block, int) and self.block >= 1):
            raise InputError(f"block must be a positive integer, not {self.block!r}")
        if not (isinstance(self.rows, int) and self.rows > 0 and self.rows % WIDEST == 0):
            raise InputError(f"rows must be a positive multiple of {WIDEST}, not {self.rows!r}")

    def check(self, search: Search) -> None:
        if isinstance(search.method.score, LeastQuantile):
            raise InputError("Preemptive adds up a score lap by lap, which LeastQuantile does not allow")

    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> list[tuple[Candidate, int]]:
        problem = search.problem
        racing, totals = np.arange(len(hypotheses.origins)), np.zeros(len(hypotheses.origins))
        for start in range(0, problem.count, self.rows):
            if len(racing) <= 1:
                break
            totals += self._lap(search, hypotheses, racing, start, min(start + self.rows, len(problem.buffer)))
            leaders = np.argsort(-totals, kind="stable")[: len(racing) // 2]
            racing, totals = racing[leaders], totals[leaders]
        return [(search.method.score.assess(search, problem.pick(hypotheses, index)), count) for index in racing[:1]]

    @staticmethod
    def _lap(search: Search, hypotheses: Hypotheses, racing: Array, start: int, stop: int) -> Array:
        problem, scoring, gains = search.problem, scoring_of(search), np.empty(len(racing))
        if scoring.function:
            _score_run(
                *problem.measurer(), problem.coarse, problem.count, problem.buffer, hypotheses.parameters,
                racing, start, stop, *scoring, gains,
            )  # fmt: skip
        else:
            for place, index in enumerate(racing):
                squares = problem.squares(problem.pick(hypotheses, index))
                gains[place] = search.method.score.gain(squares[start:stop], search)
        return gains


@kernel
def _score_run(
    measurer: int, constants: Array, table: Array, rows: int, squares: Array, hypotheses: Array,
    racing: Array, start: int, stop: int, scorer: int, settings: Array, threshold: float, gains: Array,
) -> None:  # fmt: skip
    for place in range(len(racing)):
        gain, inliers = call_measure(
            measurer, hypotheses[racing[place]], constants, table, start, stop, threshold, squares
        )
        gains[place] = call_score(
            scorer, squares[start:stop], min(stop, rows) - start, gain, inliers, -np.inf, settings
        )
