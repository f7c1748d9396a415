"""The default polish: Levenberg-Marquardt on all inliers, in float64, under the loss that suits their noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from consensac.engine import noise
from consensac.engine.leverage import without_levers
from consensac.engine.parts import Polish
from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST, minimum, splat, total, where
from consensac.numerics.memory import Array, load


@dataclass(frozen=True)
class RobustPolish(Polish):
    """Minimizes `r^2 / (1 + softness (r / threshold)^2)` over the inliers.

    With no `softness` given, it takes the one that promises the least variance: zero, which is plain
    least squares, for Gaussian noise, and more for heavier tails.
    """

    softness: float | None = None

    def polish(self, search: Search) -> None:
        if search.best is None:
            return
        problem, parameters, softness = search.problem, search.best.parameters, self.softness
        if search.automatic:
            if search.threshold <= search.finest or not search.local_optimizations:
                parameters, _, _ = problem.refine(parameters, _stages(1.0), search.threshold)
            if estimate := search.noise_threshold(parameters, noise.FINAL_COVERAGE):
                search.retune(estimate)
        problem.measure(parameters, search.threshold)
        if softness is None:
            softness = _best_softness(problem.buffer, search.threshold, problem.model.residual_dimension)
        problem.polishing = problem.model.polishing(problem, search.threshold, parameters, softness == 0)
        parameters, gain, inliers = problem.refine(parameters, _stages(softness), search.threshold)
        epipolar = problem.model.matched and problem.model.residual_dimension == 1
        if epipolar and (sound := without_levers(problem, parameters, search.threshold)) is not None:
            search.fitted = problem.subset(sound, search.key)
            parameters = search.fitted.minimize(parameters, search.threshold, softness, 4)
            gain, inliers = problem.measure(parameters, search.threshold)
        if search.final_threshold < search.threshold or problem.subsampled:
            parameters = _precisely(search, parameters, softness)
            gain, inliers = problem.measure(parameters, search.threshold)
        problem.polishing = None
        if inliers >= 0.7 * search.best.inliers and problem.admits(parameters):
            search.best = search.method.score.adopt(search, parameters, gain, inliers)
            if epipolar and search.automatic and search.threshold > search.finest:
                search.final_threshold = noise.with_tails(
                    np.sort(problem.buffer), search.threshold, 1, 2, problem.dataset.spread
                )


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
    best, least, softness = 0.0, np.inf, 0.0
    while softness <= 64:
        scatter = slope = inliers = splat(squares, 0)
        for row in range(0, len(squares), WIDEST):
            ratio = minimum(load(squares, row) * threshold**-2, 1)
            damper = 1 / (1 + softness * ratio)
            weight = where(ratio < 1, damper * damper, 0)
            scatter += weight * weight * ratio
            slope += weight * (1 - 4 * softness / dimension * ratio * damper)
            inliers += where(ratio < 1, 1, 0)
        variance = total(scatter) / max(total(slope), 1e-9) ** 2
        if variance * (1 + 1.0 / total(inliers) ** 0.5) < least:
            best, least = softness, variance
        softness = max(1.0, 4 * softness)
    return best
