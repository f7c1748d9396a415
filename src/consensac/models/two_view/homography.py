"""The homography between two views of a plane, from four matches."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.models.projective import (
    after_normalizing,
    denormalizer,
    initial_matrix,
    move_on_sphere,
    normalizer,
    on_sphere,
    radial,
)
from consensac.models.reframing import reframe_homography
from consensac.models.two_view.homography_errors import linear_equations, sampson_jacobian, sampson_residual
from consensac.numerics.algebra import cofactors, dot
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import Lanes, Vector, splat, where
from consensac.numerics.memory import Array, head
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats

_HALF = 0.5**0.5  # of a square


@inline
def _basis(sample: Array, x: int) -> tuple[Vector, Vector]:
    """The lines through pairs of the first three points, and the signed areas that they make with the others."""
    y, one = x + 1, splat(sample[0, 0], 1)
    corners = (sample[0, x], sample[0, y], one, sample[1, x], sample[1, y], one, sample[2, x], sample[2, y], one)
    lines, last = cofactors(corners), (sample[3, x], sample[3, y], one)
    return lines, (dot(lines[0:3], last), dot(lines[3:6], last), dot(lines[6:9], last), dot(lines[0:3], corners[0:3]))


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Both sets of points are projective bases; H takes one to the other."""
    lines, (a0, a1, a2, a3) = _basis(sample, 0)
    _, (b0, b1, b2, b3) = _basis(sample, 2)
    # Points in front of both cameras keep the orientation of all four triangles, or mirror all four.
    oriented = (a0 * b0 * a3 * b3 > 0) & (a1 * b1 * a3 * b3 > 0) & (a2 * b2 * a3 * b3 > 0)
    w0, w1, w2 = where(oriented, b0 / a0, np.nan), b1 / a1, b2 / a2
    for j in range(3):
        weighted = w0 * lines[j], w1 * lines[3 + j], w2 * lines[6 + j]
        solutions[0, j] = dot(weighted, (sample[0, 2], sample[1, 2], sample[2, 2]))
        solutions[0, 3 + j] = dot(weighted, (sample[0, 3], sample[1, 3], sample[2, 3]))
        solutions[0, 6 + j] = weighted[0] + weighted[1] + weighted[2]
    return 1


@inline
def transfer(H: Vector, x: Vector, y: Vector) -> Vector:
    """Where a point lands, and the inverse of its third coordinate."""
    inverse = 1 / (H[6] * x + H[7] * y + H[8])
    return (H[0] * x + H[1] * y + H[2]) * inverse, (H[3] * x + H[4] * y + H[5]) * inverse, inverse


@inline
def _residual(H: Vector, constants: Vector, row: Vector) -> Vector:
    u, v, _ = transfer(H, row[0], row[1])
    return u - row[2], v - row[3]


@inline
def _jacobian(H: Vector, constants: Vector, row: Vector) -> Vector:
    u, v, w = transfer(H, row[0], row[1])
    x, y, zero = row[0] * w, row[1] * w, splat(w, 0)
    return (x, y, w, zero, zero, zero, -u * x, -u * y, -u * w), (zero, zero, zero, x, y, w, -v * x, -v * y, -v * w)


@inline
def _backward(H: Vector, row: Vector) -> tuple[Vector, Vector]:
    """The inverse of H, up to scale, and where it takes the point of image 2."""
    C = cofactors(H)
    G = C[0], C[3], C[6], C[1], C[4], C[7], C[2], C[5], C[8]
    return G, transfer(G, row[2], row[3])


@inline
def _symmetric_residual(H: Vector, constants: Vector, row: Vector) -> Vector:
    (du, dv), (_, (x, y, _)) = _residual(H, constants, row), _backward(H, row)
    return du * _HALF, dv * _HALF, (x - row[0]) * _HALF, (y - row[1]) * _HALF


@inline
def _symmetric_jacobian(H: Vector, constants: Vector, row: Vector) -> Vector:
    (u, v, w), (G, (x, y, _)) = transfer(H, row[0], row[1]), _backward(H, row)
    w, zero = w * _HALF, splat(w, 0)
    source, scale = (row[0] * w, row[1] * w, w), _HALF / dot(G[6:9], (H[2], H[5], H[8]))
    return (
        (*source, zero, zero, zero, -u * source[0], -u * source[1], -u * w),
        (zero, zero, zero, *source, -v * source[0], -v * source[1], -v * w),
        _outer((x * G[6] - G[0], x * G[7] - G[1], x * G[8] - G[2]), x, y, scale),
        _outer((y * G[6] - G[3], y * G[7] - G[4], y * G[8] - G[5]), x, y, scale),
    )


