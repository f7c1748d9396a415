"""The fundamental matrix of two distant cameras, from four matches (Hartley and Zisserman 2004, section 14.3).

Its upper left 2x2 block is zero, so the matches lie on a hyperplane. The Sampson distance is the exact one.
"""

from typing import Any

import numpy as np

from consensac.engine.dataset import Frame
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls, Submodel
from consensac.models.two_view.fundamental import FLAT, PLANE, Fundamental
from consensac.numerics.algebra import dot, null_space
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.memory import Array, head, put, scratch


@inline
def _height(plane: Vector, row: Vector) -> Vector:
    return dot(plane, row) + plane[3] * row[3]


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """The parameters are the unit normal, and then the offset."""
    zero = splat(sample[0, 0], 0)
    edges, normal = scratch(zero, 3, 4), scratch(zero, 1, 4)
    for i in range(3):
        for j in range(4):
            edges[i, j] = sample[i + 1, j] - sample[0, j]
    null_space(edges, normal)
    put(solutions[0], (*head(normal[0], 4), -_height(head(normal[0], 4), head(sample[0], 4))))
    return 1


@inline
def _residual(plane: Vector, constants: Vector, row: Vector) -> Vector:
    return (_height(plane, row) + plane[4],)


@inline
def _jacobian(plane: Vector, constants: Vector, row: Vector) -> Vector:
    d = _height(plane, row) + plane[4]
    return ((row[0] - d * plane[0], row[1] - d * plane[1], row[2] - d * plane[2], row[3] - d * plane[3], splat(d, 1)),)


@inline
def _normals(plane: Vector, constants: Vector) -> Vector:
    return (plane,)


@callback
def _move(plane: Array, constants: Array, step: Array, moved: Array) -> None:
    for j in range(5):
        moved[j] = plane[j] + step[j]
    factor = _height(head(moved, 4), head(moved, 4)) ** -0.5
    for j in range(5):
        moved[j] *= factor


class AffineFundamental(Fundamental):
    """`x2' F x1 = 0`, with parallel epipolar lines in both images. The residual is the Sampson distance."""

    name = "affine fundamental matrix"
    formulas = Formulas(_solve, _residual, _jacobian, _move, columns=4, size=5, step_size=5, normals=_normals)
    sample_size, freedom = 4, 4
    pitfalls = Pitfalls((Submodel(PLANE, 1, FLAT),))

    def export(self, parameters: Array, frame: Frame) -> Array:
        a1, b1, a2, b2, offset = parameters.tolist()
        return super().export(np.array([0, 0, a2, 0, 0, b2, a1, b1, offset]), frame)

    def restore(self, model: Any, frame: Frame) -> Array:
        plane = super().restore(model, frame)[[6, 7, 2, 5, 8]]
        return plane / np.linalg.norm(plane[:4])
