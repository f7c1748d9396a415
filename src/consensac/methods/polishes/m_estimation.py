"""The default polish: Levenberg-Marquardt on all inliers, in float64, under the loss that suits their noise."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.influence import confirm
from consensac.engine.search import KEPT
from consensac.engine.state import Polishing, Search
from consensac.errors import InputError
from consensac.methods.parts import Polish
from consensac.numerics.arena import empty
from consensac.numerics.lanes import WIDEST, minimum, splat, total, where
from consensac.numerics.memory import load, put
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Squares

_FINEST = 1e-14  # threshold that float64 resolves
_SOFTER = 2.5  # a softer loss must lower the variance by this many of its standard errors: Gaussian noise seldom does


@routine
def _polish(polish: Polishing, search: Search) -> None:
    problem, best, threshold, softness = search.problem, search.best, search.threshold, polish.settings[0]
    if not best:
        return
    problem.measure(best.parameters, threshold)
    if softness < 0:
        softness = _best_softness(problem.buffer, threshold, problem.kind.dimension)
    problem.symmetric = problem.kind.prefers_symmetric(problem, best.parameters, threshold, softness == 0)
    stages = empty(problem.arena, np.float64, 2, 4)
    put(stages, (1.0, softness, 3.0, np.inf, 1.0, softness, 3.0, np.inf))
    parameters = problem.refine(best.parameters, stages, threshold).parameters
    if threshold > search.finest:
        confirmed = confirm(problem, parameters, threshold, softness)
        parameters, search.fitted, search.unconfirmed = confirmed.parameters, confirmed.rows, confirmed.lone
    if search.final_threshold < threshold or (problem.subsampled and not search.fitted):
        parameters = _precisely(search, parameters, softness)
    problem.symmetric = False
    polished = search.assess(parameters)
    if polished.inliers >= KEPT * best.inliers and problem.admits(parameters):
        search.keep(polished)


@routine
def _precisely(search: Search, parameters: Floats, softness: float) -> Floats:
    """Narrow to a threshold that float32 cannot resolve, and take in the rows that the search left out."""
    problem, threshold, final = search.problem, search.threshold, max(search.final_threshold, _FINEST)
    while threshold > final:
        parameters, threshold = problem.minimize(parameters, threshold, 4.0, 3), threshold / 10
    # From a fit to some of the rows, one least-squares step lands on the fit to all; reweighting takes another.
    steps = 1 if problem.subsampled and softness == 0 else 2
    return problem.minimize(parameters, min(final, search.threshold), softness, steps, problem.subsampled)


@routine
def _best_softness(squares: Squares, threshold: float, dimension: int) -> float:
    """Raise the softness while that clearly lowers the M-estimator's variance (Huber 1981, section 3.2)."""
    best, least, softness, plain, gaussian = 0.0, np.inf, 0.0, 0.0, True
    while softness <= 64:
        scatter = slope = roughness = inliers = splat(squares, 0)
        for row in range(0, len(squares), WIDEST):
            ratio = minimum(load(squares, row) * (1 / threshold**2), 1)
            damper = 1 / (1 + softness * ratio)
            weight = where(ratio < 1, damper * damper, 0)
            scatter += weight * weight * ratio
            curvature = weight * (1 - 4 * softness / dimension * ratio * damper)
            slope, roughness = slope + curvature, roughness + curvature * curvature
            inliers += where(ratio < 1, 1, 0)
        steepness = max(total(slope), 1e-9)
        variance, rows = total(scatter) / steepness**2, max(total(inliers), 1)
        if softness == 0:
            plain = variance
        # The softer the loss, the fewer rows its slope rests on, and the less sure its variance is.
        error = 2 * math.sqrt(max(total(roughness) / steepness**2 - 1 / rows, 0.0))
        gaussian &= variance * (1 + _SOFTER * error) >= plain
        if variance * (1 + _SOFTER / math.sqrt(rows)) < least:
            best, least = softness, variance
        softness = max(1.0, 4 * softness)
    return 0.0 if gaussian else best


@dataclass(frozen=True)
class RobustPolish(Polish):
    """M-estimation with the Geman-McClure loss: minimizes `r^2 / (1 + softness (r / threshold)^2)` over the inliers.

    With no `softness` given, it takes the one that promises the least variance: zero, which is plain
    least squares, for Gaussian noise, and more for heavier tails.
    """

    softness: float | None = None
    routines = {"polish": _polish}

    def __post_init__(self) -> None:
        if self.softness is not None and not 0 <= self.softness < math.inf:
            raise InputError(f"softness must be finite and not negative, or None, not {self.softness}")

    def routine_settings(self) -> tuple[float, ...]:
        return (-1.0 if self.softness is None else self.softness,)
