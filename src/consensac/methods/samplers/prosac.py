"""PROSAC (Chum and Matas 2005): sample from the best rows first, and from ever more of them."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from consensac.engine.problem import Candidate
from consensac.engine.sample_counts import clean_sample_probability, samples_for
from consensac.engine.state import SAMPLER, Sampling, Search
from consensac.methods.parts import Sampler, uniform_success
from consensac.methods.samplers.uniform import fill_distinct
from consensac.numerics.arena import empty
from consensac.numerics.kernel import inline
from consensac.numerics.memory import put
from consensac.numerics.random import scramble
from consensac.numerics.routines import routine
from consensac.numerics.words import RowTable

_HORIZON = 200_000  # the paper's
_DEVIATIONS = 1.645  # chance passes so many standard deviations one time in twenty: the paper's psi
CHANCE, LEAST_ROWS = 0.05, 20
_ROUGH = 0.01  # of the samples: however many are clean, no more lead to the best basin
_ACCURATE = 0.25  # of the clean samples from a small pool, whose rows crowd together


@inline
def first_expectation(horizon: int, size: int, rows: int) -> float:
    """T_n, how many of `horizon` uniform samples would lie within the pool, for a pool of one sample's size."""
    expected = float(horizon)
    for member in range(size):
        expected *= (size - member) / (rows - member)
    return expected


@inline
def growth(expected: float, due: int, pool: int, size: int) -> tuple[float, int]:
    """T_n and T'_n, the number of the pool's last sample, from those of the pool before."""
    more = expected * size / (pool - size)
    return expected + more, due + math.ceil(more)


@routine
def horizon_of(sampler: Sampling, search: Search) -> int:
    return int(sampler.settings[0]) or min(search.budget, _HORIZON)


@routine
def _draw(sampler: Sampling, search: Search, first: int, samples: RowTable) -> None:
    key, ranking, explore = search.key, search.problem.places, int(sampler.settings[1])
    size, note = samples.shape[1], search.note(SAMPLER)
    if not len(note.numbers) or note.numbers[0] > first:
        note.numbers = empty(search.problem.arena, np.float64, 4)
        put(note.numbers, (0, size, first_expectation(horizon_of(sampler, search), size, len(ranking)), 1))
    pool, expected, due = int(note.numbers[1]), note.numbers[2], int(note.numbers[3])  # as the last block left them
    for index in range(len(samples)):
        while first + index >= due and pool < len(ranking):
            pool += 1
            expected, due = growth(expected, due, pool, size)
        sample = samples[index]
        if explore and np.uint32(first + index + 1) % np.uint32(explore) == 0:
            fill_distinct(scramble(key, first + index), len(ranking), sample, size)
            continue
        forced = first + index < due  # a pool's samples all hold its newest row, so that none is drawn twice
        sample[size - 1] = pool - 1
        fill_distinct(scramble(key, first + index), pool - forced, sample, size - forced)
        for member in range(size):
            sample[np.uint64(member)] = ranking[np.uint64(sample[np.uint64(member)])]
    put(note.numbers, (first + len(samples), pool, expected, due))


@routine
def pool_success(
    sampler: Sampling, search: Search, best: Candidate, chance: float, least_rows: int, survival: float
) -> float:
    """The highest probability of a clean sample that survives, in any pool of the best rows that qualifies.

    A pool must hold the samples that it calls for, and more inliers than rows give a wrong model by `chance`.
    """
    squares, ranking, size = (
        search.problem.squares(best.parameters),
        search.problem.places,
        search.problem.kind.sample_size,
    )
    expected, due, inliers, highest = first_expectation(horizon_of(sampler, search), size, len(ranking)), 1, 0, 0.0
    for pool in range(1, len(ranking) + 1):
        inliers += squares[ranking[pool - 1]] <= search.threshold**2
        if pool <= size:
            continue
        expected, due = growth(expected, due, pool, size)
        by_chance = (pool - size) * chance
        if pool >= least_rows and inliers - size - 0.5 >= by_chance + _DEVIATIONS * math.sqrt(by_chance * (1 - chance)):
            success = survival * clean_sample_probability(inliers, pool, size)
            if success > highest and due >= samples_for(success, search.confidence):
                highest = success
    return highest


@routine
def _success(sampler: Sampling, search: Search, best: Candidate) -> float:
    """The ranking may mislead, so the search always waits for a model that is `trust` times as large."""
    problem, success, trust = search.problem, uniform_success(sampler, search, best), sampler.settings[2]
    if trust <= 1 or success >= _ROUGH:
        return success
    larger = clean_sample_probability(
        min(int(trust * best.inliers), problem.count), problem.count, problem.kind.sample_size
    )
    return max(success, min(larger, _ROUGH, _ACCURATE * pool_success(sampler, search, best, CHANCE, LEAST_ROWS, 1.0)))


@dataclass(frozen=True)
class Progressive(Sampler):
    """PROSAC (Chum and Matas 2005): samples from the best rows first, and from ever more of them.

    `horizon` is the paper's T_N: about that many samples on, sampling is uniform. None is the budget.

    With `explore`, one sample in so many is uniform from the start, in case the ranking misleads.
    With `trust`, a model that the best rows support ends the search, once one with so many times its inliers would
    have been found.
    """

    horizon: int | None = None
    explore: int = 0
    trust: float = 1.0
    guide: ClassVar[str] = "quality"
    routines = {"draw": _draw, "success": _success}

    def routine_settings(self) -> tuple[float, ...]:
        return self.horizon or 0, self.explore, self.trust
