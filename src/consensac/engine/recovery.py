"""Second looks, where the best model of a finished search may mislead. Each starts with a cheap test."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from consensac.engine import noise
from consensac.engine.significance import independent_inliers

if TYPE_CHECKING:
    from consensac.engine.search import Search

_NEARBY = 5  # rows for each inlier
_BROAD = 0.04  # a threshold, over the data's spread
_SHARPER = 8


def recover(search: Search) -> None:
    model = search.problem.model
    if search.late:
        return
    if model.matched and model.sample_size > 2:  # smaller models seldom collapse onto a crowd
        _look_past_crowds(search)
    if search.samples >= search.budget and search.method.stopping.reached(search) < 0.5:
        _complete(search)
    if search.automatic and model.matched:
        _sharpen(search)


def _look_past_crowds(search: Search) -> None:
    """Matches to nearly one spot all fit a model that collapses, or has its epipole, there. Search without them."""
    assert search.best is not None
    problem, before, threshold = search.problem, search.best, search.threshold
    if (
        before.inliers > 0.85 * problem.count
        or independent_inliers(problem, before.parameters, threshold) > 0.7 * before.inliers
    ):
        return
    inlying, crowded = problem.buffer[: problem.count] <= threshold**2, np.zeros(problem.count, bool)
    reach = min(3 * threshold, 0.05 * problem.dataset.spread)
    for start, stop, _, _ in problem.dataset.layout:
        points = problem.fine[start:stop, : problem.count].T
        for spot in points[inlying][:32]:
            near = np.linalg.norm(points - spot, axis=1) <= reach
            if np.count_nonzero(near & inlying) >= max(8, 0.15 * before.inliers):
                crowded |= near
    rows = problem.places[~crowded[problem.places]]
    if not crowded.any() or len(rows) <= problem.model.sample_size or search.samples >= search.budget:
        return
    search.best, search.record, search.wasted = None, None, search.samples
    search.move_to(problem.restricted(rows, search.key))
    if search.automatic:
        search.retune(noise.first_threshold(problem))
    search.run()
    search.best = search.best or search.method.score.assess(search, before.parameters)


def _complete(search: Search) -> None:
    """A search cut short may have only a part of a model. The rest is near it, among far fewer outliers."""
    for _ in range(3):
        assert search.best is not None
        problem, before = search.problem, search.best
        count = min(_NEARBY * before.inliers, problem.count // 3)
        if count < 1.5 * before.inliers or count <= problem.model.sample_size:
            return
        nearest = np.sort(problem.squares(before.parameters).argpartition(count)[:count])
        if found := search.nested(problem.subset(nearest, search.key + count), search.budget // 20 + 1).best:
            search.optimize(search.method.score.assess(search, found.parameters))
        if search.best.inliers <= 1.1 * before.inliers:
            return
        if search.automatic:
            search.follow_noise()


def _sharpen(search: Search) -> None:
    """A broad threshold may hold a blend of structures, or a model and its near misses. Look for a sharp one."""
    assert search.best is not None
    problem, broad = search.problem, search.threshold
    if broad < max(_BROAD * problem.dataset.spread, 1.5 * noise.first_threshold(problem)):
        return
    inliers = (problem.squares(search.best.parameters) <= broad**2).nonzero()[0][:1024]
    budget = min(search.budget, 3 * 2**problem.model.sample_size + 100)
    if not (found := search.nested(problem.subset(inliers, search.key), budget, 1 / _SHARPER).best):
        return
    trial = search.view()
    trial.best, trial.record = found, None
    trial.retune(broad / _SHARPER)
    trial.optimize(trial.best)
    luck = math.log(budget) + 2 * problem.model.freedom
    squares = problem.squares(trial.best.parameters)
    sharp = noise.estimate_threshold(problem, squares, trial.threshold, noise.SEARCH_COVERAGE, luck)
    if not (sharp and sharp < broad / 2.5 and problem.admits(trial.best.parameters)):
        return
    if np.count_nonzero(squares <= sharp**2) >= 0.12 * search.best.inliers:
        search.best, search.ceiling = trial.best, 2 * sharp
        search.retune(sharp)
        search.optimize(search.best)
        search.run()
