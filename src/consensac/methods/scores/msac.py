"""The truncated quadratic score of MSAC (Torr and Zisserman 2000)."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Score
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class TruncatedQuadratic(Score):
    """MSAC (Torr and Zisserman 2000): the truncated quadratic score.

    An inlier gains `1 - (residual / threshold)^2`. Kernels sum this as they measure, at no extra cost.
    """

    def gain(self, squares: Array, search: Search) -> float:
        return float(np.maximum(1 - squares / search.threshold**2, 0).sum())

    def assess(self, search: Search, parameters: Parameters) -> Candidate:
        return Candidate(parameters, *search.problem.measure(parameters, search.threshold))

    def adopt(self, search: Search, parameters: Parameters, gain: float, inliers: int) -> Candidate:
        return Candidate(parameters, gain, inliers)
