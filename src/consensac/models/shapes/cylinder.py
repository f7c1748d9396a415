"""A cylinder from two points with normals (Schnabel, Wahl and Klein 2007), or from five points.

The parameters are an axis and a radius.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame, Side
from consensac.engine.formulas import Formulas
from consensac.models.shapes.axis import (
    axis_difference,
    axis_through,
    export_axis,
    height_along_axis,
    move_axis,
    offset_from_axis,
    restore_axis,
)
from consensac.models.shapes.normals import with_normals
from consensac.models.shapes.radius import RoundShape, admitted_radius, grow, on_bound
from consensac.numerics.algebra import cofactors, cross
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, copysign, maximum, splat, sqrt, where
from consensac.numerics.memory import Array
from consensac.numerics.so3 import mapped, transposed
from consensac.numerics.vectors import along, inner, minus, plus, point, put_solution, times, unit

_NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class FittedCylinder:
    """An endless cylinder about the axis `point + t * direction`. The unit direction's largest entry is positive."""

    point: Array
    direction: Array
    radius: float


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Normals tell more than points that are close together, but those of sparse points are mere guesses."""
    m, n = unit((sample[0, 3], sample[0, 4], sample[0, 5])), unit((sample[1, 3], sample[1, 4], sample[1, 5]))
    put_solution(solutions, _from_normals(point(sample, 0), point(sample, 1), m, n, constants))
    put_solution(solutions[1:], _from_points(sample, unit(cross(m, n)), constants))
    return 2


@inline
def _from_normals(first: Vector, second: Vector, m: Vector, n: Vector, constants: Array) -> Vector:
    """Two normals both cross the axis at right angles, one radius from their points."""
    direction, gap = cross(m, n), minus(second, first)
    inverse = 1 / inner(direction, direction)
    s, t = inner(cross(gap, n), direction) * inverse, inner(cross(gap, m), direction) * inverse
    mean = 0.5 * (abs(s) + abs(t))
    radius = where(abs(abs(s) - abs(t)) < 0.4 * mean, admitted_radius(mean, constants), np.nan)
    anchor = times(along(along(plus(first, second), m, copysign(radius, s)), n, copysign(radius, t)), 0.5)
    return (*axis_through(anchor, times(direction, radius)), radius)


@inline
def _from_points(sample: Array, direction: Vector, constants: Array) -> Vector:
    """Newton's method on the direction d, from a guess.

    Counted from the first point, each other has `2 p . c = p . p - (p . d)^2`, where c is the axis's nearest point.
    Three of these give c. What is left to solve is the fourth, and `c . d = 0`.
    """
    first = point(sample, 0)
    P = minus(point(sample, 1), first) + minus(point(sample, 2), first) + minus(point(sample, 3), first)
    last, C = minus(point(sample, 4), first), cofactors(P)
    scale = 1 / inner(P[0:3], C[0:3])
    dual = times(C[0:3], scale) + times(C[3:6], scale) + times(C[6:9], scale)
    shares, step, diameter = mapped(dual, last), direction, direction
    for _ in range(_NEWTON_STEPS):
        h, height, leans = mapped(P, direction), inner(last, direction), mapped(dual, direction)
        squares = inner(P[0:3], P[0:3]), inner(P[3:6], P[3:6]), inner(P[6:9], P[6:9])
        diameter = mapped(transposed(dual), minus(squares, _products(h, h)))
        miss, skew = inner(last, diameter) - inner(last, last) + height * height, inner(diameter, direction)
        miss_slope = times(along(mapped(transposed(P), _products(shares, h)), last, -height), -2.0)
        skew_slope = along(diameter, mapped(transposed(P), _products(leans, h)), -2.0)
        u, v = cross(skew_slope, direction), cross(direction, miss_slope)
        step = times(along(times(u, miss), v, skew), 1 / inner(miss_slope, u))
        direction = unit(minus(direction, step))
    radius = where(inner(step, step) < 1e-5, admitted_radius(0.5 * sqrt(inner(diameter, diameter)), constants), np.nan)
    return (*axis_through(along(first, unit(diameter), radius), times(direction, radius)), radius)


@inline
def _products(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def _residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward = offset_from_axis(parameters, row)
    return (sqrt(inner(outward, outward)) - parameters[8],)


@inline
def _jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward, height = offset_from_axis(parameters, row), height_along_axis(parameters, row)
    x, y = times(outward, 1 / maximum(sqrt(inner(outward, outward)), 1e-300))
    return ((x * height, y * height, x, y, splat(x, -1)),)


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    moved[8], share = grow(parameters[8], step[4], constants)
    move_axis(parameters, step, share, moved)


@inline
def _forbidden(parameters: Vector, constants: Vector) -> Vector:
    return ((0.0, 0.0, 0.0, 0.0, on_bound(parameters[8], constants)),)


class Cylinder(RoundShape):
    """A cylinder through 3D points, with a radius in `radius_range` if that is given.

    It takes `(points, normals)`, or the points alone, and then estimates their normals. Normals only help to
    propose cylinders: the residual is the orthogonal distance. The covariance is of `point` (across
    the axis only), `direction` and `radius`.
    """

    name = "cylinder"
    formulas = Formulas(
        _solve, _residual, _jacobian, _move, columns=6, size=9, step_size=5,
        normals=_forbidden, constant_count=2, max_solutions=2,
    )  # fmt: skip
    sides = Side("points", 3, span=3), Side("normals", 3, scale=None)
    sample_size, freedom = 5, 5

    def load(self, *arrays: Any) -> Dataset:
        return super().load(*with_normals(self, arrays))

    def export(self, parameters: Array, frame: Frame) -> FittedCylinder:
        return FittedCylinder(*export_axis(parameters, frame), self.export_radius(frame.scale[0] * parameters[8]))

    def restore(self, model: Any, frame: Frame) -> Array:
        radius = self.export_radius(model.radius) / frame.scale[0]
        return np.append(restore_axis(model.point, model.direction, frame), radius)

    def difference(self, model: FittedCylinder, reference: FittedCylinder) -> Array:
        axis = axis_difference(model.point, model.direction, reference.point, reference.direction)
        return np.append(axis, model.radius - reference.radius)
