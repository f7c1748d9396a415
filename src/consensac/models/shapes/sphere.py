"""A sphere from four points."""

from consensac.engine.dataset import Side
from consensac.engine.formulas import Formulas
from consensac.models.shapes.hypersphere import Hypersphere, forbidden, jacobian, move, put_admitted, residual
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import callback
from consensac.numerics.memory import Array
from consensac.numerics.vectors import along, inner, minus, plus, point, times


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Counted from the first point, the centre has `2 p . centre = p . p` for all three others."""
    first = point(sample, 0)
    b, c, d = minus(point(sample, 1), first), minus(point(sample, 2), first), minus(point(sample, 3), first)
    cramer = along(along(times(cross(c, d), inner(b, b)), cross(d, b), inner(c, c)), cross(b, c), inner(d, d))
    centre = times(cramer, 0.5 / inner(b, cross(c, d)))
    put_admitted(solutions, first, centre, times(plus(plus(b, c), d), 1 / 4), constants)
    return 1


class Sphere(Hypersphere):
    """A sphere through 3D points, with a radius in `radius_range` if that is given.

    The residual is the orthogonal distance. The covariance is of `center` and then `radius`.
    """

    name = "sphere"
    formulas = Formulas(
        _solve, residual, jacobian, move, columns=3, size=4, step_size=4, normals=forbidden, constant_count=2
    )
    sides = (Side("points", 3, span=3),)
    sample_size, freedom = 4, 4
