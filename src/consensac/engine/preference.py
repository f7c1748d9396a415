"""The one rule that picks between two rivals, and the odds that say whether it was a tie."""

import math

import numpy as np

from consensac.engine.odds import DECISIVE, surprise
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.search import KEPT, STEPS
from consensac.engine.settling import Rival
from consensac.engine.state import Search
from consensac.numerics.arena import copy, first
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares

APART = math.radians(15)  # models this far apart, in radians and in the data's spread, are clearly different
_NEARLY_ALL = 0.87  # of a structure's rows are within a blend of it and another; of a gain, to be about as good
_CAPTURE = 0.02  # at most this share of the outliers lie within a threshold by luck


@routine
def beats(search: Search, rival: Rival, leader: Rival) -> bool:
    """At one scale the likelier model wins. Across scales the sharper peak does, unless it leaves out a larger one."""
    matched = search.problem.kind.matched  # among matches, a peak on a dense background can still be far beyond chance
    real = rival.peak.sharpness > 0 if matched else rival.peak.significant
    if search.automatic and real != (leader.peak.sharpness > 0 if matched else leader.peak.significant):
        return real
    sharp, broad = (rival, leader) if rival.threshold < leader.threshold else (leader, rival)
    alike = broad.threshold <= SAME_SCALE * sharp.threshold and not 0 < LEEWAY * sharp.peak.scale < broad.peak.scale
    if alike or not search.automatic:
        return _likelier(search, rival, leader, sharp.threshold)
    return broad is rival if _outweighs(search, broad, sharp) else rival.peak.sharpness > leader.peak.sharpness


@routine
def _likelier(search: Search, rival: Rival, leader: Rival, threshold: float) -> bool:
    """The greater gain wins. Between two basins of like gain, rows that either may hold by luck count for less."""
    problem = search.problem
    ours, theirs = problem.measure(rival.parameters, threshold)[0], problem.measure(leader.parameters, threshold)[0]
    if min(ours, theirs) > KEPT * max(ours, theirs):
        closer, fuller = paired_odds(search, rival.squares, leader.squares, min(rival.band, leader.band))
        # Wrong matches seldom agree, but other outliers come in clusters, which a model holds by bending off the rest.
        lead = closer if abs(closer) > DECISIVE and not problem.kind.matched else closer + fuller
        if abs(lead) > DECISIVE / 2 and problem.apart(rival.parameters, leader.parameters, APART):
            return lead > 0
    return ours > theirs


@routine
def _outweighs(search: Search, broad: Rival, sharp: Rival) -> bool:
    """Whether a broad structure has more rows of its own, and is no blend that other rows pulled off the sharp one."""
    kind, held, shared, others, from_sharp, from_broad = search.problem.kind, 0, 0, 0, 0.0, 0.0
    for row in range(len(sharp.squares) if broad.peak.isolated else 0):
        core, inlying = sharp.squares[row] <= sharp.core**2, broad.squares[row] <= broad.band**2
        held, shared = held + core, shared + (core and inlying)
        if inlying and not core:
            others, from_sharp, from_broad = (
                others + 1,
                from_sharp + sharp.squares[row],
                from_broad + broad.squares[row],
            )
    if others <= held:
        return False
    if sharp.peak.sigma < search.finest:  # exact ties, such as a code for missing values
        return True
    if math.log(from_sharp / from_broad) * others * kind.dimension / 2 < DECISIVE + kind.freedom:
        return True  # the sharp one has the precise rows of the same model
    return shared < _NEARLY_ALL * held and others > 2 * held and sharp.threshold <= search.problem.setting.usual


@routine
def ties(search: Search, winner: Rival, rival: Rival, tied: Rival | None) -> bool:
    """Whether a rival explains the winner's rows about as well, and clearly differs from it and from those tied."""
    problem, band = search.problem, max(winner.band, winner.threshold)
    closer, fuller = paired_odds(search, winner.squares, rival.squares, min(winner.band, rival.band))
    if not (closer + fuller < DECISIVE and problem.apart(rival.parameters, winner.parameters, APART)):
        return False
    while tied:
        if not problem.apart(rival.parameters, tied.parameters, APART):
            return False
        tied = tied.next
    close = problem.measure(rival.parameters, band)[0] > _NEARLY_ALL * problem.measure(winner.parameters, band)[0]
    return close and _stay_apart(search, winner, rival)


@routine
def _stay_apart(search: Search, one: Rival, other: Rival) -> bool:
    """When both are fitted to the rows that they share. Two fits that only their own strays hold apart are one."""
    rows, count = copy(search.problem.arena, one.inliers), 0
    for row in one.inliers:
        rows[count] = row
        count += other.squares[row] <= np.float32(other.band**2)
    if count <= max(len(rows) / 2, search.problem.kind.sample_size):
        return False  # they are two structures, not two readings of one
    shared = search.problem.subset(first(rows, count), search.key)
    ours = shared.minimize(one.parameters, one.band, 0.0, STEPS)
    return shared.apart(ours, shared.minimize(other.parameters, other.band, 0.0, STEPS), APART)


@routine
def paired_odds(search: Search, ours: Squares, theirs: Squares, band: float) -> tuple[float, float]:
    """For one model against another: from how closely they fit the rows that both hold, and from the other rows.

    A caller's threshold counts as two more residuals, of the size that it implies.
    """
    kind, prior = search.problem.kind, 0.0 if search.automatic else 2.0
    only_ours = only_theirs = neither = shared = our_sum = their_sum = gaps = 0.0
    for row in range(len(ours)):
        a, b = 1.0 * ours[row], 1.0 * theirs[row]
        if min(a, b) > band * band:
            neither += 1
        elif max(a, b) > (SAME_SCALE * band) ** 2:
            only_ours, only_theirs = only_ours + (a < b), only_theirs + (b < a)
        else:
            a, b = min(a, band * band), min(b, band * band)
            shared, our_sum, their_sum, gaps = shared + 1, our_sum + a, their_sum + b, gaps + (b - a) ** 2
    floor, spare = prior * (search.threshold / LEEWAY) ** 2 + 1e-30, kind.dimension * shared + prior - kind.freedom
    ratio = max(spare, 0.0) / 2 * math.log((their_sum + floor) / (our_sum + floor))
    # Two epipolar models see different parts of the noise, so the ratio must exceed its own scatter (Vuong 1989).
    gap = their_sum - our_sum
    half_z2 = gap**2 / (2 * abs(gaps - gap**2 / max(shared, 1.0)) + 1e-60)
    steadiness = -math.log(math.erfc(math.sqrt(half_z2)) + 1e-300) if kind.epipolar else ratio
    closer = math.copysign(min(abs(ratio), abs(steadiness)), gap)
    return closer, _capture_odds(only_ours, only_theirs, neither) - _capture_odds(only_theirs, only_ours, neither)


@routine
def _capture_odds(ours: float, theirs: float, neither: float) -> float:
    """Against holding so many rows that the other model misses by luck, given how often the other does."""
    luck = (theirs + 2 * math.sqrt(theirs)) / max(theirs + neither, 1.0) + _CAPTURE
    return max(surprise(ours, ours + neither, luck), surprise(ours, ours + theirs, 0.5))
