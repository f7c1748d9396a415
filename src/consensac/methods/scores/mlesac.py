"""Scores from a mixture of Gaussian inliers and uniform outliers (Lebeda 2013, equation 6.5).

The threshold is taken to keep 95% of the inliers. Both scores are log ratios to "every row is an outlier".
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from consensac.engine.chi import threshold_from_sigma
from consensac.engine.state import SCORE, Scoring, Search
from consensac.errors import InputError
from consensac.methods.parts import Score
from consensac.methods.scores.msac import hinge
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, Lanes, bits, lane, minimum, splat, total, where
from consensac.numerics.memory import Array, load
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Squares

_NEGLIGIBLE = 17.0  # exp(-17) vanishes beside one, in float32
_FACTORS = 60 * WIDEST  # so many numbers from 1 to 2 have a finite product
_EM_STEPS = 5


@inline
def _decay(x: Lanes) -> Lanes:
    """`exp(-x)` for x from zero, to about six digits."""
    y = minimum(x, 2 * _NEGLIGIBLE) * (-1 / 32)
    power = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120)))))
    for _ in range(5):
        power *= power
    return power


@inline
def _softplus(squares: Array, peak: float, slope: float) -> float:
    """The sum of `log(1 + exp(z))` over the rows' log odds `z = peak - slope r^2`, with one logarithm for many."""
    logs = hinge(squares, peak, slope)
    for start in range(0, len(squares), _FACTORS):
        factors, product = splat(squares, 1), 1.0
        for row in range(start, min(start + _FACTORS, len(squares)), WIDEST):
            odds = peak - slope * load(squares, row)
            if bits(odds > -_NEGLIGIBLE):
                factors *= 1 + _decay(abs(odds))
        for index in range(WIDEST):
            product *= lane(factors, index)
        logs += math.log(product)
    return logs


@inline
def _expected_inliers(squares: Array, peak: float, slope: float) -> float:
    sums = splat(squares, 0)
    for row in range(0, len(squares), WIDEST):
        odds = peak - slope * load(squares, row)
        if bits(odds > -_NEGLIGIBLE):
            lesser = _decay(abs(odds))
            sums += where(odds > 0, 1, lesser) / (1 + lesser)
    return total(sums)


@routine
def _likelihood(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    (peak, slope), mixing, steps = _density_ratio(search), score.settings[0], int(score.settings[1])
    if steps and hinge(squares, peak, slope) <= bar:  # no mixing does better than each row's likelier side
        return -np.inf
    for _ in range(steps):
        share = _expected_inliers(squares, peak + math.log(mixing / (1 - mixing)), slope) / rows
        mixing = min(max(share, 1e-9), 1 - 1e-9)
    return _softplus(squares, peak + math.log(mixing / (1 - mixing)), slope) + rows * math.log1p(-mixing)


@dataclass(frozen=True)
class Likelihood(Score):
    """MLESAC (Torr and Zisserman 2000). `mixing` is the inlier share; None estimates it for each model by EM."""

    mixing: float | None = None
    routines = {"gain": _likelihood}

    def __post_init__(self) -> None:
        if self.mixing is not None:
            _check_mixing(self.mixing)

    def routine_settings(self) -> tuple[float, ...]:
        return self.mixing or 0.5, 0 if self.mixing else _EM_STEPS


@routine
def _posterior(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    peak, slope = _density_ratio(search)
    return hinge(squares, peak + score.settings[0], slope)


@dataclass(frozen=True)
class Posterior(Score):
    """MAPSAC (Torr 2002): each row takes its likelier label, given the prior inlier share `mixing`."""

    mixing: float = 0.5
    routines = {"gain": _posterior}

    def __post_init__(self) -> None:
        _check_mixing(self.mixing)

    def routine_settings(self) -> tuple[float, ...]:
        return (math.log(self.mixing / (1 - self.mixing)),)


@routine
def _density_ratio(search: Search) -> tuple[float, float]:
    """The log of the inliers' density over the outliers' is `peak - slope r^2`."""
    note = search.note(SCORE)
    if not len(note.numbers):
        note.numbers = _threshold_in_sigmas(search)
    sigma, window = search.threshold / note.numbers[0], math.sqrt(12) * search.problem.dataset.spread
    peak = math.log(max(window, 10 * search.threshold) / (sigma * math.sqrt(2 * math.pi)))
    return search.problem.kind.dimension * peak, 0.5 / sigma**2


@in_python
def _threshold_in_sigmas(search: Search) -> Floats:
    return np.array([_quantile(1, search.problem.kind.dimension)])


_quantile = cache(threshold_from_sigma)


def _check_mixing(mixing: float) -> None:
    if not 0 < mixing < 1:
        raise InputError(f"mixing must be between 0 and 1, not {mixing}")
