"""What a line in 2D and a plane in 3D share. The parameters are a unit normal and an offset."""

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.vectors import inner


@inline
def residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    return (inner(row, parameters) + parameters[-1],)


@inline
def jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
    return ((*row, splat(row[0], 1)),)
