"""The one rule that picks between two rivals, and the odds that say whether it was a tie."""

import math

import numpy as np

from consensac.engine.odds import DECISIVE, binomial_odds
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.rivals import APART, Rival
from consensac.engine.search import KEPT, STEPS, Search
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array

_NEARLY_ALL = 0.87  # of a structure's rows are within a blend of it and another; of a gain, to be about as good
_CAPTURE = 0.02  # at most this share of the outliers lie within a threshold by luck


def beats(search: Search, rival: Rival, leader: Rival) -> bool:
    """At one scale the likelier model wins. Across scales the sharper peak does, unless it leaves out a larger one."""
    # Among matches, a peak on a dense background can still be far beyond chance.
    real = [
        each.peak.sharpness > 0 if search.problem.model.matched else each.peak.significant for each in (rival, leader)
    ]
    if search.automatic and real[0] != real[1]:
        return real[0]
    sharp, broad = (rival, leader) if rival.threshold < leader.threshold else (leader, rival)
    alike = broad.threshold <= SAME_SCALE * sharp.threshold and not 0 < LEEWAY * sharp.peak.scale < broad.peak.scale
    if alike or not search.automatic:
        return _likelier(search, rival, leader, sharp.threshold)
    return broad is rival if _outweighs(search, broad, sharp) else rival.peak.sharpness > leader.peak.sharpness


def _likelier(search: Search, rival: Rival, leader: Rival, threshold: float) -> bool:
    """The greater gain wins. Between two basins of like gain, rows that either may hold by luck count for less."""
    problem = search.problem
    ours, theirs = (problem.measure(each.parameters, threshold)[0] for each in (rival, leader))
    if min(ours, theirs) > KEPT * max(ours, theirs):
        closer, fuller = paired_odds(search, rival.squares, leader.squares, min(rival.band, leader.band))
        # Wrong matches seldom agree, but other outliers come in clusters, which a model holds by bending off the rest.
        lead = closer if abs(closer) > DECISIVE and not problem.model.matched else closer + fuller
        if abs(lead) > DECISIVE / 2 and problem.apart(rival.parameters, leader.parameters, APART):
            return lead > 0
    return ours > theirs


def _outweighs(search: Search, broad: Rival, sharp: Rival) -> bool:
    """Whether a broad structure has more rows of its own, and is no blend that other rows pulled off the sharp one."""
    model, rest = search.problem.model, broad.inlying & ~sharp.core
    held, others = np.count_nonzero(sharp.core), np.count_nonzero(rest)
    if others <= held or not broad.peak.isolated:
        return False
    if sharp.peak.sigma < search.finest:  # exact ties, such as a code for missing values
        return True
    pull = math.log(sharp.squares[rest].sum() / broad.squares[rest].sum()) * others * model.residual_dimension / 2
    if pull < DECISIVE + model.freedom:  # the precise rows of the same model
        return True
    elsewhere = np.count_nonzero(sharp.core & broad.inlying) < _NEARLY_ALL * held
    return bool(elsewhere and others > 2 * held and sharp.threshold <= search.evidence.usual)


def ties(search: Search, winner: Rival, losers: list[Rival]) -> list[Rival]:
    """The clearly different models that explain the winner's rows about as well. A regression has only one."""
    problem, tied, band = search.problem, list[Rival](), max(winner.band, winner.threshold)
    for rival in losers if problem.model.bounded else ():
        if (
            sum(paired_odds(search, winner.squares, rival.squares, min(winner.band, rival.band))) < DECISIVE
            and all(problem.apart(rival.parameters, other.parameters, APART) for other in (winner, *tied))
            and problem.measure(rival.parameters, band)[0] > _NEARLY_ALL * problem.measure(winner.parameters, band)[0]
            and _stay_apart(search, winner, rival)
        ):
            tied.append(rival)
    return tied


def _stay_apart(search: Search, one: Rival, other: Rival) -> bool:
    """When both are fitted to the rows that they share. Two fits that only their own strays hold apart are one."""
    rows = (one.inlying & other.inlying).nonzero()[0]
    if len(rows) <= max(len(one.inliers) / 2, search.problem.model.sample_size):
        return False  # they are two structures, not two readings of one
    shared = search.problem.subset(rows, search.key)
    first, second = (shared.minimize(each.parameters, each.band, 0.0, STEPS) for each in (one, other))
    return shared.apart(first, second, APART)


def paired_odds(search: Search, ours: Array, theirs: Array, band: float) -> tuple[float, float]:
    """For one model against another: from how closely they fit the rows that both hold, and from the other rows.

    A caller's threshold counts as two more residuals, of the size that it implies.
    """
    model, prior = search.problem.model, 2.0 * (not search.automatic)
    floor = prior * (search.threshold / LEEWAY) ** 2 + 1e-30
    return _compare(ours, theirs, band, model.residual_dimension, prior - model.freedom, floor, model.epipolar)


@kernel
def _compare(
    ours: Array, theirs: Array, band: float, dimension: int, spare: float, floor: float, epipolar: bool
) -> tuple[float, float]:
    only_ours = only_theirs = neither = shared = our_sum = their_sum = gaps = 0.0
    for row in range(len(ours)):
        a, b = ours[row], theirs[row]
        if min(a, b) > band * band:
            neither += 1
        elif max(a, b) > (SAME_SCALE * band) ** 2:
            only_ours, only_theirs = only_ours + (a < b), only_theirs + (b < a)
        else:
            a, b = min(a, band * band), min(b, band * band)
            shared, our_sum, their_sum, gaps = shared + 1, our_sum + a, their_sum + b, gaps + (b - a) ** 2
    ratio = max(dimension * shared + spare, 0) / 2 * math.log((their_sum + floor) / (our_sum + floor))
    # Two epipolar models see different parts of the noise, so the ratio must exceed its own scatter (Vuong 1989).
    gap = their_sum - our_sum
    half_z2 = gap**2 / (2 * abs(gaps - gap**2 / max(shared, 1)) + 1e-60)
    steadiness = -math.log(math.erfc(math.sqrt(half_z2)) + 1e-300) if epipolar else ratio
    closer = math.copysign(min(abs(ratio), abs(steadiness)), gap)
    return closer, _capture_odds(only_ours, only_theirs, neither) - _capture_odds(only_theirs, only_ours, neither)


@inline
def _capture_odds(ours: float, theirs: float, neither: float) -> float:
    """Against holding so many rows that the other model misses by luck, given how often the other does."""
    luck = (theirs + 2 * math.sqrt(theirs)) / max(theirs + neither, 1) + _CAPTURE
    return max(binomial_odds(ours, ours + neither, luck), binomial_odds(ours, ours + theirs, 0.5))
