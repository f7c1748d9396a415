"""Chance, for matches: the same points, paired wrongly. Keypoints that cluster then raise the bar."""

import math

import numpy as np

from consensac.engine.crowds import mean_vote
from consensac.engine.peaks import LEEWAY, rings_of
from consensac.engine.problem import ROWS, Problem
from consensac.numerics.arena import empty, first
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import head
from consensac.numerics.routines import routine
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


@routine
def _densest(problem: Problem, squares: Squares, threshold: float) -> float:
    """The null radius where wrong pairings are densest, at any distance that holds enough of them."""
    rings, null = rings_of(problem.arena, squares, threshold / LEEWAY), np.inf
    for ring in first(rings, len(rings) - 1):
        rows, _, _, largest = head(ring, 4)
        if rows > min(_NEAREST, len(squares) // 2):
            share = (rows + math.sqrt(rows)) / len(squares)
            null = min(null, max(math.sqrt(largest), threshold / LEEWAY) / share ** (1 / problem.kind.dimension))
    return null


@routine
def _paired_wrongly(problem: Problem, pairings: int) -> CoarseTable:
    """Each row's first side with the next row's second and the reverse; then with the one after that, and so on."""
    table, split, start = problem.coarse, problem.dataset.layout[1, 0], 0
    wrong = empty(problem.arena, np.float32, len(table), (pairings + WIDEST - 1) & -WIDEST)
    for turn in range(2, 2 * problem.count):
        count = min(problem.count - turn // 2, pairings - start)
        if not count:
            break
        own, other = (np.uint64(turn // 2), np.uint64(0)) if turn % 2 else (np.uint64(0), np.uint64(turn // 2))
        for column in range(len(table)):
            source, target, offset = table[column], wrong[column], own if column < split else other
            for row in range(count):
                target[np.uint64(start + row)] = source[offset + np.uint64(row)]
        for side in range(0, split + 1, split):  # where a point is given twice, this pairing is no wrong one
            x, y, target = table[side], table[side + 1], wrong[0]
            for row in range(count):
                a, b, place = own + np.uint64(row), other + np.uint64(row), np.uint64(start + row)
                target[place] = np.float32(np.nan) if (x[a] == x[b]) & (y[a] == y[b]) else target[place]
        start += count
    for column in range(len(table)):
        for row in range(pairings, wrong.shape[1]):
            wrong[column, row] = np.nan
    return wrong
