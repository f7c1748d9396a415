"""Rows that share a spot say one thing many times: a model that passes through the spot gets them all."""

import numpy as np

from consensac.engine.peaks import FEW, LEEWAY
from consensac.engine.problem import Parameters, Problem
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, minimum, splat, total, where
from consensac.numerics.memory import Array, load, scratch

_SPOT = 0.02  # of the data's spread: however broad the threshold, points farther apart are distinct
_EXAMINED = 4 * WIDEST  # inliers compared with one another


def votes(problem: Problem, parameters: Parameters, threshold: float) -> float:
    """An inlier's mean vote, where those that share a spot share one (Ivashechkin et al. 2021)."""
    return _examine(problem, parameters, threshold)[0]


def without_crowds(problem: Problem, parameters: Parameters, threshold: float) -> Array | None:
    """The rows, best first, without the spots that hold many of the inliers. None if there are no such spots."""
    model = problem.model
    if not problem.compiled or model.repeats_count or not len(centres := _examine(problem, parameters, threshold)[1]):
        return None
    crowded, inlying = np.zeros(problem.count, bool), problem.buffer[: problem.count] <= threshold**2
    for start, stop, _, _ in problem.dataset.layout[: 1 + model.matched]:
        points = problem.fine[start:stop, : problem.count].T
        for centre in centres:
            if not crowded[centre]:
                crowded |= np.linalg.norm(points - points[centre], axis=1) <= LEEWAY * _spot(problem, threshold)
    # A shape whose points are mostly crowded is just small.
    small = not model.matched and 2 * np.count_nonzero(crowded & inlying) > np.count_nonzero(inlying)
    rows = problem.places[~crowded[problem.places]]
    return None if small or len(rows) <= model.sample_size else rows


def _spot(problem: Problem, threshold: float) -> float:
    return min(threshold, _SPOT * problem.dataset.spread)


def _examine(problem: Problem, parameters: Parameters, threshold: float) -> tuple[float, Array]:
    """The mean vote, and some inliers that are in crowds. The squared residuals are left in `problem.buffer`."""
    split, centres = problem.model.sides[0].width, np.empty(_EXAMINED, np.int64)
    table = problem.coarse if problem.model.matched else problem.coarse[:split]
    vote, crowded = _share_votes(
        table, problem.squares(parameters), split, threshold, _spot(problem, threshold), centres
    )
    return vote, centres[:crowded]


@kernel
def _share_votes(
    table: Array, squares: Array, split: int, radius: float, spot: float, rows: Array
) -> tuple[float, int]:
    points, count = scratch(np.float32(np.inf), len(table), _EXAMINED), 0
    for row in range(len(squares)):
        if squares[row] <= radius * radius and count < _EXAMINED:
            for column in range(len(table)):
                points[column, count] = table[column, row]
            rows[count], count = row, count + 1
    shared, crowded = 0.0, 0
    for index in range(count):
        sharing = _sharing(points, index, split, spot)
        rows[crowded] = rows[index]
        shared, crowded = shared + 1 / sharing, crowded + (2 * sharing > FEW)
    return shared / max(count, 1), crowded


@inline
def _sharing(points: Array, index: int, split: int, spot: float) -> float:
    """How many points are on this one's spot, on either side."""
    near = splat(points, 0)
    for start in range(0, _EXAMINED, WIDEST):
        left, right = splat(points, 0), splat(points, 0 if split < len(points) else np.inf)
        for column in range(len(points)):
            gap = load(points[column], start) - points[column, index]
            left, right = (left + gap * gap, right) if column < split else (left, right + gap * gap)
        near += where(minimum(left, right) <= spot * spot, 1, 0)
    return total(near)
