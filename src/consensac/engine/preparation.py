"""From a dataset and the caller's options to the problem that is searched."""

import numpy as np

from consensac.api.options import Options
from consensac.engine import selection
from consensac.engine.arrays import as_column
from consensac.engine.dataset import Dataset
from consensac.engine.model import Model
from consensac.engine.problem import Problem
from consensac.engine.repeats import thin_hubs
from consensac.errors import InputError
from consensac.numerics.memory import Array

SEARCH_ROWS = 32_768  # more would not change which model wins; the polish still sees every row


def prepare(dataset: Dataset, options: Options, prune: bool, key: int, most: int = SEARCH_ROWS) -> Problem:
    """The finite rows, shuffled. To `prune` is to drop repeats, and to keep no more than `most` rows."""
    model, weights = dataset.model, None
    rows = _finite_rows(dataset, most if prune else dataset.finite_count, key)
    if options.guide:
        merit = as_column(getattr(options, options.guide), options.guide, dataset.count)
        finite = rows if len(rows) == dataset.finite_count else _finite_rows(dataset, dataset.finite_count, key)
        if options.sampling_weights is not None:
            merit = weights = _checked_weights(merit, finite)
        if len(rows) < len(finite):  # the best rows, and as many at random in case they mislead
            rows = np.union1d(rows[::2], finite[np.argpartition(-merit[finite], most // 2)[: most // 2]])
        rows = rows[np.argsort(-merit[rows], kind="stable")]  # NaN sorts last, as the worst
    subsampled = len(rows) < dataset.finite_count
    if prune:
        rows = _without_repeats(model, dataset.table, rows)
    problem = model.problem_type(model, dataset, dataset.constants, dataset.table, rows, ~key - 1)
    problem.accept, problem.subsampled = options.accept, subsampled
    if weights is not None:
        problem.weights = weights[problem.input_rows]
    return problem


def _finite_rows(dataset: Dataset, most: int, key: int) -> Array:
    rows = np.empty(min(dataset.finite_count, most), np.int64)
    selection.pick_finite(dataset.table, dataset.count, dataset.finite_count, ~key, rows)
    return rows


def distinct(problem: Problem, key: int) -> Problem:
    """A problem that was not pruned, without its repeats."""
    return problem.subset(_without_repeats(problem.model, problem.fine, np.arange(problem.count)), key)


def _without_repeats(model: Model, table: Array, rows: Array) -> Array:
    if model.repeats_count:
        return thin_hubs(table[-1:], rows, model.sample_size)
    buckets = np.zeros((2, 2 << len(rows).bit_length()), np.int32)
    return rows[: selection.drop_repeats(table, model.sides[0].width if model.matched else len(table), rows, buckets)]


def _checked_weights(weights: Array, rows: Array) -> Array:
    used = weights[rows]
    if not len(used):
        return weights
    if not (used.min() >= 0 and 0 < used.max() < np.inf):
        raise InputError("sampling_weights must be finite, not negative, and not all zero")
    return weights / used.max()
