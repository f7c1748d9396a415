"""Verification as the papers have it: one hypothesis after another, each against the best before it."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Candidate, Hypotheses
from consensac.engine.search import consider
from consensac.engine.state import Search, Verifying
from consensac.methods.parts import Verifier
from consensac.methods.verifiers.staged import measure_run
from consensac.numerics.arena import new
from consensac.numerics.random import scramble
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats

REJECTED = 0.0, -1.0


@routine
def _one_by_one(verifier: Verifying, search: Search, hypotheses: Hypotheses, count: int) -> None:
    problem, origins, tried = search.problem, hypotheses.origins, 0
    earlier, wanted = search.hypotheses - len(origins), search.needed - search.block_start
    search.parts.score.adjust(search, hypotheses)
    for index in range(len(origins)):
        if origins[index] >= wanted:
            break
        stream, tried = scramble(~search.key, earlier + index), index + 1
        gain, inliers = verifier.test(search, hypotheses.parameters[index], hypotheses.constants, stream)
        bar = search.record.score if search.record else -np.inf
        score = search.score(gain, inliers, bar) if inliers >= 0 else -np.inf
        if score > bar:
            found = new(problem.arena, Candidate, problem.pick(hypotheses, index), score, int(inliers))
            consider(search, found, origins[index] + 1)
            wanted = max(search.needed, search.samples) - search.block_start
    search.hypotheses = earlier + tried  # the rest of the block was never tried


class Serial(Verifier):
    """Acts on each new record as it comes, so that the size of a block changes nothing. Subclasses give the `test`."""

    routines = {"contenders": _one_by_one}


@routine
def pass_all(
    verifier: Verifying, search: Search, hypothesis: Floats, constants: Floats, key: int
) -> tuple[float, float]:
    return measure_run(search, hypothesis, constants, 0, len(search.problem.buffer))


@dataclass(frozen=True)
class Full(Serial):
    """Standard RANSAC verification (Fischler and Bolles 1981): every hypothesis is scored on every row."""

    routines = {"test": pass_all}
