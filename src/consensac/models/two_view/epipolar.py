"""The epipolar constraint `x2' F x1 = 0`, which fundamental and essential matrices share."""

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, splat, sqrt
from consensac.numerics.memory import Array, put


@inline
def fill_equations(sample: Array, equations: Array) -> None:
    """One linear equation in the nine entries for each match."""
    for i in range(len(equations)):
        x1, y1, x2, y2 = sample[i, 0], sample[i, 1], sample[i, 2], sample[i, 3]
        put(equations[i], (x2 * x1, x2 * y1, x2, y2 * x1, y2 * y1, y2, x1, y1, splat(x1, 1)))


@inline
def epipolar_error(F: Vector, row: Vector) -> tuple[Lanes, Vector]:
    """The algebraic error, and its gradient by the match's four coordinates."""
    x1, y1, x2, y2 = row
    a2, b2 = F[0] * x1 + F[1] * y1 + F[2], F[3] * x1 + F[4] * y1 + F[5]
    a1, b1 = F[0] * x2 + F[3] * y2 + F[6], F[1] * x2 + F[4] * y2 + F[7]
    return a2 * x2 + b2 * y2 + (F[6] * x1 + F[7] * y1 + F[8]), (a1, b1, a2, b2)


@inline
def sampson(error: Lanes, gradient: Vector, motion: Vector) -> tuple[Lanes, Lanes]:
    """The signed Sampson distance, and the factor that turned the error into it.

    `motion` is the gradient times the covariance of the coordinates: the gradient itself for plain pixels.
    """
    factor = 1 / sqrt(
        gradient[0] * motion[0] + gradient[1] * motion[1] + gradient[2] * motion[2] + gradient[3] * motion[3]
    )
    return error * factor, factor


@inline
def sampson_jacobian(row: Vector, motion: Vector, distance: Lanes, factor: Lanes) -> Vector:
    """The Sampson distance's derivatives by the nine entries."""
    x1, y1, x2, y2 = row
    shift = distance * factor * factor
    a1, b1, c1 = x1 * factor - shift * motion[0], y1 * factor - shift * motion[1], factor
    a2, b2 = -shift * motion[2], -shift * motion[3]
    return (
        x2 * a1 + a2 * x1, x2 * b1 + a2 * y1, x2 * c1 + a2,
        y2 * a1 + b2 * x1, y2 * b1 + b2 * y1, y2 * c1 + b2,
        a1, b1, c1,
    )  # fmt: skip
