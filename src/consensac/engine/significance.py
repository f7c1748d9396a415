"""Could chance have given this support? An a-contrario test (after Moisan and Stival 2004).

For matches, chance is the same points paired wrongly, so clustered keypoints raise the bar.
For other data it is the density of rows just beyond the inliers.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.problem import Parameters, Problem
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, bits, splat, where
from consensac.numerics.memory import Array, load, padded, scratch

MARGIN = math.log(300)  # chance passes about once in so many tests, over all the radii tried
_UNPICKED = math.log(30)
_REFINEMENT = 1.5  # for each degree of freedom, the log of how many more models optimization visits
_WIDER = 1, 2, 4  # a tight threshold must not hide a structure
_EXAMINED = 64  # inliers compared with one another for independence
_MOST_PAIRINGS = 2**20


class Support(NamedTuple):
    significant: bool
    inliers: float  # independent ones
    expected: float  # from chance, beside those that the model fits by construction


def judge_support(
    problem: Problem, parameters: Parameters, threshold: float, tried: float, free: int, narrowing: float = math.inf
) -> Support:
    """Judge the best of `tried` hypotheses, which fits `free` rows whatever they are.

    Radii around the threshold are tried, down to the threshold over `narrowing`.
    """
    model, rows = problem.model, problem.count
    if rows <= free:
        return Support(False, rows, 0.0)
    choices = log_choose(rows, free) + math.log(model.formulas.max_solutions)
    bar = min(choices, math.log(tried + 1) + _REFINEMENT * model.freedom) + MARGIN
    first = None
    for inliers, trials, chance in (_pairings if model.matched else _shells)(problem, parameters, threshold, narrowing):
        if inliers >= rows == problem.dataset.finite_count:  # every row fits, so none was picked for fitting
            needed = math.log(model.formulas.max_solutions) + _UNPICKED
        else:  # a single confirming row is rarer than the wrong pairings at hand can measure
            needed = bar + MARGIN * (inliers < free + 2)
        significant = surprise(inliers - free, trials - free, chance) > needed
        support = Support(significant, inliers, (trials - free) * chance)
        if support.significant:
            return support
        first = first or support
    return first or Support(False, 0, 0.0)


def surprise(successes: float, trials: float, chance: float) -> float:
    """Minus the log of the probability of so many successes or more (a close upper bound of it)."""
    if chance >= 1 or successes <= trials * chance or successes <= 0:
        return 0.0
    failures = trials - successes
    log_term = log_choose(trials, successes) + successes * math.log(chance) + failures * math.log1p(-chance)
    return math.log1p(-failures * chance / ((successes + 1) * (1 - chance))) - log_term


def log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _radii(squares: Array, threshold: float, free: int, narrowing: float) -> Iterator[float]:
    """Around the threshold, and then down to the residuals' own size. `squares` are sorted."""
    yield from (threshold * multiple for multiple in _WIDER)
    floor = max(math.sqrt(squares[min(free, len(squares) - 1)]), 1e-7, 0.99 * threshold / narrowing)
    while (threshold := threshold / 2) > floor:
        yield threshold


