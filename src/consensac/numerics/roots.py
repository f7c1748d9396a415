"""Real roots of polynomials, lane by lane. A root that does not exist is NaN."""

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, copysign, maximum, sqrt


@inline
def quadratic_roots(b: Lanes, c: Lanes) -> Vector:
    """The roots of x^2 + b x + c, without cancellation."""
    larger = -0.5 * (b + copysign(sqrt(b * b - 4 * c), b))
    return larger, c / larger


@inline
def cubic_roots(b: Lanes, c: Lanes, d: Lanes) -> Vector:
    """The roots of x^3 + b x^2 + c x + d. The first is always real."""
    shift = b * (1 / 3)
    signed = d + shift * (2 * shift * shift - c)
    p, q = c - b * shift, abs(signed)
    # The largest root of t^3 + p t - q is simple, and Newton's method comes down to it from above.
    fourth = sqrt(sqrt(q))
    sixteenth = sqrt(sqrt(fourth))
    t = sqrt(maximum(-p, 0)) + 1.2 * fourth * sixteenth * sqrt(sqrt(sixteenth))  # about the cube root of q
    for _ in range(7):
        t = (2 * t * t * t + q) / maximum(3 * t * t + p, 1e-300)
    root = copysign(t, -signed) - shift
    return (root, *quadratic_roots(b + root, c + root * (b + root)))
