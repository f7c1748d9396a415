"""From a dataset and the caller's options to the problem that is searched."""

import numpy as np

from consensac.engine import selection
from consensac.engine.arrays import as_column
from consensac.engine.dataset import Dataset
from consensac.engine.hubs import thin_hubs
from consensac.engine.model import Model
from consensac.engine.options import Options
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.numerics.memory import Array

SEARCH_ROWS = 32_768  # more would not change which model wins; the polish still sees every row


def prepare(dataset: Dataset, options: Options, prune: bool, key: int, most: int = SEARCH_ROWS) -> Problem:
    """The finite rows, shuffled. To `prune` is to drop repeats and, unless guided, to cap their number."""
    model = dataset.model
    count = min(dataset.finite_count, most) if prune and not options.guide else dataset.finite_count
    rows = np.empty(count, np.int64)
    selection.pick_finite(dataset.table, dataset.count, dataset.finite_count, ~key, rows)
    weights = None
    if options.quality is not None:
        # NaN sorts last, as the worst quality.
        rows = rows[np.argsort(-as_column(options.quality, "quality", dataset.count)[rows], kind="stable")]
    elif options.sampling_weights is not None:
        weights = _checked_weights(as_column(options.sampling_weights, "sampling_weights", dataset.count), rows)
        rows = rows[np.argsort(-weights[rows], kind="stable")]
    subsampled = len(rows) < dataset.finite_count
    if prune:
        rows = _without_repeats(model, dataset.table, rows)
    problem = model.problem_type(model, dataset, dataset.constants, dataset.table, rows, ~key - 1)
    problem.accept, problem.subsampled = options.accept, subsampled
    if weights is not None:
        problem.weights = weights[problem.input_rows]
    return problem


def distinct(problem: Problem, key: int) -> Problem:
    """A problem that was not pruned, without its repeats."""
    return problem.subset(_without_repeats(problem.model, problem.fine, np.arange(problem.count)), key)


def _without_repeats(model: Model, table: Array, rows: Array) -> Array:
    if model.repeats_count:
        return thin_hubs(table, rows, model.sample_size)
    buckets = np.zeros((2, 2 << len(rows).bit_length()), np.int32)
    return rows[: selection.drop_repeats(table, model.sides[0].width if model.matched else len(table), rows, buckets)]


def _checked_weights(weights: Array, rows: Array) -> Array:
    used = weights[rows]
    if not len(used):
        return weights
    if not (used.min() >= 0 and 0 < used.max() < np.inf):
        raise InputError("sampling_weights must be finite, not negative, and not all zero")
    return weights / used.max()
