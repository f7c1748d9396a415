"""What a circle and a sphere share. The parameters are the centre and the radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame
from consensac.models.shapes.radius import RoundShape, admitted_radius, grow, on_bound
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, maximum, splat, sqrt, where
from consensac.numerics.memory import Array
from consensac.numerics.vectors import along, inner, minus, put_solution, times


@dataclass(frozen=True, eq=False)
class FittedSphere:
    """A sphere, or in 2D a circle."""

    center: Array
    radius: float


class Hypersphere(RoundShape):
    def export(self, parameters: Array, frame: Frame) -> FittedSphere:
        scale = frame.scale[0]
        return FittedSphere(frame.centre + scale * parameters[:-1], self.export_radius(scale * parameters[-1]))

    def restore(self, model: Any, frame: Frame) -> Array:
        return np.append(model.center - frame.centre, self.export_radius(model.radius)) / frame.scale[0]

    def difference(self, model: FittedSphere, reference: FittedSphere) -> Array:
        return np.append(model.center - reference.center, model.radius - reference.radius)


@inline
def put_admitted(solutions: Array, first: Vector, centre: Vector, centroid: Vector, bounds: Array) -> None:
    """Write the sample's sphere. The centre and the sample's centroid are counted from its first point.

    Where the radius must change, the centre slides so that the sphere stays on the sample.
    """
    exact = sqrt(inner(centre, centre))
    radius, inward = admitted_radius(exact, bounds), minus(centre, centroid)
    depth = maximum(inner(inward, inward), 1e-300)
    slide = sqrt(maximum(1 + (radius - exact) * (radius + exact) / depth, 0))
    moved = along(along(first, centroid, 1.0), inward, where(radius > 0, slide, np.nan))
    put_solution(solutions, (*moved, radius))


@inline
def residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward = minus(row, parameters)
    return (sqrt(inner(outward, outward)) - parameters[-1],)


@inline
def jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    outward = minus(row, parameters)
    length = maximum(sqrt(inner(outward, outward)), 1e-300)
    return ((*times(outward, -1 / length), splat(length, -1)),)


@callback
def move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    moved[-1], share = grow(parameters[-1], step[-1], constants)
    for axis in range(len(step) - 1):
        moved[axis] = parameters[axis] + share * step[axis]


@inline
def forbidden(parameters: Vector, constants: Vector) -> Vector:
    return ((*times(parameters[:-1], 0.0), on_bound(parameters[-1], constants)),)
