"""Levenberg-Marquardt: the one optimizer behind every refinement."""

import math

from numba import types

from consensac.numerics.calls import caller
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array, scratch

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


@inline
def levenberg_marquardt(
    functions: tuple[int, int],
    parameters: Array,
    constants: Array,
    table: Array,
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


@inline
def solve_damped(system: Array, damping: float, factor: Array, step: Array) -> float:
    """Solve the normal equations by LDL', and return the decrease in cost that the step promises."""
    size = len(step)
    trace = 1e-300
    for i in range(size):
        trace += system[i * (i + 3) // 2]
    # The gradient is the triangle's last row, so the factorization also does the forward substitution.
    decrease = 0.0
    for j in range(size):
        for i in range(j, size + 1):
            entry = system[i * (i + 1) // 2 + j]
            for k in range(j):
                entry -= factor[i, k] * factor[k, j]
            if i == j:
                factor[j, j] = 1 / max(entry + damping * trace, _LEAST_DAMPING * trace)
            else:
                factor[j, i], factor[i, j] = entry, entry * factor[j, j]
        decrease += factor[j, size] * factor[size, j]
    for j in range(size - 1, -1, -1):
        entry = -factor[size, j]
        for i in range(j + 1, size):
            entry -= factor[i, j] * step[i]
        step[j] = entry
    return decrease
