"""The formulas of `b = A a + t` in the plane and in space. The parameters are A by rows, and then t.

All kinds share a residual, and so its machine code. A similarity is a rigid motion with one more entry in its step.
"""

import math
from functools import cache

import numpy as np

from consensac.engine.formulas import Formulas
from consensac.numerics.algebra import cofactors, dot
from consensac.numerics.kernel import Kernel, callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, splat, sqrt, where
from consensac.numerics.memory import Array, head, put
from consensac.numerics.so3 import aligning, axes, mapped, times_transposed, transposed, turned
from consensac.numerics.vectors import inner, minus, plus, times

_STRETCH = 1.25**2  # of a sample's squared edge: so far from its match's, it belongs to no rigid motion


@inline
def _linear(M: Vector, a: Vector) -> Vector:
    """`A a`, in as many dimensions as `a` has."""
    if len(a) == 2:
        return inner(a, M[0:2]), inner(a, M[2:4])
    return mapped(M, a)


@inline
def _sides(row: Vector) -> Vector:
    if len(row) == 4:
        return row[:2], row[2:]
    return row[:3], row[3:]


@inline
def _residual(M: Vector, constants: Vector, row: Vector) -> Vector:
    a, b = _sides(row)
    if len(M) == 6:
        return minus(_linear(M, a), minus(b, M[4:]))
    return minus(_linear(M, a), minus(b, M[9:]))


@inline
def _put_through(solutions: Array, A: Vector, match: Vector, valid: Lanes) -> int:
    """Complete A with the t that fits a match."""
    a, b = _sides(match)
    put(solutions[0], A + minus(b, _linear(A, a)))
    solutions[0, 0] = where(valid, A[0], np.nan)
    return 1


@inline
def _alike(square: Lanes, other: Lanes) -> Lanes:
    return (square < _STRETCH * other) & (other < _STRETCH * square)


@inline
def _flat_edge(sample: Array, end: int) -> Vector:
    """From the first match to another, in a and in b."""
    (a0, b0), (a, b) = _sides(head(sample[0], 4)), _sides(head(sample[end], 4))
    return minus(a, a0), minus(b, b0)


@inline
def _edge(sample: Array, end: int) -> Vector:
    (a0, b0), (a, b) = _sides(head(sample[0], 6)), _sides(head(sample[end], 6))
    return minus(a, a0), minus(b, b0)


@inline
def _average(sample: Array) -> None:
    """Replace the first match by the mean, which is less noisy."""
    for column in range(sample.shape[1]):
        for row in range(1, len(sample)):
            sample[0, column] += sample[row, column]
        sample[0, column] *= 1 / len(sample)


@callback
def _solve_translation(sample: Array, constants: Array, solutions: Array) -> int:
    size, zero = sample.shape[1] // 2, splat(sample[0, 0], 0)
    for i in range(size):
        for j in range(size):
            solutions[0, size * i + j] = zero + (1 if i == j else 0)
        solutions[0, size * size + i] = sample[0, size + i] - sample[0, i]
    return 1


@callback
def _solve_flat_affine(sample: Array, constants: Array, solutions: Array) -> int:
    (a1, b1), (a2, b2) = _flat_edge(sample, 1), _flat_edge(sample, 2)
    area = a1[0] * a2[1] - a1[1] * a2[0]
    first, second = times((a2[1], -a1[1]), 1 / area), times((-a2[0], a1[0]), 1 / area)
    x, y = (b1[0], b2[0]), (b1[1], b2[1])
    A = inner(x, first), inner(x, second), inner(y, first), inner(y, second)
    return _put_through(solutions, A, head(sample[0], 4), abs(area) > 0)


@callback
def _solve_affine(sample: Array, constants: Array, solutions: Array) -> int:
    (a1, b1), (a2, b2), (a3, b3) = _edge(sample, 1), _edge(sample, 2), _edge(sample, 3)
    duals = cofactors(a1 + a2 + a3)
    volume = dot(a1, duals)
    targets = times(b1, 1 / volume) + times(b2, 1 / volume) + times(b3, 1 / volume)
    A = times_transposed(transposed(targets), transposed(duals))
    return _put_through(solutions, A, head(sample[0], 6), abs(volume) > 0)


