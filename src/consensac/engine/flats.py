"""Points that coincide, or lie on one line or plane: the submodel of every side that must span more."""

import math

import numpy as np

from consensac.engine.odds import log_choose, surprise
from consensac.engine.problem import Problem
from consensac.numerics.algebra import cofactors, dot
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, Lanes, Vector, lane, splat, total, where
from consensac.numerics.memory import load, scratch
from consensac.numerics.routines import routine
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import minus, plus, times
from consensac.numerics.words import CoarseTable, Rows, Squares, Table

FLATS = "coincide", "lie on one line", "lie on one plane"
_BLUR = 1e-10  # of the variance, along each axis: points on a simpler flat still lie on some flat of this kind
_TRIES, _POWERS = 5, 6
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


@routine
def _fit_flat(problem: Problem, side: int, scale: float, anchors: Rows, inliers: Rows, tolerance: float) -> Squares:
    """By total least squares: on the anchors, and then on the inliers near each fit."""
    start, stop, span = problem.dataset.layout[side, 0], problem.dataset.layout[side, 1], len(anchors)
    points, squares = problem.fine[start:stop], empty(problem.arena, np.float32, problem.count)
    members, near = anchors, empty(problem.arena, np.int64, len(inliers) + 1)
    for reach in _ROUGHNESS, 1.0, 1.0:
        _fill_squares(points, members, span, scale, squares)
        count = 0
        for row in inliers:
            near[np.uint64(count)] = row
            count += squares[np.uint64(row)] <= (reach * tolerance) ** 2
        members = first(near, count)
        if count <= span + 1:
            return first(squares, 0)
    # Among a few rough points, some always lie near a flat.
    chance = (2 * tolerance / problem.dataset.spread) ** (len(points) - span + 1)
    crowded = surprise(len(members) - span, len(inliers) - span, chance) > log_choose(len(inliers), span)
    return first(squares, len(squares) if crowded and 2 * len(members) > len(inliers) else 0)


@routine
def _fill_squares(points: Table, members: Rows, span: int, scale: float, squares: Squares) -> None:
    """Every point's squared distance from the flat that fits the members."""
    centre = top = middle = bottom = along = across = 0.0, 0.0, 0.0
    origin = _point(points, members[0])
    for row in members:
        offset = minus(_point(points, row), origin)
        centre, top = plus(centre, times(offset, 1 / len(members))), plus(top, times(offset, offset[0]))
        middle, bottom = plus(middle, times(offset, offset[1])), plus(bottom, times(offset, offset[2]))
    sums = times(centre, len(members))
    top, middle = minus(top, times(sums, centre[0])), minus(middle, times(sums, centre[1]))
    bottom = minus(bottom, times(sums, centre[2]))
    factor = 1 / (top[0] + middle[1] + bottom[2] + 1e-300)
    top, middle = plus(times(top, factor), (_BLUR, 0.0, 0.0)), plus(times(middle, factor), (0.0, _BLUR, 0.0))
    scatter = top + middle + plus(times(bottom, factor), (0.0, 0.0, _BLUR))
    if span == 2:
        along = _leading_axis(scatter)
    elif span == 3:
        across = _leading_axis(cofactors(scatter))
    centre = plus(centre, origin)
    for row in range(len(squares)):
        offset = minus(_point(points, row), centre)
        offset = times(across, dot(offset, across)) if span == 3 else minus(offset, times(along, dot(offset, along)))
        squares[np.uint64(row)] = dot(offset, offset) / (scale * scale)


@inline
def _leading_axis(M: Vector) -> Vector:
    """The unit eigenvector of a symmetric matrix's greatest eigenvalue, by power iteration."""
    axis = M[0:3] if M[0] >= max(M[4], M[8]) else M[3:6] if M[4] >= M[8] else M[6:9]
    for _ in range(_POWERS):
        axis = mapped(M, axis)
        axis = times(axis, 1 / math.sqrt(dot(axis, axis)))
    return axis


@inline
def _point(points: Table, row: int) -> Vector:
    width, place = len(points), np.uint64(row)
    return points[0, place], points[1, place] if width > 1 else 0.0, points[2, place] if width > 2 else 0.0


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
