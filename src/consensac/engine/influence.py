"""Inliers that no other row confirms.

A stray point on the far side of a short arc, or a wrong match far along its epipolar line, has the leverage to pull
the model onto itself. It then fits, and makes the model look far better determined than it is.
"""

import math
from typing import NamedTuple

import numpy as np

from consensac.engine.model import Formulas
from consensac.engine.odds import DECISIVE, poisson_odds
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.problem import ROWS, Parameters, Problem
from consensac.engine.search import ROUNDS, STEPS
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

_HARM = 2.0  # the expected strays, times the factor by which they would shrink a variance, at which they must go
_LIKELY = 0.6  # strays within the model's reach, at which the unconfirmed rows are taken for them
_MOST = 0.1  # of the inliers: more rows of great leverage are a part of the structure
_CLASSES, _EXAMINED = 24, 4 * ROWS


class Confirmed(NamedTuple):
    parameters: Parameters
    rows: Problem | None  # near the model, without the unconfirmed inliers; None if there are none
    lone: int  # how many those are, if chance is unlikely to have put any there


def confirm(problem: Problem, parameters: Parameters, threshold: float, softness: float) -> Confirmed:
    """Leave the unconfirmed inliers out of the covariance and, where they are likely to be strays, out of the fit."""
    some = problem.subset(np.arange(_EXAMINED), 0) if problem.count > _EXAMINED else problem
    confirmed, gain = _confirm(some, parameters, threshold, softness, problem.polishing)
    if some is problem and not problem.subsampled:
        return confirmed
    if gain < SAME_SCALE**2:  # among many more rows, so few change nothing
        return Confirmed(parameters, None, 0)
    return _confirm(problem.everything(), confirmed.parameters, threshold, softness, problem.polishing)[0]


def _confirm(
    problem: Problem, parameters: Parameters, threshold: float, softness: float, polishing: Formulas | None
) -> tuple[Confirmed, float]:
    """Also the greatest factor by which unconfirmed rows shrank a variance."""
    dimension, freedom = problem.model.residual_dimension, problem.model.freedom
    strays, rows, dropped, lone, most = _expected_strays(problem, parameters, threshold), problem, 0, 0, 1.0
    pulled = parameters
    for _ in range(ROUNDS if strays else 0):  # one stray can hide another
        residuals, leverages = rows.leverages(parameters, threshold, rows)
        cutoff, count, share = _cutoff(residuals, leverages, threshold, dimension, freedom, strays, dropped)
        if not count or (
            dimension * share < 1 and _harm(strays, count, 1 / (1 - dimension * share), dimension) < _HARM
        ):
            break
        others = rows.subset(((leverages < cutoff) & (residuals <= LEEWAY * threshold)).nonzero()[0], 0)
        doubted = rows.subset(((leverages >= cutoff) & (residuals <= threshold)).nonzero()[0], 0)
        if (
            _harm(strays, count, gain := doubted.leverages(parameters, threshold, others)[1].sum() / share, dimension)
            < _HARM
        ):
            break
        rows, dropped, most, others.polishing = others, dropped + count, max(gain, most), polishing
        if strays * math.sqrt(gain) > _LIKELY:
            parameters = rows.minimize(parameters, threshold, softness, STEPS)
        lone += count * (strays < 1)
    if pulled is not parameters and _pull(rows, parameters, pulled, threshold) < freedom:
        parameters = pulled  # it is no farther from the others' own fit than the truth is expected to be
    return Confirmed(parameters, rows if dropped else None, lone), most


def _pull(rows: Problem, own: Parameters, pulled: Parameters, threshold: float) -> float:
    """The squared number of standard errors by which a model is off these rows' own fit."""
    (gain, held), model = rows.measure(own, threshold), rows.model
    spare = held * model.residual_dimension - model.freedom
    return (gain - rows.measure(pulled, threshold)[0]) * spare / max(held - gain, 1e-30)


def _harm(strays: float, doubted: int, gain: float, dimension: int) -> float:
    """The others predict the doubted rows `gain` times less precisely, so the model could reach farther for strays."""
    return min(strays * gain ** (dimension / 2), doubted) * (gain - 1)


def _expected_strays(problem: Problem, parameters: Parameters, threshold: float) -> float:
    """How many outliers lie within the threshold of a model that does not bend to them."""
    dimension, everywhere = problem.model.residual_dimension, SAME_SCALE * problem.dataset.spread
    return _densest(problem.squares(parameters), threshold, dimension, everywhere / threshold)


@kernel
def _densest(squares: Array, threshold: float, dimension: int, everywhere: float) -> float:
    """The most rows in one threshold's volume, in a few shells around the inliers."""
    most = 0.0
    for reach in LEEWAY**2, LEEWAY**3, np.inf:
        rows = 0
        for square in squares:
            rows += (LEEWAY * threshold) ** 2 < square <= (reach * threshold) ** 2
        most = max(most, rows / (reach**dimension - LEEWAY**dimension if reach < np.inf else everywhere**dimension))
    return most


@kernel
def _cutoff(
    residuals: Array, leverages: Array, threshold: float, dimension: int, freedom: int, strays: float, dropped: int
) -> tuple[float, int, float]:
    """The least leverage from which chance explains the number of inliers; their number; and the sum of theirs."""
    spare = -freedom
    for residual in residuals:
        spare += dimension * (residual <= threshold)
    # Classes go by h / (1 - h): the variance of what the other rows predict, over that of the noise.
    least, classes = SAME_SCALE * freedom / max(spare, 1), scratch(0.0, _CLASSES, 3)
    for row in range(len(residuals) if spare > freedom else 0):
        held = min(leverages[row], 1 - 1e-6)
        if residuals[row] <= threshold and held > least * (1 - held):
            rank = classes[min(int(2 * math.log2(held / (1 - held) / least)), _CLASSES - 1)]
            rank[0], rank[1] = rank[0] + 1, rank[1] + max(1 - dimension * held, 1e-3) ** -0.5
            rank[2] += held
    rows, reach, share, found = 0, 0.0, 0.0, (0.0, 0, 0.0)
    for level in range(_CLASSES - 1, -1, -1):
        if classes[level, 0]:
            rows, reach, share = rows + int(classes[level, 0]), reach + classes[level, 1], share + classes[level, 2]
            many = rows + dropped > max(_MOST * spare / dimension, LEEWAY)
            if many or poisson_odds(rows + dropped, strays * reach / rows) > DECISIVE / 2:
                break
            found = 1 / (1 + 1 / (least * 2 ** (level / 2))), rows, share
    return found
