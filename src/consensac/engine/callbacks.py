"""Loops over rows, compiled around a model's formulas, for the engine's kernels to call by address."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numba import types

from consensac.engine.formulas import Formulas
from consensac.numerics.calls import caller
from consensac.numerics.eigen import LEAST_EIGENVECTOR, least_eigenvector
from consensac.numerics.kernel import Kernel, callback, inline
from consensac.numerics.lanes import (
    WIDTH,
    Lanes,
    Vector,
    add_outer,
    lanes_of,
    masked,
    minimum,
    scaled,
    splat,
    total,
    where,
    width,
)
from consensac.numerics.least_squares import LINEARIZE, MOVE, NUMBERS
from consensac.numerics.memory import Array, head, load_columns, scratch, store
from consensac.numerics.routines import Callback


def _measure_signature(element: Any) -> Any:
    """(parameters, constants, table, start, stop, threshold, squares) -> (gain, inliers)"""
    arguments = NUMBERS, NUMBERS, element[:, ::1], types.intp, types.intp, types.float64, element[::1]
    return types.UniTuple(types.float64, 2)(*arguments)


MEASURE_COARSE, MEASURE_FINE = _measure_signature(types.float32), _measure_signature(types.float64)
_LANES = types.Array(lanes_of(types.float64), 2, "C")
SOLVE = types.intp(_LANES, NUMBERS, _LANES)

_REFRAME = types.void(NUMBERS, NUMBERS)

call_solve = caller(SOLVE)
call_measure_fine = caller(MEASURE_FINE)


class Callbacks:
    """One model's routines. Each is compiled when a fit first calls it."""

    def __init__(self, formulas: Formulas, weighted: bool) -> None:
        formulas = _weighted(formulas) if weighted and formulas.residual else formulas
        measure = formulas.measure or callback(_measure_loop(formulas))
        self.measure, self.measure_fine = Callback(measure, MEASURE_COARSE), Callback(measure, MEASURE_FINE)
        self.linearize = Callback(formulas.linearize or callback(_linearize_loop(formulas)), LINEARIZE)
        self.solve, self.move = Callback(formulas.solve, SOLVE), Callback(formulas.move, MOVE)
        if formulas.equations:
            self.moments = Callback(callback(_moments_loop(formulas)), LINEARIZE)
            self.reframe = Callback(formulas.reframe, _REFRAME)
            self.least_eigenvector = Callback(least_eigenvector(formulas.size), LEAST_EIGENVECTOR)


_known_callbacks = cache(Callbacks)


def callbacks_for(formulas: Formulas, weighted: bool = False) -> Callbacks:
    return _known_callbacks(formulas, weighted)


@inline
def squared_length(components: Vector) -> Lanes:
    square = components[0] * components[0]
    for index in range(1, len(components)):
        square += components[index] * components[index]
    return square


@inline
def tally(sums: Vector, square: Lanes, limit: Lanes) -> Vector:
    """Add lanes of squared residuals to the inliers' sum of squares and their count."""
    return sums[0] + where(square <= limit, square, 0), sums[1] + where(square <= limit, 1, 0)


@inline
def gain_of(sums: Vector, threshold: float) -> tuple[float, float]:
    """MSAC's truncated quadratic gain, and the inlier count."""
    return total(sums[1]) - total(sums[0]) / (threshold * threshold), total(sums[1])


def _weighted(formulas: Formulas) -> Formulas:
    """For rows with one more column, which multiplies the residual."""
    residual, jacobian, columns = formulas.residual, formulas.jacobian, formulas.columns

    @inline
    def weighted_residual(parameters: Vector, constants: Vector, row: Vector) -> Vector:
        return scaled(residual(parameters, constants, row[:columns]), row[columns])

    @inline
    def weighted_jacobian(parameters: Vector, constants: Vector, row: Vector) -> Vector:
        return scaled(jacobian(parameters, constants, row[:columns]), row[columns])

    return replace(
        formulas, residual=weighted_residual, jacobian=weighted_jacobian, columns=columns + 1, equations=None
    )


