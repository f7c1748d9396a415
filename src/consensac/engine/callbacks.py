"""Loops over rows, compiled around a model's formulas, for the engine's kernels to call by address."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types

from consensac.numerics.calls import address, caller
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import (
    WIDTH,
    Lanes,
    Vector,
    add_outer,
    lanes_of,
    masked,
    minimum,
    splat,
    total,
    where,
    width,
)
from consensac.numerics.least_squares import LINEARIZE, MOVE, NUMBERS
from consensac.numerics.memory import Array, head, load_columns, scratch, store

if TYPE_CHECKING:
    from consensac.engine.model import Formulas


def _measure_signature(element: Any) -> Any:
    """(parameters, constants, table, start, stop, threshold, squares) -> (gain, inliers)"""
    arguments = NUMBERS, NUMBERS, element[:, ::1], types.intp, types.intp, types.float64, element[::1]
    return types.UniTuple(types.float64, 2)(*arguments)


MEASURE_COARSE, MEASURE_FINE = _measure_signature(types.float32), _measure_signature(types.float64)
_LANES = types.Array(lanes_of(types.float64), 2, "C")
SOLVE = types.intp(_LANES, NUMBERS, _LANES)

call_measure = caller(MEASURE_COARSE)
call_measure_fine = caller(MEASURE_FINE)
call_solve = caller(SOLVE)


class Callbacks:
    """The addresses of one model's machine code. Each is compiled when first asked for."""

    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas
        self._measure = formulas.measure or callback(_measure_loop(formulas))
        self._linearize = formulas.linearize or callback(_linearize_loop(formulas))

    @cached_property
    def solve(self) -> int:
        return address(self._formulas.solve, SOLVE)

    @cached_property
    def measure(self) -> int:
        return address(self._measure, MEASURE_COARSE)

    @cached_property
    def measure_fine(self) -> int:
        return address(self._measure, MEASURE_FINE)

    @cached_property
    def linearize(self) -> int:
        return address(self._linearize, LINEARIZE)

    @cached_property
    def move(self) -> int:
        return address(self._formulas.move, MOVE)


callbacks_for = cache(Callbacks)


@inline
def squared_length(components: Vector) -> Lanes:
    square = components[0] * components[0]
    for index in range(1, len(components)):
        square += components[index] * components[index]
    return square


def _measure_loop(formulas: Formulas) -> Callable[..., Any]:
    residual = formulas.residual
    size, constant_count, columns = formulas.size, formulas.constant_count, formulas.columns

    def measure(
        parameters: Array, constants: Array, table: Array, start: int, stop: int, threshold: float, squares: Array
    ) -> tuple[float, float]:
        """Write the squared residuals, and sum the inliers and their truncated quadratic gain."""
        model, fixed = head(parameters, size), head(constants, constant_count)
        limit = splat(table, threshold * threshold)
        costs = inliers = splat(table, 0)
        for row in range(start, stop, width(table)):
            square = minimum(squared_length(residual(model, fixed, load_columns(table, row, columns))), np.inf)
            store(squares, row, square)
            costs += where(square <= limit, square, 0)
            inliers += where(square <= limit, 1, 0)
        count = total(inliers)
        return count - total(costs) / (threshold * threshold), count

    return measure


def _linearize_loop(formulas: Formulas) -> Callable[..., Any]:
    residual, jacobian, normals = formulas.residual, formulas.jacobian, formulas.normals or _no_normals
    size, constant_count, columns = formulas.size, formulas.constant_count, formulas.columns
    step_size = formulas.step_size
    entries = (step_size + 1) * (step_size + 2) // 2

    def linearize(
        parameters: Array, constants: Array, table: Array, rows: int, threshold: float, softness: float, system: Array
    ) -> float:
        """The normal equations under the loss `r^2 / (1 + softness (r / threshold)^2)`, flat past the threshold."""
        model, fixed = head(parameters, size), head(constants, constant_count)
        limit = threshold * threshold
        cost = splat(table, 0)
        sums = scratch(cost, entries)
        for start in range(0, rows, WIDTH):
            row = load_columns(table, start, columns)
            components, derivatives = residual(model, fixed, row), jacobian(model, fixed, row)
            square = minimum(squared_length(components), limit)
            damper = 1 / (1 + square * (softness / limit))
            cost += square * damper
            for index in range(len(components)):
                add_outer(sums, damper * damper, masked(square < limit, (*derivatives[index], components[index])))
        for index in range(entries):
            system[index] = total(sums[index])
        _forbid(normals(model, fixed), system, step_size)
        return total(cost)

    return linearize


@inline
def _no_normals(parameters: Vector, constants: Vector) -> Vector:
    return ((0.0,),)


@inline
def _forbid(directions: Vector, system: Array, size: int) -> None:
    """Make steps along the directions far dearer than any other."""
    stiffness = 0.0
    for i in range(size):
        stiffness += 10 * system[i * (i + 3) // 2]
    for direction in directions:
        weight = stiffness / max(squared_length(direction), 1e-300)
        for i in range(len(direction)):
            for j in range(i + 1):
                system[i * (i + 1) // 2 + j] += weight * direction[i] * direction[j]
