"""Uniform sampling (Fischler and Bolles 1981)."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.search import Search
from consensac.methods.parts import Sampler
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble


@dataclass(frozen=True)
class Uniform(Sampler):
    """RANSAC's uniform sampling (Fischler and Bolles 1981): every set of distinct rows is as likely as any other."""

    def draw(self, search: Search, first: int, count: int) -> Array:
        samples = np.empty((count, search.problem.model.sample_size), np.int64)
        _draw(search.key, first, search.problem.count, samples)
        return samples


@kernel
def _draw(key: int, first: int, rows: int, samples: Array) -> None:
    for index in range(len(samples)):
        fill_distinct(scramble(key, first + index), rows, samples[index], samples.shape[1])


@inline
def fill_distinct(key: int, limit: int, sample: Array, count: int) -> None:
    """Fill the first `count` members with distinct numbers under `limit`, by Floyd's algorithm."""
    for member in range(count):
        top = limit - count + member
        row = below(key, member, top + 1)
        sample[member] = top if holds(sample, member, row) else row


@inline
def holds(sample: Array, count: int, row: int) -> bool:
    found = False
    for member in range(count):
        found |= sample[member] == row
    return found
