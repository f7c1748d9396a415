"""Rows that are repeated far more often than others, as padding or a stuck sensor makes them.

In discrete data repeats are evidence. But every model through a hub gets all its copies, whatever the rest says.
"""

import numpy as np

from consensac.engine.problem import Problem
from consensac.numerics.routines import in_python
from consensac.numerics.words import Rows, Table

_EXCESS = 4  # copies, over the square of the usual number: the popular rows of a discrete table vary widely


@in_python
def thin_hubs(problem: Problem, table: Table, rows: Rows) -> Rows:
    """The rows in their order, with no more copies of a response that is a hub than the median one has."""
    keys, sample_size = table[problem.kind.columns - 1].take(rows), problem.kind.sample_size
    ordered = np.sort(keys)
    if not (ordered[_EXCESS:] == ordered[:-_EXCESS]).any():
        return rows.copy()
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
    copies = np.diff(starts, append=len(rows))
    ranked = np.sort(copies)[::-1]
    # However many rows they hold, fewer hubs than make a sample determine nothing.
    usual = ranked[min(max(int(ranked.cumsum().searchsorted(len(rows) / 2)), sample_size - 1), len(ranked) - 1)]
    kept = np.ones(len(rows), bool)
    if (hubs := copies > _EXCESS * usual**2).any():
        copy_numbers = np.arange(len(rows)) - starts.repeat(copies)
        kept[keys.argsort(kind="stable")] = ~hubs.repeat(copies) | (copy_numbers < usual)
    return rows[kept]
