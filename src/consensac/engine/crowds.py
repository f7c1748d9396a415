"""Rows that share a spot say one thing many times: a model that passes through the spot gets them all."""

import numpy as np

from consensac.engine.peaks import FEW, LEEWAY
from consensac.engine.problem import Problem
from consensac.numerics.algebra import dot
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, Lanes, minimum, splat, where
from consensac.numerics.memory import Array, append_where, load, load_columns, scratch, store
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Rows

_SPOT = 0.02  # of the data's spread: however broad the threshold, points farther apart are distinct
_AXES, _COLUMNS = 3, 6  # of one side, and of both
_EXAMINED = 4 * WIDEST  # inliers compared with one another


@routine
def mean_vote(problem: Problem, parameters: Floats, threshold: float) -> float:
    """Of an inlier, where those that share a spot share one vote (Ivashechkin et al. 2021)."""
    return _examine(problem, parameters, threshold)[0]


@routine
def without_crowds(problem: Problem, parameters: Floats, threshold: float) -> Rows:
    """The rows, best first, without the spots that hold many of the inliers. Empty if there are no such spots."""
    if not (problem.kind.compiled and problem.kind.bounded):
        return first(problem.places, 0)
    centres = _examine(problem, parameters, threshold)[1]
    return _away_from(problem, centres, threshold) if len(centres) else centres


@in_python
def _away_from(problem: Problem, centres: Rows, threshold: float) -> Rows:
    kind, places, reach = problem.kind, problem.places, LEEWAY * min(threshold, _SPOT * problem.dataset.spread)
    crowded, inlying = np.zeros(problem.count, bool), problem.buffer[: problem.count] <= threshold**2
    for start, stop, _, _ in problem.dataset.layout[: 1 + kind.matched]:
        points = problem.fine[start:stop, : problem.count].T
        for centre in centres:
            if not crowded[centre]:
                crowded |= np.linalg.norm(points - points[centre], axis=1) <= reach
    # A shape whose points are mostly crowded is just small.
    small = not kind.matched and 2 * np.count_nonzero(crowded & inlying) > np.count_nonzero(inlying)
    rows = places[~crowded[places]]
    return rows[:0] if small or len(rows) <= kind.sample_size else rows


@routine
def _examine(problem: Problem, parameters: Floats, threshold: float) -> tuple[float, Rows]:
    """The mean vote, and some inliers that are in crowds. The squared residuals are left in `problem.buffer`."""
    table, layout = problem.coarse, problem.dataset.layout
    problem.measure(parameters, threshold)
    rows, count = problem.chosen, 0
    for row in range(0, len(problem.buffer), WIDEST):
        if count < _EXAMINED:
            count = append_where(rows, count, row, load(problem.buffer, row) <= threshold * threshold)
    points, count = scratch(np.float32(0), _COLUMNS, _EXAMINED), min(count, _EXAMINED)
    for side in range(2):
        start, stop = (layout[side, 0], layout[side, 1]) if problem.kind.matched else (0, layout[0, 1])
        for axis in range(min(stop - start, _AXES)):
            for index in range(count):
                points[side * _AXES + axis, index] = table[start + axis, np.uint32(rows[index])]
    sharing, crowds = scratch(np.float32(0), _EXAMINED), empty(problem.arena, np.int64, _EXAMINED + 1)
    for row in range(0, count, WIDEST):
        store(sharing, row, _sharing(points, count, row, min(threshold, _SPOT * problem.dataset.spread)))
    shared, crowded = 0.0, 0
    for index in range(count):
        crowds[np.uint64(crowded)] = rows[index]
        shared, crowded = shared + 1 / sharing[index], crowded + (2 * sharing[index] > FEW)
    return shared / max(count, 1), first(crowds, crowded)


@inline
def _sharing(points: Array, count: int, start: int, spot: float) -> Lanes:
    """For each of a run of points, how many are on its spot, on either side."""
    near, (x, y, z, u, v, w) = splat(points, 0), load_columns(points, start, _COLUMNS)
    for index in range(count):
        other = np.uint64(index)
        left = x - points[0, other], y - points[1, other], z - points[2, other]
        right = u - points[3, other], v - points[4, other], w - points[5, other]
        near += where(minimum(dot(left, left), dot(right, right)) <= spot * spot, 1, 0)
    return near
