"""Levenberg-Marquardt: the one optimizer behind every refinement."""

import math

import numpy as np
from numba import types

from consensac.numerics.calls import caller
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array, scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

NUMBERS = types.float64[::1]

# (parameters, constants, table, rows, threshold, softness, system) -> cost.
# The system is the packed lower triangle of the weighted sum of v v', where v is a Jacobian row and its residual.
LINEARIZE = types.float64(NUMBERS, NUMBERS, types.float64[:, ::1], types.intp, types.float64, types.float64, NUMBERS)
# (parameters, constants, step, moved)
MOVE = types.void(NUMBERS, NUMBERS, NUMBERS, NUMBERS)

call_linearize = caller(LINEARIZE)
call_move = caller(MOVE)

_NEGLIGIBLE = 0.05  # a decrease in cost, over one row's share: the step is far inside the uncertainty
_LEAST_DAMPING = 1e-12  # keeps a rank-deficient system solvable, and slows no sound one


@routine
def levenberg_marquardt(
    functions: tuple[int, int],
    parameters: Floats,
    constants: Floats,
    table: Table,
    rows: int,
    loss: tuple[float, float],
    steps: int,
    size: int,
) -> bool:
    """Improve the parameters in place, by at most `steps` steps, and say whether that was enough.

    The last step is taken on trust: checking it would double the cost of the usual single step.
    `functions` are the addresses of `LINEARIZE` and `MOVE`, `loss` is a threshold and a softness,
    and `size` is the length of a step.
    """
    systems, factor = scratch(0.0, 2, (size + 1) * (size + 2) // 2), scratch(0.0, size + 1, size + 1)
    step, accepted = scratch(0.0, size), scratch(0.0, len(parameters))
    lowest, damping, current = math.inf, _LEAST_DAMPING, 0
    for _ in range(steps):
        cost = call_linearize(functions[0], parameters, constants, table, rows, loss[0], loss[1], systems[1 - current])
        if cost <= lowest:
            lowest, damping, current = cost, max(0.03 * damping, _LEAST_DAMPING), 1 - current
            for index in range(len(parameters)):
                accepted[index] = parameters[index]
        else:
            damping = max(100 * damping, 1e-6)
        decrease = solve_damped(systems[current], damping, factor, step)
        call_move(functions[1], accepted, constants, step, parameters)
        if not decrease * rows > _NEGLIGIBLE * systems[current, -1]:
            return True
    return False


@routine
def solve_damped(system: Floats, damping: float, factor: Table, step: Floats) -> float:
    """Solve the normal equations, and return the decrease in cost that the step promises."""
    size, decrease = len(step), 0.0
    # The gradient is the triangle's last row, so the factorization also does the forward substitution.
    factorize(system, size, size + 1, damping, _LEAST_DAMPING, factor)
    for j in range(size - 1, -1, -1):
        entry = -factor[size, j]
        decrease -= entry * factor[j, size]
        for i in range(j + 1, size):
            entry -= factor[i, j] * step[i]
        step[j] = entry
    return decrease


@routine
def inverse_trace(system: Floats, size: int, start: int) -> float:
    """The sum of the diagonal of the normal matrix's inverse, from `start` on: those parameters' variances."""
    factor, column, trace = scratch(0.0, size, size), scratch(0.0, size), 0.0
    factorize(system, size, size, 0.0, 1e-15, factor)
    for j in range(start, size):
        for i in range(j, size):
            column[i] = i == j
            for k in range(j, i):
                column[i] -= factor[i, k] * column[k]
            trace += column[i] * column[i] * factor[i, i]
    return trace


@inline
def factorize(packed: Array, size: int, rows: int, shift: float, floor: float, factor: Array) -> None:
    """L D L' of a packed triangle's first `size` columns: L below the diagonal, 1 / D on it, and (L D)' above.

    The `shift` that is added to the diagonal, and the least pivot, are shares of the trace.
    """
    trace = 1e-100
    for i in range(size):
        trace += packed[i * (i + 3) // 2]
    for j in range(size):
        for i in range(j, rows):
            entry, row, column = packed[np.uint64((i * (i + 1) >> 1) + j)], np.uint64(i), np.uint64(j)
            for k in range(column):
                entry -= factor[row, k] * factor[k, column]
            if i == j:
                factor[row, row] = 1 / max(entry + shift * trace, floor * trace)
            else:
                factor[column, row], factor[row, column] = entry, entry * factor[column, column]
