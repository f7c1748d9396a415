"""The replaceable parts of a `Method`. Subclass one of these to plug in your own.

Parts are shared between calls and threads, so they hold only settings. What one must remember during
a search goes in `search.memory[self]`. Rows, residuals and thresholds are those of `search.problem`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from consensac.engine.problem import Hypotheses, Parameters
from consensac.engine.sample_counts import clean_sample_probability, samples_for
from consensac.numerics.memory import Array

if TYPE_CHECKING:
    from consensac.engine.search import Search


class Candidate(NamedTuple):
    """A hypothesis, with its score and its number of inliers."""

    parameters: Parameters
    score: float  # higher is better
    inliers: int


class Part:
    def check(self, search: Search) -> None:
        """Raise `InputError` if this part cannot work with the search's model or other parts."""


class Sampler(Part):
    """Sampling: draws minimal samples."""

    guide: ClassVar[str | None] = None  # the keyword that it needs: "quality" or "sampling_weights"

    def draw(self, search: Search, first: int, count: int) -> Array:
        """Samples number `first` and on, as an int64 array `[count, sample_size]` of rows."""
        raise NotImplementedError

    def success(self, search: Search, best: Candidate) -> float:
        """The probability that a sample holds only inliers of this model."""
        return clean_sample_probability(best.inliers, search.problem.count, search.problem.model.sample_size)


class Score(Part):
    """The quality function: says how good a model is."""

    def gain(self, squares: Array, search: Search) -> float:
        """The score, from the squared residuals and `search.threshold`. Higher is better."""
        raise NotImplementedError

    def assess(self, search: Search, parameters: Parameters) -> Candidate:
        squares = search.problem.squares(parameters)
        inliers = int(np.count_nonzero(squares <= search.threshold**2))
        return Candidate(parameters, float(self.gain(squares, search)), inliers)

    def adopt(self, search: Search, parameters: Parameters, gain: float, inliers: int) -> Candidate:
        """Like `assess`, where the truncated quadratic gain and the inlier count are known already."""
        return self.assess(search, parameters)

    def own_threshold(self, search: Search, best: Candidate) -> float | None:
        """The threshold where the call gives none. None leaves it to the engine's estimate."""
        return None

    def doubt(self, search: Search) -> str | None:
        """Why this score could not tell the best model from a wrong one, if the data broke what it assumes."""
        return None

    def adjust(self, search: Search, hypotheses: Hypotheses) -> None:
        """Improve a block's hypotheses in place, before a verifier that takes them one by one."""


class Verifier(Part):
    """Verification: finds the hypotheses that deserve local optimization."""

    block: int = 0  # the samples that it needs at a time; zero leaves that to the search

    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> Iterable[tuple[Candidate, int]]:
        """The promising hypotheses of a block of `count` samples, each with the block's samples spent on it.

        The search acts on each before it asks for the next, and keeps the best one as `search.record`.
        """
        raise NotImplementedError

    def survival(self, search: Search) -> float:
        """The probability that a good hypothesis is not rejected."""
        return 1.0


class Optimizer(Part):
    """Local optimization (LO): improves a promising model during the search."""

    delay: int = 0  # no optimization in this many first samples; the best of them then gets one

    def optimize(self, search: Search, start: Candidate) -> Candidate | None:
        """A model at least as good, or None if there was no point in trying."""
        raise NotImplementedError


class Polish(Part):
    """Final refinement: turns the best model into the one that is returned."""

    def polish(self, search: Search) -> None:
        """Give `search.keep` a model in place of `search.best`, which is None if nothing was found."""
        raise NotImplementedError


class Stopping(Part):
    """RANSAC's standard termination criterion, by the probability of a sample of inliers alone.

    It is also the base class of the rules that say how many samples are enough.
    """

    def required(self, search: Search) -> float:
        return samples_for(self.success(search), search.confidence)

    def reached(self, search: Search) -> float:
        """The probability that the samples so far included a clean one."""
        success = self.success(search)
        return 1 - (1 - success) ** (search.samples - search.wasted)

    def success(self, search: Search) -> float:
        if search.best is None:
            return 0.0
        return search.sampler.success(search, search.best) * search.method.verifier.survival(search)
