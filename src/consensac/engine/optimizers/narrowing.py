"""The default local optimization: Gauss-Newton steps on the true residual, under a narrowing threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensac.engine.parts import Candidate, Optimizer
from consensac.engine.search import Search
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class Narrowing(Optimizer):
    """One step at each multiple of the threshold in `widths`, on at most `limit` inliers."""

    widths: tuple[float, ...] = (1.5, 1.0, 1.0)
    softness: float = 0.0
    limit: int = 128

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        refined = search.method.score.adopt(
            search, *search.problem.refine(start.parameters, self._stages, search.threshold)
        )
        return refined if refined.score > start.score else start

    @cached_property
    def _stages(self) -> Array:
        return np.array([(width, self.softness, 1, self.limit) for width in self.widths], np.float64)
