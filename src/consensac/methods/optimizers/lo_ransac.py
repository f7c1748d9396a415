"""LO-RANSAC's optimizers (Chum, Matas and Kittler 2003), with the constants of Lebeda 2013, appendix D.

Chum's variant 1 is no optimizer. The least squares are linear where the model has linear equations.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.optimizers.refitting import Link, better, refit
from consensac.methods.parts import Candidate, Optimizer, Polish


@dataclass(frozen=True, kw_only=True)
class SimpleRefit(Optimizer):
    """LO-RANSAC's simple optimization (Chum, Matas and Kittler 2003, variant 2): one fit to the inliers.

    No fit runs in the first `delay` samples, yet at least one runs.
    """

    delay: int = 50

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        return better(start, refit(search, start.parameters, (Link(),)))


@dataclass(frozen=True, kw_only=True)
class IterativeRefit(Optimizer):
    """LO-RANSAC's iterative least squares (Chum, Matas and Kittler 2003, variant 3; Lebeda 2013, Algorithm 3).

    It makes weighted fits under a threshold that narrows from `widening` times its size.

    widening, iterations
        None takes those of LO': 8 and 10 for epipolar geometry, else 2 and 4.
    inlier_limit
        A fit takes at most this many minimal samples' worth of inliers, at random. None takes all.
    hashing
        Stop at an inlier set that was met before.
    delay
        No optimization in this many first samples; the best of them then gets one.
    """

    widening: float | None = None
    iterations: int | None = None
    inlier_limit: float | None = None
    hashing: bool = False
    delay: int = 50

    def __post_init__(self) -> None:
        for name in "widening", "iterations", "inlier_limit":
            if (value := getattr(self, name)) is not None and not value >= 1:
                raise InputError(f"{name} must be at least 1, not {value}")

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        return better(start, refit(search, start.parameters, self._chain(search), hashing=self.hashing))

    def _chain(self, search: Search) -> tuple[Link, ...]:
        model, epipolar = search.problem.model, search.problem.model.epipolar
        widening, iterations = self.widening or (8 if epipolar else 2), self.iterations or (10 if epipolar else 4)
        limit = max((self.inlier_limit or math.inf) * model.sample_size, model.sample_size + 1)
        return _narrowing(widening, int(iterations), limit)


@lru_cache(maxsize=256)
def _narrowing(widening: float, iterations: int, limit: float) -> tuple[Link, ...]:
    widths = np.linspace(widening, 1, iterations).tolist()
    return Link(limit=limit), *(Link(width, limit, weighted=True) for width in widths)


@dataclass(frozen=True, kw_only=True)
class InnerRansac(IterativeRefit):
    """LO-RANSAC's inner RANSAC (Chum, Matas and Kittler 2003, variant 5; Lebeda 2013, Algorithm 2).

    It runs `IterativeRefit` from `repetitions` larger samples of the inliers.

    Without `iterate` it is variant 4. A sample is half the inliers, up to 12 or two minimal samples, whichever is more.
    """

    repetitions: int = 10
    iterate: bool = True
    widening: float = 2.0
    iterations: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.repetitions, int) and self.repetitions >= 1):
            raise InputError(f"repetitions must be a positive integer, not {self.repetitions!r}")

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        base = (refit(search, start.parameters, (Link(self.widening),)) if self.iterate else None) or start
        sample = Link(limit=max(12, 2 * search.problem.model.sample_size), share=0.5)
        chain = (sample, *self._chain(search)) if self.iterate else (sample,)
        # Where the inliers are too few to sample from, the fit to all of them is the best there is.
        return better(start, refit(search, base.parameters, chain, self.repetitions, self.hashing) or base)


@dataclass(frozen=True)
class GoldStandard(Polish):
    """The Gold Standard refit (Hartley and Zisserman 2004): one least-squares fit to the best model's inliers."""

    def polish(self, search: Search) -> None:
        fitted = search.best and refit(search, search.best.parameters, (Link(),))
        if fitted and search.problem.admits(fitted.parameters):
            search.keep(fitted)
