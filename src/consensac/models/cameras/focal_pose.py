"""The pose of a camera together with its focal length, and perhaps its radial distortion.

Pixels are taken about the principal point, in units of the guessed focal length. The parameters are R, t, f and k.
A step ends in the logarithm of f, so that its variance is the last one.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame
from consensac.engine.formulas import Formulas
from consensac.engine.model import checked
from consensac.engine.problem import Problem
from consensac.models.cameras.absolute_pose import AbsolutePose, PoseModel, move_pose
from consensac.models.cameras.camera import Calibration
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.reprojection import reprojection
from consensac.models.cameras.unknown_focal import UnknownFocal, from_guess, zoom
from consensac.models.precision import vagueness
from consensac.models.solvers.p4pf import solve_p4pf
from consensac.models.solvers.p5pfr import solve_p5pfr
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, sqrt, where
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import plus
from consensac.numerics.words import Floats

_error, _gradients = reprojection(False)


@dataclass(frozen=True, eq=False)
class RadialCalibration(Calibration):
    """With the coefficient `k` of COLMAP's SIMPLE_DIVISION. `K` and `P` are those of the undistorted image."""

    k: float

    @property
    def camera(self) -> Intrinsics:
        """The whole camera, for use wherever `K` goes."""
        return Intrinsics("SIMPLE_DIVISION", [self.K[0, 0], *self.K[:2, 2], self.k])


@inline
def _residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    point = plus(mapped(pose, row[2:]), pose[9:])
    gain = where(point[2] > 0, pose[12] / point[2], np.nan)
    return point[0] * gain - row[0], point[1] * gain - row[1]


@inline
def _jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    turned, (u, v) = mapped(pose, row[2:]), _residual(pose, constants, row)
    of_u, of_v = _gradients((pose[12], 0.0, pose[12]), plus(turned, pose[9:]))
    return (*cross(turned, of_u), *of_u, u + row[0]), (*cross(turned, of_v), *of_v, v + row[1])


@callback
def _move(pose: Array, constants: Array, step: Array, moved: Array) -> None:
    move_pose(pose, constants, step, moved)
    zoom(pose[12:13], step, moved[12:])
    if len(pose) > 13:
        moved[13] = pose[13] + step[6]


@inline
def _divided(pose: Vector, row: Vector) -> Vector:
    """The turned point, its x and y in the camera's frame, the factor from those to `(u, v)`, and the root in that."""
    turned = mapped(pose, row[2:])
    x, y, z = plus(turned, pose[9:])
    root = sqrt(z * z - 4 * pose[13] * (x * x + y * y))
    return turned, x, y, where(z + root > 0, 2 / (z + root), np.nan), root


@inline
def _radial_residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
    _, x, y, gain, _ = _divided(pose, row)
    return pose[12] * gain * x - row[0], pose[12] * gain * y - row[1]


@inline
def _radial_jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    turned, x, y, gain, root = _divided(pose, row)
    scale, bend, by_k = pose[12] * gain, 2 * pose[13] * gain / root, gain * (x * x + y * y) / root
    u, v = scale * x, scale * y
    of_u, of_v = (scale + u * bend * x, u * bend * y, -u / root), (v * bend * x, scale + v * bend * y, -v / root)
    return (*cross(turned, of_u), *of_u, u * by_k, u), (*cross(turned, of_v), *of_v, v * by_k, v)


@inline
def _prior(pose: Vector, constants: Vector) -> Vector:
    return (from_guess(pose[12], 1.0),)


@routine
def _vague_focal(problem: Problem, parameters: Floats, threshold: float) -> float:
    return vagueness(problem, parameters, threshold, problem.kind.step_size - 1, 1.0)


class FocalPose(PoseModel):
    formulas = Formulas(
        solve_p4pf, _residual, _jacobian, _move, columns=5, size=13, step_size=7, max_solutions=8, prior=_prior
    )
    sides = AbsolutePose.sides
    sample_size, freedom = 4, 7
    pitfalls = PoseModel.pitfalls._replace(
        degeneracy=_vague_focal,
        degenerate="the view shows too little perspective: the focal length is uncertain by {:.0%} or more",
    )

    def __init__(self, camera: UnknownFocal, unit: float = 1.0) -> None:
        self.camera, self.unit = camera, unit

    def load(self, *arrays: Any) -> Dataset:
        x, X = checked(self, arrays)
        centred, guess = self.camera.centred(x)
        return Dataset(type(self)(self.camera, guess), [centred * (1 / guess), X], magnification=guess)

    def export(self, parameters: Array, frame: Frame) -> Calibration:
        pose = super().export(parameters, frame)
        return Calibration(pose.R, pose.t, self.camera.matrix(parameters[12] * self.unit))

    def restore(self, model: Any, frame: Frame) -> Array:
        """A pose with no `K` starts from the guess."""
        focal = model.K[0, 0] / self.unit if hasattr(model, "K") else 1.0
        return np.append(super().restore(model, frame), focal)

    def difference(self, model: Any, reference: Any) -> Array:
        """As for a pose, and then the logarithm of the focal length."""
        return np.append(super().difference(model, reference), math.log(model.K[0, 0] / reference.K[0, 0]))


class RadialPose(FocalPose):
    formulas = Formulas(
        solve_p5pfr,
        _radial_residual,
        _radial_jacobian,
        _move,
        columns=5,
        size=14,
        step_size=8,
        max_solutions=4,
        prior=_prior,
    )
    sample_size, freedom = 5, 8

    def export(self, parameters: Array, frame: Frame) -> RadialCalibration:
        pinhole = super().export(parameters, frame)
        return RadialCalibration(pinhole.R, pinhole.t, pinhole.K, float(parameters[13]))

    def restore(self, model: Any, frame: Frame) -> Array:
        return np.append(super().restore(model, frame), getattr(model, "k", 0.0))

    def difference(self, model: Any, reference: Any) -> Array:
        return np.append(super().difference(model, reference), model.k - reference.k)
