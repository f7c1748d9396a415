"""The pose of a calibrated camera, from three matches between pixels and known points."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame
from consensac.engine.model import Formulas, Model, Side
from consensac.models.lens import OPTICS, Lens
from consensac.models.p3p import solve_p3p
from consensac.models.reprojection import reprojection
from consensac.models.rotations import mapped, plus, rotation_vector, turned
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array, head, put


@dataclass(frozen=True, eq=False)
class Pose:
    """A camera's pose: the world's point X is `R X + t` in the camera's frame."""

    R: Array
    t: Array

    @property
    def center(self) -> Array:
        """Where the camera is in the world."""
        return -self.t @ self.R


def pose_difference(pose: Pose, reference: Pose) -> Array:
    """The rotation vector of `R R0'`, then the shift of the centre, which unlike t's is the same for any origin."""
    return np.concatenate([rotation_vector(pose.R @ reference.R.T), pose.center - reference.center])


@callback
def _move(pose: Array, constants: Array, step: Array, moved: Array) -> None:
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
        solve_p3p, residual, jacobian, _move,
        columns=5, size=12, step_size=6, constant_count=OPTICS[distorted].size, max_solutions=4,
    )  # fmt: skip


class AbsolutePose(Model):
    """`x ~ K (R X + t)`, with X in front of the camera. The residual is the reprojection distance in pixels."""

    name = "camera pose"
    sides = Side("x", 2, span=1, normalized=False), Side("X", 3, span=2)
    sample_size, freedom, residual_dimension = 3, 6, 2
    max_samples = 100_000
    measured_side = 0
    matched = True

    def __init__(self, K: Any, distortion: Any = None) -> None:
        self.lens = Lens(K, distortion)

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self.lens.distorted)

    def load(self, *arrays: Any) -> Dataset:
        (x, X), lens = self.checked(arrays), self.lens
        return Dataset(self, [lens.rays(x), X], np.array(lens.constants(lens.focal, lens.distorted)), lens.focal)

    def export(self, parameters: Array, frame: Frame) -> Pose:
        R = parameters[:9].reshape(3, 3).copy()
        return Pose(R, frame.scale[2] * parameters[9:] - R @ frame.centre[2:])

    def difference(self, model: Pose, reference: Pose) -> Array:
        return pose_difference(model, reference)
