"""The fundamental matrix, from seven matches (Hartley and Zisserman 2004, section 11.1)."""

from dataclasses import replace
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Nature
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, Submodel
from consensac.models.projective import after_normalizing, denormalizer, initial_matrix, on_sphere
from consensac.models.reframing import reframe_fundamental
from consensac.models.two_view.epipolar import epipolar_error, fill_equations, sampson, sampson_jacobian
from consensac.models.two_view.homography import ALIKE, Homography, transfer
from consensac.numerics.algebra import cofactors, cross, dot, frobenius, null_space, rescale, singular_in_pencil
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import Lanes, Vector, splat, sqrt, where
from consensac.numerics.memory import Array, head, scratch

PLANE = Homography("sampson")  # the same metric as F's, so that their residuals can be compared
FLAT = "one homography explains the matches: a flat scene, or a camera that did not move or only turned"


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """The matrices that fit form a pencil `x A + B`, of which up to three are singular."""
    zero = splat(sample[0, 0], 0)
    equations, pencil = scratch(zero, 7, 9), scratch(zero, 2, 9)
    fill_equations(sample, equations)
    null_space(equations, pencil)
    for j in range(9):  # an odd turn, since tidy scenes can make a basis matrix singular: a root at infinity
        pencil[0, j], pencil[1, j] = (0.8 * pencil[0, j] + 0.6 * pencil[1, j], 0.8 * pencil[1, j] - 0.6 * pencil[0, j])
    A, B = head(pencil[0], 9), head(pencil[1], 9)
    roots = singular_in_pencil(A, B)
    for index in range(3):
        damper = 1 / (1 + abs(roots[index]))
        for j in range(9):
            solutions[index, j] = (roots[index] * A[j] + B[j]) * damper
        solutions[index, 0] = where(_oriented(head(solutions[index], 9), sample), solutions[index, 0], np.nan)
    return 3


@inline
def _oriented(F: Vector, sample: Array) -> Lanes:
    """Whether `e2 x x2` and `F x1` point the same way for all matches (Chum, Werner and Matas 2004)."""
    C = cofactors(F)  # each column is a multiple of the second epipole
    ex, ey, ez = (C[0] + 0.7 * C[1] + 0.4 * C[2], C[3] + 0.7 * C[4] + 0.4 * C[5], C[6] + 0.7 * C[7] + 0.4 * C[8])
    votes = splat(ex, 0)
    for i in range(len(sample)):
        _, (_, _, a, b) = epipolar_error(F, head(sample[i], 4))
        votes += where((ey - ez * sample[i, 3]) * a + (ez * sample[i, 2] - ex) * b > 0, 1, -1)
    return abs(votes) == len(sample)


@inline
def _residual(F: Vector, constants: Vector, row: Vector) -> Vector:
    error, gradient = epipolar_error(F, row)
    return (sampson(error, gradient, gradient)[0],)


@inline
def _jacobian(F: Vector, constants: Vector, row: Vector) -> Vector:
    error, gradient = epipolar_error(F, row)
    distance, factor = sampson(error, gradient, gradient)
    return (sampson_jacobian(row, gradient, distance, factor),)


@inline
def _equations(F: Vector, constants: Vector, row: Vector) -> Vector:
    """The eight-point algorithm's equation, weighted into a Sampson distance."""
    x1, y1, x2, y2 = row
    error, gradient = epipolar_error(F, row)
    factor = sampson(error, gradient, gradient)[1]
    return factor * factor, ((x2 * x1, x2 * y1, x2, y2 * x1, y2 * y1, y2, x1, y1, splat(x1, 1)),)


@inline
def _normals(F: Vector, constants: Vector) -> Vector:
    return F, cofactors(F)


@callback
def _move(F: Array, constants: Array, step: Array, moved: Array) -> None:
    for j in range(9):
        moved[j] = F[j] + step[j]
    for _ in range(8):  # Newton's method on the determinant
        M = head(moved, 9)
        C = cofactors(M)
        excess = dot(M[0:3], C[0:3]) / frobenius(C, C)
        for j in range(9):
            moved[j] -= excess * C[j]
        if abs(excess) < 1e-9:
            break
    rescale(moved)


@callback
def solve_parallax(sample: Array, H: Array, solutions: Array) -> int:
    """The lines from `H x1` to `x2` meet at the epipole e, and `F = [e]x H`."""
    plane = head(H, 9)
    epipole = cross(_parallax_line(plane, head(sample[0], 4)), _parallax_line(plane, head(sample[1], 4)))
    factor = 1 / sqrt(dot(epipole, epipole))
    for j in range(3):
        column = cross(epipole, (H[j] * factor, H[3 + j] * factor, H[6 + j] * factor))
        solutions[0, j], solutions[0, 3 + j], solutions[0, 6 + j] = column
    return 1


@inline
def _parallax_line(H: Vector, row: Vector) -> Vector:
    x, y, _ = transfer(H, row[0], row[1])
    return y - row[3], row[2] - x, x * row[3] - y * row[2]


@kernel
def _export(parameters: Array, centre: Array, scale: Array, F: Array) -> None:
    entries = after_normalizing(after_normalizing(head(parameters, 9), centre, scale, 0), centre, scale, 2)
    largest = 0.0
    for entry in entries:
        largest = entry if abs(entry) > abs(largest) else largest
    for j in range(9):
        F[j] = entries[j] / largest
    rescale(F)


class Fundamental(Model):
    """`x2' F x1 = 0`, with F of rank 2. The residual is the Sampson distance."""

    name = "fundamental matrix"
    formulas = Formulas(
        _solve, _residual, _jacobian, _move, columns=4, size=9, step_size=9,
        normals=_normals, max_solutions=3, equations=_equations, reframe=reframe_fundamental,
    )  # fmt: skip
    sides = ALIKE
    sample_size, freedom, residual_dimension = 7, 7, 1
    nature = Nature.MATCHES

    def export(self, parameters: Array, frame: Frame) -> Array:
        F = np.empty(9)
        _export(parameters, frame.centre, frame.scale, F)
        return F.reshape(3, 3)

    def restore(self, model: Any, frame: Frame) -> Array:
        F = denormalizer(frame, 2, 2).T @ initial_matrix(model, 3, 3) @ denormalizer(frame, 0, 2)
        left, values, right = np.linalg.svd(F)
        return on_sphere(left[:, :2] * values[:2] @ right[:2])

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        return Pitfalls((Submodel(PLANE, 2, FLAT, completion=PlaneAndParallax()),))


class PlaneAndParallax(Fundamental):
    """F from a known homography, which is its constants, and two matches off the plane."""

    formulas = replace(Fundamental.formulas, solve=solve_parallax, max_solutions=1)
    sample_size = 2
    pitfalls = Pitfalls()
