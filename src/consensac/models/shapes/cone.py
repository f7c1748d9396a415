"""A cone from three points with normals (Schnabel, Wahl and Klein 2007).

The parameters are an axis, an offset d, and the cosine and sine of the half angle. A point at height h along the axis
and r from it is `r cos - h sin - d` outside the cone. Unlike the apex, these stay finite as a cone nears a cylinder.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls, Submodel
from consensac.engine.problem import Problem
from consensac.models.shapes.axis import axis_through, height_along_axis, move_axis, offset_from_axis, restore_axis
from consensac.models.shapes.cylinder import Cylinder
from consensac.models.shapes.normals import with_normals
from consensac.models.shapes.shape import LARGEST, Shape
from consensac.numerics.algebra import cross
from consensac.numerics.arena import copy
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, copysign, maximum, minimum, splat, sqrt, where
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.vectors import along, inner, minus, point, put_solution, times, unit
from consensac.numerics.words import Floats

_ANY_RADIUS = np.array([0.0, math.inf])
_NO_TAPER = "a cylinder fits the inliers as well, so they do not determine an apex"


@dataclass(frozen=True, eq=False)
class FittedCone:
    """An endless cone that opens from `apex` along the unit `direction`. `half_angle` is in radians."""

    apex: Array
    direction: Array
    half_angle: float


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """The three tangent planes meet in the apex, and the unit rays from there end on a circle about the axis."""
    p, q, r = point(sample, 0), point(sample, 1), point(sample, 2)
    k, m, n = _normal(sample, 0), _normal(sample, 1), _normal(sample, 2)
    cramer = along(times(cross(n, k), inner(m, minus(q, p))), cross(k, m), inner(n, minus(r, p)))
    apex = along(p, cramer, 1 / inner(k, cross(m, n)))
    a, b, c = unit(minus(p, apex)), unit(minus(q, apex)), unit(minus(r, apex))
    direction = unit(cross(minus(b, a), minus(c, a)))
    direction = times(direction, copysign(1, inner(direction, a)))
    cosine = inner(direction, a)
    sine = sqrt(1 - cosine * cosine)
    offset = -sine * inner(direction, apex)
    direction = times(direction, where(abs(offset) < LARGEST, 1, np.nan))
    put_solution(solutions, (*axis_through(apex, direction), offset, cosine, sine))
    return 1


@inline
def _normal(sample: Array, row: int) -> Vector:
    return sample[row, 3], sample[row, 4], sample[row, 5]


@inline
def _in_section(parameters: Vector, row: Vector) -> tuple[Lanes, Lanes]:
    """A point's distance from the axis and its height along it."""
    outward = offset_from_axis(parameters, row)
    return sqrt(inner(outward, outward)), height_along_axis(parameters, row)


@inline
def _residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    """Behind the apex, the nearest point of the cone is the apex itself."""
    (radius, height), (offset, cosine, sine) = _in_section(parameters, row), parameters[8:11]
    outside = radius * cosine - height * sine - offset
    behind = minimum((radius * sine + height * cosine + offset * cosine / sine) * math.copysign(1.0, sine), 0)
    return (copysign(sqrt(outside * outside + behind * behind), outside),)


@inline
def _jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    """Of the distance to the side. The few inliers behind the apex are within the noise of that as well."""
    (radius, height), cosine, sine = _in_section(parameters, row), parameters[9], parameters[10]
    x, y = times(offset_from_axis(parameters, row), cosine / maximum(radius, 1e-300))
    tilts = x * height + sine * inner(parameters[0:3], row), y * height + sine * inner(parameters[3:6], row)
    return ((*tilts, x, y, splat(x, -1), -radius * sine - height * cosine),)


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    """The angle may pass through zero, where the apex changes ends. Past a right angle, the signs turn instead."""
    offset, angle = parameters[8] + step[4], math.atan2(parameters[10], parameters[9]) + step[5]
    sign = math.copysign(1.0, math.cos(angle))
    move_axis(parameters, step, 1.0, moved)
    moved[8], moved[9], moved[10] = sign * offset, sign * math.cos(angle), sign * math.sin(angle)


@routine
def _any_radius(problem: Problem) -> tuple[Floats, float]:
    return copy(problem.arena, _ANY_RADIUS), 1.0


class Cone(Shape):
    """A cone through 3D points.

    It takes `(points, normals)`, or the points alone, and then estimates their normals. Normals only help to
    propose cones: the residual is the orthogonal distance. The covariance is of `apex`, `direction` and `half_angle`.
    """

    name = "cone"
    formulas = Formulas(_solve, _residual, _jacobian, _move, columns=6, size=11, step_size=6)
    sides = Side("points", 3, span=3), Side("normals", 3, scale=None)
    sample_size, freedom = 6, 6  # the solver reads three rows, but normals are no evidence, and any six points fit
    pitfalls = Pitfalls((Submodel(Cylinder(), 1, _NO_TAPER, constants=_any_radius),))

    def load(self, *arrays: Any) -> Dataset:
        return super().load(*with_normals(self, arrays))

    def export(self, parameters: Array, frame: Frame) -> FittedCone:
        u, v, (a, b, offset, cosine, sine) = parameters[0:3], parameters[3:6], parameters[6:11]
        direction, sine = np.cross(u, v), sine or np.finfo(float).eps
        apex = frame.centre[:3] + frame.scale[0] * (a * u + b * v - offset / sine * direction)
        return FittedCone(apex, math.copysign(1, sine) * direction, math.atan2(abs(sine), cosine))

    def restore(self, model: Any, frame: Frame) -> Array:
        axis, sine = restore_axis(model.apex, model.direction, frame), math.sin(model.half_angle)
        height = np.cross(axis[0:3], axis[3:6]) @ (model.apex - frame.centre[:3]) / frame.scale[0]
        return np.r_[axis, -sine * height, math.cos(model.half_angle), sine]

    def difference(self, model: FittedCone, reference: FittedCone) -> Array:
        turn = model.direction - reference.direction
        return np.r_[model.apex - reference.apex, turn, model.half_angle - reference.half_angle]
