"""The default local optimization: Gauss-Newton steps on the true residual, under a narrowing threshold."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.problem import Candidate
from consensac.engine.state import Optimizing, Search
from consensac.methods.parts import Optimizer
from consensac.numerics.arena import empty
from consensac.numerics.memory import put
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

_RIVAL = 0.9  # of the best model's inliers
_SAME = 0.002  # of its score: a model that comes so near is the best one again
_GROWTH = 1.02  # of the inliers, for another round to pay
_ROUNDS = 4
_SAMPLES = 24  # so many samples' worth of inliers fix a step well enough


@routine
def _optimize(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    settings, leader, split = optimizer.settings, search.best, 2 + int(optimizer.settings[1])
    best = _refined(search, start, _stages(search, settings, 2, split))
    if best.inliers == search.problem.count or (leader and best.inliers < _RIVAL * leader.inliers):
        return best
    if leader and leader.score != start.score and abs(best.score - leader.score) < _SAME * abs(leader.score):
        return best  # it has had its reach
    reach = _stages(search, settings, split, len(settings))
    for _ in range(_ROUNDS):
        before, best = best.inliers, _refined(search, best, reach)
        if not best.inliers > _GROWTH * before:
            break
    return best


@routine
def _refined(search: Search, start: Candidate, stages: Table) -> Candidate:
    refined = search.problem.refine(start.parameters, stages, search.threshold)
    refined.score = search.score(refined.score, refined.inliers)
    return refined if refined.score > start.score else start


@routine
def _stages(search: Search, settings: Floats, start: int, stop: int) -> Table:
    kind, stages = search.problem.kind, empty(search.problem.arena, np.float64, stop - start, 4)
    limit = settings[0] or _SAMPLES * max(kind.sample_size, 4)
    for stage in range(len(stages)):
        put(stages[stage], (settings[start + stage] ** (1 / kind.dimension), 0.0, 1.0, limit))
    return stages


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
    routines = {"optimize": _optimize}

    def routine_settings(self) -> tuple[float, ...]:
        return self.limit or 0, len(self.widths), *self.widths, *self.reach
