"""From a caller's arguments to the engine's `Task`, and from there to a `Fit`."""

import math
import time
from ctypes import addressof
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
from consensac.engine.fitting import Task
from consensac.engine.kinds import kind_of
from consensac.engine.own_covariance import own_uncertainty
from consensac.engine.own_model import as_model
from consensac.engine.preparation import SEARCH_ROWS, finite_rows
from consensac.engine.problem import Kind, Problem
from consensac.engine.reasons import PLAIN_REASONS, alternatives_of, reason_for
from consensac.engine.state import Search
from consensac.engine.verdict import UNRESOLVED, Status, status_of
from consensac.errors import InputError
from consensac.numerics.arena import Arena
from consensac.numerics.memory import Array, padded
from consensac.numerics.words import fill

_UNRANKED = np.empty(0, np.int64)
_NONE: tuple[Any, ...] = ()
_OK, _POINTS = Status.OK, Nature.POINTS
_VERDICTS = [(status_of(cause), PLAIN_REASONS.get(cause, "")) for cause in range(UNRESOLVED + 1)]


def task_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Task:
    """Check the call, and load its rows. The smallest fits spend much of their time here."""
    deadline, key, guide = options.time_limit and options.deadline(), options.key(), options.guide
    model, method = as_model(model), resolve_method(options.method)
    parts, dataset = method.parts_for(guide, model.nature is _POINTS), model.load(*arrays)
    kind, task = _configure(dataset, options), Task.__new__(Task)
    fill(
        task, id(task), 0, 0, 0, options.threshold or 0.0, int(options.max_samples or dataset.model.max_samples),
        options.confidence, key, deadline - time.perf_counter() if deadline else math.inf,
        addressof(dataset), addressof(kind), addressof(parts),
    )  # fmt: skip
    task.__dict__ = {"dataset": dataset, "parts": parts}
    if guide:
        task.ranking, task.weights = _ranked(dataset, options, method.prune, key)
    if options.initial is not None:
        task.initial = initial_parameters(dataset, options.initial)
    return task


def room_for_results(dataset: Any) -> tuple[Array, Array]:
    """A task's `residuals` and `inliers`."""
    count = dataset.count
    return np.empty(padded(count) + dataset.kind.size), np.empty(count, bool)


def prepare(
    dataset: Dataset, options: Options, prune: bool, key: int, most: int = SEARCH_ROWS, automatic: bool = False
) -> Problem:
    """The engine's `prepare`, for a search that Python runs."""
    kind = _configure(dataset, options)
    ranking, weights = _ranked(dataset, options, prune, key) if options.guide else (_UNRANKED, NO_CONSTANTS)
    (arena := Arena()).keep_alive((dataset, weights))
    return preparation.prepare(arena, dataset, kind, ranking, weights, prune, automatic, key, most)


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
    order = (costs := -merit.take(rows)).argsort()  # NaN sorts last, as the worst
    if not ((ordered := costs.take(order))[1:] > ordered[:-1]).all():  # only ties need the slower, stable sort
        order = costs.argsort(kind="stable")
    return rows.take(order), weights


def search_for(model: Any, arrays: tuple[Any, ...], options: Options) -> Search:
    """The first half of a fit: check the call, and sample until that is enough."""
    return fitting.search_for(task_for(model, arrays, options))


def conclude(search: Search, given_threshold: float | None) -> Fit[Any]:
    """The second half: decide on the final model of a search, and report it."""
    return report(search, given_threshold, finish(search))


def report(search: Search, given_threshold: float | None, findings: Findings | None = None) -> Fit[Any]:
    dataset, task = search.problem.dataset, Task(threshold=given_threshold or 0.0)
    fitting.report(task, search, findings, *(results := room_for_results(dataset)))
    return fit_from(task, dataset, *results)


def fit_from(task: Task, dataset: Any, residuals: Array, inliers: Array) -> Fit[Any]:
    count, (status, reason), alternatives = len(inliers), _VERDICTS[task.cause], _NONE
    if not reason and (verdict := task.verdict):
        reason, alternatives = reason_for(verdict), tuple(alternatives_of(verdict))
    if not task.found:
        nothing = np.full(count, np.inf), task.threshold or math.nan, np.zeros(count, bool)
        return Fit(status, reason, None, *nothing, task.samples, task.local_optimizations, task.confidence)
    parameters = residuals[padded(count) :]
    uncertainty: Propagation | None = None
    candidate = dataset.model.export(parameters, dataset.frame)
    if status is _OK and dataset.kind.compiled:
        reason += dataset.model.caveat(candidate)
        table = fitted.fine.copy() if (fitted := task.fitted) else vars(dataset)["table"]
        uncertainty = Uncertainty(dataset, table, parameters, task.final_threshold)
    elif status is _OK:
        rows = task.fitted.input_rows if task.fitted else None
        uncertainty = own_uncertainty(dataset, candidate, inliers, rows)
    return Fit(
        status, reason, candidate, residuals[:count], task.threshold, inliers,
        task.samples, task.local_optimizations, task.confidence, task.sigma, alternatives, uncertainty,
    )  # fmt: skip
