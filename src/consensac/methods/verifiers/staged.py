"""Wald's sequential test (Chum and Matas 2008) on runs of rows, keeping the best few of each block."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Candidate, Hypotheses
from consensac.engine.search import consider
from consensac.engine.state import VERIFIER, Search, Verifying
from consensac.methods.parts import Verifier
from consensac.numerics.arena import copy, new
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

_ODDS = 50.0  # Wald's A: a hypothesis as good as the test's standard is rejected at most once in so many
_STANDARD = 0.7  # of the record's inlier ratio: a rough model of a better basin may have no more
BAD_PRIOR = np.array([0.5, 50.0])  # the inliers and rows of bad models, before any has been seen


@routine
def _contenders(verifier: Verifying, search: Search, hypotheses: Hypotheses, count: int) -> None:
    problem, (starts, share) = search.problem, head(verifier.settings, 2)
    leaders = scratch(0.0, int(starts) or min((problem.kind.sample_size + 1) // 2, 3 if search.samples else 2), 3)
    for place in range(_screen(search, hypotheses, share if search.parts.truncated else 0.0, leaders)):
        score, inliers, index = head(leaders[place], 3)
        found = new(problem.arena, Candidate, problem.pick(hypotheses, int(index)), score, int(inliers))
        if not consider(search, found, count):
            break


@routine
def _screen(search: Search, hypotheses: Hypotheses, share: float, leaders: Table) -> int:
    """Fill `leaders` with (score, inliers, index), best first, and count them."""
    problem, note, size = search.problem, search.note(VERIFIER), search.problem.kind.sample_size
    if not len(note.numbers):
        note.numbers = copy(problem.arena, BAD_PRIOR)
    rejected, length, found = note.numbers, len(problem.buffer), 0
    record = standard = reward = penalty = 0.0
    if search.record:
        # Uniform sampling cannot expect to find a sparser model than this, so none is waited for.
        findable = search.budget ** (-1 / size) if search.parts.uniform else 0.0
        standard = max(0.4 * findable, _STANDARD * (search.record.inliers - size) / problem.count)
        record = search.record.score if search.parts.truncated else 0.0
    for index in range(len(hypotheses.origins)):
        if index % 64 == 0 or penalty < 0:
            reward, penalty = wald_steps(standard, rejected[0] / rejected[1])
        # The first row moves, lest an unlucky run of outliers reject every good hypothesis alike.
        start, steps = (search.samples + (index >> 6)) * 7 * WIDEST % length, (reward, penalty, math.log(_ODDS))
        gain, inliers, seen = sequential_test(search, hypotheses.parameters[index], hypotheses.constants, start, steps)
        if seen < length or gain < share * record:
            rejected[0] += max(inliers - size * seen / length, 0.0) / seen * WIDEST
            rejected[1] += WIDEST
            continue
        if gain > record:
            record, standard, penalty = gain, max(standard, _STANDARD * (inliers - size) / problem.count), -1.0
        score, place, found = search.score(gain, inliers), found, min(found + 1, len(leaders))
        while place > 0 and leaders[place - 1, 0] < score:
            if place < found:
                put(leaders[place], head(leaders[place - 1], 3))
            place -= 1
        if place < found:
            put(leaders[place], (score, inliers, index))
    while found and share and leaders[found - 1, 0] < share * record:
        found -= 1
    return found


@routine
def _survival(verifier: Verifying, search: Search) -> float:
    return 1 - 1 / _ODDS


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
    routines = {"contenders": _contenders, "survival": _survival}

    def routine_settings(self) -> tuple[float, ...]:
        return self.starts or 0, self.share


@inline
def wald_steps(good: float, bad: float) -> tuple[float, float]:
    """What an inlier takes from the log odds of a bad model, and what an outlier adds, given both inlier ratios."""
    if not good > bad:
        return 0.0, 0.0
    return math.log(good / bad), math.log((1 - bad) / (1 - good))


@inline
def sequential_test(
    search: Search, hypothesis: Array, constants: Array, start: int, steps: tuple[float, float, float]
) -> tuple[float, float, int]:
    """Measure runs of rows until the log odds pass their limit. Returns the gain, inliers and rows seen."""
    length, rows, (reward, penalty, limit) = len(search.problem.buffer), search.problem.count, steps
    gain, inliers, odds, seen = 0.0, 0.0, 0.0, 0
    while seen < length and odds <= limit:
        # A little longer than the shortest run that could end in rejection.
        run = min(int(min(1.2 * (limit - odds) / (penalty + 1e-12), length) + WIDEST) & -WIDEST, length - seen)
        stop = min(start + run, length)
        more, within = measure_run(search, hypothesis, constants, start, stop)
        odds += (min(stop, rows) - start - within) * penalty - within * reward
        gain, inliers, seen = gain + more, inliers + within, seen + stop - start
        start = stop if stop < length else 0
    return gain, inliers, seen


@inline
def measure_run(search: Search, hypothesis: Floats, constants: Floats, start: int, stop: int) -> tuple[float, float]:
    problem = search.problem
    return problem.kind.measure(hypothesis, constants, problem.coarse, start, stop, search.threshold, problem.buffer)
