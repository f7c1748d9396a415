"""Rows that share a spot say one thing many times: a model that passes through the spot gets them all."""

import numpy as np

from consensac.engine.peaks import FEW, LEEWAY
from consensac.engine.problem import Problem
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, minimum, splat, total, where
from consensac.numerics.memory import Array, load, scratch
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Rows

_SPOT = 0.02  # of the data's spread: however broad the threshold, points farther apart are distinct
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
    table, squares, layout = problem.coarse, problem.squares(parameters), problem.dataset.layout
    split, second = layout[0, 1], layout[1, 0] if problem.kind.matched else 0
    points = scratch(np.float32(np.inf), split + (layout[1, 1] - second if second else 0), _EXAMINED)
    rows, count, spot = empty(problem.arena, np.int64, _EXAMINED), 0, min(threshold, _SPOT * problem.dataset.spread)
    for row in range(len(squares)):
        rows[np.uint64(count)] = row
        count += squares[np.uint64(row)] <= threshold * threshold
        if count == _EXAMINED:
            break
    for column in range(len(points)):
        source = table[column if column < split else column - split + second]
        for index in range(count):
            points[column, index] = source[np.uint64(rows[index])]
    shared, crowded = 0.0, 0
    for index in range(count):
        sharing = _sharing(points, count, index, split, spot)
        rows[crowded] = rows[index]
        shared, crowded = shared + 1 / sharing, crowded + (2 * sharing > FEW)
    return shared / max(count, 1), first(rows, crowded)


@inline
def _sharing(points: Array, count: int, index: int, split: int, spot: float) -> float:
    """How many points are on this one's spot, on either side."""
    near = splat(points, 0)
    for start in range(0, count, WIDEST):
        left, right = splat(points, 0), splat(points, 0 if split < len(points) else np.inf)
        for column in range(len(points)):
            gap = load(points[column], start) - points[column, index]
            left, right = (left + gap * gap, right) if column < split else (left, right + gap * gap)
        near += where(minimum(left, right) <= spot * spot, 1, 0)
    return total(near)
