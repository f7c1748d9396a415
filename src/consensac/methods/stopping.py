"""Stopping rules beside the standard one, which is `parts.Stopping`."""

import math
from dataclasses import dataclass

from consensac.engine.sample_counts import clean_sample_probability, samples_for
from consensac.engine.state import Search, Terminating
from consensac.errors import InputError
from consensac.methods.parts import Stopping, standard_success
from consensac.methods.samplers.prosac import CHANCE, LEAST_ROWS, Progressive, pool_success
from consensac.methods.scores.lmeds import LeastQuantile
from consensac.numerics.routines import routine


@dataclass(frozen=True)
class FixedCount(Stopping):
    """A fixed number of trials, as in preemptive RANSAC (Nister 2003).

    Exactly so many samples, or `max_samples` if that is fewer. The call's confidence plays no part.
    """

    samples: int

    def __post_init__(self) -> None:
        if not (isinstance(self.samples, int) and self.samples >= 0):
            raise InputError(f"samples must be a whole number from zero, not {self.samples!r}")

    def required(self, search: Search) -> float:
        return self.samples


@dataclass(frozen=True)
class Thorough(Stopping):
    """LMedS's number of samples (Rousseeuw 1984), raised on small data.

    It is for `LeastQuantile`, where only h rows are known to be inliers and a clean sample is not yet a good one.

    It draws enough for the confidence at that inlier count, and on small data goes on until it has
    computed about `work` residuals. Where that covers every sample, it asks for just so many.
    """

    work: int = 2_000_000

    def check(self, search: Search) -> None:
        if not isinstance(search.method.score, LeastQuantile):
            raise InputError("Thorough stopping needs the LeastQuantile score")

    def required(self, search: Search) -> float:
        problem = search.problem
        affordable = self.work // problem.count if problem.kind.compiled else 0
        every = math.comb(problem.count, problem.model.sample_size)
        return every if every <= affordable else max(affordable, samples_for(self.success(search), search.confidence))

    def success(self, search: Search) -> float:
        problem, score = search.problem, search.method.score
        assert isinstance(score, LeastQuantile)
        if problem.count < problem.model.sample_size:
            return 0.0
        clean = clean_sample_probability(score.rank(problem), problem.count, problem.model.sample_size)
        return clean * search.method.verifier.survival(search)


@routine
def _among_the_best(stopping: Terminating, search: Search) -> float:
    if not search.best:
        return 0.0
    survival, least_rows = search.parts.verifier.survival(search), int(stopping.settings[1])
    pooled = pool_success(search.parts.sampler, search, search.best, stopping.settings[0], least_rows, survival)
    return max(pooled, standard_success(stopping, search))


@dataclass(frozen=True)
class ProgressiveStopping(Stopping):
    """PROSAC's rule (Chum and Matas 2005): enough samples for some number of the best rows.

    Those rows must be `least_rows` or more, must hold the samples that they call for, and must have more inliers
    than a wrong model gets, which a row supports with probability `chance`.
    """

    chance: float = CHANCE
    least_rows: int = LEAST_ROWS
    routines = {"success": _among_the_best}

    def __post_init__(self) -> None:
        if not 0 < self.chance < 1:
            raise InputError(f"chance must be between 0 and 1, not {self.chance}")

    def check(self, search: Search) -> None:
        if not isinstance(search.sampler, Progressive):
            raise InputError("ProgressiveStopping needs the Progressive sampler, and so quality")

    def routine_settings(self) -> tuple[float, ...]:
        return self.chance, self.least_rows
