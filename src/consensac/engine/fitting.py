"""A whole fit, as one compiled call: prepare the rows, search, decide, judge, and measure every row."""

import math

import numpy as np

from consensac.engine.dataset import Dataset
from consensac.engine.decision import Findings, finish
from consensac.engine.evidence import peak_of
from consensac.engine.preparation import SEARCH_ROWS, prepare
from consensac.engine.problem import Kind, Problem
from consensac.engine.search import ransac, try_initial
from consensac.engine.settling import as_rival
from consensac.engine.state import Parts, Search, begin
from consensac.engine.submodels import find_collapse
from consensac.engine.verdict import CHANCE, COLLAPSED, TIGHT, UNRESOLVED, Verdict, judge
from consensac.numerics.arena import Arena, first
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Mask, Record, Rows

_PILOT_SAMPLES, _PILOT_SUPPORT = 400, 80  # within so many samples, so many inliers settle it
_PILOT_ROWS = 512  # for samples of two; larger ones take four times as many
_RESOLVED = 100  # a threshold so many times the finest is well within the verdict's precision


@record
class Task(Record):
    """What the caller asked for, in the caller's units."""

    threshold: float  # zero is automatic
    budget: int
    confidence: float
    key: int
    deadline: float
    arena: Arena
    dataset: Dataset
    kind: Kind
    parts: Parts
    ranking: Rows  # of a guided call
    weights: Floats
    initial: Floats


@record
class Outcome(Record):
    """What the caller gets, in the caller's units."""

    threshold: float
    final_threshold: float  # normalized
    sigma: float
    confidence: float
    samples: int
    local_optimizations: int
    cause: int
    found: bool
    plain: bool  # nothing more is needed from the arena: the cause needs no numbers, and the fit left no inlier out
    residuals: Floats  # padded, and followed by the parameters
    inliers: Mask
    verdict: Verdict
    fitted: Problem | None


@routine
def fit(task: Task, outcome: Outcome) -> None:
    search = search_for(task)
    report(search, finish(search), outcome)


@routine
def search_for(task: Task) -> Search:
    """Sample until that is enough. With a cheap solver, a few rows are tried first: preparing all would cost more."""
    kind, dataset = task.kind, task.dataset
    pilot = _PILOT_ROWS * (1 if kind.sample_size <= 2 else 4)
    piloted = (
        dataset.finite_count > 1.5 * pilot
        and kind.sample_size <= (4 if kind.matched else 8)
        and not len(task.ranking) + len(task.initial)
    )
    problem, threshold = _prepared(task, pilot if piloted else SEARCH_ROWS), task.threshold / dataset.unit
    search = begin(problem, task.parts, threshold, task.budget, task.confidence, task.key, task.deadline)
    task.parts.check(search)
    if piloted and problem.subsampled:
        if problem.count > _PILOT_SUPPORT:
            ransac(search, _PILOT_SAMPLES)
            if search.late or (search.samples >= search.needed and _settles_it(search)):
                return search
        search.move_to(_prepared(task, SEARCH_ROWS))
    if search.problem.count >= kind.sample_size:
        if len(task.initial):
            try_initial(search, task.initial)
        ransac(search)
    return search


@routine
def _prepared(task: Task, most: int) -> Problem:
    return prepare(task.arena, task.dataset, task.kind, task.ranking, task.weights, task.parts.prune, task.key, most)


@routine
def _settles_it(search: Search) -> bool:
    """Whether the first rows were enough. Behind a wall that passes for a ball, the real one needs them all."""
    if not search.best or search.best.inliers < _PILOT_SUPPORT:
        return False
    if not search.problem.kind.local:
        return True
    leader = as_rival(search, search.best.parameters)
    return not find_collapse(search, leader.inliers, leader.squares, leader.sigma)


@routine
def report(search: Search, findings: Findings | None, outcome: Outcome) -> None:
    """Judge the best model, and measure every row of the dataset. `outcome.threshold` is the caller's, or zero."""
    problem, best, dataset, verdict = search.problem, search.best, search.problem.dataset, judge(search, findings)
    outcome.samples, outcome.local_optimizations = search.samples, search.local_optimizations
    outcome.confidence, outcome.found = max(search.reached, search.confidence_reached), bool(best)
    outcome.final_threshold, outcome.fitted = search.final_threshold, search.fitted
    if best:
        outcome.threshold = outcome.threshold or search.final_threshold * dataset.unit
        held = _measure_all(problem, best.parameters, -1.0 if verdict.cause >= CHANCE else outcome.threshold, outcome)
        # The verdict works in float32, and the threshold may be finer than that.
        unjudged = (
            verdict.cause < COLLAPSED and search.parts.verdict and search.final_threshold < _RESOLVED * search.finest
        )
        if unjudged and held <= problem.kind.sample_size:
            verdict.cause = UNRESOLVED
            _measure_all(problem, best.parameters, -1.0, outcome)
        peak = findings.leader.peak if findings else peak_of(problem, best.parameters, search.final_threshold)
        sigma = peak.sigma * dataset.unit if peak.sharpness else _root_mean_square(problem.kind, outcome)
        outcome.sigma = sigma if verdict.cause < CHANCE else np.nan
    outcome.verdict, outcome.cause, outcome.plain = verdict, verdict.cause, verdict.cause < TIGHT and not search.fitted


@routine
def _measure_all(problem: Problem, parameters: Floats, threshold: float, outcome: Outcome) -> int:
    """Returns the number of inliers."""
    residuals, inliers, length = outcome.residuals, outcome.inliers, problem.dataset.table.shape[1]
    problem.measure_finely(parameters, True, problem.dataset.unit, first(residuals, length))
    for index in range(len(parameters)):
        residuals[length + index] = parameters[index]
    held = 0
    for row in range(len(inliers)):
        inliers[np.uint64(row)] = residuals[np.uint64(row)] <= threshold
        held += residuals[np.uint64(row)] <= threshold
    return held


@routine
def _root_mean_square(kind: Kind, outcome: Outcome) -> float:
    """The inliers' noise, where they are too few to make a peak."""
    spare, squares = -kind.freedom, 0.0
    for row in range(len(outcome.inliers)):
        if outcome.inliers[row]:
            spare, squares = spare + kind.dimension, squares + outcome.residuals[row] ** 2
    return math.sqrt(squares / spare) if spare > 0 else np.nan
