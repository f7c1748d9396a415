"""PROSAC (Chum and Matas 2005): sample from the best rows first, and from ever more of them."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from consensac.engine.state import Sampling, Search
from consensac.methods.parts import Sampler
from consensac.methods.samplers.uniform import fill_distinct
from consensac.numerics.kernel import inline
from consensac.numerics.random import scramble
from consensac.numerics.routines import routine
from consensac.numerics.words import RowTable

_HORIZON = 200_000  # the paper's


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
    size = pool = samples.shape[1]
    expected, due = first_expectation(horizon_of(sampler, search), size, len(ranking)), 1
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


@dataclass(frozen=True)
class Progressive(Sampler):
    """PROSAC (Chum and Matas 2005): samples from the best rows first, and from ever more of them.

    `horizon` is the paper's T_N: about that many samples on, sampling is uniform. None is the budget.

    With `explore`, one sample in so many is uniform from the start, in case the ranking misleads.
    """

    horizon: int | None = None
    explore: int = 0
    guide: ClassVar[str] = "quality"
    routines = {"draw": _draw}

    def routine_settings(self) -> tuple[float, ...]:
        return self.horizon or 0, self.explore
