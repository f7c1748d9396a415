"""What fills a `Problem`'s slots where the model is compiled."""

import math

import numpy as np

from consensac.engine.dataset import Frame
from consensac.engine.problem import Candidate, Hypotheses, LaneTable, Problem
from consensac.numerics.arena import copy, empty, first, new
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, WIDTH, bits, maximum, splat, sqrt, where
from consensac.numerics.least_squares import levenberg_marquardt, solve_damped
from consensac.numerics.memory import append_where, load, numbers, scratch, store
from consensac.numerics.records import code_of
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import ConstantTable, Floats, RowTable, Table

_RUN = 16 * WIDEST  # rows measured at a time while gathering
_ROWS_EACH = 8  # however few inliers a stage is allowed, there must be so many samples' worth


@routine
def solve(problem: Problem, samples: RowTable) -> Hypotheses:
    """Solve the samples across lanes, and pack the solutions that exist."""
    kind, hypotheses, zero = problem.kind, _room_for(problem, len(samples)), splat(problem.fine, 0)
    parameters, origins, size, found = hypotheses.room, hypotheses.origin_room, kind.size, 0
    sample, solutions = scratch(zero, kind.sample_size, kind.columns), scratch(zero, kind.max_solutions, size)
    outputs, exist, listed = (
        numbers(solutions),
        scratch(0, kind.max_solutions),
        scratch(0, WIDTH * kind.max_solutions + 1),
    )
    for begin in range(0, len(samples), WIDTH):
        used, count = min(WIDTH, len(samples) - begin), 0
        _fill_lanes(problem.fine, samples, begin, used, sample)
        written = kind.solve(sample, problem.constants, solutions)
        for solution in range(written):
            magnitude = zero
            for index in range(size):
                magnitude += abs(solutions[np.uint64(solution), np.uint64(index)])
            exist[solution] = bits(magnitude < np.inf)
        # Which ones exist cannot be foreseen, so they are listed without a branch.
        for lane in range(used):
            for solution in range(written):
                listed[np.uint64(count)] = solution * size * WIDTH + lane
                count += exist[np.uint64(solution)] >> lane & 1
        for entry in first(listed, count):
            start, place, target = entry // WIDTH, np.uint64(entry % WIDTH), parameters[np.uint64(found)]
            for index in range(size):
                target[np.uint64(index)] = outputs[np.uint64(start + index), place]
            origins[np.uint64(found)] = begin + entry % WIDTH
            found += not problem.constrained or problem.admits(target)
    hypotheses.parameters, hypotheses.origins = first(parameters, found), first(origins, found)
    return hypotheses


@inline
def _fill_lanes(table: Table, samples: RowTable, begin: int, used: int, sample: LaneTable) -> None:
    inputs, (size, columns) = numbers(sample), sample.shape
    for member in range(size):
        for column in range(columns):
            source, target = table[np.uint64(column)], inputs[np.uint64(member * columns + column)]
            for lane in range(WIDTH):
                target[lane] = source[np.uint64(samples[np.uint64(begin + min(lane, used - 1)), np.uint64(member)])]


@routine
def _room_for(problem: Problem, samples: int) -> Hypotheses:
    hypotheses, most = problem.hypotheses or new(problem.arena, Hypotheses), samples * problem.kind.max_solutions
    if len(hypotheses.room) < most:
        most = max(most, 2 * len(hypotheses.room))
        hypotheses.room = empty(problem.arena, np.float64, most, problem.kind.size)
        hypotheses.origin_room = empty(problem.arena, np.int64, most)
    problem.hypotheses, hypotheses.constants = hypotheses, problem.constants
    return hypotheses


@routine
def pick(problem: Problem, hypotheses: Hypotheses, index: int) -> Floats:
    return copy(problem.arena, hypotheses.parameters[index])


@routine
def measure(problem: Problem, parameters: Floats, threshold: float) -> tuple[float, int]:
    squares = problem.buffer
    gain, inliers = problem.kind.measure(
        parameters, problem.constants, problem.coarse, 0, len(squares), threshold, squares
    )
    return gain, int(inliers)


@routine
def measure_finely(problem: Problem, parameters: Floats, everything: bool, unit: float, out: Floats) -> None:
    table = problem.dataset.table if everything else problem.fine
    for start in range(0, len(out), _RUN):
        stop = min(start + _RUN, len(out))
        problem.kind.measure_fine(parameters, problem.constants, table, start, stop, 1.0, out)
        for row in range(start, stop if unit else start, WIDTH):
            store(out, row, sqrt(load(out, row)) * unit)


@routine
def descend(
    problem: Problem, parameters: Floats, table: Table, rows: int, threshold: float, softness: float, steps: int
) -> bool:
    """Levenberg-Marquardt on a table's first rows, in place. Says whether it converged."""
    kind, loss = problem.kind, (threshold, softness)
    linearize = code_of(kind.linearize_symmetric) if problem.symmetric else code_of(kind.linearize)
    functions = linearize, code_of(kind.move)
    return levenberg_marquardt(functions, parameters, problem.constants, table, rows, loss, steps, kind.step_size)


