"""Inliers that fit only because the model bent to them.

A wrong match can land anywhere along its epipolar line. Far along, it has the leverage to pull the model onto itself.
"""

import math

import numpy as np

from consensac.engine.callbacks import call_measure, callbacks_for
from consensac.engine.problem import Parameters, Problem
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDEST
from consensac.numerics.least_squares import call_linearize, call_move, solve_damped
from consensac.numerics.memory import Array, load, scratch, store

_PROMINENT = 4.0  # times the mean leverage: a few such rows are dropped if chance explains their number
_NOTABLE = 0.2  # below this leverage a row cannot bend the model much
_UNCONFIRMED = 0.7  # above this, the other rows say too little about it
_DEVIATIONS = 3.0  # of the studentized residual


def without_levers(problem: Problem, parameters: Parameters, threshold: float) -> Array | None:
    """The rows without such inliers, or None if there are none. The residual must be one-dimensional."""
    formulas = problem.model.formulas
    callbacks, work = callbacks_for(formulas), np.empty((2, len(problem.buffer)), np.float32)
    found = _mark_levers(
        callbacks.measure, callbacks.linearize, callbacks.move, parameters, problem.constants, problem.coarse,
        problem.fine, problem.buffer, work, threshold, formulas.step_size, problem.model.freedom,
    )  # fmt: skip
    return (work[0, : problem.count] >= 0).nonzero()[0] if found else None


@kernel
def _mark_levers(
    measurer: int, linearizer: int, mover: int, parameters: Array, constants: Array, coarse: Array, fine: Array,
    squares: Array, work: Array, threshold: float, size: int, freedom: int,
) -> int:  # fmt: skip
    """Set `work[0]` to -1 for a lever and 0 for the other rows; count the levers."""
    system, factor = scratch(0.0, (size + 1) * (size + 2) // 2), scratch(0.0, size + 1, size + 1)
    step, moved = scratch(0.0, size), scratch(0.0, len(parameters))
    _, inliers = call_measure(measurer, parameters, constants, coarse, 0, len(squares), threshold, squares)
    call_linearize(linearizer, parameters, constants, fine, len(squares), threshold, 0.0, system)
    variance = system[-1] / (inliers - freedom)
    if not (inliers > 3 * freedom and variance > 1e-11):
        return 0
    solve_damped(system, 0.0, factor, step)
    leverages, shifted = work[0], work[1]
    for row in range(len(squares)):
        leverages[row] = -size * squares[row] / variance
    # The columns of L^-T D^-1/2 are independent steps of one deviation. Along each, a square's second difference
    # is twice the squared slope, and those sum to the leverage.
    for axis in range(size):
        for j in range(size - 1, -1, -1):
            step[j] = math.sqrt(variance * factor[j, j]) if j == axis else 0.0
            for i in range(j + 1, size):
                step[j] -= factor[i, j] * step[i]
        for _ in range(2):
            call_move(mover, parameters, constants, step, moved)
            call_measure(measurer, moved, constants, coarse, 0, len(squares), threshold, shifted)
            for row in range(0, len(squares), WIDEST):
                store(leverages, row, load(leverages, row) + load(shifted, row) * (0.5 / variance))
            for j in range(size):
                step[j] = -step[j]
    # Wrong matches are about evenly dense across the epipolar line, so those beyond it say how many are on it.
    outlying, nearby, prominent = _PROMINENT * freedom / inliers, 0, 0
    for row in range(len(squares)):
        nearby += 25 * threshold**2 < squares[row] <= 625 * threshold**2
        prominent += squares[row] <= threshold**2 and outlying < leverages[row] < np.inf
    expected = nearby / 20
    trusted = outlying if prominent <= expected + 3 * math.sqrt(expected) else np.inf
    found = 0
    for row in range(len(squares)):
        leverage = leverages[row]
        misfit = leverage > _NOTABLE and squares[row] > _DEVIATIONS**2 * variance * (1 - leverage)
        lever = squares[row] <= threshold**2 and (misfit or leverage > min(trusted, _UNCONFIRMED)) and leverage < np.inf
        leverages[row], found = -1.0 if lever else 0.0, found + lever
    return found
