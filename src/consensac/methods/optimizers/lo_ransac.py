"""LO-RANSAC's optimizers (Chum, Matas and Kittler 2003), with the constants of Lebeda 2013, appendix D.

Chum's variant 1 is no optimizer. The least squares are linear where the model has linear equations.
"""

from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Candidate
from consensac.engine.state import Optimizing, Search
from consensac.errors import InputError
from consensac.methods.optimizers.refitting import PLAIN, WIDTH, better, refit
from consensac.methods.parts import Optimizer, Polish
from consensac.numerics.arena import copy, empty, first
from consensac.numerics.memory import head, put
from consensac.numerics.routines import routine
from consensac.numerics.words import Table


@routine
def _simple(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    return better(start, refit(search, start.parameters, PLAIN))


@routine
def _iterative(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    """Algorithm 3."""
    return better(start, refit(search, start.parameters, _chain(optimizer, search)[1:], 1, optimizer.settings[3] > 0))


@routine
def _inner_ransac(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    """Algorithm 2."""
    widening, _, _, hashing, repetitions, iterate = head(optimizer.settings, 6)
    base, chain, wide = start, _chain(optimizer, search), copy(search.problem.arena, PLAIN)
    if iterate:
        wide[0, WIDTH] = widening
        base = refit(search, start.parameters, wide) or start
    # Where the inliers are too few to sample from, the fit to all of them is the best there is.
    found = refit(search, base.parameters, chain if iterate else first(chain, 1), int(repetitions), hashing > 0)
    return better(start, found or base)


@routine
def _chain(optimizer: Optimizing, search: Search) -> Table:
    """A fit to a sample of the inliers, a fit to its own, and weighted fits under a narrowing threshold."""
    kind, (widening, iterations, samples) = search.problem.kind, head(optimizer.settings, 3)
    widening, steps = widening or (8.0 if kind.epipolar else 2.0), int(iterations) or (10 if kind.epipolar else 4)
    limit = max((samples or np.inf) * kind.sample_size, kind.sample_size + 1.0)
    chain = empty(search.problem.arena, np.float64, 2 + steps, 4)
    put(chain, (1.0, max(12, 2 * kind.sample_size), 0.5, False, 1.0, limit, 1.0, False))
    for step in range(steps):
        put(chain[2 + step], (widening + (1 - widening) * step / max(steps - 1, 1), limit, 1.0, True))
    return chain


@dataclass(frozen=True, kw_only=True)
class SimpleRefit(Optimizer):
    """LO-RANSAC's simple optimization (Chum, Matas and Kittler 2003, variant 2): one fit to the inliers.

    No fit runs in the first `delay` samples, yet at least one runs.
    """

    delay: int = 50
    routines = {"optimize": _simple}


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
    routines = {"optimize": _iterative}

    def __post_init__(self) -> None:
        for name in "widening", "iterations", "inlier_limit":
            if (value := getattr(self, name)) is not None and not value >= 1:
                raise InputError(f"{name} must be at least 1, not {value}")

    def routine_settings(self) -> tuple[float, ...]:
        return self.widening or 0, self.iterations or 0, self.inlier_limit or 0, self.hashing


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
    routines = {"optimize": _inner_ransac}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.repetitions, int) and self.repetitions >= 1):
            raise InputError(f"repetitions must be a positive integer, not {self.repetitions!r}")

    def routine_settings(self) -> tuple[float, ...]:
        return *super().routine_settings(), self.repetitions, self.iterate


@dataclass(frozen=True)
class GoldStandard(Polish):
    """The Gold Standard refit (Hartley and Zisserman 2004): one least-squares fit to the best model's inliers."""

    def polish(self, search: Search) -> None:
        fitted = search.best and refit(search, search.best.parameters, PLAIN)
        if fitted and search.problem.admits(fitted.parameters):
            search.keep(fitted)
