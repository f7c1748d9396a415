"""The other motions that explain nearly the same matches: a plane's twin, and a relief turned inside out."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.problem import Problem
from consensac.models.solvers.motion import flow
from consensac.numerics.algebra import cofactors, cross, dot
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import Kernel, inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.routines import routine
from consensac.numerics.so3 import aligning, mapped, transposed, turned
from consensac.numerics.vectors import along, minus, plus, times
from consensac.numerics.words import Floats, Table

_ROWS = 128  # inliers that fix the scene's plane
_ROUGHNESS = 4.0  # of a twin before it is refined, in thresholds
_AT_EPIPOLE = 1e-12  # a weight that keeps a match there from dividing by zero


@inline
def nearness_on_planes(parameters: Array, table: Array, row: int) -> tuple[Vector, float, float]:
    """A match's first ray, its inverse depth, and the weight of that: near the epipole, parallax says little."""
    _, (px, py), (dx, dy) = flow(head(parameters, 12), (table[0, row], table[1, row], table[2, row], table[3, row]))
    weight = dx * dx + dy * dy + _AT_EPIPOLE
    return (table[0, row], table[1, row], 1.0), (px * dx + py * dy) / weight, weight


@inline
def nearness_of_rays(parameters: Array, ray: Vector, second: Vector) -> tuple[Vector, float, float]:
    """The same for two rays that need not point forward."""
    pose = head(parameters, 12)
    across = cross(second, pose[9:])
    weight = dot(across, across) + _AT_EPIPOLE
    return ray, dot(across, cross(mapped(pose, ray), second)) / weight, weight


@cache
def motion_routines(nearness_at: Kernel) -> tuple[Kernel, Kernel]:
    """Make `orient` and `rivals` for the rows that `nearness_at(parameters, table, row)` reads."""

    def own_routine(function: Callable[..., Any]) -> Kernel:
        function.__qualname__ += nearness_at.__name__  # compiled code finds a routine by its name
        return routine(function)

    @own_routine
    def face_forward(problem: Problem, parameters: Floats, threshold: float) -> None:
        """Where all parallax is small enough to be forgiven, t and -t have the same residuals.

        Each inlier votes for the one that puts it in front, with its squared parallax, up to what is forgiven.
        """
        table, squares, forgiven, votes = problem.fine, problem.squares(parameters), problem.constants[0], 0.0
        for row in range(len(squares)):
            if squares[row] <= threshold * threshold:
                _, nearness, weight = nearness_at(parameters, table, row)
                votes += math.copysign(min(weight * nearness * nearness, forgiven), nearness)
        if not votes >= 0:
            put(parameters[9:], times(head(parameters, 12)[9:], -1.0))

    @own_routine
    def twin_motions(problem: Problem, parameters: Floats, threshold: float) -> Table:
        """Those of the two twins that roughly hold most inliers."""
        twins, held = empty(problem.arena, np.float64, 2, len(parameters)), problem.measure(parameters, threshold)[1]
        table, squares, points, count = problem.fine, problem.buffer, scratch(0.0, _ROWS, 5), 0
        for row in range(len(squares)):
            if squares[row] <= threshold * threshold and count < _ROWS:
                ray, nearness, weight = nearness_at(parameters, table, row)
                put(points[count], (*ray, nearness, weight))
                count += 1
        _fill_twins(parameters, first(points, count), threshold, twins)
        count = 0
        for index in range(2):
            put(twins[count], head(twins[index], 12))
            count += 2 * problem.measure(twins[count], _ROUGHNESS * threshold)[1] > held
        return first(twins, count)

    return face_forward, twin_motions


@routine
def _fill_twins(parameters: Floats, points: Table, threshold: float, twins: Table) -> None:
    """Fit the plane `n . x1 = 1 / depth` to rows of a ray, its nearness and its weight, and write the two twins."""
    pose, seen = head(parameters, 12), (0.0, 0.0, 0.0)
    for index in range(12, len(parameters)):
        twins[0, index] = twins[1, index] = parameters[index]
    for index in range(len(points)):
        seen = plus(seen, head(points[index], 3))
    n, seen = _plane_through(points, threshold), times(seen, 1 / len(points))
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
            x, y, z, nearness, weight = head(points[index], 5)
            weight /= math.sqrt(weight * (nearness - dot(n, (x, y, z))) ** 2 + threshold * threshold)
            ray = weight * x, weight * y, weight * z
            top, middle, bottom = along(top, ray, x), along(middle, ray, y), along(bottom, ray, z)
            right = along(right, ray, nearness)
        C = cofactors(top + middle + bottom)
        n = times(mapped(C, right), 1 / dot(top, C[0:3]))
    return n
