"""From a dataset to the problem that is searched."""

import numpy as np

from consensac.engine.dataset import Dataset
from consensac.engine.evidence import setting_of
from consensac.engine.problem import Kind, Problem
from consensac.engine.repeats import thin_hubs
from consensac.engine.selection import drop_repeats, pick_finite
from consensac.numerics.arena import Arena, clone, copy, empty, first
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Rows, Table

SEARCH_ROWS = 32_768  # more would not change which model wins; the polish still sees every row


@routine
def prepare(
    arena: Arena, dataset: Dataset, kind: Kind, ranking: Rows, weights: Floats, prune: bool, automatic: bool,
    key: int, most: int,
) -> Problem:  # fmt: skip
    """The rows of the ranking or, without one, the finite rows, shuffled.

    To `prune` is to drop repeats, and to keep no more than `most` rows. An `automatic` threshold drops repeats too,
    since a sample fits its own exactly, and they would pass for rows without noise.
    """
    blank = clone(arena, kind.blank)
    blank.arena, blank.kind, blank.dataset, blank.constants = arena, kind, dataset, dataset.constants
    blank.weights, blank.setting = weights, setting_of(blank)
    rows = copy(arena, ranking) if len(ranking) else finite_rows(arena, dataset, most if prune else dataset.count, key)
    subsampled = len(rows) < dataset.finite_count
    rows = _without_repeats(blank, dataset.table, rows) if prune or automatic else rows
    problem = blank.gather(arena, dataset.table, rows, ~key - 1)
    problem.subsampled, problem.constrained = subsampled, dataset.constrained
    return problem


@routine
def finite_rows(arena: Arena, dataset: Dataset, most: int, key: int) -> Rows:
    rows = empty(arena, np.int64, min(dataset.finite_count, most))
    pick_finite(dataset.table, dataset.count, dataset.finite_count, ~key, rows)
    return rows


@routine
def every_row(problem: Problem) -> Problem:
    """A problem on every finite row of the dataset."""
    arena, dataset = problem.arena, problem.dataset
    return problem.gather(arena, dataset.table, finite_rows(arena, dataset, dataset.count, 0), 0)


@routine
def distinct(problem: Problem, key: int) -> Problem:
    """A problem that was not pruned, without its repeats."""
    return problem.subset(_without_repeats(problem, problem.fine, problem.rows()), key)


@routine
def _without_repeats(problem: Problem, table: Table, rows: Rows) -> Rows:
    """In place of the rows."""
    if not problem.kind.bounded:
        return thin_hubs(problem, table, rows)
    return first(rows, drop_repeats(table, problem.dataset.layout[1, 0] if problem.kind.matched else len(table), rows))