@inline
def _outer(line: Vector, x: Lanes, y: Lanes, scale: float) -> Vector:
    a, b, c = line[0] * scale, line[1] * scale, line[2] * scale
    return a * x, a * y, a, b * x, b * y, b, c * x, c * y, c


@kernel
def _export(parameters: Array, centre: Array, scale: Array, H: Array) -> None:
    columns, square = after_normalizing(head(parameters, 9), centre, scale, 0), 0.0
    for j in range(3):
        H[2, j] = columns[3 * j + 2]
        for i in range(2):
            H[i, j] = scale[2] * columns[3 * j + i] + centre[2 + i] * H[2, j]
        square += H[0, j] ** 2 + H[1, j] ** 2 + H[2, j] ** 2
    # H[2, 2] is the depth of the origin; beside that of the points, it may be next to nothing.
    divisor = H[2, 2] if abs(H[2, 2]) > 1e-9 * abs(parameters[8]) else square**0.5
    for i in range(3):
        for j in range(3):
            H[i, j] /= divisor


@routine
def _noisy_in_both(problem: Problem, parameters: Floats, threshold: float, gaussian: bool) -> bool:
    """Between oblique views, noise in image 1 biases a fit of the transfer distance.

    So the polish weighs both images, unless the residuals look just like Gaussian noise in image 2: the inliers'
    errors must be no smaller in the symmetric metric, when that is scaled to the same volume.
    """
    if not gaussian:
        return True
    table, squares = problem.fine, problem.buffer
    H, plain, symmetric, count = head(parameters, 9), 0.0, 0.0, 0
    for row in range(len(squares)):
        if squares[row] <= threshold * threshold and count < 128:
            u, v, w = transfer(H, table[0, row], table[1, row])
            a, b, c, d = (H[0] - u * H[6]) * w, (H[1] - u * H[7]) * w, (H[3] - v * H[6]) * w, (H[4] - v * H[7]) * w
            du, dv, shrink = u - table[2, row], v - table[3, row], 1 / (a * d - b * c) ** 2
            backward = ((d * du - b * dv) ** 2 + (a * dv - c * du) ** 2) * shrink
            volume = math.sqrt(1 + (1 + a * a + b * b + c * c + d * d) * shrink)
            plain += math.sqrt(du * du + dv * dv)
            symmetric, count = symmetric + math.sqrt((du * du + dv * dv + backward) / volume), count + 1
    return symmetric < 0.99 * plain


_TRANSFER = Formulas(
    _solve, _residual, _jacobian, move_on_sphere, columns=4, size=9, step_size=9,
    normals=radial, equations=linear_equations, reframe=reframe_homography,
)  # fmt: skip
_SYMMETRIC = replace(_TRANSFER, residual=_symmetric_residual, jacobian=_symmetric_jacobian)
ALIKE = Side("x1", 2, span=2, scale="shared"), Side("x2", 2, span=2, scale="shared")  # for errors in both images


class Homography(Model):
    """`x2 ~ H x1`. The residual is the "transfer" distance in image 2, or the "sampson" distance in both images."""

    name = "homography"
    formulas = replace(_TRANSFER, symmetric=(_SYMMETRIC, _noisy_in_both))
    sides = Side("x1", 2, span=2), Side("x2", 2, span=2)
    sample_size, freedom, residual_dimension = 4, 8, 2
    nature = Nature.MATCHES

    def __new__(cls, error: str = "transfer") -> "Homography":
        if error not in ("transfer", "sampson"):
            raise InputError(f"error must be 'transfer' or 'sampson', not {error!r}")
        return super().__new__(_SampsonHomography if error == "sampson" else cls)

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        from consensac.models.two_view.fundamental import Fundamental

        depth = "the scene has depth: the matches miss the homography by their parallax, not by noise"
        return Pitfalls(supermodel=(Fundamental(), depth))

    def export(self, parameters: Array, frame: Frame) -> Array:
        H = np.empty((3, 3))
        _export(parameters, frame.centre, frame.scale, H)
        return H

    def restore(self, model: Any, frame: Frame) -> Array:
        return on_sphere(normalizer(frame, 2, 2) @ initial_matrix(model, 3, 3) @ denormalizer(frame, 0, 2))


class _SampsonHomography(Homography):
    formulas = replace(_TRANSFER, residual=sampson_residual, jacobian=sampson_jacobian)
    sides = ALIKE

    def __repr__(self) -> str:
        return "Homography(error='sampson')"
