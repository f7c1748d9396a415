"""The kernels behind `Problem`. Each reaches the model through the addresses in its first arguments."""

import math

import numpy as np

from consensac.engine.callbacks import call_measure, call_measure_fine, call_solve
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, WIDTH, bits, lowest_bit, maximum, splat, sqrt, where
from consensac.numerics.least_squares import call_linearize, call_move, levenberg_marquardt, solve_damped
from consensac.numerics.memory import Array, load, numbers, scratch, store

_RUN = 16 * WIDEST  # rows measured at a time while gathering


@kernel
def solve(solver: int, constants: Array, table: Array, samples: Array, parameters: Array, origins: Array) -> int:
    """Solve the samples across lanes, and pack the solutions that exist."""
    count, sample_size = samples.shape
    columns, size, found = len(table), parameters.shape[1], 0
    sample = scratch(splat(table, 0), sample_size, columns)
    solutions = scratch(splat(table, 0), len(parameters) // max(count, 1), size)
    inputs, outputs = numbers(sample), numbers(solutions)
    for first in range(0, count, WIDTH):
        used = min(WIDTH, count - first)
        for lane in range(used):
            for member in range(sample_size):
                row = np.uint64(samples[first + lane, member])
                for column in range(columns):
                    inputs[member * columns + column, lane] = table[column, row]
        written = call_solve(solver, sample, constants, solutions)
        for lane in range(used):
            for start in range(0, written * size, size):
                if abs(outputs[start, lane]) < np.inf:
                    magnitude = 0.0
                    for index in range(size):
                        parameters[found, index] = outputs[start + index, lane]
                        magnitude += abs(outputs[start + index, lane])
                    origins[found] = first + lane
                    found += magnitude < np.inf
    return found


@kernel
def measure(
    measurer: int, parameters: Array, constants: Array, table: Array, threshold: float, squares: Array
) -> tuple[float, int]:
    gain, inliers = call_measure(measurer, parameters, constants, table, 0, len(squares), threshold, squares)
    return gain, int(inliers)


@kernel
def measure_fine(measurer: int, parameters: Array, constants: Array, table: Array, unit: float, out: Array) -> None:
    """Write distances in this unit or, if it is zero, their squares as they are."""
    for start in range(0, len(out), _RUN):
        stop = min(start + _RUN, len(out))
        call_measure_fine(measurer, parameters, constants, table, start, stop, 1.0, out)
        for row in range(start, stop if unit else start, WIDTH):
            store(out, row, sqrt(load(out, row)) * unit)


@kernel
def linearize(
    linearizer: int, parameters: Array, constants: Array, table: Array, threshold: float, softness: float, system: Array
) -> None:
    call_linearize(linearizer, parameters, constants, table, table.shape[1], threshold, softness, system)


@kernel
def move(mover: int, parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    call_move(mover, parameters, constants, step, moved)


@kernel
def minimize(
    linearizer: int, mover: int, parameters: Array, constants: Array, table: Array, rows: int,
    threshold: float, softness: float, steps: int, step_size: int,
) -> bool:  # fmt: skip
    functions, loss = (linearizer, mover), (threshold, softness)
    return levenberg_marquardt(functions, parameters, constants, table, rows, loss, steps, step_size)


@kernel
def refine(
    measurer: int, linearizer: int, mover: int, parameters: Array, constants: Array, coarse: Array, fine: Array,
    squares: Array, near: Array, stages: Array, threshold: float, step_size: int, sample_size: int,
) -> tuple[float, int]:  # fmt: skip
    settled = -1  # the size of the inlier set on which the last stage converged
    for stage in range(len(stages)):
        radius, softness = threshold * stages[stage, 0], stages[stage, 1]
        steps, limit = int(stages[stage, 2]), int(min(stages[stage, 3], len(squares)))
        count, start = 0, 0
        while start < len(squares) and count < limit:
            stop = min(start + _RUN, len(squares))
            call_measure(measurer, parameters, constants, coarse, start, stop, radius, squares)
            count, start = _gather(fine, squares, start, stop, radius, near, count, limit), stop
        if count < sample_size:
            break
        if count == settled and count < limit:
            continue
        for row in range(count, count + -count % WIDTH):
            for column in range(len(near)):
                near[column, row] = np.nan
        converged = minimize(linearizer, mover, parameters, constants, near, count, radius, softness, steps, step_size)
        settled = count if converged else -1
    return measure(measurer, parameters, constants, coarse, threshold, squares)


@kernel
def leverages(
    measurer: int, linearizer: int, mover: int, parameters: Array, constants: Array, fitted: Array, table: Array,
    threshold: float, size: int, work: Array,
) -> None:  # fmt: skip
    """Fill `work[0]` with the table's residuals, and `work[1]` with their variances under a fit to other rows."""
    system, factor = scratch(0.0, (size + 1) * (size + 2) // 2), scratch(0.0, size + 1, size + 1)
    step, moved = scratch(0.0, size), scratch(0.0, len(parameters))
    residuals, sums, shifted, probe = work[0], work[1], work[2], threshold / 30
    call_linearize(linearizer, parameters, constants, fitted, fitted.shape[1], threshold, 0.0, system)
    solve_damped(system, 0.0, factor, step)
    call_move(mover, parameters, constants, scratch(0.0, size), moved)
    measure_fine(measurer, moved, constants, table, 0.0, residuals)
    sums[:] = 0.0
    # The columns of L^-T D^-1/2 are independent steps of one deviation. Along each, a square's second difference
    # is twice the squared slope, and those add up.
    for axis in range(size):
        for sign in -probe, probe:
            for j in range(size - 1, -1, -1):
                step[j] = sign * math.sqrt(factor[j, j]) if j == axis else 0.0
                for i in range(j + 1, size):
                    step[j] -= factor[i, j] * step[i]
            call_move(mover, parameters, constants, step, moved)
            measure_fine(measurer, moved, constants, table, 0.0, shifted)
            for row in range(0, len(sums), WIDTH):
                store(sums, row, load(sums, row) + (load(shifted, row) - load(residuals, row)))
    for row in range(0, len(sums), WIDTH):
        variance = load(sums, row) * (0.5 / probe**2)
        store(sums, row, where(variance < np.inf, maximum(variance, 0), 0))
        store(residuals, row, sqrt(load(residuals, row)))


@inline
def _gather(
    table: Array, squares: Array, start: int, stop: int, radius: float, near: Array, count: int, limit: int
) -> int:
    for first in range(start, stop, WIDEST):
        within = bits(load(squares, first) <= radius * radius)
        while within and count < limit:
            row = np.uint64(first + lowest_bit(within))
            for column in range(len(table)):
                near[column, np.uint64(count)] = table[column, row]
            within, count = within & (within - 1), count + 1
    return count
