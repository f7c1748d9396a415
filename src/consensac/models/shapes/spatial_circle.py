"""A circle in space, from three points. The parameters are its centre, its radius and its plane's unit normal."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.dataset import Frame, Side
from consensac.engine.formulas import Formulas
from consensac.models.shapes.hypersphere import put_admitted
from consensac.models.shapes.radius import RoundShape, grow, on_bound
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, maximum, splat, sqrt
from consensac.numerics.memory import Array
from consensac.numerics.vectors import agreeing_sign, along, inner, leading_sign, minus, point, times, unit


@dataclass(frozen=True, eq=False)
class FittedCircle:
    """A circle in space. The unit normal of its plane has its largest entry positive."""

    center: Array
    normal: Array
    radius: float


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """The circumcentre, counted from the first point."""
    first = point(sample, 0)
    b, c = minus(point(sample, 1), first), minus(point(sample, 2), first)
    normal = cross(b, c)
    centre = times(cross(along(times(c, inner(b, b)), b, -inner(c, c)), normal), 0.5 / inner(normal, normal))
    put_admitted(solutions, first, centre, times(along(b, c, 1.0), 1 / 3), constants)
    solutions[0, 4], solutions[0, 5], solutions[0, 6] = unit(normal)
    return 1


@inline
def _in_plane(parameters: Vector, row: Vector) -> Vector:
    """A point's offset from the centre within the circle's plane, and its height above that."""
    offset = minus(row, parameters)
    height = inner(offset, parameters[4:7])
    return along(offset, parameters[4:7], -height), height


@inline
def _residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward, height = _in_plane(parameters, row)
    return sqrt(inner(outward, outward)) - parameters[3], height


@inline
def _jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward, height = _in_plane(parameters, row)
    inward, one = times(outward, -1 / maximum(sqrt(inner(outward, outward)), 1e-300)), splat(height, 1)
    return (*inward, -one, *times(inward, height)), (*times(parameters[4:7], -one), splat(height, 0), *outward)


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    radius, share = grow(parameters[3], step[3], constants)
    for index in range(7):
        moved[index] = parameters[index] + share * step[index]
    moved[3], length = radius, np.sqrt(moved[4] ** 2 + moved[5] ** 2 + moved[6] ** 2)
    for index in range(4, 7):
        moved[index] /= length


@inline
def _forbidden(parameters: Vector, constants: Vector) -> Vector:
    """Lengthening the normal, and growing a radius that is on its bound."""
    return (0.0, 0.0, 0.0, 0.0, *parameters[4:7]), (0.0, 0.0, 0.0, on_bound(parameters[3], constants), 0.0, 0.0, 0.0)


class SpatialCircle(RoundShape):
    """What `Circle` fits to 3D points."""

    name = "circle"
    formulas = Formulas(
        _solve, _residual, _jacobian, _move, columns=3, size=7, step_size=7, normals=_forbidden, constant_count=2
    )
    sides = (Side("points", 3, span=2),)
    sample_size, freedom, residual_dimension = 3, 6, 2

    def export(self, parameters: Array, frame: Frame) -> FittedCircle:
        scale, normal = frame.scale[0], parameters[4:]
        radius = self.export_radius(scale * parameters[3])
        return FittedCircle(frame.centre + scale * parameters[:3], leading_sign(normal) * normal, radius)

    def restore(self, model: FittedCircle, frame: Frame) -> Array:
        centre, radius = (model.center - frame.centre) / frame.scale[0], self.export_radius(model.radius)
        return np.r_[centre, radius / frame.scale[0], model.normal / np.linalg.norm(model.normal)]

    def difference(self, model: FittedCircle, reference: FittedCircle) -> Array:
        turn = agreeing_sign(model.normal, reference.normal) * model.normal - reference.normal
        return np.r_[model.center - reference.center, turn, model.radius - reference.radius]
