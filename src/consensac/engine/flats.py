"""Points that coincide, or lie on one line or plane, where the model needs more."""

import math

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.model import Side
from consensac.engine.problem import Parameters, Problem
from consensac.engine.search import FINEST
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST, Lanes, lane, splat, total, where
from consensac.numerics.memory import Array, load, scratch

FLATS = "coincide", "lie on one line", "lie on one plane"
_TRIES = 5
_SUSPICIOUS = 0.65  # the share of inliers on one flat at which the rest get a closer look


def suspect_flat(problem: Problem, parameters: Parameters, threshold: float) -> float | None:
    """The tolerance within which most inliers seem to lie on too small a flat, or None. It fills `problem.buffer`."""
    return _suspect(
        *problem.measurer(), parameters, problem.coarse, problem.buffer, threshold,
        problem.model.residual_dimension, problem.dataset.layout,
    ) or None  # fmt: skip


@kernel
def _suspect(
    measurer: int, constants: Array, parameters: Array, table: Array, squares: Array,
    threshold: float, dimension: int, layout: Array,
) -> float:  # fmt: skip
    gain, inliers = call_measure(measurer, parameters, constants, table, 0, len(squares), threshold, squares)
    noise = threshold * math.sqrt(max(1 - gain / max(inliers, 1), 0) / dimension)
    # A stray inlier or two would inflate that. Where most are much closer, they tell the noise, a little cut off.
    gain, close = call_measure(measurer, parameters, constants, table, 0, len(squares), threshold / 4, squares)
    if close > 0.75 * inliers:
        noise = min(noise, 1.5 * threshold / 4 * math.sqrt(max(1 - gain / close, 0) / dimension))
    tolerance, anchors = max(2.5 * noise, FINEST), scratch(0, 4)
    for side in range(len(layout)):
        start, width, span = layout[side, 0], layout[side, 1] - layout[side, 0], layout[side, 3]
        if span and _fullest_flat(table, start, width, squares, threshold, tolerance, anchors[:span]) >= _SUSPICIOUS:
            return tolerance
    return 0.0


def rows_off_flat(problem: Problem, side: Side, start: int, radius: float, tolerance: float) -> Array | None:
    """The rows away from a flat that holds most inliers, or None if there is no such flat.

    The inliers are those whose squares in `problem.buffer` are within the radius. The side begins at column `start`.
    """
    anchors = np.empty(side.span, np.int64)
    if _fullest_flat(problem.coarse, start, side.width, problem.buffer, radius, tolerance, anchors) < _SUSPICIOUS:
        return None
    points = problem.fine[start : start + side.width, : problem.count].T
    inlying = problem.buffer[: problem.count] <= radius * radius
    members = points[anchors]
    for _ in range(3):
        centre = members.mean(axis=0)
        across = np.linalg.eigh((members - centre).T @ (members - centre))[1][:, : side.width - side.span + 1]
        near = np.linalg.norm((points - centre) @ across, axis=1) <= 1.5 * tolerance
        if not (near & inlying).any():
            return None
        members = points[near & inlying]
    return np.flatnonzero(~near) if len(members) > side.span + 1 else None


@kernel
def _fullest_flat(
    table: Array, start: int, width: int, squares: Array, radius: float, tolerance: float, anchors: Array
) -> float:
    """Try flats through a few of one lane's worth of inliers. Returns the best share, and sets its anchors."""
    rows, points, count = scratch(0, WIDEST), scratch(np.float32(np.nan), width, WIDEST), 0
    for row in range(len(squares)):
        if squares[row] <= radius * radius:
            for axis in range(width):
                points[axis, count] = table[start + axis, row]
            rows[count] = row
            count += 1
            if count == WIDEST:
                break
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
        share = total(where(distance <= 3 * tolerance * tolerance, 1, 0)) / count
        if share > best:
            best = share
            for member in range(len(anchors)):
                anchors[member] = rows[(first + member) % count]
    return best
