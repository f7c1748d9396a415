"""A homography's algebraic error, and its Sampson distance (Hartley and Zisserman 2004, sections 4.1 and 4.2.6)."""

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, splat, sqrt


@inline
def linear_equations(H: Vector, constants: Vector, row: Vector) -> Vector:
    """The two equations of the direct linear transform, which take no weight."""
    x, y, u, v = row
    zero, one = splat(x, 0), splat(x, 1)
    return one, ((x, y, one, zero, zero, zero, -u * x, -u * y, -u), (zero, zero, zero, x, y, one, -v * x, -v * y, -v))


@inline
def _whitened(H: Vector, row: Vector) -> tuple[Vector, Vector, Vector]:
    """The algebraic error times `L^-1`, the entries of `L^-1`, and the error's derivatives J, where `L L' = J J'`."""
    x, y, u, v = row
    w = H[6] * x + H[7] * y + H[8]
    a, b, c, d = H[0] - u * H[6], H[1] - u * H[7], H[3] - v * H[6], H[4] - v * H[7]
    first = 1 / sqrt(a * a + b * b + w * w)
    along = (a * c + b * d) * first
    second = 1 / sqrt(c * c + d * d + w * w - along * along)
    mixed = -along * first * second
    across, down = H[0] * x + H[1] * y + H[2] - u * w, H[3] * x + H[4] * y + H[5] - v * w
    return (first * across, mixed * across + second * down), (first, mixed, second), (a, b, c, d, w)


@inline
def sampson_residual(H: Vector, constants: Vector, row: Vector) -> Vector:
    return _whitened(H, row)[0]


@inline
def sampson_jacobian(H: Vector, constants: Vector, row: Vector) -> Vector:
    """Taken at the corrected match, the equations' derivatives also account for the change in `L`."""
    (r, s), (first, mixed, second), (a, b, c, d, w) = _whitened(H, row)
    p, q = first * r + mixed * s, second * s
    x, y, u, v = row[0] - a * p - c * q, row[1] - b * p - d * q, row[2] + w * p, row[3] + w * q
    zero, upper, lower = splat(x, 0), -first * u, -mixed * u - second * v
    return (
        (first * x, first * y, first, zero, zero, zero, upper * x, upper * y, upper),
        (mixed * x, mixed * y, mixed, second * x, second * y, second, lower * x, lower * y, lower),
    )
