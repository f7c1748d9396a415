"""The default polish: Levenberg-Marquardt on all inliers, in float64, under the loss that suits their noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from consensac.engine.influence import confirm
from consensac.engine.problem import Parameters
from consensac.engine.search import KEPT, Search
from consensac.methods.parts import Polish
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST, minimum, splat, total, where
from consensac.numerics.memory import Array, load

_SOFTER = 2.5  # a softer loss must lower the variance by this many of its standard errors: Gaussian noise seldom does


@dataclass(frozen=True)
class RobustPolish(Polish):
    """M-estimation with the Geman-McClure loss: minimizes `r^2 / (1 + softness (r / threshold)^2)` over the inliers.

    With no `softness` given, it takes the one that promises the least variance: zero, which is plain
    least squares, for Gaussian noise, and more for heavier tails.
    """

    softness: float | None = None

    def polish(self, search: Search) -> None:
        if search.best is None:
            return
        problem, threshold, softness = search.problem, search.threshold, self.softness
        parameters = search.best.parameters
        problem.measure(parameters, threshold)
        if softness is None:
            softness = _best_softness(problem.buffer, threshold, problem.model.residual_dimension)
        problem.polishing = problem.model.polishing(problem, threshold, parameters, softness == 0)
        parameters = problem.refine(parameters, _stages(softness), threshold)[0]
        if threshold > search.finest:
            parameters, search.fitted, search.unconfirmed = confirm(problem, parameters, threshold, softness)
        if search.final_threshold < threshold or (problem.subsampled and not search.fitted):
            parameters = _precisely(search, parameters, softness)
        problem.polishing = None
        polished = search.method.score.assess(search, parameters)
        if polished.inliers >= KEPT * search.best.inliers and problem.admits(parameters):
            search.keep(polished)


def _precisely(search: Search, parameters: Parameters, softness: float) -> Parameters:
    """Narrow to a threshold that float32 cannot resolve, and take in the rows that the search left out."""
    problem, threshold = search.problem, search.threshold
    while threshold > max(search.final_threshold, 1e-14):
        parameters = problem.minimize(parameters, threshold, 4.0, 3)
        threshold /= 10
    # From a fit to some of the rows, one least-squares step lands on the fit to all; reweighting takes another.
    steps = 1 if problem.subsampled and softness == 0 else 2
    return problem.minimize(
        parameters, max(min(search.final_threshold, search.threshold), 1e-14), softness, steps, problem.subsampled
    )


@cache
def _stages(softness: float) -> Array:
    return np.array([(1.0, softness, 3, np.inf)] * 2)


@kernel
def _best_softness(squares: Array, threshold: float, dimension: int) -> float:
    """Raise the softness while that clearly lowers the M-estimator's variance (Huber 1981, section 3.2)."""
    best, least, softness, plain, gaussian = 0.0, np.inf, 0.0, 0.0, True
    while softness <= 64:
        scatter = slope = roughness = inliers = splat(squares, 0)
        for row in range(0, len(squares), WIDEST):
            ratio = minimum(load(squares, row) * threshold**-2, 1)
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
        error = 2 * max(total(roughness) / steepness**2 - 1 / rows, 0) ** 0.5
        gaussian &= variance * (1 + _SOFTER * error) >= plain
        if variance * (1 + _SOFTER / rows**0.5) < least:
            best, least = softness, variance
        softness = max(1.0, 4 * softness)
    return 0.0 if gaussian else best
