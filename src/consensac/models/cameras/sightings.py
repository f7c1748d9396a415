"""A sighting: what a row holds of one pixel, so that one set of formulas serves every camera.

It is the pixel's unit ray, and two vectors at right angles to the ray that stand for the camera near that pixel.
Against known points, they are the rows of the projection's Jacobian. Between two views they are the columns of its
inverse: how the ray moves with each coordinate of the pixel. Either pair is the `dual` of the other.
In a rig, all three are in the rig's frame, and the centre of the camera follows them.
"""

from typing import Any

import numpy as np

from consensac.engine.dataset import Side
from consensac.engine.model import Model
from consensac.errors import InputError
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array
from consensac.numerics.vectors import times

SIGHTING, RIG_SIGHTING = 9, 12  # columns


def sighting_side(name: str, span: int, columns: int = SIGHTING, measured: bool = False) -> Side:
    """To the engine a sighting is its ray. Only the formulas read the rest."""
    return Side(name, 3, span, None, measured, columns - 3)


def paired(model: Model, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    """A model's two arrays as they came, since what a row must hold depends on its camera."""
    if len(arrays) != 2:
        raise InputError(f"{model.name} takes two arrays, but {len(arrays)} were given")
    return arrays


@inline
def triple_at(table: Array, column: int, row: int) -> Vector:
    """One row's ray or centre, from a table of columns."""
    return table[column, row], table[column + 1, row], table[column + 2, row]


@inline
def dual(sighting: Vector) -> Vector:
    """The sighting with a Jacobian in place of its inverse, or the other way round."""
    ray, first, second = sighting[0:3], sighting[3:6], sighting[6:9]
    across = cross(second, ray)
    factor = 1 / dot(first, across)
    return ray + times(across, factor) + times(cross(ray, first), factor)


def sightings_of_bearings(bearings: Array) -> Array:
    """For `(N, 3)` directions that come without a camera. Errors are then angles, and a sighting is its own dual."""
    with np.errstate(all="ignore"):  # a direction of no length becomes NaN, and so an outlier
        rays = bearings / np.linalg.norm(bearings, axis=1, keepdims=True)
        first = np.cross(rays, np.eye(3)[np.abs(rays).argmin(1)])
        first /= np.linalg.norm(first, axis=1, keepdims=True)
    return np.hstack([rays, first, np.cross(rays, first)])


def mounted(sightings: Array, camera_from_rig: Array) -> Array:
    """One camera's sightings as the rig's. The mount is a 3x4 or 4x4 matrix."""
    table = np.empty((RIG_SIGHTING, len(sightings)))
    mount(sightings, camera_from_rig, np.arange(len(sightings)), table)
    return table.T


@kernel
def mount(sightings: Array, pose: Array, rows: Array, table: Array) -> None:
    """The same, into these rows of a table of columns."""
    for axis in range(3):
        a, b, c = pose[0, axis], pose[1, axis], pose[2, axis]
        centre = -(a * pose[0, 3] + b * pose[1, 3] + c * pose[2, 3])
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            for j in range(0, SIGHTING, 3):
                table[j + axis, row] = a * sightings[i, j] + b * sightings[i, j + 1] + c * sightings[i, j + 2]
            table[SIGHTING + axis, row] = centre
