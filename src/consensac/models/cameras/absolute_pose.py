"""The pose of a calibrated camera, from three matches between pixels and known points."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, checked
from consensac.engine.problem import Problem
from consensac.models.cameras.choosing import chosen
from consensac.models.cameras.intrinsics import pinhole_matrix
from consensac.models.cameras.lens import OPTICS, Lens
from consensac.models.cameras.reprojection import reprojection
from consensac.models.cameras.rigid import Rigid, initial_pose
from consensac.models.solvers.p3p import solve_p3p
from consensac.numerics.algebra import cofactors, cross, dot
from consensac.numerics.arena import empty, first
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.routines import routine
from consensac.numerics.so3 import mapped, rotation_vector, transposed, turned
from consensac.numerics.vectors import minus, plus, times
from consensac.numerics.words import Floats, Squares, Table

_FLAT = 0.002  # the share of the points' variance that is across their plane


@dataclass(frozen=True, eq=False)
class Pose(Rigid):
    """A camera's pose: the world's point X is `R X + t` in the camera's frame."""

    R: Array
    t: Array

    @property
    def center(self) -> Array:
        """Where the camera is in the world."""
        return -self.t @ self.R

    def inverse(self) -> "Pose":
        """From the camera's frame to the world's."""
        return Pose(self.R.T.copy(), self.center)


def pose_difference(pose: Pose, reference: Pose) -> Array:
    """The rotation vector of `R R0'`, then the shift of the centre, which unlike t's is the same for any origin."""
    return np.concatenate([rotation_vector(pose.R @ reference.R.T), pose.center - reference.center])


@callback
def move_pose(pose: Array, constants: Array, step: Array, moved: Array) -> None:
    put(moved, turned(head(pose, 9), head(step, 3)) + plus(head(pose, 12)[9:], head(step, 6)[3:]))


@cache
def _formulas(distorted: bool) -> Formulas:
    error, gradients = reprojection(distorted)

    @inline
    def residual(pose: Vector, lens: Vector, row: Vector) -> Vector:
        return error(lens, plus(mapped(pose, row[2:]), pose[9:]), row[0], row[1])

    @inline
    def jacobian(pose: Vector, lens: Vector, row: Vector) -> Vector:
        rotated = mapped(pose, row[2:])
        of_u, of_v = gradients(lens, plus(rotated, pose[9:]))
        return cross(rotated, of_u) + of_u, cross(rotated, of_v) + of_v

    return Formulas(
        solve_p3p, residual, jacobian, move_pose,
        columns=5, size=12, step_size=6, constant_count=OPTICS[distorted].size, max_solutions=4,
    )  # fmt: skip


@routine
def mirrored_pose(problem: Problem, parameters: Floats, threshold: float) -> Table:
    """A flat target, tilted the other way, looks almost the same (Schweighofer and Pinz 2006)."""
    mirrored, start = empty(problem.arena, np.float64, 1, len(parameters)), problem.dataset.layout[1, 0]
    for index in range(12, len(parameters)):
        mirrored[0, index] = parameters[index]
    return first(
        mirrored, _mirror(parameters, problem.fine, start, problem.squares(parameters), threshold, mirrored[0])
    )


class PoseModel(Model):
    """What all models of an absolute pose share. The parameters begin with R and t, and the rows end with the point."""

    name = "camera pose"
    sample_size, freedom, residual_dimension = 3, 6, 2
    nature = Nature.MATCHES
    pitfalls = Pitfalls(rivals=mirrored_pose, ambiguity=", as a small flat target allows")

    def export(self, parameters: Array, frame: Frame) -> Pose:
        R = parameters[:9].reshape(3, 3).copy()
        return Pose(R, frame.scale[-1] * parameters[9:12] - R @ frame.centre[-3:])

    def restore(self, model: Any, frame: Frame) -> Array:
        R, t = initial_pose(model)
        return np.append(R, (t + R @ frame.centre[-3:]) / frame.scale[-1])

    def difference(self, model: Pose, reference: Pose) -> Array:
        return pose_difference(model, reference)


class AbsolutePose(PoseModel):
    """`x ~ K (R X + t)`, with X in front of the camera. The residual is the reprojection distance in pixels.

    The arguments are those of `find_absolute_pose`.
    """

    sides = Side("x", 2, span=1, scale=None, measured=True), Side("X", 3, span=2)

    def __new__(cls, *cameras: Any, **options: Any) -> Any:
        """Other cameras than pinholes, and priors, have models of their own."""
        return (cls is AbsolutePose and chosen("absolute_pose_model", cameras, options)) or super().__new__(cls)

    def __init__(self, K: Any, distortion: Any = None, *, camera: Any = None, up: Any = None) -> None:
        self.lens = Lens(pinhole_matrix(K), distortion)

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self.lens.distorted)

    def load(self, *arrays: Any) -> Dataset:
        (x, X), lens = checked(self, arrays), self.lens
        return Dataset(self, [lens.rays(x), X], np.array(lens.constants(lens.focal, lens.distorted)), lens.focal)


@routine
def _mirror(pose: Floats, table: Table, start: int, squares: Squares, threshold: float, mirrored: Floats) -> bool:
    """If the inliers are flat, reflect their normal in the line of sight to their centre."""
    sums, count = scratch(0.0, 4, 3), 0
    for row in range(min(len(squares), 1024)):
        if squares[row] <= threshold * threshold:
            count += 1
            for i in range(3):
                sums[3, i] += table[start + i, row]
                for j in range(3):
                    sums[i, j] += table[start + i, row] * table[start + j, row]
    centre = times(head(sums[3], 3), 1 / count)
    for i in range(3):
        put(sums[i], minus(head(sums[i], 3), times(head(sums[3], 3), centre[i])))
    scatter = head(sums, 9)
    C = cofactors(scatter)  # of flat points, a multiple of n n'
    normal = C[0:3] if C[0] >= max(C[4], C[8]) else C[3:6] if C[4] >= C[8] else C[6:9]
    R = head(pose, 9)
    sight = plus(mapped(R, centre), head(pose, 12)[9:])
    M = transposed(_reflected(transposed(_reflected(R, normal)), sight))
    put(mirrored, M + minus(sight, mapped(M, centre)))
    return dot(scatter, C) < _FLAT * (C[0] + C[4] + C[8]) * (scatter[0] + scatter[4] + scatter[8])


@inline
def _reflected(M: Vector, normal: Vector) -> Vector:
    """Each row, reflected in a plane."""
    a, b, c = times(mapped(M, normal), 2 / dot(normal, normal))
    return minus(M[0:3], times(normal, a)) + minus(M[3:6], times(normal, b)) + minus(M[6:9], times(normal, c))
