"""Wald's sequential test (Chum and Matas 2008) on runs of rows, keeping the best few of each block."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.problem import Hypotheses
from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Verifier
from consensac.methods.samplers.uniform import Uniform
from consensac.methods.scores.msac import TruncatedQuadratic
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import Array

_ODDS = 50.0  # Wald's A: a hypothesis as good as the test's standard is rejected at most once in so many


@dataclass(frozen=True)
class Staged(Verifier):
    """SPRT (Chum and Matas 2008) on runs of rows, for a block of hypotheses. This variant is consensac's own.

    Up to `starts` hypotheses of a block go on, if they gain `share` of the best minimal model's score.

    The bar is set by minimal models alone, so that a refined best model cannot hide a new basin.
    By default there are one to three starts: larger samples give rougher models, which differ more.
    An easy problem ends with its first block, so that has two at the most.
    """

    starts: int | None = None
    share: float = 0.8

    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> list[tuple[Candidate, int]]:
        problem, score, record = search.problem, search.method.score, search.record
        size = problem.model.sample_size
        starts = self.starts or min((size + 1) // 2, 3 if search.samples else 2)
        native = type(score) is TruncatedQuadratic
        leaders = np.empty((starts if native else len(hypotheses.origins) + 1, 3))
        rejected = search.memory.get(self)
        if rejected is None:
            rejected = search.memory[self] = np.array([0.5, 50.0])
        standard = 0.0
        if record:
            # Uniform sampling cannot expect to find a sparser model than this, so none is waited for.
            findable = search.budget ** (-1 / size) if type(search.sampler) is Uniform else 0.0
            standard = max(0.4 * findable, 0.7 * (record.inliers - size) / problem.count)
        found = _screen(
            *problem.measurer(), problem.coarse, problem.count, problem.buffer, hypotheses.parameters,
            search.threshold, search.samples, self.share * native, record.score if record and native else 0.0,
            standard, size, rejected, leaders,
        )  # fmt: skip
        contenders = [
            (score.adopt(search, problem.pick(hypotheses, int(index)), gain, int(inliers)), count)
            for gain, inliers, index in leaders[:found].tolist()
        ]
        return contenders if native else sorted(contenders, key=lambda entry: -entry[0].score)[:starts]

    def survival(self, search: Search) -> float:
        return 1 - 1 / _ODDS


@kernel
def _screen(
    measurer: int, constants: Array, table: Array, rows: int, squares: Array, hypotheses: Array, threshold: float,
    turn: int, share: float, record: float, standard: float, sample_size: int, rejected: Array, leaders: Array,
) -> int:  # fmt: skip
    """Fill `leaders` with (gain, inliers, index), best first. `rejected` sums inliers and rows of bad models."""
    length, found = len(squares), 0
    reward = penalty = 0.0
    for index in range(len(hypotheses)):
        if index % 64 == 0 or penalty < 0:
            reward, penalty = wald_steps(standard, rejected[0] / rejected[1])
        # The first row moves, lest an unlucky run of outliers reject every good hypothesis alike.
        start = (turn + (index >> 6)) * 7 * WIDEST % length
        gain, inliers, seen = sequential_test(
            measurer,
            hypotheses[index],
            constants,
            table,
            rows,
            squares,
            threshold,
            start,
            reward,
            penalty,
            math.log(_ODDS),
        )
        if seen < length or gain < share * record:
            rejected[0] += max(inliers - sample_size * seen / length, 0.0) / seen * WIDEST
            rejected[1] += WIDEST
            continue
        if gain > record:
            record, standard, penalty = gain, max(standard, 0.7 * (inliers - sample_size) / rows), -1.0
        place = found
        found = min(found + 1, len(leaders))
        while place > 0 and leaders[place - 1, 0] < gain:
            if place < found:
                for field in range(3):
                    leaders[place, field] = leaders[place - 1, field]
            place -= 1
        if place < found:
            leaders[place, 0], leaders[place, 1], leaders[place, 2] = gain, inliers, index
    while found and leaders[found - 1, 0] < share * record:
        found -= 1
    return found


@inline
def wald_steps(good: float, bad: float) -> tuple[float, float]:
    """What an inlier takes from the log odds of a bad model, and what an outlier adds, given both inlier ratios."""
    if not good > bad:
        return 0.0, 0.0
    return math.log(good / bad), math.log((1 - bad) / (1 - good))


@inline
def sequential_test(
    measurer: int, parameters: Array, constants: Array, table: Array, rows: int, squares: Array, threshold: float,
    start: int, reward: float, penalty: float, limit: float,
) -> tuple[float, float, int]:  # fmt: skip
    """Measure runs of rows until the log odds pass the limit. Returns the gain, inliers and rows seen."""
    length = len(squares)
    gain, inliers, odds, seen = 0.0, 0.0, 0.0, 0
    while seen < length and odds <= limit:
        # A little longer than the shortest run that could end in rejection.
        run = min(int(min(1.2 * (limit - odds) / (penalty + 1e-12), length) + WIDEST) & -WIDEST, length - seen)
        stop = min(start + run, length)
        more, within = call_measure(measurer, parameters, constants, table, start, stop, threshold, squares)
        odds += (min(stop, rows) - start - within) * penalty - within * reward
        gain, inliers, seen = gain + more, inliers + within, seen + stop - start
        start = stop if stop < length else 0
    return gain, inliers, seen
