"""From a caller's arguments to the engine's `Task`, and from its `Outcome` to a `Fit`."""

import math
from typing import Any

import numpy as np

from consensac.api.fit import Fit
from consensac.api.options import Options
from consensac.api.presets import resolve_method
from consensac.engine import fitting, preparation
from consensac.engine.arrays import as_column
from consensac.engine.covariance import Propagation, Uncertainty
from consensac.engine.dataset import NO_CONSTANTS, Dataset, Nature
from consensac.engine.decision import Findings, finish
from consensac.engine.fitting import Outcome, Task
from consensac.engine.kinds import kind_of
from consensac.engine.own_covariance import own_uncertainty
from consensac.engine.own_model import OwnDataset, as_model
from consensac.engine.preparation import SEARCH_ROWS, finite_rows
from consensac.engine.problem import Kind, Problem
from consensac.engine.reasons import PLAIN_REASONS, alternatives_of, reason_for
from consensac.engine.state import Search
from consensac.engine.verdict import Status, status_of
from consensac.errors import InputError
from consensac.numerics.arena import Arena
from consensac.numerics.memory import Array

_UNRANKED = np.empty(0, np.int64)


def task_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Task:
    """Check the call, and load its rows."""
    deadline, method, key, guide = options.deadline(), resolve_method(options.method), options.key(), options.guide
    model = as_model(model)
    parts, dataset = method.parts_for(guide, model.nature is Nature.POINTS), model.load(*arrays)
    model, budget = dataset.model, int(options.max_samples or dataset.model.max_samples)
    task = Task(options.threshold or 0.0, budget, options.confidence, key, deadline)
    task.arena, task.dataset, task.kind, task.parts = Arena(), dataset, _configure(dataset, options), parts
    if options.initial is not None:
        task.initial = initial_parameters(dataset, options.initial)
    if guide:
        task.ranking, task.weights = _ranked(dataset, options, method.prune, key)
    task.arena.keep_alive((dataset, parts, vars(task).get("weights")))
    return task


def prepare(dataset: Dataset, options: Options, prune: bool, key: int, most: int = SEARCH_ROWS) -> Problem:
    """The finite rows, shuffled. To `prune` is to drop repeats, and to keep no more than `most` rows."""
    kind = _configure(dataset, options)
    ranking, weights = _ranked(dataset, options, prune, key) if options.guide else (_UNRANKED, NO_CONSTANTS)
    (arena := Arena()).keep_alive((dataset, weights))
    return preparation.prepare(arena, dataset, kind, ranking, weights, prune, key, most)


def _configure(dataset: Dataset, options: Options) -> Kind:
    if options.sigma is not None:
        dataset.weigh(as_column(options.sigma, "sigma", dataset.count))
    if options.accept:
        dataset.constrained, dataset.accept = True, options.accept
    dataset.kind = kind_of(dataset.model, options.sigma is not None)
    return dataset.kind


def initial_parameters(dataset: Dataset, initial: Any) -> Array:
    model = dataset.model
    try:
        with np.errstate(all="ignore"):
            parameters = np.array(model.restore(initial, dataset.frame), np.float64)
    except InputError:
        raise
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"initial must be a {model.name} as a fit returns it, not {initial!r}") from error
    if parameters.shape != (model.formulas.size,) or not np.isfinite(parameters).all():
        raise InputError(f"initial must be a finite {model.name} as a fit returns it, not {initial!r}")
    return parameters


def _ranked(dataset: Dataset, options: Options, prune: bool, key: int) -> tuple[Array, Array]:
    """The rows to search, best first; and every row's sampling weight, if the call gave them."""
    guide, weights = options.guide or "", NO_CONSTANTS
    merit, rows = as_column(getattr(options, guide), guide, dataset.count), np.isfinite(dataset.table[0]).nonzero()[0]
    if options.sampling_weights is not None and len(rows):
        used = merit[rows]
        if not (used.min() >= 0 and 0 < used.max() < np.inf):
            raise InputError("sampling_weights must be finite, not negative, and not all zero")
        merit = weights = merit / used.max()
    if prune and len(rows) > SEARCH_ROWS:  # the best rows, and as many at random in case they mislead
        best = rows[np.argpartition(-merit[rows], SEARCH_ROWS // 2)[: SEARCH_ROWS // 2]]
        rows = np.union1d(finite_rows(Arena(), dataset, SEARCH_ROWS, key)[::2], best)
    return rows[np.argsort(-merit[rows], kind="stable")], weights  # NaN sorts last, as the worst


def search_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Search:
    """The first half of a fit: check the call, and sample until that is enough."""
    return fitting.search_for(task_for(model, arrays, options))


def conclude(search: Search, given_threshold: float | None) -> Fit[Any]:
    """The second half: decide on the final model of a search, and report it."""
    return report(search, given_threshold, finish(search))


def report(search: Search, given_threshold: float | None, findings: Findings | None = None) -> Fit[Any]:
    dataset = search.problem.dataset
    outcome = outcome_for(dataset, given_threshold)
    fitting.report(search, findings, outcome)
    return fit_from(outcome, dataset)


def outcome_for(dataset: Dataset, given_threshold: float | None) -> Outcome:
    residuals = np.empty(dataset.table.shape[1] + dataset.model.formulas.size)
    return Outcome(given_threshold or 0.0, residuals=residuals, inliers=np.empty(dataset.count, bool))


def fit_from(outcome: Outcome, dataset: Dataset) -> Fit[Any]:
    model, table, status, alternatives = dataset.model, dataset.table, status_of(outcome.cause), list[Any]()
    if outcome.plain:
        reason = PLAIN_REASONS[outcome.cause]
    else:
        verdict = outcome.verdict
        reason, alternatives = reason_for(verdict), alternatives_of(verdict)
    work, count = (outcome.samples, outcome.local_optimizations, outcome.confidence), dataset.count
    if not outcome.found:
        return Fit(
            status, reason, None, np.full(count, np.inf), outcome.threshold or math.nan, np.zeros(count, bool), *work
        )
    residuals = outcome.residuals
    uncertainty: Propagation | None = None
    parameters = residuals[table.shape[1] :].copy()
    if status is Status.OK and model.formulas.solve:
        table = outcome.fitted.fine.copy() if not outcome.plain and outcome.fitted else table
        uncertainty = Uncertainty(dataset, table, parameters, outcome.final_threshold)
    elif status is Status.OK and isinstance(dataset, OwnDataset):
        rows = outcome.fitted.input_rows if not outcome.plain and outcome.fitted else None
        uncertainty = own_uncertainty(dataset, model.export(parameters, dataset.frame), outcome.inliers, rows)
    return Fit(
        status, reason, model.export(parameters, dataset.frame), residuals[:count], outcome.threshold, outcome.inliers,
        *work, outcome.sigma, tuple(alternatives), uncertainty,
    )  # fmt: skip
