"""Preemptive scoring (Nister 2003): a fixed set of hypotheses races over the rows, and half drop out at each lap."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Candidate, Hypotheses
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.methods.parts import Verifier
from consensac.methods.scores.lmeds import LeastQuantile
from consensac.methods.verifiers.staged import measure_run
from consensac.numerics.lanes import WIDEST
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Rows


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
            _lap(search, hypotheses, racing, start, min(start + self.rows, len(problem.buffer)), totals)
            leaders = np.argsort(-totals, kind="stable")[: len(racing) // 2]
            racing, totals = racing[leaders], totals[leaders]
        return [(search.assess(problem.pick(hypotheses, index)), count) for index in racing[:1]]


@routine
def _lap(search: Search, hypotheses: Hypotheses, racing: Rows, start: int, stop: int, totals: Floats) -> None:
    """Add each hypothesis's score on a run of rows."""
    squares, rows = search.problem.buffer[start:stop], min(stop, search.problem.count) - start
    for place in range(len(racing)):
        gain, inliers = measure_run(search, hypotheses.parameters[racing[place]], hypotheses.constants, start, stop)
        totals[place] += search.parts.score.gain(search, squares, rows, gain, inliers, -np.inf)
