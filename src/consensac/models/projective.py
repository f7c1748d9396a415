"""What models given by a matrix of homogeneous coordinates have in common."""

import numpy as np

from consensac.engine.dataset import Frame
from consensac.numerics.algebra import rescale
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array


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
