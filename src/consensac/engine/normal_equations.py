"""Plain least squares on chosen rows: linear where the model has linear equations, else by Gauss-Newton."""

import math

import numpy as np

from consensac.engine.operations import copy_chosen, descend
from consensac.engine.problem import Problem
from consensac.numerics.algebra import rescale
from consensac.numerics.arena import copy, first
from consensac.numerics.lanes import WIDTH, maximum, splat, total, where
from consensac.numerics.least_squares import solve_damped
from consensac.numerics.memory import Array, load, scratch, store
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Rows, Table

UNBOUNDED = 1e100  # a threshold that leaves out no row with a finite residual
_STEPS = 4  # of Levenberg-Marquardt, from a model that is close already


@routine
def entries_of(problem: Problem) -> int:
    """The length of a packed system."""
    side = problem.kind.step_size + (not problem.kind.linear)
    return side * (side + 1) // 2


@routine
def fewest_rows(problem: Problem) -> int:
    """That determine a fit."""
    kind = problem.kind
    return (kind.size + kind.dimension - 2) // kind.dimension if kind.linear else kind.sample_size + (not kind.compiled)


def system_of(problem: Problem, parameters: Array, rows: Array) -> Array:
    """The rows' packed moment matrix, or their normal equations at these parameters. Both add up over rows."""
    system = np.empty(entries_of(problem))
    accumulate(problem, parameters, rows, False, system)
    return system


def solution_of(problem: Problem, parameters: Array, system: Array) -> Array:
    """The model that solves a system which was built at these parameters."""
    solved = parameters.copy()
    solve_system(problem, system, solved)
    return solved


@routine
def accumulate(problem: Problem, parameters: Floats, rows: Rows, weighted: bool, system: Floats) -> None:
    _copy_rows(problem, rows)
    if problem.kind.linear:
        problem.kind.moments(parameters, problem.constants, problem.near, len(rows), UNBOUNDED, weighted, system)
    else:
        problem.kind.linearize(parameters, problem.constants, problem.near, len(rows), UNBOUNDED, 0.0, system)


@routine
def solve_system(problem: Problem, system: Floats, parameters: Floats) -> None:
    """In place of the parameters at which it was built."""
    kind = problem.kind
    step, start = scratch(0.0, kind.step_size), scratch(0.0, len(parameters))
    for index in range(len(parameters)):
        start[index] = parameters[index]
    if kind.linear:
        kind.least_eigenvector(system, start)  # the zero step then lands on a valid model: F of rank 2, say
    else:
        solve_damped(system, 0.0, scratch(0.0, len(step) + 1, len(step) + 1), step)
    kind.move(start, problem.constants, step, parameters)


@routine
def fit(problem: Problem, parameters: Floats, rows: Rows, weighted: bool) -> Floats:
    kind, near, fitted = problem.kind, problem.near, copy(problem.arena, parameters)
    _copy_rows(problem, rows)
    if kind.linear:
        # An algebraic fit is biased unless these very rows are centred and scaled (Hartley 1997).
        frames, system = scratch(0.0, 2, len(near) + 1), scratch(0.0, entries_of(problem))
        _normalize(near, len(rows), frames[0], frames[1])
        kind.reframe(fitted, frames[1])
        kind.moments(fitted, problem.constants, near, len(rows), UNBOUNDED, weighted, system)
        solve_system(problem, system, fitted)
        kind.reframe(fitted, frames[0])
        rescale(fitted)
    else:
        descend(problem, fitted, near, len(rows), UNBOUNDED, 0.0, _STEPS)
    return fitted if abs(fitted[0]) < np.inf else first(fitted, 0)


@routine
def _normalize(table: Table, rows: int, frame: Floats, inverse: Floats) -> None:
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


@routine
def _copy_rows(problem: Problem, rows: Rows) -> None:
    """To `problem.near`."""
    for index in range(len(rows)):
        problem.chosen[index] = rows[index]
    copy_chosen(problem, len(rows))
