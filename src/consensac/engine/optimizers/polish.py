"""The default polish: Levenberg-Marquardt on all inliers, in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensac.engine import noise
from consensac.engine.parts import Polish
from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class RobustPolish(Polish):
    softness: float = 1.0
    width: float = 1.0
    steps: int = 6

    def polish(self, search: Search) -> None:
        if search.best is None:
            return
        problem = search.problem
        parameters, gain, inliers = problem.refine(search.best.parameters, self._stages, search.threshold)
        if search.automatic:
            estimate = noise.estimate_threshold(problem, problem.precise_squares(parameters), search.threshold)
            search.retune(estimate or search.threshold)
        if search.automatic or search.final_threshold < search.threshold or problem.subsampled:
            parameters = self._precisely(search, parameters)
            gain, inliers = problem.measure(parameters, search.threshold)
        if inliers >= 0.7 * search.best.inliers and problem.admits(parameters):
            search.best = search.method.score.adopt(search, parameters, gain, inliers)

    def _precisely(self, search: Search, parameters: Parameters) -> Parameters:
        """Narrow to a threshold that float32 cannot resolve, and take in the rows that the search left out."""
        problem, threshold = search.problem, search.threshold
        while threshold > search.final_threshold and threshold > 1e-14:
            parameters = problem.minimize(parameters, threshold, 4.0, 3)
            threshold /= 10
        return problem.minimize(parameters, search.final_threshold, self.softness, 2, problem.subsampled)

    @cached_property
    def _stages(self) -> Array:
        return np.array([(self.width, self.softness, self.steps // 2, np.inf)] * 2)