def _measure_loop(formulas: Formulas) -> Callable[..., Any]:
    residual = formulas.residual
    size, constant_count, columns = formulas.size, formulas.constant_count, formulas.columns

    def measure(
        parameters: Array, constants: Array, table: Array, start: int, stop: int, threshold: float, squares: Array
    ) -> tuple[float, float]:
        """Write the squared residuals, and sum the inliers and their truncated quadratic gain."""
        model, fixed = head(parameters, size), head(constants, constant_count)
        limit, sums = splat(table, threshold * threshold), (splat(table, 0), splat(table, 0))
        for row in range(start, stop, width(table)):
            square = minimum(squared_length(residual(model, fixed, load_columns(table, row, columns))), np.inf)
            store(squares, row, square)
            sums = tally(sums, square, limit)
        return gain_of(sums, threshold)

    return measure


def _linearize_loop(formulas: Formulas) -> Callable[..., Any]:
    residual, jacobian, normals = formulas.residual, formulas.jacobian, formulas.normals or _no_normals
    size, constant_count, columns = formulas.size, formulas.constant_count, formulas.columns
    step_size, add_prior = formulas.step_size, _prior_adder(formulas.prior, formulas.step_size)
    entries = (step_size + 1) * (step_size + 2) // 2

    def linearize(
        parameters: Array, constants: Array, table: Array, rows: int, threshold: float, softness: float, system: Array
    ) -> float:
        """The normal equations under the loss `r^2 / (1 + softness (r / threshold)^2)`, flat past the threshold."""
        model, fixed = head(parameters, size), head(constants, constant_count)
        limit = threshold * threshold
        cost = held = splat(table, 0)
        sums = scratch(cost, entries)
        for start in range(0, rows, WIDTH):
            row = load_columns(table, start, columns)
            components, derivatives = residual(model, fixed, row), jacobian(model, fixed, row)
            square = minimum(squared_length(components), limit)
            damper = 1 / (1 + square * (softness / limit))
            cost, held = cost + square * damper, held + where(square < limit, len(components), 0)
            for index in range(len(components)):
                add_outer(sums, damper * damper, masked(square < limit, (*derivatives[index], components[index])))
        for index in range(entries):
            system[index] = total(sums[index])
        _forbid(normals(model, fixed), system, step_size)
        return total(cost) + add_prior(model, fixed, system, total(held))

    return linearize


def _prior_adder(prior: Kernel, size: int) -> Kernel:
    """Make a function that adds a Gaussian prior to the normal equations of so many errors, and returns its cost."""

    def add_prior(parameters: Vector, constants: Vector, system: Array, errors: float) -> float:
        pairs, variance, cost = prior(parameters, constants), system[-1] / max(errors, 1.0), 0.0
        for index, (distance, deviation) in enumerate(pairs):
            entry, weight = size - len(pairs) + index, variance / (deviation * deviation)
            system[entry * (entry + 3) // 2] += weight
            system[size * (size + 1) // 2 + entry] += weight * distance
            cost += weight * distance * distance
        system[-1] += cost
        return cost

    return inline(add_prior) if prior else _no_prior


@inline
def _no_prior(parameters: Vector, constants: Vector, system: Array, errors: float) -> float:
    return 0.0


def _moments_loop(formulas: Formulas) -> Callable[..., Any]:
    equations, size = formulas.equations, formulas.size
    constant_count, columns, entries = formulas.constant_count, formulas.columns, size * (size + 1) // 2

    def moments(
        parameters: Array, constants: Array, table: Array, rows: int, threshold: float, weighted: float, system: Array
    ) -> float:
        """`A'A` of the rows' linear equations."""
        model, fixed = head(parameters, size), head(constants, constant_count)
        sums = scratch(splat(table, 0), entries)
        for start in range(0, rows, WIDTH):
            row = load_columns(table, start, columns)
            weight, coefficients = equations(model, fixed, row)
            weight = weight if weighted else splat(table, 1)
            usable = weight + 0 * row[0] < np.inf
            for index in range(len(coefficients)):
                add_outer(sums, where(usable, weight, 0), masked(usable, coefficients[index]))
        for index in range(entries):
            system[index] = total(sums[index])
        return 0.0

    return moments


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
