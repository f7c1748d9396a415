"""Uniform sampling (Fischler and Bolles 1981)."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.state import Sampling, Search
from consensac.methods.parts import Sampler
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble
from consensac.numerics.routines import routine
from consensac.numerics.words import RowTable


@routine
def draw_uniformly(sampler: Sampling, search: Search, first: int, samples: RowTable) -> None:
    key, rows = search.key, search.problem.count
    for index in range(len(samples)):
        fill_distinct(scramble(key, first + index), rows, samples[index], samples.shape[1])


@dataclass(frozen=True)
class Uniform(Sampler):
    """RANSAC's uniform sampling (Fischler and Bolles 1981): every set of distinct rows is as likely as any other."""

    routines = {"draw": draw_uniformly}


@inline
def fill_distinct(key: int, limit: int, sample: Array, count: int) -> None:
    """Fill the first `count` members with distinct numbers under `limit`, by Floyd's algorithm."""
    taken = 0  # a bit for each row's remainder, which spares most searches of the sample
    for member in range(count):
        top = limit - count + member
        row = below(key, member, top + 1)
        if taken >> (row & 63) & 1 and holds(sample, member, row):
            row = top
        sample[np.uint64(member)], taken = row, taken | 1 << (row & 63)


@inline
def holds(sample: Array, count: int, row: int) -> bool:
    found = False
    for member in range(count):
        found |= sample[member] == row
    return found
