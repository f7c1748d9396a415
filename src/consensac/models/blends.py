"""Looking past a shape that fits only because the automatic threshold grew to hold its misses."""

import math

import numpy as np

from consensac.engine.chi import threshold_from_sigma
from consensac.engine.noise import FINAL_COVERAGE, least_threshold
from consensac.engine.search import Search
from consensac.engine.significance import MARGIN, surprise
from consensac.numerics.memory import Array

_MEDIAN = threshold_from_sigma(1, 1, 0.5)  # of Gaussian residuals, over sigma
_REACH = threshold_from_sigma(1, 1, FINAL_COVERAGE) / _MEDIAN
_CORE, _CORE_SHARE = 0.12, 0.23  # this much of the threshold holds that much of Gaussian or uniform noise
_BROAD = 0.04  # a threshold, over the data's spread
_TIGHT = 0.1  # of the broad threshold: a looser one lets a shape cross from layer to layer
_SAMPLES, _ROWS, _FEWEST = 200, 512, 30
_REFIT = np.array([(1.0, 1.0, 3, _ROWS)])


def look_past_blends(search: Search, always: bool = False) -> None:
    """Where the threshold is broad or the best shape runs between layers, seek a much tighter one in its inliers."""
    assert search.best is not None
    if not search.automatic or search.best.inliers < _FEWEST or search.late:
        return
    _widen_as_polish_would(search)
    problem, broad, count = search.problem, search.threshold, search.best.inliers
    core = problem.measure(search.best.parameters, _CORE * broad)[1]
    hollow = core < 0.6 * _CORE_SHARE * count and surprise(count - core, count, 1 - _CORE_SHARE) > MARGIN
    if not (always or hollow or broad > _BROAD * problem.dataset.spread):
        return
    inliers = problem.subset(np.flatnonzero(problem.buffer[: problem.count] <= broad**2)[:_ROWS], search.key)
    if not (found := search.nested(inliers, min(search.budget, _SAMPLES), _TIGHT).best):
        return
    parameters, threshold = found.parameters, _TIGHT * broad
    for _ in range(5):
        parameters, _, kept = inliers.refine(parameters, _REFIT, threshold)
        if kept < max(_FEWEST, 0.2 * inliers.count):
            return
        threshold = _REACH * _median(inliers.squares(parameters), kept)
    # Layers with no noise of their own are the steps of a grid, and the shape does run between them.
    if not max(0.02 * broad, least_threshold(problem)) < threshold < 0.85 * broad or not problem.admits(parameters):
        return
    sigma, size = _median(inliers.squares(search.best.parameters), inliers.count) / _MEDIAN, problem.model.sample_size
    chance = math.erf(threshold / _REACH / max(sigma * math.sqrt(2), search.finest))
    if hollow or surprise(kept / 2 - size, inliers.count - size, chance) > math.log(_SAMPLES) + MARGIN:
        search.best = search.method.score.assess(search, parameters)
        search.retune(threshold)
        search.automatic = False  # the usual estimate would take the next layer for noise again


def _widen_as_polish_would(search: Search) -> None:
    """A shape on one layer may be about to take in the next."""
    assert search.best is not None
    if search.problem.measure(search.best.parameters, 3 * search.threshold)[1] > 1.4 * search.best.inliers:
        estimate = search.noise_threshold(search.best.parameters, FINAL_COVERAGE)
        if estimate and estimate > 2 * search.threshold:
            search.retune(estimate)


def _median(squares: Array, count: int) -> float:
    """Of the smallest so many residuals."""
    return math.sqrt(np.partition(squares, count // 2)[count // 2])
