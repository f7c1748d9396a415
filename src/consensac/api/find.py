"""`find`: one fit from start to end. Every `find_*` function comes here."""

import math
import time
from typing import Any, Unpack

import numpy as np

from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.covariance import Uncertainty
from consensac.engine.dataset import Dataset
from consensac.engine.decision import Findings, finish
from consensac.engine.own_model import as_model
from consensac.engine.preparation import SEARCH_ROWS, prepare
from consensac.engine.rivals import as_rival
from consensac.engine.search import Search
from consensac.engine.submodels import find_collapse
from consensac.engine.verdict import Status, judge
from consensac.methods.presets import resolve_method
from consensac.methods.samplers.multiscale import Multiscale
from consensac.numerics.memory import Array

_PILOT_SAMPLES, _PILOT_SUPPORT = 400, 80  # within so many samples, so many inliers settle it
_LOCAL = Multiscale()


@public_fit
def find(model: Any, *arrays: Any, **keywords: Unpack[Keywords]) -> Fit[Any]:
    """Fit a model to rows that are full of outliers.

    `model` is one of `consensac.models`, or your own. The keywords are described in `Keywords`.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> int(cs.find(cs.models.Homography(), x1, 2 * x1 + 7).inliers.sum())
    50
    """
    options = Options(**keywords)
    return conclude(search_for(model, arrays, options), options.threshold)


def search_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Search:
    """Check the call, and sample until that is enough."""
    deadline = math.inf if options.time_limit is None else time.perf_counter() + options.time_limit
    method, key = resolve_method(options.method), options.key()
    model = as_model(model)
    sampler = method.sampler_for(options.guide, _LOCAL if model.local else None)
    dataset = model.load(*arrays)
    pilot = 0 if options.guide else _pilot_rows(dataset)
    problem = prepare(dataset, options, method.prune, key, pilot or SEARCH_ROWS)
    threshold = None if options.threshold is None else float(options.threshold) / dataset.unit
    budget = int(options.max_samples or problem.model.max_samples)
    search = Search(problem, method, sampler, threshold, budget, options.confidence, key, deadline)
    for part in method.parts:
        part.check(search)
    if pilot and problem.subsampled and problem.count > _PILOT_SUPPORT:
        search.run(_PILOT_SAMPLES)
        if search.late or (search.samples >= search.needed and _settles_it(search)):
            return search
    if pilot and problem.subsampled:
        search.move_to(prepare(dataset, options, method.prune, key))
    if search.problem.count >= problem.model.sample_size:
        search.run()
    return search


def _settles_it(search: Search) -> bool:
    """Whether the first rows were enough. Behind a wall that passes for a ball, the real one needs them all."""
    if search.best is None or search.best.inliers < _PILOT_SUPPORT:
        return False
    if not search.problem.model.local:
        return True
    leader = as_rival(search, search.best.parameters)
    return find_collapse(search, leader.inliers, leader.squares, leader.sigma) is None


def _pilot_rows(dataset: Dataset) -> int:
    """How many rows to try first, if any: with a cheap solver, preparing them all costs more than the search."""
    model = dataset.model
    rows = 512 if model.sample_size <= 2 else 2048
    return rows if dataset.finite_count > 1.5 * rows and model.sample_size <= (4 if model.matched else 8) else 0


def conclude(search: Search, given_threshold: float | None) -> Fit[Any]:
    """Decide on the final model of a search, and report it."""
    return report(
        search, given_threshold, finish(search) if search.problem.count >= search.problem.model.sample_size else None
    )


def report(search: Search, given_threshold: float | None, findings: Findings | None = None) -> Fit[Any]:
    problem, best, dataset = search.problem, search.best, search.problem.dataset
    status, reason, alternatives = judge(search, findings)
    confidence = max(search.reached, search.method.stopping.reached(search))
    work = search.samples, search.local_optimizations, confidence
    if best is None:
        nothing = np.full(dataset.count, np.inf), given_threshold or math.nan, np.zeros(dataset.count, bool)
        return Fit(status, reason, None, *nothing, *work)
    candidate, *others = (problem.model.export(each, dataset.frame) for each in (best.parameters, *alternatives))
    residuals, threshold = problem.residuals(best.parameters), given_threshold or search.final_threshold * dataset.unit
    inliers = residuals <= (-1.0 if status is Status.NO_MODEL else threshold)
    # The verdict works in float32, and the threshold may be finer than that.
    unjudged = status is Status.OK and search.method.verdict and search.final_threshold < 100 * search.finest
    if unjudged and np.count_nonzero(inliers) <= problem.model.sample_size:
        status, reason = Status.NO_MODEL, f"no more than a sample's rows are within the threshold of {threshold:.3g}"
        inliers[:] = False
    uncertainty = None
    if status is Status.OK and problem.compiled:
        table = search.fitted.fine if search.fitted else dataset.table
        uncertainty = Uncertainty(dataset, table, best.parameters, search.final_threshold)
    sigma = math.nan if status is Status.NO_MODEL else _sigma(search, findings, residuals, inliers)
    return Fit(
        status, reason, candidate, residuals, float(threshold), inliers, *work, sigma, tuple(others), uncertainty
    )


def _sigma(search: Search, findings: Findings | None, residuals: Array, inliers: Array) -> float:
    """From the residuals' peak or, where they are too few to make one, from the inliers' sum of squares."""
    assert search.best is not None
    problem, model = search.problem, search.problem.model
    if findings:
        peak = findings.leader.peak
    else:
        peak = search.evidence.peak_of(problem, search.best.parameters, search.final_threshold)
    if peak.sharpness:
        return peak.sigma * problem.dataset.unit
    spare = np.count_nonzero(inliers) * model.residual_dimension - model.freedom
    return math.sqrt(np.square(residuals[inliers]).sum() / spare) if spare > 0 else math.nan
