"""Rotations and other 3x3 matrices, for the models that hold one. A matrix is nine entries by rows."""

import math

import numpy as np

from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array
from consensac.numerics.vectors import either, unit


@inline
def mapped(M: Vector, a: Vector) -> Vector:
    return dot(M[0:3], a), dot(M[3:6], a), dot(M[6:9], a)


@inline
def transposed(M: Vector) -> Vector:
    return M[0], M[3], M[6], M[1], M[4], M[7], M[2], M[5], M[8]


@inline
def times_transposed(A: Vector, B: Vector) -> Vector:
    """The product `A B'`."""
    return mapped(B, A[0:3]) + mapped(B, A[3:6]) + mapped(B, A[6:9])


@inline
def longest_row(M: Vector) -> Vector:
    """The row that best gives the direction of a matrix of rank one."""
    return _longer(_longer(M[0:3], M[3:6]), M[6:9])


@inline
def _longer(a: Vector, b: Vector) -> Vector:
    return either(dot(a, a) > dot(b, b), a, b)


@inline
def axes(a: Vector, b: Vector) -> Vector:
    """The rotation whose first row is along `a`, and whose second is in the plane of `a` and `b`."""
    first = unit(a)
    second = unit(cross(cross(a, b), first))  # at right angles to the first even where a and b are nearly parallel
    return first + second + cross(first, second)


@inline
def aligning(source: Vector, target: Vector) -> Vector:
    """The rotation that takes one set of `axes` to another."""
    return times_transposed(transposed(target), transposed(source))


@inline
def turned(M: Vector, w: Vector) -> Vector:
    """The matrix, followed by a rotation that is `I + [w]x` to first order (Cayley's)."""
    x, y, z = w[0], w[1], w[2]
    a = 1 / (1 + 0.25 * dot(w, w))
    b, c = 0.5 * a, 2 * a - 1
    turn = (
        c + b * x * x, b * x * y - a * z, b * x * z + a * y,
        b * x * y + a * z, c + b * y * y, b * y * z - a * x,
        b * x * z - a * y, b * y * z + a * x, c + b * z * z,
    )  # fmt: skip
    return times_transposed(turn, transposed(M))


def rotation_vector(R: Array) -> Array:
    """The axis of a 3x3 rotation, times its angle in radians."""
    sine = 0.5 * np.array([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]])
    cosine = 0.5 * (np.trace(R) - 1)
    angle = math.atan2(math.hypot(*sine), cosine)
    if cosine > 0:
        return sine / np.sinc(angle / np.pi)
    axis = np.linalg.eigh(R + R.T)[1][:, 2]  # towards a half turn, the sine loses the axis
    return axis * math.copysign(angle, axis @ sine)
