"""The automatic threshold: where the peak of a model's residuals ends.

The background is read from the residuals just past the peak, so no model of the outliers is needed.
"""

import math
from functools import cache

import numpy as np

from consensac.engine.chi import threshold_from_sigma
from consensac.engine.problem import Problem
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array

# The share of Gaussian inliers within the threshold. A tighter one tells rival models apart better.
SEARCH_COVERAGE, FINAL_COVERAGE = 0.99, 0.999


def first_threshold(problem: Problem) -> float:
    """A generous guess, to search with until there are residuals to look at."""
    return max(problem.model.first_threshold * problem.dataset.spread, least_threshold(problem))


def least_threshold(problem: Problem) -> float:
    """What rounding explains: of whole numbers, and of float64."""
    dataset = problem.dataset
    rounding = min(dataset.resolution * math.sqrt(problem.model.residual_dimension + 1), 0.05 * dataset.spread)
    return max(rounding, 1e-10 * dataset.spread)


def estimate_threshold(
    problem: Problem, squares: Array, start: float, coverage: float, luck: float = 0.0
) -> float | None:
    """The threshold nearest `start` that agrees with its own inliers' noise, or None if there is no peak.

    The best of many tries has a small peak by luck. One must be more surprising than `luck`, a log, to count.
    """
    model = problem.model
    dimension = model.residual_dimension
    absorbed = model.freedom / dimension
    squares = np.sort(squares)
    estimate = _settle(squares, start, dimension, absorbed, _reach(dimension, coverage), least_threshold(problem), luck)
    # A band about a line or a plane takes in too much else to be widened while the model can still move.
    return (
        with_tails(squares, estimate, dimension, 3, problem.dataset.spread) if estimate and dimension > 1 else estimate
    ) or None


@cache
def _reach(dimension: int, coverage: float) -> float:
    """The threshold over the median residual, for Gaussian noise."""
    return threshold_from_sigma(1, dimension, coverage) / threshold_from_sigma(1, dimension, 0.5)


@kernel
def _settle(
    squares: Array, threshold: float, dimension: int, absorbed: float, reach: float, least: float, luck: float
) -> float:
    shell = 3.0 if dimension == 1 else 2.0
    settled = refused = 0.0
    for _ in range(60):
        core = count_within(squares, threshold)
        background = (count_within(squares, shell * threshold) - core) / (shell**dimension - 1)
        excess = core - absorbed - background
        standing = excess > max(1.5 * background, 2 * math.sqrt(background))
        lucky = background > 0 and (core - absorbed) * math.log((core - absorbed) / background) - excess < luck
        if lucky or not standing:
            if settled > 0 and not luck:
                break  # the peak's foot is lost in the background
            settled, threshold = 0.0, 1.5 * max(threshold, refused)
            refused = threshold
            continue
        median = 0.0
        for _ in range(3):
            rank = absorbed + 0.5 * excess + background * (median / threshold) ** dimension
            median = math.sqrt(squares[min(int(rank), core - 1)])
        # A median of few residuals may be small by luck.
        settled = max(reach * median * (1 + 6 / excess), least)
        if settled == threshold:
            break
        threshold = settled
    return settled


@kernel
def with_tails(squares: Array, settled: float, dimension: int, shells: int, spread: float) -> float:
    """Real noise has heavy tails: widen by each next shell of the sorted squares that stands above the background."""
    for _ in range(shells):
        core = count_within(squares, settled)
        tail = count_within(squares, 1.5 * settled) - core
        far = count_within(squares, 6 * settled) - count_within(squares, 3 * settled)
        expected = (far + 1) * (1.5**dimension - 1) / (6**dimension - 3**dimension)
        # The far shell must lie within the data, or it would understate the background.
        if 6 * settled > spread or tail <= max(2 * expected + 2 * math.sqrt(expected), 0.02 * core):
            break
        settled *= 1.5
    return settled


@inline
def count_within(squares: Array, radius: float) -> int:
    """How many of the sorted squares are within the radius."""
    low, high = 0, len(squares)
    while low < high:
        middle = (low + high) >> 1
        if squares[middle] <= radius * radius:
            low = middle + 1
        else:
            high = middle
    return low
