"""A model is refined until it agrees with its own noise. Only then can it be compared with another."""

from __future__ import annotations

import numpy as np

from consensac.engine.evidence import agree, peak_of, working_threshold
from consensac.engine.peaks import LEEWAY, SAME_SCALE, Peak
from consensac.engine.problem import ROWS, Problem
from consensac.engine.search import KEPT, ROUNDS, STEPS
from consensac.engine.state import Search
from consensac.numerics.arena import copy, new
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Rows, Squares

# Stages of `Problem.refine`: to reach for inliers under a soft loss, and to converge on them.
_REACH, _CONVERGE = (SAME_SCALE, SAME_SCALE**2, 2, ROWS), (1.0, 1.0, STEPS, ROWS)
FROM_ROUGH, _FROM_CLOSE = np.array([_REACH, _CONVERGE]), np.array([_CONVERGE] * 2)


@record
class Rival(Record):
    """A refined model, with what its residuals say."""

    parameters: Floats
    peak: Peak
    squares: Squares  # of the search's rows
    threshold: float  # to refine and compare at
    end: float  # of its noise, whatever threshold the caller gave
    band: float  # the same, as far as float32 resolves it
    core: float  # holds the inliers without their tail, which may be a broader structure's
    sigma: float
    inliers: Rows  # within the band
    next: Rival | None  # in a list


@routine
def as_rival(search: Search, parameters: Floats) -> Rival:
    """Just as it is."""
    threshold = search.final_threshold
    return _rival(search, parameters, threshold, peak_of(search.problem, parameters, threshold))


@routine
def settle(search: Search, parameters: Floats, threshold: float, rows: Problem | None = None) -> Rival:
    """Refine a model on these rows, and read its noise, until the two agree."""
    problem = rows or search.problem
    for _ in range(ROUNDS):
        radius = max(threshold, search.finest)
        before, refined = problem.measure(parameters, radius)[1], problem.refine(parameters, _FROM_CLOSE, radius)
        if refined.inliers >= KEPT * before:
            problem.kind.orient(problem, refined.parameters, radius)
            parameters = refined.parameters if search.problem.admits(refined.parameters) else parameters
        peak = peak_of(problem, parameters, threshold)
        if not (peak.sharpness > 0 and search.automatic):
            break
        threshold = working_threshold(problem, peak)
        if agree(problem, radius, threshold):
            break
    return _rival(search, parameters, threshold, peak)


@routine
def _rival(search: Search, parameters: Floats, threshold: float, peak: Peak) -> Rival:
    problem, finest = search.problem, search.finest
    rival = new(problem.arena, Rival, parameters, peak, copy(problem.arena, problem.squares(parameters)))
    believed = peak.significant or 0 < peak.threshold < threshold
    rival.threshold, rival.end = max(threshold, finest), peak.threshold if believed else threshold
    rival.band, rival.core = max(rival.end, finest), max(peak.scale, finest)
    rival.sigma = max(peak.sigma if believed else threshold / LEEWAY, finest / LEEWAY)
    rival.inliers = problem.rows_between(rival.squares, -1.0, rival.band**2)
    return rival
