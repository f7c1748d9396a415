"""The default local optimization: Gauss-Newton steps on the true residual, under a narrowing threshold."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Optimizer
from consensac.numerics.memory import Array

_RIVAL = 0.9  # of the best model's inliers
_ROUNDS = 4


@dataclass(frozen=True)
class Narrowing(Optimizer):
    """LO-RANSAC-style local optimization, by Gauss-Newton steps. This variant is consensac's own.

    One step for each band in `widths`, on at most `limit` inliers (by default, about 24 samples' worth).

    A band is given by its volume over the threshold's.
    A model that then rivals the best one reaches for further inliers, through `reach`, for as long as that pays.
    """

    widths: tuple[float, ...] = (1.5, 1.0)
    reach: tuple[float, ...] = (6.0, 2.5, 1.0, 1.0)
    limit: int | None = None

    def optimize(self, search: Search, start: Candidate) -> Candidate:
        problem, score, leader = search.problem, search.method.score, search.best
        dimension, led = problem.model.residual_dimension, leader.inliers if leader else 0
        near, far = _stages(self.widths, self.reach, dimension, self.limit or 24 * max(problem.model.sample_size, 4))
        refined = score.adopt(search, *problem.refine(start.parameters, near, search.threshold))
        best = refined if refined.score > start.score else start
        if best.inliers < _RIVAL * led or best.inliers == problem.count:
            return best
        if leader and leader is not start and abs(best.score - leader.score) < 0.002 * abs(leader.score):
            return best  # the leader again, which has had its reach
        for _ in range(_ROUNDS):
            refined = score.adopt(search, *problem.refine(best.parameters, far, search.threshold))
            if refined.score <= best.score:
                break
            best, grown = refined, refined.inliers > 1.02 * best.inliers
            if not grown:
                break
        return best


@cache
def _stages(widths: tuple[float, ...], reach: tuple[float, ...], dimension: int, limit: int) -> list[Array]:
    return [np.array([(volume ** (1 / dimension), 0, 1, limit) for volume in run], float) for run in (widths, reach)]
