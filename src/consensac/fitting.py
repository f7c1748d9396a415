"""`find`: one fit from start to end. Every `find_*` function comes here."""

import math
import time
from typing import Any, Unpack

import numpy as np

from consensac.engine.covariance import Uncertainty
from consensac.engine.dataset import Dataset
from consensac.engine.options import Keywords, Options, public_fit
from consensac.engine.own_model import as_model
from consensac.engine.preparation import SEARCH_ROWS, prepare
from consensac.engine.search import Search
from consensac.engine.verdict import Status, judge
from consensac.fit import Fit
from consensac.presets import resolve_method

_PILOT_SAMPLES, _PILOT_SUPPORT = 400, 80  # within so many samples, so many inliers settle it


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
    return report(search_for(model, arrays, options), options.threshold)


def search_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Search:
    """Check the call, and search to the end."""
    deadline = math.inf if options.time_limit is None else time.perf_counter() + options.time_limit
    method, key = resolve_method(options.method), options.key()
    model = as_model(model)
    sampler = method.sampler_for(options.guide, model.sampler)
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
        if search.late or (search.samples >= search.needed and search.best and search.best.inliers >= _PILOT_SUPPORT):
            search.finish()
            return search
    if pilot and problem.subsampled:
        search.move_to(prepare(dataset, options, method.prune, key))
    if search.problem.count >= problem.model.sample_size:
        search.run()
        search.finish()
    return search


def _pilot_rows(dataset: Dataset) -> int:
    """How many rows to try first, if any: with a cheap solver, preparing them all costs more than the search."""
    model = dataset.model
    rows = 512 if model.sample_size <= 2 else 2048
    return rows if dataset.finite_count > 1.5 * rows and model.sample_size <= (4 if model.matched else 8) else 0


def report(search: Search, given_threshold: float | None) -> Fit[Any]:
    problem, best = search.problem, search.best
    dataset = problem.dataset
    status, reason = judge(search)
    if best is None:
        residuals, candidate, threshold = np.full(dataset.count, np.inf), None, given_threshold or math.nan
    else:
        residuals = problem.residuals(best.parameters)
        candidate = problem.model.export(best.parameters, dataset.frame)
        threshold = given_threshold or search.final_threshold * dataset.unit
    inliers = residuals <= (-1.0 if status is Status.NO_MODEL else threshold)
    # The verdict works in float32, and the threshold may be finer than that.
    unjudged = status is Status.OK and search.method.verdict and search.final_threshold < 100 * search.finest
    if unjudged and np.count_nonzero(inliers) <= problem.model.sample_size:
        status, reason = Status.NO_MODEL, f"no more than a sample's rows are within the threshold of {threshold:.3g}"
        inliers[:] = False
    uncertainty = None
    if best and status is Status.OK and problem.compiled:
        table = search.fitted.fine if search.fitted and not problem.subsampled else dataset.table
        uncertainty = Uncertainty(dataset, table, best.parameters, search.final_threshold)
    confidence = search.method.stopping.reached(search)
    return Fit(
        status, reason, candidate, residuals, float(threshold), inliers,
        search.samples, search.local_optimizations, confidence, uncertainty,
    )  # fmt: skip
