"""MAGSAC++ (Barath, Noskova, Ivashechkin and Matas 2020): a loss marginalized over the noise scale."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial

from consensac.engine.chi import chi_cdf, threshold_from_sigma
from consensac.engine.state import Scoring, Search
from consensac.methods.parts import Score
from consensac.numerics.lanes import WIDEST, bits, minimum, splat, sqrt, total, where
from consensac.numerics.memory import Array, head, load
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares

_DOF = 4  # the paper's n, for a pair of image points
_TERMS = 11


@routine
def _marginal(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    if gain <= bar:  # no row gains more here than under the truncated quadratic
        return -np.inf
    terms, sums = head(score.settings, _TERMS), splat(squares, 0)
    for row in range(0, len(squares), WIDEST):
        ratio = load(squares, row) * (1 / search.threshold**2)
        if bits(ratio < 1):
            distance, value = sqrt(minimum(ratio, 1)), splat(squares, 0)
            for index in range(_TERMS):
                value = value * distance + terms[index]
            sums += where(ratio < 1, value, 0)
    return total(sums)


@dataclass(frozen=True)
class Marginal(Score):
    """MAGSAC++ (Barath, Noskova, Ivashechkin and Matas 2020): a loss marginalized over the noise scale.

    The threshold is the largest plausible one: the 99% quantile of residuals under the largest noise.
    """

    routines = {"gain": _marginal}

    def routine_settings(self) -> tuple[float, ...]:
        return _gain_terms()


def marginal_weights(distances: Array) -> Array:
    """The likelihood of being an inlier, up to scale, at these shares of the threshold."""
    reach = threshold_from_sigma(1, _DOF, 0.99)
    return np.array([chi_cdf(reach, _DOF - 1) - chi_cdf(reach * distance, _DOF - 1) for distance in distances])


@cache
def _gain_terms() -> tuple[float, ...]:
    """One minus the loss, as a polynomial in the share of the threshold. The loss's slope is `r * weight`."""
    nodes = (1 + np.cos(np.linspace(0, np.pi, 33))) / 2
    weight = Polynomial.fit(nodes, marginal_weights(nodes), _TERMS - 3).convert()
    loss = (weight * Polynomial([0, 1])).integ()
    return tuple((1 - loss / loss(1)).coef[::-1])
