"""The other motions that explain nearly the same matches: a plane's twin, and a relief turned inside out."""

import math

import numpy as np

from consensac.engine.problem import Problem
from consensac.models.solvers.motion import flow
from consensac.numerics.algebra import cofactors, cross, dot
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.routines import routine
from consensac.numerics.so3 import aligning, mapped, transposed, turned
from consensac.numerics.vectors import along, minus, plus, times
from consensac.numerics.words import Floats, Squares, Table

_ROWS = 128  # inliers that fix the scene's plane
_ROUGHNESS = 4.0  # of a twin before it is refined, in thresholds


@inline
def _nearness(pose: Vector, table: Array, row: int) -> tuple[Vector, float, float]:
    """A match's turned ray, its inverse depth, and the weight of that: near the epipole, parallax says little."""
    ray, (px, py), (dx, dy) = flow(pose, (table[0, row], table[1, row], table[2, row], table[3, row]))
    weight = dx * dx + dy * dy + 1e-12
    return ray, (px * dx + py * dy) / weight, weight


@routine
def face_forward(problem: Problem, parameters: Floats, threshold: float) -> None:
    """Where all parallax is small enough to be forgiven, t and -t have the same residuals.

    Each inlier votes for the one that puts it in front, with its squared parallax, up to what is forgiven.
    """
    table, squares, forgiven = problem.fine, problem.squares(parameters), problem.constants[0]
    pose, votes = head(parameters, 12), 0.0
    for row in range(len(squares)):
        if squares[row] <= threshold * threshold:
            _, nearness, weight = _nearness(pose, table, row)
            votes += math.copysign(min(weight * nearness * nearness, forgiven), nearness)
    if not votes >= 0:
        put(parameters, pose[:9] + times(pose[9:], -1.0))


@routine
def twin_motions(problem: Problem, parameters: Floats, threshold: float) -> Table:
    """Those of the two twins that roughly hold most inliers."""
    twins, held, count = empty(problem.arena, np.float64, 2, 12), problem.measure(parameters, threshold)[1], 0
    _fill_twins(parameters, problem.fine, problem.buffer, threshold, twins)
    for index in range(2):
        put(twins[count], head(twins[index], 12))
        count += 2 * problem.measure(twins[count], _ROUGHNESS * threshold)[1] > held
    return first(twins, count)


@routine
def _fill_twins(parameters: Floats, table: Table, squares: Squares, threshold: float, twins: Table) -> None:
    """Fit the plane `n . x1 = 1 / depth` to the inliers, and write the two twins."""
    pose, points, count = head(parameters, 12), scratch(0.0, _ROWS, 4), 0
    seen = 0.0, 0.0, 0.0
    for row in range(len(squares)):
        if squares[row] <= threshold * threshold and count < _ROWS:
            ray, nearness, weight = _nearness(pose, table, row)
            put(points[count], (table[0, row], table[1, row], nearness, weight))
            seen, count = plus(seen, (table[0, row], table[1, row], 1.0)), count + 1
    n, seen = _plane_through(points[:count], threshold), times(seen, 1 / count)
    R, t, ray = pose[:9], pose[9:], mapped(pose, seen)
    # Through a narrow view, the rotation can take over twice the mean parallax, with the depths mirrored about theirs.
    turn = times(cross(ray, t), 2 * dot(n, seen) / dot(ray, ray))
    put(twins[0], turned(R, turn) + times(t, -1.0))
    # With H = R + t n', H'H = I + n w' + w n', so w is the normal of the plane's other decomposition.
    w = along(mapped(transposed(R), t), n, 0.5)
    w = times(w, math.copysign(dot(w, w) ** -0.5, dot(w, seen)))
    u = cross(w, (0.6, 0.48, 0.64))
    u = times(u, dot(u, u) ** -0.5)
    v, H = cross(w, u), along(R[0:3], n, t[0]) + along(R[3:6], n, t[1]) + along(R[6:9], n, t[2])
    Hu, Hv = mapped(H, u), mapped(H, v)
    shift = minus(mapped(H, w), cross(Hu, Hv))
    put(twins[1], aligning(u + v + w, Hu + Hv + cross(Hu, Hv)) + times(shift, dot(shift, shift) ** -0.5))


@inline
def _plane_through(points: Array, threshold: float) -> Vector:
    """Least absolute deviations, since a wrong match on its epipolar line can have any depth."""
    n = 0.0, 0.0, 0.0
    for _ in range(8):
        top = middle = bottom = right = 0.0, 0.0, 0.0
        for index in range(len(points)):
            x, y, nearness, weight = head(points[index], 4)
            weight /= math.sqrt(weight * (nearness - dot(n, (x, y, 1.0))) ** 2 + threshold * threshold)
            ray = weight * x, weight * y, weight
            top, middle, bottom = along(top, ray, x), along(middle, ray, y), plus(bottom, ray)
            right = along(right, ray, nearness)
        C = cofactors(top + middle + bottom)
        n = times(mapped(C, right), 1 / dot(top, C[0:3]))
    return n
