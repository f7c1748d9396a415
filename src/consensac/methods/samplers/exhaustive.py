"""Every minimal sample in turn, as Rousseeuw and Leroy (1987) do for small tables."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.state import Search
from consensac.methods.samplers.uniform import Uniform
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class Exhaustive(Uniform):
    """Exhaustive search (Rousseeuw and Leroy 1987): every minimal sample in turn.

    It does so where the search is sure to need them all (see `Thorough`), and else samples uniformly.
    """

    def draw(self, search: Search, first: int, count: int) -> Array:
        rows, size = search.problem.count, search.problem.model.sample_size
        if self not in search.memory:
            # With no model yet, a rule that goes by confidence asks for infinitely many.
            complete = math.comb(rows, size) <= search.method.stopping.required(search) <= search.budget
            search.memory[self] = np.arange(size) if complete else None
        if search.memory[self] is None:
            return super().draw(search, first, count)
        samples = np.empty((count, size), np.int64)
        _enumerate(search.memory[self], rows, samples)
        return samples


@kernel
def _enumerate(upcoming: Array, rows: int, samples: Array) -> None:
    size = len(upcoming)
    for sample in samples:
        for member in range(size):
            sample[member] = upcoming[member]
        member = 0
        while member < size and upcoming[member] + 1 == (upcoming[member + 1] if member + 1 < size else rows):
            upcoming[member], member = member, member + 1
        if member < size:
            upcoming[member] += 1
