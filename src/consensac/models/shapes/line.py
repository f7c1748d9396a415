"""A line in the plane or in space, from two points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Frame, Side
from consensac.engine.formulas import Formulas
from consensac.errors import InputError
from consensac.models.shapes import hyperplane
from consensac.models.shapes.axis import (
    axis_difference,
    axis_through,
    export_axis,
    height_along_axis,
    move_axis,
    offset_from_axis,
    restore_axis,
)
from consensac.models.shapes.shape import Shape
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.memory import Array
from consensac.numerics.vectors import flat_point, inner, leading_sign, minus, point, put_solution, unit


@dataclass(frozen=True, eq=False)
class FittedLine:
    """`point + t * direction`. The point is near the data, and the unit direction's largest entry is positive."""

    point: Array
    direction: Array


@callback
def _solve_flat(sample: Array, constants: Array, solutions: Array) -> int:
    x, y = unit(minus(flat_point(sample, 1), flat_point(sample, 0)))
    put_solution(solutions, (-y, x, -inner((-y, x), flat_point(sample, 0))))
    return 1


@callback
def _move_flat(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    factor = ((parameters[0] + step[0]) ** 2 + (parameters[1] + step[1]) ** 2) ** -0.5
    for index in range(3):
        moved[index] = (parameters[index] + step[index]) * factor


@inline
def _lengthening(parameters: Vector, constants: Vector) -> Vector:
    return (parameters[0:2],)


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    put_solution(solutions, axis_through(point(sample, 0), minus(point(sample, 1), point(sample, 0))))
    return 1


@inline
def _residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    return offset_from_axis(parameters, row)


@inline
def _jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    height = height_along_axis(parameters, row)
    zero, one = splat(height, 0), splat(height, 1)
    return (height, zero, one, zero), (zero, height, zero, one)


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    move_axis(parameters, step, 1.0, moved)


class Line(Shape):
    """A line through 2D or 3D points. The residual is the orthogonal distance.

    The covariance is of `point` (across the line only) and then `direction`.
    """

    name = "line"
    sample_size = 2
    max_samples = 50_000

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 1:
            raise InputError(f"line takes the arrays (points), but {len(arrays)} were given")
        points = as_points(arrays[0], "points", 2 if np.shape(arrays[0]) == (0,) else None)
        if points.shape[1] not in _BY_DIMENSION:
            raise InputError(f"points must have shape (N, 2) or (N, 3), not {points.shape}")
        return Dataset(_BY_DIMENSION[points.shape[1]], [points])

    def difference(self, model: FittedLine, reference: FittedLine) -> Array:
        return axis_difference(model.point, model.direction, reference.point, reference.direction)


class FlatLine(Line):
    formulas = Formulas(
        _solve_flat, hyperplane.residual, hyperplane.jacobian, _move_flat,
        columns=2, size=3, step_size=3, normals=_lengthening,
    )  # fmt: skip
    sides = (Side("points", 2, span=1),)
    freedom, residual_dimension = 2, 1

    def export(self, parameters: Array, frame: Frame) -> FittedLine:
        direction = np.array([parameters[1], -parameters[0]])
        nearest = frame.centre - (frame.scale[0] * parameters[2]) * parameters[:2]
        return FittedLine(nearest, leading_sign(direction) * direction)

    def restore(self, model: Any, frame: Frame) -> Array:
        x, y = np.divide(model.direction, np.linalg.norm(model.direction))
        return np.array([-y, x, np.dot([y, -x], model.point - frame.centre) / frame.scale[0]])


class _SpatialLine(Line):
    formulas = Formulas(_solve, _residual, _jacobian, _move, columns=3, size=8, step_size=4)
    sides = (Side("points", 3, span=1),)
    freedom, residual_dimension = 4, 2

    def export(self, parameters: Array, frame: Frame) -> FittedLine:
        return FittedLine(*export_axis(parameters, frame))

    def restore(self, model: Any, frame: Frame) -> Array:
        return restore_axis(model.point, model.direction, frame)


_BY_DIMENSION = {2: FlatLine(), 3: _SpatialLine()}
