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
from consensac.engine.state import Parts, Search, begin, now
from consensac.engine.submodels import find_collapse
from consensac.engine.verdict import CHANCE, COLLAPSED, TIGHT, UNRESOLVED, Verdict, judge
from consensac.numerics.arena import Arena, first, record_at, release
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Mask, Rows

_PILOT_SAMPLES, _PILOT_SUPPORT = 400, 80  # within so many samples, so many inliers settle it
_PILOT_ROWS, _THINNING = 256, 4  # the fewest rows to try first; of more, one in so many, up to a few times that
_RESOLVED = 100  # a threshold so many times the finest is well within the verdict's precision


@record
class Task(Arena):
    """One call: what the caller asked for and what the caller gets, in the caller's units; and the memory between."""

    threshold: float  # zero is automatic, until the fit has set it
    budget: int
    confidence: float  # the one to reach, and then the one that was reached
    key: int
    seconds: float
    dataset: Dataset
    kind: Kind
    parts: Parts
    ranking: Rows  # of a guided call
    weights: Floats
    initial: Floats

    residuals: Floats  # padded, and followed by the parameters
    inliers: Mask
    found: bool
    cause: int
    final_threshold: float  # normalized
    sigma: float
    samples: int
    local_optimizations: int
    verdict: Verdict | None  # None if the cause says it all
    fitted: Problem | None

    @property
    @routine
    def in_python(self) -> bool:
        """Whether the caller's own code takes part. It may raise, or hold on to what it was given."""
        return self.parts.in_python or self.dataset.constrained or not self.kind.compiled


@routine
def fit(task: Task, residuals: Floats, inliers: Mask) -> None:
    search = search_for(task)
    report(task, search, finish(search), residuals, inliers)
    if not (task.verdict or task.fitted or task.in_python):
        release(task)


@routine
def fit_all(tasks: Rows) -> None:
    """Given the addresses of tasks that have their `residuals` and `inliers`."""
    for address in tasks:
        task = record_at(Task, address)
        fit(task, task.residuals, task.inliers)


@routine
def search_for(task: Task) -> Search:
    """Sample until that is enough. With a cheap solver, a few rows are tried first: preparing all would cost more."""
    kind, dataset = task.kind, task.dataset
    pilot = min(max(dataset.finite_count // _THINNING, _PILOT_ROWS), _PILOT_ROWS * (2 if kind.sample_size <= 2 else 8))
    cheap = kind.sample_size <= (4 if kind.matched else 8)
    piloted = cheap and dataset.finite_count > 2 * pilot and not len(task.ranking) + len(task.initial)
    problem, threshold = _prepared(task, pilot if piloted else SEARCH_ROWS), task.threshold / dataset.unit
    deadline = now(dataset) + task.seconds if task.seconds < np.inf else np.inf
    search = begin(problem, task.parts, threshold, task.budget, task.confidence, task.key, deadline)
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
    prune, automatic = task.parts.prune, not task.threshold
    return prepare(task, task.dataset, task.kind, task.ranking, task.weights, prune, automatic, task.key, most)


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
def report(task: Task, search: Search, findings: Findings | None, residuals: Floats, inliers: Mask) -> None:
    """Judge the best model, and measure every row of the dataset."""
    problem, best, dataset, verdict = search.problem, search.best, search.problem.dataset, judge(search, findings)
    task.samples, task.local_optimizations = search.samples, search.local_optimizations
    task.confidence, task.found = max(search.reached, search.confidence_reached), bool(best)
    task.residuals, task.inliers = residuals, inliers
    task.final_threshold, task.fitted = search.final_threshold, search.fitted
    if best:
        task.threshold = task.threshold or search.final_threshold * dataset.unit
        held = _measure_all(problem, best.parameters, -1.0 if verdict.cause >= CHANCE else task.threshold, task)
        # The verdict works in float32, and the threshold may be finer than that.
        unjudged = (
            verdict.cause < COLLAPSED and search.parts.verdict and search.final_threshold < _RESOLVED * search.finest
        )
        if unjudged and held <= problem.kind.sample_size:
            verdict.cause = UNRESOLVED
            _measure_all(problem, best.parameters, -1.0, task)
        peak = findings.leader.peak if findings else peak_of(problem, best.parameters, search.final_threshold)
        sigma = peak.sigma * dataset.unit if peak.sharpness else _root_mean_square(problem.kind, task)
        task.sigma = sigma if verdict.cause < CHANCE else np.nan
    task.verdict, task.cause = verdict, verdict.cause
    if verdict.cause < TIGHT:
        task.verdict = None


@routine
def _measure_all(problem: Problem, parameters: Floats, threshold: float, task: Task) -> int:
    """Returns the number of inliers."""
    residuals, inliers, length = task.residuals, task.inliers, problem.dataset.table.shape[1]
    problem.measure_finely(parameters, True, problem.dataset.unit, first(residuals, length))
    for index in range(len(parameters)):
        residuals[length + index] = parameters[index]
    held = 0
    for row in range(len(inliers)):
        inliers[np.uint64(row)] = residuals[np.uint64(row)] <= threshold
        held += residuals[np.uint64(row)] <= threshold
    return held


@routine
def _root_mean_square(kind: Kind, task: Task) -> float:
    """The inliers' noise, where they are too few to make a peak."""
    spare, squares = -kind.freedom, 0.0
    for row in range(len(task.inliers)):
        if task.inliers[row]:
            spare, squares = spare + kind.dimension, squares + task.residuals[row] ** 2
    return math.sqrt(squares / spare) if spare > 0 else np.nan
