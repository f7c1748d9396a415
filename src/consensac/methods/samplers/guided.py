"""Guided sampling (Tordoff and Murray 2002): rows are drawn in proportion to their weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Sampler
from consensac.methods.samplers.uniform import holds
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble, uniform

_REDRAWS = 32  # after so many repeats the weights rest on too few rows, and the draw turns uniform


@dataclass(frozen=True)
class Weighted(Sampler):
    """Guided sampling (Tordoff and Murray 2002): rows are drawn in proportion to their weights.

    A row of zero weight is drawn only where too few others are left to fill a sample.

    Good weights make nearly every sample clean, but not accurate. `most_success` bounds the share that counts.
    """

    most_success: float = 1.0
    guide: ClassVar[str] = "sampling_weights"

    def draw(self, search: Search, first: int, count: int) -> Array:
        if self not in search.memory:
            weights = self._weights(search)
            rows = np.flatnonzero(weights)
            if len(rows) < search.problem.model.sample_size:
                rows = np.arange(len(weights))
            search.memory[self] = rows, np.cumsum(weights[rows])
        samples = np.empty((count, search.problem.model.sample_size), np.int64)
        _draw(search.key, first, *search.memory[self], samples)
        return samples

    def success(self, search: Search, best: Candidate) -> float:
        """A lower bound: each draw is taken to remove the heaviest inlier left."""
        weights, size = self._weights(search), search.problem.model.sample_size
        inlying = weights[search.problem.squares(best.parameters) <= search.threshold**2]
        if np.count_nonzero(inlying) < size:
            return 0.0
        heaviest = np.sort(np.partition(inlying, -size)[-size:])[::-1]
        left = np.maximum(inlying.sum() - np.cumsum(heaviest) + heaviest, heaviest)
        return min(float(np.prod(left / (left + max(weights.sum() - inlying.sum(), 0)))), self.most_success)

    @staticmethod
    def _weights(search: Search) -> Array:
        assert search.problem.weights is not None
        return search.problem.weights


@kernel
def _draw(key: int, first: int, rows: Array, cumulative: Array, samples: Array) -> None:
    for index in range(len(samples)):
        stream, draws, sample = scramble(key, first + index), 0, samples[index]
        for member in range(len(sample)):
            patience = draws + _REDRAWS
            while True:
                target, low, span = uniform(stream, draws) * cumulative[-1], 0, len(rows)
                while span > 1:
                    half = span >> 1
                    low, span = low + half * (cumulative[low + half - 1] <= target), span - half
                sample[member] = rows[low if draws < patience else below(stream, draws, len(rows))]
                draws += 1
                if not holds(sample, member, sample[member]):
                    break
