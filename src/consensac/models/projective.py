"""What models given by a matrix of homogeneous coordinates have in common."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import Frame
from consensac.errors import InputError
from consensac.numerics.algebra import rescale
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array


def initial_matrix(model: Any, rows: int, columns: int) -> Array:
    matrix = as_numbers(model, "initial")
    if matrix.shape != (rows, columns) or not np.isfinite(matrix).all():
        raise InputError(f"initial must be a finite {rows}x{columns} matrix, not {model!r}")
    return matrix.astype(np.float64)


def on_sphere(matrix: Array) -> Array:
    """The entries at unit norm, with the sign that gives the data's centre a positive depth."""
    return matrix.ravel() / np.copysign(np.linalg.norm(matrix), matrix[-1, -1])


def normalizer(frame: Frame, start: int, width: int) -> Array:
    """The homogeneous matrix that normalizes the side which begins at column `start`."""
    matrix = np.zeros((width + 1, width + 1))
    _fill(matrix, frame.centre, frame.scale, start, True)
    return matrix


def denormalizer(frame: Frame, start: int, width: int) -> Array:
    matrix = np.zeros((width + 1, width + 1))
    _fill(matrix, frame.centre, frame.scale, start, False)
    return matrix


@kernel
def _fill(matrix: Array, centre: Array, scale: Array, start: int, inverse: bool) -> None:
    for axis in range(len(matrix) - 1):
        shift, factor = centre[start + axis], scale[start + axis]
        matrix[axis, axis], matrix[axis, -1] = (1 / factor, -shift / factor) if inverse else (factor, shift)
    matrix[-1, -1] = 1


@inline
def after_normalizing(M: Vector, frame_centre: Array, frame_scale: Array, start: int) -> Vector:
    """A 3x3 matrix times the `normalizer` of a side of two columns, transposed."""
    x, y, factor = frame_centre[start], frame_centre[start + 1], 1 / frame_scale[start]
    a, b = (M[0] * factor, M[3] * factor, M[6] * factor), (M[1] * factor, M[4] * factor, M[7] * factor)
    return (*a, *b, M[2] - a[0] * x - b[0] * y, M[5] - a[1] * x - b[1] * y, M[8] - a[2] * x - b[2] * y)


@callback
def move_on_sphere(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    """A step for parameters whose scale means nothing."""
    for index in range(len(step)):
        moved[index] = parameters[index] + step[index]
    rescale(moved)


@inline
def radial(parameters: Vector, constants: Vector) -> Vector:
    """The direction that only changes their scale."""
    return (parameters,)
