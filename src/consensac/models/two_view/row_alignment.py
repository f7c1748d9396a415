"""The correction that puts a nearly rectified stereo pair's matches on the same rows, from five matches."""

from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model
from consensac.models.projective import denormalizer, initial_matrix, move_on_sphere, normalizer, on_sphere, radial
from consensac.numerics.algebra import null_space
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, splat, where
from consensac.numerics.memory import Array, scratch


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Multiplied out, each match gives `a u2 + b v2 + c - v1 (d u2 + e v2 + f) = 0`."""
    zero = splat(sample[0, 0], 0)
    equations, solution = scratch(zero, 5, 6), scratch(zero, 1, 6)
    for i in range(5):
        v1, u2, v2 = sample[i, 1], sample[i, 2], sample[i, 3]
        equations[i, 0], equations[i, 1], equations[i, 2] = u2, v2, zero + 1
        equations[i, 3], equations[i, 4], equations[i, 5] = -v1 * u2, -v1 * v2, -v1
    null_space(equations, solution)
    for j in range(6):
        solutions[0, j] = solution[0, j]
    return 1


@inline
def _predicted_row(P: Vector, row: Vector) -> Vector:
    """The row in image 1, and the inverse of the denominator."""
    inverse = 1 / (P[3] * row[2] + P[4] * row[3] + P[5])
    return (P[0] * row[2] + P[1] * row[3] + P[2]) * inverse, inverse


@inline
def _residual(P: Vector, constants: Vector, row: Vector) -> Vector:
    v, inverse = _predicted_row(P, row)
    # The matches' centre is at zero, so a point where the sign differs lies beyond the model's horizon.
    return (where(inverse * P[5] > 0, v - row[1], np.nan),)


@inline
def _jacobian(P: Vector, constants: Vector, row: Vector) -> Vector:
    v, w = _predicted_row(P, row)
    x, y = row[2] * w, row[3] * w
    return ((x, y, w, -v * x, -v * y, -v * w),)


class RowAlignment(Model):
    """`v1 = (a u2 + b v2 + c) / (d u2 + e v2 + 1)`, as `[[a, b, c], [d, e, 1]]` in the data's units.

    The residual is the vertical disparity that is left, in image 1.
    """

    name = "row alignment"
    formulas = Formulas(_solve, _residual, _jacobian, move_on_sphere, columns=4, size=6, step_size=6, normals=radial)
    sides = Side("x1", 2, span=2, measured=True), Side("x2", 2, span=2)
    sample_size, freedom, residual_dimension = 5, 5, 1
    nature = Nature.MATCHES

    def export(self, parameters: Array, frame: Frame) -> Array:
        rows = denormalizer(frame, 1, 1) @ parameters.reshape(2, 3) @ normalizer(frame, 2, 2)
        return rows / rows[1, 2]

    def restore(self, model: Any, frame: Frame) -> Array:
        return on_sphere(normalizer(frame, 1, 1) @ initial_matrix(model, 2, 3) @ denormalizer(frame, 2, 2))
