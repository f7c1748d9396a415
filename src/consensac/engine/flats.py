"""Points that coincide, or lie on one line or plane: the submodel of every side that must span more."""

import math

import numpy as np

from consensac.engine.odds import surprise
from consensac.engine.problem import Problem
from consensac.numerics.arena import empty, first
from consensac.numerics.lanes import WIDEST, Lanes, lane, splat, total, where
from consensac.numerics.memory import load, scratch
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import CoarseTable, Rows, Squares

FLATS = "coincide", "lie on one line", "lie on one plane"
_TRIES = 5
_ROUGHNESS = 1.5  # of a flat through a few points, in tolerances
_MOST = 0.6  # of the inliers that are tried: a flat that holds fewer is not worth a fit


@routine
def squares_from_flat(problem: Problem, side: int, inliers: Rows, tolerance: float) -> Squares:
    """Every row's squared distance from a flat that holds most inliers. Empty if there is no such flat.

    The tolerance and the distances are in the residual's units: each side is scaled to the measured one's spread.
    """
    dataset = problem.dataset
    start, stop, span = dataset.layout[side, 0], dataset.layout[side, 1], dataset.layout[side, 3]
    scale, anchors = dataset.facts[2, start] / dataset.facts[2, dataset.measured], empty(problem.arena, np.int64, span)
    if _fullest_flat(problem.coarse, start, stop - start, inliers, _ROUGHNESS * tolerance * scale, anchors) <= _MOST:
        return first(problem.buffer, 0)
    return _fit_flat(problem, side, scale, anchors, inliers, tolerance)


@in_python
def _fit_flat(problem: Problem, side: int, scale: float, anchors: Rows, inliers: Rows, tolerance: float) -> Squares:
    start, stop, _, span = problem.dataset.layout[side].tolist()
    points = problem.fine[start:stop, : problem.count].T / scale
    members = points[anchors]
    for reach in _ROUGHNESS, 1, 1:
        centre = members.mean(axis=0)
        across = np.linalg.eigh((members - centre).T @ (members - centre))[1][:, : stop - start - span + 1]
        squares = np.square((points - centre) @ across).sum(axis=1)
        members = points[inliers[squares[inliers] <= (reach * tolerance) ** 2]]
        if len(members) <= span + 1:
            return np.empty(0, np.float32)
    # Among a few rough points, some always lie near a flat.
    chance = (2 * tolerance / problem.dataset.spread) ** (stop - start - span + 1)
    crowded = surprise(len(members) - span, len(inliers) - span, chance) > math.log(math.comb(len(inliers), span))
    return squares.astype(np.float32)[: None if crowded and 2 * len(members) > len(inliers) else 0]


@routine
def _fullest_flat(table: CoarseTable, start: int, width: int, inliers: Rows, tolerance: float, anchors: Rows) -> float:
    """Try flats through a few of one lane's worth of inliers. Returns the best share, and sets its anchors."""
    count = min(len(inliers), WIDEST)
    points = scratch(np.float32(np.nan), width, WIDEST)
    for index in range(count):
        for axis in range(width):
            points[axis, index] = table[start + axis, inliers[index]]
    offsets, best = scratch(splat(table, 0), width), 0.0
    for attempt in range(_TRIES * (count > 0)):
        origin = attempt * len(anchors)
        for axis in range(width):
            offsets[axis] = load(points[axis], 0) - points[axis, origin % count]
        for member in range(origin + 1, origin + len(anchors)):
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
                anchors[member] = inliers[(origin + member) % count]
    return best
