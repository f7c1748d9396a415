"""Inliers that no other row confirms.

A stray point on the far side of a short arc, or a wrong match far along its epipolar line, has the leverage to pull
the model onto itself. It then fits, and makes the model look far better determined than it is.
"""

import math

import numpy as np

from consensac.engine.odds import DECISIVE, poisson_odds
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.preparation import every_row
from consensac.engine.problem import ROWS, Problem
from consensac.engine.search import ROUNDS, STEPS
from consensac.numerics.arena import empty, first, new
from consensac.numerics.memory import scratch
from consensac.numerics.order import count_within
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Table

_HARM = 2.0  # the expected strays, times the factor by which they would shrink a variance, at which they must go
_LIKELY = 0.6  # strays within the model's reach, at which the unconfirmed rows are taken for them
_MOST = 0.1  # of the inliers: more rows of great leverage are a part of the structure
_CLASSES, _EXAMINED = 24, 4 * ROWS


@record
class Confirmed(Record):
    parameters: Floats
    gain: float  # the greatest factor by which unconfirmed rows shrank a variance
    rows: Problem | None  # near the model, without the unconfirmed inliers; None if there are none
    dropped: int  # how many those are,
    lone: int  # and the same if chance is unlikely to have put any there


@routine
def confirm(problem: Problem, parameters: Floats, threshold: float, softness: float) -> Confirmed:
    """Leave the unconfirmed inliers out of the covariance and, where they are likely to be strays, out of the fit."""
    if problem.count <= _EXAMINED and not problem.subsampled:
        return _confirm(problem, parameters, threshold, softness, problem.symmetric)
    some = problem
    if problem.count > _EXAMINED:
        some = problem.subset(first(problem.rows(), _EXAMINED), 0)
    confirmed = _confirm(some, parameters, threshold, softness, problem.symmetric)
    if confirmed.gain < SAME_SCALE**2:  # among many more rows, so few change nothing
        return new(problem.arena, Confirmed, parameters)
    return _confirm(every_row(problem), confirmed.parameters, threshold, softness, problem.symmetric)


@routine
def _confirm(problem: Problem, pulled: Floats, threshold: float, softness: float, symmetric: bool) -> Confirmed:
    kind, strays = problem.kind, _expected_strays(problem, pulled, threshold)
    confirmed, moved = new(problem.arena, Confirmed, pulled, 1.0), False
    for _ in range(ROUNDS if strays else 0):  # one stray can hide another
        rows = confirmed.rows or problem
        influence = rows.leverages(confirmed.parameters, threshold, rows)
        cutoff, count, share = _cutoff(rows, influence, threshold, strays, confirmed.dropped)
        most = 1 - kind.dimension * share  # without them, a variance grows by no more than its inverse
        if not count or (most > 0 and _harm(strays, count, 1 / most, kind.dimension) < _HARM):
            break
        others = _with_leverage(rows, influence, 0.0, cutoff, LEEWAY * threshold)
        doubted = _with_leverage(rows, influence, cutoff, np.inf, threshold)
        variances, gain = doubted.leverages(confirmed.parameters, threshold, others), 0.0
        for row in range(doubted.count):
            gain += variances[1, row] / share
        if _harm(strays, count, gain, kind.dimension) < _HARM:
            break
        confirmed.rows, confirmed.gain, others.symmetric = others, max(gain, confirmed.gain), symmetric
        confirmed.dropped, confirmed.lone = confirmed.dropped + count, confirmed.lone + count * (strays < 1)
        if strays * math.sqrt(gain) > _LIKELY:
            confirmed.parameters, moved = others.minimize(confirmed.parameters, threshold, softness, STEPS), True
    if moved and _pull(confirmed.rows, confirmed.parameters, pulled, threshold) < kind.freedom:  # type: ignore[arg-type]
        confirmed.parameters = pulled  # it is no farther from the others' own fit than the truth is expected to be
    return confirmed


@routine
def _with_leverage(problem: Problem, influence: Table, least: float, below: float, radius: float) -> Problem:
    rows, count = empty(problem.arena, np.int64, problem.count + 1), 0
    for row in range(problem.count):
        rows[count] = row
        count += least <= influence[1, row] < below and influence[0, row] <= radius
    return problem.subset(first(rows, count), 0)


@routine
def _pull(rows: Problem, own: Floats, pulled: Floats, threshold: float) -> float:
    """The squared number of standard errors by which a model is off these rows' own fit."""
    gain, held = rows.measure(own, threshold)
    spare = held * rows.kind.dimension - rows.kind.freedom
    return (gain - rows.measure(pulled, threshold)[0]) * spare / max(held - gain, 1e-30)


@routine
def _harm(strays: float, doubted: float, gain: float, dimension: int) -> float:
    """The others predict the doubted rows `gain` times less precisely, so the model could reach farther for strays."""
    return min(strays * gain ** (dimension / 2), doubted) * (gain - 1)


@routine
def _expected_strays(problem: Problem, parameters: Floats, threshold: float) -> float:
    """How many outliers lie within the threshold of a model that does not bend to them.

    It is the most rows in one threshold's volume, in a few shells around the inliers.
    """
    squares, dimension = problem.squares(parameters), problem.kind.dimension
    near, everywhere = count_within(squares, (LEEWAY * threshold) ** 2), SAME_SCALE * problem.dataset.spread / threshold
    most = (len(squares) - near) / everywhere**dimension
    for reach in LEEWAY**2, LEEWAY**3:
        most = max(
            most, (count_within(squares, (reach * threshold) ** 2) - near) / (reach**dimension - LEEWAY**dimension)
        )
    return most


@routine
def _cutoff(
    problem: Problem, influence: Table, threshold: float, strays: float, dropped: int
) -> tuple[float, int, float]:
    """The least leverage from which chance explains the number of inliers; their number; and the sum of theirs."""
    residuals, leverages, dimension, freedom = influence[0], influence[1], problem.kind.dimension, problem.kind.freedom
    spare = -freedom
    for row in range(problem.count):
        spare += dimension * (residuals[np.uint64(row)] <= threshold)
    # Classes go by h / (1 - h): the variance of what the other rows predict, over that of the noise.
    least, classes = SAME_SCALE * freedom / max(spare, 1), scratch(0.0, _CLASSES, 3)
    for row in range(problem.count if spare > freedom else 0):
        held = min(leverages[np.uint64(row)], 1 - 1e-6)
        if (residuals[np.uint64(row)] <= threshold) & (held > least * (1 - held)):
            rank = classes[min(int(2 * math.log2(held / (1 - held) / least)), _CLASSES - 1)]
            rank[0], rank[1] = rank[0] + 1, rank[1] + 1 / math.sqrt(max(1 - dimension * held, 1e-3))
            rank[2] += held
    rows, reach, share, found = 0, 0.0, 0.0, (0.0, 0, 0.0)
    for level in range(_CLASSES - 1, -1, -1):
        if classes[level, 0]:
            rows, reach, share = rows + int(classes[level, 0]), reach + classes[level, 1], share + classes[level, 2]
            many = rows + dropped > max(_MOST * spare / dimension, LEEWAY)
            if many or poisson_odds(rows + dropped, strays * reach / rows) > DECISIVE / 2:
                break
            found = 1 / (1 + 1 / (least * 2.0 ** (level / 2))), rows, share
    return found