def _pairings(
    problem: Problem, parameters: Parameters, threshold: float, narrowing: float
) -> Iterator[tuple[float, float, float]]:
    """(Independent inliers, rows, the chance of a wrong pairing to be one), at several radii."""
    rows, model = problem.count, problem.model

    # Most fits are far from the bar, and a rough upper bound on chance settles them.
    inliers, hits, wrong = _examine(problem, parameters, threshold, max(rows, 256))
    yield inliers, rows, (hits + 3 * math.sqrt(hits) + 5) / len(wrong)
    wrong = np.sort(_examine(problem, parameters, threshold, max(8 * rows, 2048))[2])
    rank = min(8, len(wrong) // 2)
    known = min(math.sqrt(wrong[rank]), problem.dataset.spread)
    for radius in _radii(np.sort(problem.squares(parameters)), threshold, model.sample_size, narrowing):
        hits = max(int(wrong.searchsorted(np.float32(radius * radius), "right")), rank) + 2
        # Below the nearest wrong pairings, chance shrinks with the volume.
        inliers = independent_inliers(problem, parameters, radius)
        shrink = min(_on_lattice(problem, radius, inliers) / known, 1.0) if known else 1.0
        yield inliers, rows, hits / len(wrong) * shrink**model.residual_dimension


def independent_inliers(problem: Problem, parameters: Parameters, radius: float) -> float:
    """Matches that share a spot count once. Squared residuals are left in `problem.buffer`."""
    return _examine(problem, parameters, radius, 1)[0]


def _on_lattice(problem: Problem, radius: float, inliers: float) -> float:
    """The radius to measure chance by. Whole numbers meet exactly by chance, though hardly ever most of them."""
    return radius if inliers > 0.7 * problem.count else max(radius, problem.dataset.resolution)


def _examine(problem: Problem, parameters: Parameters, radius: float, pairings: int) -> tuple[float, float, Array]:
    """The independent inliers, the wrong pairings within the radius, and the squared residuals of all those."""
    pairings = min(pairings, problem.count * (problem.count - 1), _MOST_PAIRINGS)
    table = np.empty((len(problem.coarse) + 1, padded(pairings)), np.float32)
    inliers, hits = _count(
        *problem.measurer(), parameters, problem.coarse, problem.count, problem.buffer, problem.model.sides[0].width,
        radius, min(radius, 0.02 * problem.dataset.spread), pairings, table,
    )  # fmt: skip
    return inliers, hits, table[-1, :pairings]


def _shells(
    problem: Problem, parameters: Parameters, threshold: float, narrowing: float
) -> Iterator[tuple[float, float, float]]:
    """(Inliers, rows in a wider band, the chance of one of those to be an inlier), at several radii."""
    spread, dimension = problem.dataset.spread, problem.model.residual_dimension
    squares = np.sort(problem.squares(parameters))

    def within(radius: float) -> int:
        return int(squares.searchsorted(np.float32(min(radius, 1e18) ** 2), "right"))

    for radius in _radii(squares, threshold, problem.model.sample_size, narrowing):
        width = _on_lattice(problem, radius, inliers := within(radius))
        # The band is narrow enough for the background to be about flat: denser by half at the most.
        outer = max(4 * width, math.sqrt(width * spread) if width == radius else spread)
        nearby, everywhere = within(outer), within(spread)
        if (ratio := width / min(outer, problem.dataset.extent)) < 0.4:
            yield inliers, nearby, 1.5 * ratio**dimension
        # Few rows leave that band too empty to tell. A wider one serves, unless they are denser nearby.
        if outer < spread and nearby - inliers <= 2 * (everywhere - inliers) * (outer / spread) ** dimension + 1:
            yield inliers, everywhere, 2 * (width / spread) ** dimension


@kernel
def _count(
    measurer: int, constants: Array, parameters: Array, table: Array, rows: int, squares: Array, split: int,
    radius: float, apart: float, pairings: int, wrong: Array,
) -> tuple[float, float]:  # fmt: skip
    """Count independent inliers, and wrong pairings within the radius, whose squares end in `wrong[-1]`."""
    _, inliers = call_measure(measurer, parameters, constants, table, 0, len(squares), radius, squares)
    for column in range(len(table)):
        for start in range(0, pairings, rows):
            shift = 0 if column < split else start // rows + 1
            for row in range(min(rows, pairings - start)):
                other = row + shift - rows * (row + shift >= rows)
                wrong[column, np.uint64(start + row)] = table[column, np.uint64(other)]
        for row in range(pairings, wrong.shape[1]):
            wrong[column, row] = np.nan
    _, hits = call_measure(measurer, parameters, constants, wrong, 0, wrong.shape[1], radius, wrong[-1])
    return inliers * _independent_share(table, squares, split, radius, apart), hits


@inline
def _independent_share(table: Array, squares: Array, split: int, radius: float, apart: float) -> float:
    """The share of inliers that are not beside an earlier one on either side (Ivashechkin et al. 2021)."""
    kept = scratch(np.float32(np.inf), len(table), _EXAMINED)
    examined = independent = 0
    for row in range(len(squares)):
        if squares[row] <= radius * radius:
            close = 0
            for start in range(0, independent, WIDEST):
                left = right = splat(table, 0)
                for column in range(len(table)):
                    gap = load(kept[column], start) - table[column, row]
                    if column < split:
                        left += gap * gap
                    else:
                        right += gap * gap
                close |= bits(where(left < right, left, right) <= apart * apart)
            if not close:
                for column in range(len(table)):
                    kept[column, independent] = table[column, row]
                independent += 1
            examined += 1
            if examined == _EXAMINED:
                break
    return independent / max(examined, 1)
