"""Chance, for matches: the same points, paired wrongly. Keypoints that cluster then raise the bar."""

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.crowds import votes
from consensac.engine.peaks import LEEWAY
from consensac.engine.problem import ROWS, Parameters, Problem
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, padded

_NEAREST = 8  # wrong pairings give their density to within a third


def null_of_pairings(problem: Problem, parameters: Parameters, threshold: float, thorough: bool) -> tuple[float, float]:
    """The radius within which an even spread is as dense as wrong pairings are near the model; and an inlier's votes.

    Unless `thorough`, the radius is only a lower bound. The true pairings' squares are left in `problem.buffer`.
    """
    rows = problem.count
    count = min(_NEAREST * min(max(rows, ROWS // 2), 8 * ROWS) if thorough else ROWS // 2, rows * (rows - 1))
    table, split = np.empty((len(problem.coarse) + 1, padded(count)), np.float32), problem.model.sides[0].width
    hits = _measure_wrong(*problem.measurer(), parameters, problem.coarse, rows, split, threshold, count, table)
    power = 1 / problem.model.residual_dimension
    if thorough:  # the densest that they are, at any radius that holds enough of them
        ranks = np.arange(first := min(_NEAREST, count // 2), count)
        radii = np.maximum(np.sqrt(np.sort(table[-1, :count])[first:]), threshold / LEEWAY)
        null = float((radii * (count / (ranks + np.sqrt(ranks))) ** power).min())
    else:  # as if they all were much nearer, and a few more
        null = threshold / LEEWAY * (count / (hits + _NEAREST / LEEWAY)) ** power
    return min(null, LEEWAY * problem.dataset.spread), votes(problem, parameters, threshold)


@kernel
def _measure_wrong(
    measurer: int, constants: Array, parameters: Array, table: Array, rows: int, split: int,
    radius: float, pairings: int, wrong: Array,
) -> float:  # fmt: skip
    """Count the wrong pairings within the radius. Their squares end in `wrong[-1]`."""
    for start in range(0, pairings, rows):
        shift = start // rows + 1
        for row in range(min(rows, pairings - start)):
            place, own, other = (
                np.uint64(start + row),
                np.uint64(row),
                np.uint64(row + shift - rows * (row + shift >= rows)),
            )
            for column in range(len(table)):
                wrong[column, place] = table[column, own if column < split else other]
            for side in 0, split:  # where a point is given twice, this pairing is no wrong one
                if table[side, own] == table[side, other] and table[side + 1, own] == table[side + 1, other]:
                    wrong[0, place] = np.nan
    wrong[0, pairings:], wrong[1:, pairings:] = np.nan, 0
    return call_measure(measurer, parameters, constants, wrong, 0, wrong.shape[1], radius, wrong[-1])[1]
