"""Plain least squares on chosen rows: linear where the model has linear equations, else by Gauss-Newton."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from consensac.engine import operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.model import Formulas
from consensac.engine.problem import Problem
from consensac.numerics.algebra import rescale
from consensac.numerics.calls import address, caller
from consensac.numerics.eigen import call_least_eigenvector, least_eigenvector_address
from consensac.numerics.kernel import callback, inline, kernel
from consensac.numerics.lanes import WIDTH, add_outer, masked, maximum, splat, total, where
from consensac.numerics.least_squares import LINEARIZE, NUMBERS, call_linearize, call_move, solve_damped
from consensac.numerics.memory import Array, head, load, load_columns, scratch, store

UNBOUNDED = 1e100  # a threshold that leaves out no row with a finite residual
_STEPS = 4  # of Levenberg-Marquardt, from a model that is close already
_REFRAME = types.void(NUMBERS, NUMBERS)
_call_reframe = caller(_REFRAME)


class Fitter(NamedTuple):
    """A model's least squares as kernels take it."""

    accumulate: int  # the address of a `LINEARIZE`; for linear equations, a softness of one asks for their weights
    move: int
    size: int  # of a step
    linear: int  # the address of the eigenvector solver; zero for Gauss-Newton
    reframe: int
    fewest: int  # rows that determine a fit

    @property
    def entries(self) -> int:
        """The length of a packed system."""
        side = self.size + (not self.linear)
        return side * (side + 1) // 2


def fitter_of(problem: Problem) -> Fitter:
    model = problem.model
    return _fitter(model.formulas, model.sample_size, model.residual_dimension)


@cache
def _fitter(formulas: Formulas, sample_size: int, dimension: int) -> Fitter:
    callbacks, size = callbacks_for(formulas), formulas.step_size
    if formulas.equations is None:
        return Fitter(callbacks.linearize, callbacks.move, size, 0, 0, sample_size)
    moments, reframe = address(_moments(formulas), LINEARIZE), address(formulas.reframe, _REFRAME)
    fewest = math.ceil((size - 1) / dimension)
    return Fitter(moments, callbacks.move, size, least_eigenvector_address(size), reframe, fewest)


def _moments(formulas: Formulas) -> Callable[..., Any]:
    equations, size, constant_count, columns = (
        formulas.equations,
        formulas.size,
        formulas.constant_count,
        formulas.columns,
    )
    entries = size * (size + 1) // 2

    def moments(
        parameters: Array, constants: Array, table: Array, rows: int, threshold: float, weighted: float, system: Array
    ) -> float:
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

    return callback(moments)


def system_of(problem: Problem, parameters: Array, rows: Array) -> Array:
    """The rows' packed moment matrix, or their normal equations at these parameters. Both add up over rows."""
    fitter = fitter_of(problem)
    system, near = np.empty(fitter.entries), np.empty((len(problem.fine), len(rows) + WIDTH))
    accumulate(fitter.accumulate, fitter.linear, parameters, problem.constants, problem.fine, rows, near, False, system)
    return system


def solution_of(problem: Problem, parameters: Array, system: Array) -> Array:
    """The model that solves a system which was built at these parameters."""
    fitter, solved = fitter_of(problem), parameters.copy()
    conclude(fitter.move, fitter.size, fitter.linear, system, problem.constants, solved)
    return solved


@kernel
def accumulate(
    function: int, linear: int, parameters: Array, constants: Array, table: Array, rows: Array, near: Array,
    weighted: bool, system: Array,
) -> None:  # fmt: skip
    _copy_rows(table, rows, near)
    softness = 1.0 if linear and weighted else 0.0
    call_linearize(function, parameters, constants, near, len(rows), UNBOUNDED, softness, system)


@kernel
def conclude(mover: int, size: int, linear: int, system: Array, constants: Array, parameters: Array) -> None:
    """Solve a system in place of the parameters at which it was built."""
    step, start = scratch(0.0, size), scratch(0.0, len(parameters))
    for index in range(len(parameters)):
        start[index] = parameters[index]
    if linear:
        call_least_eigenvector(linear, system, start)  # the zero step then lands on a valid model: F of rank 2, say
    else:
        solve_damped(system, 0.0, scratch(0.0, size + 1, size + 1), step)
    call_move(mover, start, constants, step, parameters)


@kernel
def fit_rows(
    function: int, mover: int, size: int, linear: int, reframe: int, parameters: Array, constants: Array,
    table: Array, rows: Array, near: Array, weighted: bool,
) -> None:  # fmt: skip
    """Least squares, in place. `near` is room for the rows."""
    _copy_rows(table, rows, near)
    if not linear:
        operations.minimize(function, mover, parameters, constants, near, len(rows), UNBOUNDED, 0.0, _STEPS, size)
        return
    # An algebraic fit is biased unless these very rows are centred and scaled (Hartley 1997).
    frames, system = scratch(0.0, 2, len(table) + 1), scratch(0.0, size * (size + 1) // 2)
    _normalize(near, len(rows), frames[0], frames[1])
    _call_reframe(reframe, parameters, frames[1])
    call_linearize(function, parameters, constants, near, len(rows), UNBOUNDED, 1.0 if weighted else 0.0, system)
    conclude(mover, size, linear, system, constants, parameters)
    _call_reframe(reframe, parameters, frames[0])
    rescale(parameters)


@inline
def _normalize(table: Array, rows: int, frame: Array, inverse: Array) -> None:
    """Centre the columns and give them one scale; note that frame and its inverse."""
    squares = splat(table, 0)
    for column in range(len(table)):
        sums = splat(table, 0)
        for start in range(0, rows, WIDTH):
            values = load(table[column], start)
            sums += where(values == values, values, 0)
        frame[column] = total(sums) / rows
        for start in range(0, rows, WIDTH):
            gaps = load(table[column], start) - frame[column]
            squares += maximum(gaps * gaps, 0)
    frame[-1] = math.sqrt(total(squares) / (rows * len(table)))
    inverse[-1] = 1 / frame[-1]
    for column in range(len(table)):
        inverse[column] = -frame[column] * inverse[-1]
        for start in range(0, rows, WIDTH):
            store(table[column], start, (load(table[column], start) - frame[column]) * inverse[-1])


@inline
def _copy_rows(table: Array, rows: Array, near: Array) -> None:
    for column in range(len(table)):
        source, target = table[column], near[column]
        store(target, max(len(rows) - 1, 0) & -WIDTH, splat(table, np.nan))
        for index in range(len(rows)):
            target[np.uint64(index)] = source[np.uint64(rows[index])]
