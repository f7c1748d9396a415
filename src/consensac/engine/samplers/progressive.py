"""PROSAC (Chum and Matas 2005): sample from the best rows first, and from ever more of them."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from consensac.engine.parts import Sampler
from consensac.engine.samplers.uniform import fill_distinct
from consensac.engine.search import Search
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import scramble


@dataclass(frozen=True)
class Progressive(Sampler):
    """`horizon` is the paper's T_N: about that many samples on, sampling is uniform. None is the budget."""

    horizon: int | None = None
    guide: ClassVar[str] = "quality"

    def draw(self, search: Search, first: int, count: int) -> Array:
        problem = search.problem
        samples = np.empty((count, problem.model.sample_size), np.int64)
        _draw(search.key, first, problem.places, self.horizon or min(search.budget, 200_000), samples)
        return samples


@kernel
def _draw(key: int, first: int, ranking: Array, horizon: int, samples: Array) -> None:
    size = pool = samples.shape[1]
    expected = float(horizon)  # T_n: how many of `horizon` uniform samples would lie within the pool
    for member in range(size):
        expected *= (size - member) / (len(ranking) - member)
    due = 1  # T'_n: the last sample of this pool
    for index in range(len(samples)):
        while first + index >= due and pool < len(ranking):
            pool += 1
            growth = expected * size / (pool - size)
            expected, due = expected + growth, due + math.ceil(growth)
        sample = samples[index]
        forced = first + index < due  # a pool's samples all hold its newest row, so that none is drawn twice
        sample[size - 1] = pool - 1
        fill_distinct(scramble(key, first + index), pool - forced, sample, size - forced)
        for member in range(size):
            sample[member] = ranking[sample[member]]