@routine
def minimize(
    problem: Problem, parameters: Floats, threshold: float, softness: float, steps: int, everything: bool = False
) -> Floats:
    table, moved = problem.dataset.table if everything else problem.fine, copy(problem.arena, parameters)
    descend(problem, moved, table, table.shape[1], threshold, softness, steps)
    return moved


@routine
def refine(problem: Problem, parameters: Floats, stages: ConstantTable, threshold: float) -> Candidate:
    refined, size = copy(problem.arena, parameters), problem.kind.sample_size
    settled = -1  # the size of the inlier set on which the last stage converged
    for stage in range(len(stages)):
        radius, limit = threshold * stages[stage, 0], int(min(stages[stage, 3], len(problem.buffer)))
        limit = max(limit, _ROWS_EACH * size)
        count = _choose(problem, refined, radius, limit)
        if count < size:
            break
        if count != settled or count >= limit:
            copy_chosen(problem, count)
            converged = descend(problem, refined, problem.near, count, radius, stages[stage, 1], int(stages[stage, 2]))
            settled = count if converged else -1
    gain, inliers = problem.measure(refined, threshold)
    return new(problem.arena, Candidate, refined, gain, inliers)


@routine
def _choose(problem: Problem, parameters: Floats, radius: float, limit: int) -> int:
    """List at most so many rows within the radius in `problem.chosen`, and count them."""
    squares, count = problem.buffer, 0
    for start in range(0, len(squares), _RUN):
        stop = min(start + _RUN, len(squares))
        problem.kind.measure(parameters, problem.constants, problem.coarse, start, stop, radius, squares)
        for row in range(start, stop, WIDEST):
            count = append_where(problem.chosen, count, row, load(squares, row) <= radius * radius)
        if count >= limit:
            return limit
    return count


@routine
def copy_chosen(problem: Problem, count: int) -> None:
    """To `problem.near`."""
    chosen = problem.chosen
    for column in range(len(problem.fine)):
        source, target = problem.fine[column], problem.near[column]
        if count:
            store(target, (count - 1) & -WIDTH, splat(target, np.nan))
        for index in range(count):
            target[np.uint64(index)] = source[np.uint32(chosen[np.uint64(index)])]


@routine
def leverages(problem: Problem, parameters: Floats, threshold: float, fitted: Problem) -> Table:
    kind, constants, size, probe = problem.kind, problem.constants, problem.kind.step_size, threshold / 30
    system, factor = scratch(0.0, (size + 1) * (size + 2) // 2), scratch(0.0, size + 1, size + 1)
    step, moved = scratch(0.0, size), scratch(0.0, len(parameters))
    result = empty(problem.arena, np.float64, 2, len(problem.buffer))
    residuals, sums, shifted = result[0], result[1], problem.near[0]
    kind.linearize(parameters, constants, fitted.fine, fitted.fine.shape[1], threshold, 0.0, system)
    kind.move(parameters, constants, step, moved)
    solve_damped(system, 0.0, factor, step)
    problem.measure_finely(moved, False, 0.0, residuals)
    for row in range(0, len(sums), WIDTH):
        store(sums, row, splat(sums, 0))
    # The columns of L^-T D^-1/2 are independent steps of one deviation. Along each, a square's second difference
    # is twice the squared slope, and those add up.
    for turn in range(2 * size):
        for j in range(size - 1, -1, -1):
            step[j] = (probe if turn % 2 else -probe) * math.sqrt(factor[j, j]) if j == turn // 2 else 0.0
            for i in range(j + 1, size):
                step[j] -= factor[i, j] * step[i]
        kind.move(parameters, constants, step, moved)
        problem.measure_finely(moved, False, 0.0, shifted)
        for row in range(0, len(sums), WIDTH):
            store(sums, row, load(sums, row) + (load(shifted, row) - load(residuals, row)))
    for row in range(0, len(sums), WIDTH):
        variance = load(sums, row) * (0.5 / (probe * probe * kind.dimension))
        store(sums, row, where(variance < np.inf, maximum(variance, 0), 0))
        store(residuals, row, sqrt(load(residuals, row)))
    return result


@routine
def apart(problem: Problem, one: Floats, other: Floats, distance: float) -> bool:
    gap = opposite = 0.0
    for index in range(len(one)):
        gap, opposite = gap + (one[index] - other[index]) ** 2, opposite + (one[index] + other[index]) ** 2
    if problem.kind.linear:  # homogeneous parameters have no sign
        gap = min(gap, opposite)
    # Most are one model twice, and need not be exported.
    return not gap < (distance / 2) ** 2 and _difference(problem, one, other) > distance


@in_python
def _difference(problem: Problem, one: Floats, other: Floats) -> float:
    model, columns = problem.dataset.model, problem.kind.columns
    frame = Frame(np.zeros(columns), np.ones(columns))
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(model.difference(model.export(one, frame), model.export(other, frame))))
