"""The default local optimization: Gauss-Newton steps on the true residual, under a narrowing threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensac.engine.parts import Candidate, Optimizer
from consensac.engine.search import Search
from consensac.numerics.memory import Array


@dataclass(frozen=True)
class Narrowing(Optimizer):
    """One step at each multiple of the threshold in `widths`, on at most `limit` inliers.

    A model that then rivals the best one reaches for further inliers, through `reach`, for as long as that pays.
    """

    widths: tuple[float, ...] = (1.5, 1.0)
    reach: tuple[float, ...] = (3.0, 2.0, 1.5, 1.0, 1.0)
    limit: int = 192
    gate: float = 0.7
    rounds: int = 3

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        problem, score, (near, far) = search.problem, search.method.score, self._stages
        refined = score.adopt(search, *problem.refine(start.parameters, near, search.threshold))
        best = refined if refined.score > start.score else start
        if search.best is None or best.inliers >= self.gate * search.best.inliers:
            for _ in range(self.rounds):
                refined = score.adopt(search, *problem.refine(best.parameters, far, search.threshold))
                if refined.score <= best.score:
                    break
                best, grown = refined, refined.inliers > 1.02 * best.inliers
                if not grown:
                    break
        return best

    @cached_property
    def _stages(self) -> list[Array]:
        return [
            np.array([(width, 0, 1, self.limit) for width in widths], float) for widths in (self.widths, self.reach)
        ]
