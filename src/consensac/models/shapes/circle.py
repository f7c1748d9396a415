"""A circle from three points."""

from typing import Any

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import Dataset, Side
from consensac.engine.formulas import Formulas
from consensac.errors import InputError
from consensac.models.shapes.hypersphere import Hypersphere, forbidden, jacobian, move, put_admitted, residual
from consensac.models.shapes.spatial_circle import SpatialCircle
from consensac.numerics.kernel import callback
from consensac.numerics.memory import Array
from consensac.numerics.vectors import along, flat_point, inner, minus, times


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Counted from the first point, the centre has `2 p . centre = p . p` for both others."""
    first = flat_point(sample, 0)
    b, c = minus(flat_point(sample, 1), first), minus(flat_point(sample, 2), first)
    x, y = along(times(b, inner(c, c)), c, -inner(b, b))
    centre = times((-y, x), 0.5 / (b[0] * c[1] - b[1] * c[0]))
    put_admitted(solutions, first, centre, times(along(b, c, 1.0), 1 / 3), constants)
    return 1


class Circle(Hypersphere):
    """A circle through 2D or 3D points, with a radius in `radius_range` if that is given.

    The residual is the orthogonal distance. The covariance is of `center`, in 3D `normal`, and then `radius`.
    """

    name = "circle"
    formulas = Formulas(
        _solve, residual, jacobian, move, columns=2, size=3, step_size=3, normals=forbidden, constant_count=2
    )
    sides = (Side("points", 2, span=2),)
    sample_size, freedom = 3, 3

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 1:
            return super().load(*arrays)
        points = as_numbers(arrays[0], "points")
        if points.ndim > 1 and points.shape[-1] not in (2, 3):
            raise InputError(f"points must have shape (N, 2) or (N, 3), not {points.shape}")
        return SpatialCircle(self.radius_range).load(points) if points.shape[-1:] == (3,) else super().load(points)
