"""Points that coincide, or lie on one line or plane: the submodel of every side that must span more."""

import math

import numpy as np

from consensac.engine.odds import surprise
from consensac.engine.problem import Problem
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST, Lanes, lane, splat, total, where
from consensac.numerics.memory import Array, load, scratch

FLATS = "coincide", "lie on one line", "lie on one plane"
_TRIES = 5


def squares_from_flat(problem: Problem, side: int, inliers: Array, tolerance: float) -> Array | None:
    """Every row's squared distance from a flat that holds most inliers, or None if there is no such flat.

    The tolerance and the distances are in the residual's units: each side is scaled to the measured one's spread.
    """
    start, stop, _, span = problem.dataset.layout[side].tolist()
    scale, anchors = problem.dataset.relative_spread(start), np.empty(span, np.int64)
    if _fullest_flat(problem.coarse[start:stop], inliers, 1.5 * tolerance * scale, anchors) <= 0.6:
        return None
    points = problem.fine[start:stop, : problem.count].T / scale
    members = points[anchors]
    for reach in 1.5, 1, 1:
        centre = members.mean(axis=0)
        across = np.linalg.eigh((members - centre).T @ (members - centre))[1][:, : stop - start - span + 1]
        squares = np.square((points - centre) @ across).sum(axis=1)
        members = points[inliers[squares[inliers] <= (reach * tolerance) ** 2]]
        if len(members) <= span + 1:
            return None
    # Among a few rough points, some always lie near a flat.
    chance = (2 * tolerance / problem.dataset.spread) ** (stop - start - span + 1)
    crowded = surprise(len(members) - span, len(inliers) - span, chance) > math.log(math.comb(len(inliers), span))
    return squares.astype(np.float32) if crowded and 2 * len(members) > len(inliers) else None


@kernel
def _fullest_flat(table: Array, inliers: Array, tolerance: float, anchors: Array) -> float:
    """Try flats through a few of one lane's worth of inliers. Returns the best share, and sets its anchors."""
    width, count = len(table), min(len(inliers), WIDEST)
    points = scratch(np.float32(np.nan), width, WIDEST)
    for index in range(count):
        for axis in range(width):
            points[axis, index] = table[axis, inliers[index]]
    offsets, best = scratch(splat(table, 0), width), 0.0
    for attempt in range(_TRIES * (count > 0)):
        first = attempt * len(anchors)
        for axis in range(width):
            offsets[axis] = load(points[axis], 0) - points[axis, first % count]
        for member in range(first + 1, first + len(anchors)):
            along, square = splat(table, 0), 1e-30
            for axis in range(width):
                along += offsets[axis] * lane(offsets[axis], member % count)
                square += lane(offsets[axis], member % count) ** 2
            for axis in range(width):
                offsets[axis] -= along * (lane(offsets[axis], member % count) / square)
        distance: Lanes = splat(table, 0)
        for axis in range(width):
            distance += offsets[axis] * offsets[axis]
        share = total(where(distance <= tolerance * tolerance, 1, 0)) / count
        if share > best:
            best = share
            for member in range(len(anchors)):
                anchors[member] = inliers[(first + member) % count]
    return best
