"""An uncalibrated camera, from six pixels of known points (Hartley and Zisserman 2004, section 7.1)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls
from consensac.engine.problem import Problem
from consensac.models.cameras.absolute_pose import Pose, pose_difference
from consensac.models.projective import denormalizer, initial_matrix, move_on_sphere, normalizer, on_sphere, radial
from consensac.models.reframing import reframe_camera
from consensac.numerics.algebra import dot, null_space
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, splat, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats


@dataclass(frozen=True, eq=False)
class Calibration(Pose):
    """A pose, and the camera matrix with `x ~ K (R X + t)`. `K[1, 1]` is negative if the image is mirrored."""

    K: Array

    @property
    def P(self) -> Array:
        """The 3x4 projection `K [R | t]`."""
        return self.K @ np.column_stack([self.R, self.t])


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Eleven of the twelve equations fix P."""
    zero = splat(sample[0, 0], 0)
    equations, solution = scratch(zero, 11, 12), scratch(zero, 1, 12)
    for index in range(11):
        row, axis = sample[index // 2], index % 2
        point = row[2], row[3], row[4], zero + 1
        put(equations[index, 4 * axis :], point)
        for j in range(4):
            equations[index, 8 + j] = -row[axis] * point[j]
    null_space(equations, solution)
    P, votes = head(solution[0], 12), zero
    for i in range(6):
        votes += where(dot(P[8:11], head(sample[i], 5)[2:]) + P[11] > 0, 1, -1)
    sign = where(abs(votes) == 6, votes * (1 / 6), np.nan)
    for j in range(12):
        solutions[0, j] = sign * P[j]
    return 1


@inline
def _project(P: Vector, X: Vector) -> Vector:
    depth = dot(P[8:11], X) + P[11]
    inverse = where(depth > 0, 1 / depth, np.nan)
    return (dot(P[0:3], X) + P[3]) * inverse, (dot(P[4:7], X) + P[7]) * inverse, inverse


@inline
def _residual(P: Vector, constants: Vector, row: Vector) -> Vector:
    u, v, _ = _project(P, row[2:])
    return u - row[0], v - row[1]


@inline
def _jacobian(P: Vector, constants: Vector, row: Vector) -> Vector:
    u, v, w = _project(P, row[2:])
    x, y, z, zero = row[2] * w, row[3] * w, row[4] * w, splat(w, 0)
    return (
        (x, y, z, w, zero, zero, zero, zero, -u * x, -u * y, -u * z, -u * w),
        (zero, zero, zero, zero, x, y, z, w, -v * x, -v * y, -v * z, -v * w),
    )


@inline
def _equations(P: Vector, constants: Vector, row: Vector) -> Vector:
    """The two equations of the direct linear transform, which take no weight."""
    u, v, x, y, z = row
    zero, one = splat(x, 0), splat(x, 1)
    return one, (
        (x, y, z, one, zero, zero, zero, zero, -u * x, -u * y, -u * z, -u),
        (zero, zero, zero, zero, x, y, z, one, -v * x, -v * y, -v * z, -v),
    )


@routine
def _degeneracy(problem: Problem, parameters: Floats, threshold: float) -> float:
    """Without perspective beyond the noise, focal length and distance cannot be told apart."""
    table, squares, P = problem.fine, problem.near[0], head(parameters, 12)
    problem.measure_finely(parameters, False, 0.0, squares)
    count = errors = mean = scatter = 0.0
    for row in range(problem.count):
        if squares[row] <= threshold * threshold:
            gap, count = dot(P[8:11], (table[2, row], table[3, row], table[4, row])) + P[11] - mean, count + 1
            errors, mean, scatter = errors + squares[row], mean + gap / count, scatter + gap * gap * (1 - 1 / count)
    return not math.sqrt(scatter / count) > 5 * max(math.sqrt(errors) / count, 1e-9) * mean


class Camera(Model):
    """`x ~ P X`, with X in front of the camera. The residual is the reprojection distance."""

    name = "camera"
    formulas = Formulas(
        _solve, _residual, _jacobian, move_on_sphere, columns=5, size=12, step_size=12,
        normals=radial, equations=_equations, reframe=reframe_camera,
    )  # fmt: skip
    sides = Side("x", 2, span=2, measured=True), Side("X", 3, span=3)
    sample_size, freedom, residual_dimension = 6, 11, 2
    nature = Nature.MATCHES
    pitfalls = Pitfalls(
        degeneracy=_degeneracy,
        degenerate="the view shows no perspective, so it does not determine the focal length or the camera's distance",
    )

    def export(self, parameters: Array, frame: Frame) -> Calibration:
        P = parameters.reshape(3, 4)
        Q, U = np.linalg.qr(P[::-1, :3].T)  # RQ, by reversing the rows
        K, R = U.T[::-1, ::-1], Q.T[::-1]
        signs = np.copysign(1, K.diagonal())
        signs[1] *= math.copysign(1, np.linalg.det(R) * signs.prod())
        K, R = K * signs, R * signs[:, None]
        with np.errstate(all="ignore"):  # a degenerate candidate may have a singular K
            z = P[2, 3] / K[2, 2]
            y = (P[1, 3] - K[1, 2] * z) / K[1, 1]
            t = np.array([(P[0, 3] - K[0, 1] * y - K[0, 2] * z) / K[0, 0], y, z])
            K = denormalizer(frame, 0, 2) @ (K / K[2, 2])
            return Calibration(R, frame.scale[2] * t - R @ frame.centre[2:], K + 0.0)

    def restore(self, model: Any, frame: Frame) -> Array:
        P = initial_matrix(getattr(model, "P", model), 3, 4)
        return on_sphere(normalizer(frame, 0, 2) @ P @ denormalizer(frame, 2, 3))

    def difference(self, model: Calibration, reference: Calibration) -> Array:
        """The changes of fx, skew, cx, fy and cy; the rotation vector of `R R0'`; and the shift of the centre."""
        return np.concatenate([(model.K - reference.K).flat[[0, 1, 2, 4, 5]], pose_difference(model, reference)])
