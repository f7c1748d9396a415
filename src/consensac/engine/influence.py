"""Inliers that no other row confirms.

A stray point on the far side of a short arc, or a wrong match far along its epipolar line, has the leverage to pull
the model onto itself. It then fits, and makes the model look far better determined than it is.
"""

import math
from typing import NamedTuple

from consensac.engine.odds import DECISIVE, poisson_odds
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.problem import Parameters, Problem
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

_HARM = 2.0  # the expected strays, times the factor by which they would shrink a variance, at which they must go
_LIKELY = 0.6  # strays within the model's reach, at which the unconfirmed rows are taken for them
_MOST = 0.1  # of the inliers: more rows of great leverage are a part of the structure
_CLASSES = 24


def expected_strays(problem: Problem, parameters: Parameters, threshold: float) -> float:
    """How many outliers lie within the threshold of a model that does not bend to them."""
    dimension, everywhere = problem.model.residual_dimension, SAME_SCALE * problem.dataset.spread
    near, counts = problem.measure(parameters, LEEWAY * threshold)[1], []
    for reach in LEEWAY**2, LEEWAY**3:
        counts.append(
            (problem.measure(parameters, reach * threshold)[1] - near) / (reach**dimension - LEEWAY**dimension)
        )
    return max(*counts, (problem.count - near) * (threshold / everywhere) ** dimension)


class Confirmed(NamedTuple):
    rows: Problem  # near the model, without the unconfirmed inliers
    dropped: int  # how many those are
    stray: bool  # they are likely to be outliers, and not just unconfirmed


def confirmed_rows(
    problem: Problem, parameters: Parameters, threshold: float, strays: float, dropped: int
) -> Confirmed | None:
    """Leave out the most influential inliers, if with those `dropped` before they are no more than `strays` explain."""
    dimension = problem.model.residual_dimension
    residuals, leverages = problem.leverages(parameters, threshold, problem)
    if not (cutoff := _cutoff(residuals, leverages, threshold, dimension, problem.model.freedom, strays, dropped)):
        return None
    doubted = ((leverages >= cutoff) & (residuals <= threshold)).nonzero()[0]
    others = problem.subset(((leverages < cutoff) & (residuals <= LEEWAY * threshold)).nonzero()[0], 0)
    # The others predict the doubted rows so much less precisely, and the model could reach so much farther for them.
    gain = problem.leverages(parameters, threshold, others)[1][doubted].sum() / leverages[doubted].sum()
    if not min(strays * gain ** (dimension / 2), len(doubted)) * (gain - 1) > _HARM:
        return None
    return Confirmed(others, dropped + len(doubted), strays * gain**0.5 > _LIKELY)


@kernel
def _cutoff(
    residuals: Array, leverages: Array, threshold: float, dimension: int, freedom: int, strays: float, dropped: int
) -> float:
    """The least leverage from which chance explains the number of inliers, or zero."""
    spare = -freedom
    for residual in residuals:
        spare += dimension * (residual <= threshold)
    # Classes go by h / (1 - h): the variance of what the other rows predict, over that of the noise.
    least, classes = SAME_SCALE * freedom / max(spare, 1), scratch(0.0, _CLASSES, 2)
    for row in range(len(residuals) if spare > freedom else 0):
        held = min(leverages[row], 1 - 1e-6)
        if residuals[row] <= threshold and held > least * (1 - held):
            rank = classes[min(int(2 * math.log2(held / (1 - held) / least)), _CLASSES - 1)]
            rank[0], rank[1] = rank[0] + 1, rank[1] + max(1 - dimension * held, 1e-3) ** -0.5
    rows = reach = cutoff = 0.0
    for level in range(_CLASSES - 1, -1, -1):
        rows, reach = rows + classes[level, 0], reach + classes[level, 1]
        if classes[level, 0]:
            if poisson_odds(rows + dropped, strays * reach / rows) > DECISIVE / 2 or rows + dropped > max(
                _MOST * spare / dimension, 3
            ):
                break
            cutoff = 1 / (1 + 1 / (least * 2 ** (level / 2)))
    return cutoff
