"""Arithmetic on points of two or three coordinates, so that a shape's formulas serve both the plane and space."""

import numpy as np

from consensac.numerics.algebra import dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, lane, splat, sqrt, where
from consensac.numerics.memory import Array


@inline
def inner(a: Vector, b: Vector) -> Lanes:
    """The dot product, over as many coordinates as `a` has."""
    if len(a) == 2:
        return a[0] * b[0] + a[1] * b[1]
    return dot(a, b)


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    """`a - b`, over as many coordinates as `a` has."""
    if len(a) == 2:
        return a[0] - b[0], a[1] - b[1]
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def times(a: Vector, factor: Lanes) -> Vector:
    if len(a) == 2:
        return a[0] * factor, a[1] * factor
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def along(start: Vector, direction: Vector, distance: Lanes) -> Vector:
    return minus(start, times(direction, -distance))


@inline
def unit(a: Vector) -> Vector:
    """Lanes at unit length, and NaN where the length is zero or overflows."""
    square = inner(a, a)
    return times(a, where(square < np.inf, 1 / sqrt(square), np.nan))


@inline
def either(mask: Lanes, yes: Vector, no: Vector) -> Vector:
    return where(mask, yes[0], no[0]), where(mask, yes[1], no[1]), where(mask, yes[2], no[2])


@inline
def flat_point(sample: Array, row: int) -> Vector:
    return sample[row, 0], sample[row, 1]


@inline
def point(sample: Array, row: int) -> Vector:
    return sample[row, 0], sample[row, 1], sample[row, 2]


@inline
def point_at(sample: Array, row: int, column: int) -> Vector:
    return sample[row, column], sample[row, column + 1], sample[row, column + 2]


@inline
def in_lanes(like: Array, a: Vector) -> Vector:
    """Three plain numbers as lanes, for a `move` that shares code with a solver."""
    return splat(like, a[0]), splat(like, a[1]), splat(like, a[2])


@inline
def put_first_lane(array: Array, vector: Vector) -> None:
    for index in range(len(vector)):
        array[index] = lane(vector[index], 0)


@inline
def put_solution(solutions: Array, parameters: Vector) -> None:
    for index in range(len(parameters)):
        solutions[0, index] = parameters[index]


def leading_sign(direction: Array) -> float:
    """The sign that makes a direction's largest entry positive."""
    return 1.0 if max(direction.tolist(), key=abs) > 0 else -1.0


def agreeing_sign(direction: Array, reference: Array) -> float:
    """The sign that turns a direction to the side of another."""
    return 1.0 if np.dot(direction, reference) >= 0 else -1.0
