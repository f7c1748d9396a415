"""Rows that are repeated far more often than others, as padding or a stuck sensor makes them.

In discrete data repeats are evidence. But every model through a hub gets all its copies, whatever the rest says.
"""

import math

import numpy as np

from consensac.numerics.memory import Array

_EXCESS = 4  # copies, over the square of the usual number: the popular rows of a discrete table vary widely


def row_keys(table: Array, rows: Array) -> Array:
    """A number for each of these rows of a `[column, row]` table, equal only for equal rows."""
    keys = np.zeros(len(rows))
    for index, column in enumerate(table):  # a matrix product may round equal rows differently
        keys += column.take(rows) * (math.cos(index) / len(table))
    return keys


def thin_hubs(table: Array, rows: Array, sample_size: int) -> Array:
    """The rows in their order, with no more copies of a hub than the median row has."""
    keys = row_keys(table, rows)
    ordered = np.sort(keys)
    if not (ordered[_EXCESS:] == ordered[:-_EXCESS]).any():
        return rows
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
