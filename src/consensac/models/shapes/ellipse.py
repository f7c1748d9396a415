"""An ellipse from five points. The parameters are its centre, the major axis's direction, and the semi-axes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Side
from consensac.engine.formulas import Formulas
from consensac.models.shapes.shape import LARGEST, Shape
from consensac.numerics.algebra import null_space
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import WIDEST, Vector, copysign, maximum, minimum, splat, sqrt, total, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.vectors import flat_point, inner, minus, put_solution, unit

_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class FittedEllipse:
    """The major semi-axis comes first. `angle` is its direction, from x toward y, in radians from 0 to pi."""

    center: Array
    semi_axes: Array
    angle: float


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Counted from the first point, the conic is `A x^2 + B x y + C y^2 + D x + E y = 0`."""
    first, zero = flat_point(sample, 0), splat(sample[0, 0], 0)
    equations, conic = scratch(zero, 4, 5), scratch(zero, 1, 5)
    for i in range(4):
        x, y = minus(flat_point(sample, i + 1), first)
        equations[i, 0], equations[i, 1], equations[i, 2], equations[i, 3], equations[i, 4] = x * x, x * y, y * y, x, y
    null_space(equations, conic)
    sign = copysign(1, conic[0, 0])
    A, B, C, D, E = conic[0, 0] * sign, conic[0, 1] * sign, conic[0, 2] * sign, conic[0, 3] * sign, conic[0, 4] * sign
    determinant = 4 * A * C - B * B
    x, y = (B * E - 2 * C * D) / determinant, (B * D - 2 * A * E) / determinant
    gap, depth = sqrt((A - C) * (A - C) + B * B), -(D * x + E * y)
    major, minor = sqrt(depth / (A + C - gap)), sqrt(depth / (A + C + gap))
    cosine, sine = unit((where(C >= A, gap + C - A + _TINY, -B), where(C >= A, -B, gap + A - C)))
    proper = (determinant > 0) & (major < LARGEST) & (minor > 0)
    put_solution(solutions, (where(proper, x + first[0], np.nan), y + first[1], cosine, sine, major, minor))
    return 1


@inline
def _nearest(ellipse: Vector, row: Vector) -> Vector:
    """The signed distance; and the nearest point's (cos t, sin t) and outward normal, along the ellipse's axes.

    Each step replaces the ellipse by its circle of curvature, whose centre is on the evolute. Two steps
    reach float32's precision near the curve, and four reach float64's.
    """
    _, _, cosine, sine, a, b = ellipse
    dx, dy = minus(row, ellipse)
    signed_x, signed_y = cosine * dx + sine * dy, cosine * dy - sine * dx
    x, y, focal = abs(signed_x), abs(signed_y), a * a - b * b
    u = x * (1 / a)
    u, v = unit((u, maximum(y * (1 / b), sqrt(maximum(1 - u * u, 0)))))
    for _ in range(2 if total(splat(x, 1)) == WIDEST else 4):
        evolute = (focal / a) * u * u * u, (-focal / b) * v * v * v
        spoke, ray = minus((a * u, b * v), evolute), minus((x, y), evolute)
        ray = ray[0], ray[1] + 1e-15  # the centre of a circle has no direction of its own
        stretch = sqrt(inner(spoke, spoke) / inner(ray, ray))
        u, v = (evolute[0] + stretch * ray[0]) * (1 / a), (evolute[1] + stretch * ray[1]) * (1 / b)
        u, v = unit((maximum(minimum(u, 1), 0), maximum(minimum(v, 1), 1e-15)))
    gap, normal = (x - a * u, y - b * v), unit((b * u, a * v))
    distance = copysign(sqrt(inner(gap, gap)), inner(gap, normal))
    return (
        distance, copysign(u, signed_x), copysign(v, signed_y),
        copysign(normal[0], signed_x), copysign(normal[1], signed_y),
    )  # fmt: skip


@inline
def _residual(ellipse: Vector, constants: Vector, row: Vector) -> Vector:
    return (_nearest(ellipse, row)[0],)


@inline
def _jacobian(ellipse: Vector, constants: Vector, row: Vector) -> Vector:
    _, u, v, across_x, across_y = _nearest(ellipse, row)
    return ((-across_x, -across_y, -across_x * u, -across_y * v, -across_x * v - across_y * u),)


@callback
def _move(ellipse: Array, constants: Array, step: Array, moved: Array) -> None:
    """A step shifts, stretches and shears along the axes. Unlike a turn, a shear still changes a circle."""
    x, y, cosine, sine, a, b = head(ellipse, 6)
    mean, half_gap = 0.5 * (a + step[2] + b + step[3]), 0.5 * (a + step[2] - b - step[3])
    reach = math.hypot(half_gap, step[4])
    angle = math.atan2(sine, cosine) + 0.5 * math.atan2(step[4], half_gap)
    centre = x + cosine * step[0] - sine * step[1], y + sine * step[0] + cosine * step[1]
    put(moved, (*centre, math.cos(angle), math.sin(angle), max(mean + reach, 0.1 * a), max(mean - reach, 0.1 * b)))


class Ellipse(Shape):
    """An ellipse through 2D points. The residual is the orthogonal distance.

    The covariance is of `center`, `semi_axes` and `angle`.
    """

    name = "ellipse"
    formulas = Formulas(_solve, _residual, _jacobian, _move, columns=2, size=6, step_size=5)
    sides = (Side("points", 2, span=2),)
    sample_size, freedom = 5, 5

    def export(self, parameters: Array, frame: Frame) -> FittedEllipse:
        scale, angle = frame.scale[0], math.atan2(parameters[3], parameters[2]) % math.pi
        return FittedEllipse(frame.centre + scale * parameters[:2], scale * parameters[4:], angle % math.pi)

    def restore(self, model: Any, frame: Frame) -> Array:
        centre, semi_axes = (model.center - frame.centre) / frame.scale[0], np.divide(model.semi_axes, frame.scale[0])
        return np.r_[centre, math.cos(model.angle), math.sin(model.angle), semi_axes]

    def difference(self, model: FittedEllipse, reference: FittedEllipse) -> Array:
        turn = math.remainder(model.angle - reference.angle, math.pi)
        return np.r_[model.center - reference.center, model.semi_axes - reference.semi_axes, turn]
