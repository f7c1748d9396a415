"""Chance, for matches: the same points, paired wrongly. Keypoints that cluster then raise the bar."""

import numpy as np

from consensac.engine.crowds import mean_vote
from consensac.engine.peaks import LEEWAY
from consensac.engine.problem import ROWS, Problem
from consensac.numerics.arena import empty, first
from consensac.numerics.lanes import WIDEST
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import CoarseTable, Floats, Squares

_NEAREST = 8  # wrong pairings give their density to within a third


@routine
def null_of_pairings(problem: Problem, parameters: Floats, threshold: float, thorough: bool) -> tuple[float, float]:
    """The radius within which an even spread is as dense as wrong pairings are near the model; and an inlier's votes.

    Unless `thorough`, the radius is only a lower bound. The true pairings' squares are left in `problem.buffer`.
    """
    rows = problem.count
    count = min(_NEAREST * min(max(rows, ROWS // 2), 8 * ROWS) if thorough else ROWS // 2, rows * (rows - 1))
    wrong = _paired_wrongly(problem, count)
    squares = empty(problem.arena, np.float32, wrong.shape[1])
    hits = problem.kind.measure(parameters, problem.constants, wrong, 0, len(squares), threshold, squares)[1]
    if thorough:
        null = _densest(problem, first(squares, count), threshold)
    else:  # as if they all were much nearer, and a few more
        null = threshold / LEEWAY * (count / (hits + _NEAREST / LEEWAY)) ** (1 / problem.kind.dimension)
    return min(null, LEEWAY * problem.dataset.spread), mean_vote(problem, parameters, threshold)


@in_python
def _densest(problem: Problem, squares: Squares, threshold: float) -> float:
    """The null radius where wrong pairings are densest, at any distance that holds enough of them."""
    ranks = np.arange(nearest := min(_NEAREST, len(squares) // 2), len(squares))
    radii = np.maximum(np.sqrt(np.sort(squares)[nearest:]), threshold / LEEWAY)
    return float((radii * (len(squares) / (ranks + np.sqrt(ranks))) ** (1 / problem.kind.dimension)).min())


@routine
def _paired_wrongly(problem: Problem, pairings: int) -> CoarseTable:
    """Each row's first side with the next row's second, then with the one after that, and so on."""
    table, rows, split = problem.coarse, problem.count, problem.dataset.layout[1, 0]
    wrong = empty(problem.arena, np.float32, len(table), (pairings + WIDEST - 1) & -WIDEST)
    for column in range(len(table)):
        source, target = table[column], wrong[column]
        for start in range(0, pairings, rows):
            shift = 0 if column < split else start // rows + 1
            count = min(rows, pairings - start)
            for row in range(min(count, rows - shift)):
                target[np.uint64(start + row)] = source[np.uint64(row + shift)]
            for row in range(rows - shift, count):
                target[np.uint64(start + row)] = source[np.uint64(row + shift - rows)]
        for place in range(pairings, len(target)):
            target[place] = np.nan
    # Where a point is given twice, this pairing is no wrong one.
    for start in range(0, pairings, rows):
        shift = start // rows + 1
        for row in range(min(rows, pairings - start)):
            own, other = np.uint64(row), np.uint64(row + shift - (rows if row + shift >= rows else 0))
            for side in range(0, split + 1, split):
                column, following = np.uint64(side), np.uint64(side + 1)
                if table[column, own] == table[column, other] and table[following, own] == table[following, other]:
                    wrong[0, start + row] = np.nan
    return wrong