def _flat_motion(scales: bool) -> tuple[Kernel, Kernel, Kernel]:
    """A step is (tx, ty, angle, log of scale)."""
    steps = 3 + scales

    @callback
    def solve(sample: Array, constants: Array, solutions: Array) -> int:
        a, b = _flat_edge(sample, 1)
        source, target = inner(a, a), inner(b, b)
        factor = 1 / (source if scales else sqrt(source * target))
        c, s = inner(a, b) * factor, (a[0] * b[1] - a[1] * b[0]) * factor
        _average(sample)
        valid = source * target > 0 if scales else _alike(source, target)
        return _put_through(solutions, (c, -s, s, c), head(sample[0], 4), valid)

    @inline
    def jacobian(M: Vector, constants: Vector, row: Vector) -> Vector:
        (x, y), zero, one = _linear(M, row[:2]), splat(row[0], 0), splat(row[0], 1)
        return (one, zero, -y, x)[:steps], (zero, one, x, y)[:steps]

    @callback
    def move(M: Array, constants: Array, step: Array, moved: Array) -> None:
        c, s = 1 + step[3] if scales else 1.0, step[2]
        c, s = times((M[0] * c - M[2] * s, M[2] * c + M[0] * s), 1.0 if scales else 1 / math.hypot(c, s))
        put(moved, (c, -s, s, c, M[4] + step[0], M[5] + step[1]))

    return solve, jacobian, move


def _motion(scales: bool) -> tuple[Kernel, Kernel, Kernel]:
    """A step is (t, rotation vector, log of scale)."""
    steps = 6 + scales

    @callback
    def solve(sample: Array, constants: Array, solutions: Array) -> int:
        (a1, b1), (a2, b2) = _edge(sample, 1), _edge(sample, 2)
        a3, b3 = minus(a2, a1), minus(b2, b1)
        source, target = (dot(a1, a1), dot(a2, a2), dot(a3, a3)), (dot(b1, b1), dot(b2, b2), dot(b3, b3))
        growth = splat(a1[0], 1)
        if scales:
            growth = (target[0] + target[1] + target[2]) / (source[0] + source[1] + source[2])
        grown = times(source, growth)
        valid = _alike(grown[0], target[0]) & _alike(grown[1], target[1]) & _alike(grown[2], target[2])
        if not bits(valid):
            return 0
        _average(sample)
        A = _enlarged(aligning(axes(plus(a1, a2), a3), axes(plus(b1, b2), b3)), sqrt(growth))
        return _put_through(solutions, A, head(sample[0], 6), valid)

    @inline
    def jacobian(M: Vector, constants: Vector, row: Vector) -> Vector:
        (x, y, z), zero, one = mapped(M, row), splat(row[0], 0), splat(row[0], 1)
        return (
            (one, zero, zero, zero, z, -y, x)[:steps],
            (zero, one, zero, -z, zero, x, y)[:steps],
            (zero, zero, one, y, -x, zero, z)[:steps],
        )

    @callback
    def move(M: Array, constants: Array, step: Array, moved: Array) -> None:
        A = _enlarged(turned(head(M, 9), head(step, 6)[3:]), math.exp(step[6]) if scales else 1.0)
        put(moved, A + plus(head(M, 12)[9:], head(step, 3)))

    return solve, jacobian, move


@inline
def _enlarged(M: Vector, factor: Lanes) -> Vector:
    return times(M[0:3], factor) + times(M[3:6], factor) + times(M[6:9], factor)


@inline
def _translation_jacobian(M: Vector, constants: Vector, row: Vector) -> Vector:
    zero, one = splat(row[0], 0), splat(row[0], 1)
    if len(row) == 4:
        return (one, zero), (zero, one)
    return (one, zero, zero), (zero, one, zero), (zero, zero, one)


@inline
def _affine_jacobian(M: Vector, constants: Vector, row: Vector) -> Vector:
    a, by_t = _sides(row)[0], _translation_jacobian(M, constants, row)
    zero = splat(row[0], 0)
    if len(row) == 4:
        return (*a, zero, zero, *by_t[0]), (zero, zero, *a, *by_t[1])
    none = zero, zero, zero
    return a + none + none + by_t[0], none + a + none + by_t[1], none + none + a + by_t[2]


@callback
def _move_last(M: Array, constants: Array, step: Array, moved: Array) -> None:
    """Add the step to as many parameters as it has, counted from the end."""
    fixed = len(M) - len(step)
    for index in range(len(M)):
        moved[index] = M[index] + (step[index - fixed] if index >= fixed else 0.0)


@cache
def transform_formulas(kind: str, dimension: int) -> Formulas:
    size = dimension * (dimension + 1)
    if kind == "translation":
        solve, jacobian, move, steps = _solve_translation, _translation_jacobian, _move_last, dimension
    elif kind == "affine":
        solve = _solve_flat_affine if dimension == 2 else _solve_affine
        jacobian, move, steps = _affine_jacobian, _move_last, size
    else:
        scales = kind == "similarity"
        (solve, jacobian, move), steps = (_flat_motion if dimension == 2 else _motion)(scales), size // 2 + scales
    return Formulas(solve, _residual, jacobian, move, columns=2 * dimension, size=size, step_size=steps)
