"""From a peak to a shape: find the band that its voters fill, fit the shape to them, and judge it.

A peak stands for a real shape when a narrow band along it is much denser than the ground on either side
of it, in the a-contrario sense of Desolneux, Moisan and Morel.
"""

import math
from typing import NamedTuple

import numpy as np

from consensac.engine.odds import poisson_odds
from consensac.hough.nearby import BIN, DIRECTION_TOLERANCE, FREE, RESIDUAL, measure, refit, select
from consensac.hough.voters import Voters
from consensac.numerics.kernel import inline, kernel

REACH = 12  # Bins on each side of the shape, over which the ground is measured.
CORE = 4  # Bins on each side of the shape, in which the band may lie.
WIDEST = 7  # Bins in the widest band: enough for both edges of a thin stroke.
FALSE_ALARMS = 0.1, 0.01  # A loose bound on the shapes found in noise: among loose points, and among pixels.
CLUMP = 4.0  # Edge pixels come in runs, so this many count as one independent vote.
CONTRAST = 1.2  # Loose points are never spread quite evenly, so their ground counts for this much more.
PASSES = 8


class Rules(NamedTuple):
    """How bands are sized and judged. Lengths are in steps."""

    finest: float  # The range of the bins' width.
    coarsest: float
    fixed_band: bool  # Whether the user's threshold sets the band, as three bins.
    pixel: float
    traced: bool  # Whether the voters are unbroken chains of pixels, as an edge detector gives.
    density: float  # Of voters with a fitting direction, were they spread evenly.
    min_votes: int
    min_evidence: float


def make_rules(voters: Voters, threshold: float | None, min_votes: int | None, tests: float) -> Rules:
    """The rules for a search among `tests` distinguishable shapes."""
    if threshold is not None:
        finest = coarsest = threshold / voters.step / 1.5
    elif voters.pixel:
        finest = coarsest = max(1.0, voters.pixel)
    else:
        finest, coarsest = 1 / 64, 2.0
    width, height = voters.size
    density = (2 if voters.pixel else 1) * len(voters.rows) / (width**2 + height**2 + 1)
    return Rules(
        finest=finest,
        coarsest=coarsest,
        fixed_band=threshold is not None,
        pixel=voters.pixel,
        traced=voters.directed and voters.pixel > 0,
        density=density * (2 * DIRECTION_TOLERANCE / math.pi if voters.directed else 1),
        min_votes=int(min_votes or 3),
        min_evidence=0.0 if min_votes else math.log(max(tests, 1e4) / FALSE_ALARMS[voters.pixel > 0]),
    )


@inline
def _histogram(near: np.ndarray, count: int, unit: float, sums: np.ndarray) -> None:
    """Running sums over the bins: `sums[0, k]` points lie below bin k, and `sums[1, k]` of them are free."""
    residual, free, bins = near[RESIDUAL], near[FREE], near[BIN].view(np.uint32)
    scale, last = np.float32(1 / unit), np.float32(2 * REACH + 2)
    for j in range(count):
        place = min(max(residual[j] * scale + np.float32(REACH + 1.5), np.float32(0)), last)
        bins[j] = 2 * np.int32(place) + np.int32(free[j])
    counts = sums[2]
    counts[:] = 0
    for j in range(count):
        counts[bins[j]] += 1
    for k in range(1, 2 * REACH + 2):
        sums[0, k] = sums[0, k - 1] + counts[2 * k] + counts[2 * k + 1]
        sums[1, k] = sums[1, k - 1] + counts[2 * k + 1]


@inline
def _area(first: float, last: float, radius: float) -> float:
    """The area between two bin edges, per length of a shape whose radius, in bins, may be infinite."""
    low, high = max(first - REACH - 0.5, -radius), max(last - REACH - 0.5, -radius)
    return (high - low) * (1 + (low + high) / (2 * radius))


@inline
def _lattice_spacing(angle: float, length: float) -> float:
    """By how many pixels a band may seem too wide, where it runs along the rows of the pixel lattice."""
    slope = min(abs(np.tan(angle)), 1 / abs(np.tan(angle)))
    for run in range(1, 5):
        rise = np.rint(slope * run)
        if abs(slope * run - rise) * length < 1.5:
            return 0.6 / np.hypot(rise, run)
    return 0.0


@inline
def _median_bin(sums: np.ndarray, first: int) -> int:
    """The upper median of the counts in one side's outer bins, which start at `first`."""
    median = sums[0, 2 * REACH + 1]
    for k in range(first, first + REACH - 2):
        count, not_above = sums[0, k + 1] - sums[0, k], 0
        for other in range(first, first + REACH - 2):
            not_above += sums[0, other + 1] - sums[0, other] <= count
        median = min(median, count) if 2 * not_above > REACH - 2 else median
    return median


@inline
def _best_band(
    sums: np.ndarray, shape: np.ndarray, is_round: bool, unit: float, length: float, rules: Rules
) -> tuple[int, int, float, float]:
    """The most surprising band: its first bin, its width, its free points, and those that chance gives."""
    radius, end = shape[0] / unit if is_round else np.inf, 2 * REACH + 1
    floor = rules.density * length * unit
    padding = rules.pixel / unit * (0.5 if is_round else _lattice_spacing(shape[1], length))
    # Parallel neighbours, as on a building's front, raise the mean of the ground but not its median.
    ceiling = np.inf
    if rules.pixel and not is_round:
        ceiling = max(_median_bin(sums, 0), _median_bin(sums, REACH + 3)) + 1.0
    core = CORE + 2 * rules.traced  # A peak lies on one edge of a stroke, and the band must reach the other.
    best, band = -1.0, (REACH, 1, 0.0, 1.0)
    for width in range(3 if rules.fixed_band else 1, _widest_band(radius, rules) + 1):
        first, votes = REACH, -1
        for start in range(REACH - core, REACH + core + 2 - width):
            inside = sums[1, start + width] - sums[1, start]
            if inside > votes or (inside == votes and start <= REACH - width // 2):
                first, votes = start, inside
        last = first + width
        if is_round:  # Circles that touch share points, but most must be the new one's own.
            votes = min(sums[0, last] - sums[0, first], votes + votes // 2)
        inner, inner_area = sums[0, first], _area(0, first, radius)
        outer, outer_area = sums[0, end] - sums[0, last] + 0.5 * min(unit, 1.0), _area(last, end, radius)
        ground = (inner + outer) / (inner_area + outer_area)
        # The denser side counts, or else the border of any textured region would be a shape.
        # The rim of an embossed coin is just such a border.
        if inner_area >= 1 and not (is_round and rules.traced):
            ground = max(inner / inner_area, outer / outer_area)
        if not rules.pixel:
            # A smooth hill of points is no shape, however many it has: the band needs shoulders.
            shoulder = max(sums[0, first] - sums[0, first - 3], sums[0, last + 3] - sums[0, last])
            ground = CONTRAST * max(ground, (shoulder - 2 * np.sqrt(shoulder)) / 3)
        expected = max(min(ground, ceiling), floor) * (_area(first, last, radius) + padding)
        score = poisson_odds(votes, expected)
        if score > best:
            best, band = score, (first, width, float(votes), expected)
    return band


@inline
def _widest_band(radius: float, rules: Rules) -> int:
    """The most bins in a band. A small circle gets few, or it would cover a square as well."""
    return 3 if rules.fixed_band else int(min(WIDEST + rules.traced, 2.5 + radius / (6 if rules.pixel else 3)))


@kernel(allocates=True)
def settle(
    near: np.ndarray, count: int, shape: np.ndarray, is_round: bool, unit: float, length: float, rules: Rules
) -> tuple[float, float, float]:
    """Move `shape` onto its voters, starting with bins of width `unit`, and leave their residuals in `near`.

    Returns the threshold, which is zero for a hopeless peak, the band's votes, and those that chance gives.
    """
    sums = np.zeros((3, 4 * REACH + 6), np.int64)
    settled = False
    for attempt in range(PASSES + 1):
        radius = shape[0] if is_round else np.inf
        if not (radius > 1 and abs(shape[0]) < 1e9):
            break
        # Nothing made is perfectly round, so a large circle of pixels gets a wider band.
        slack = radius / 100 if is_round and rules.pixel and not rules.fixed_band else 0.0
        finest, coarsest = max(rules.finest, slack), max(rules.coarsest, slack)
        unit = max(unit, finest)
        measure(near, count, shape, is_round)
        _histogram(near, count, unit, sums)
        first, width, votes, expected = _best_band(sums, shape, is_round, unit, length, rules)
        low, high = (first - REACH - 0.5) * unit, (first + width - REACH - 0.5) * unit
        clump = CLUMP if rules.traced else min(max(CLUMP * rules.pixel * votes / length, 1.0), CLUMP)
        promise = poisson_odds(votes, expected) / clump
        if votes < rules.min_votes or promise < rules.min_evidence * min(0.15 * (attempt + 1), 1.0):
            break
        if settled or attempt == PASSES:
            return (1.5 * unit if rules.fixed_band else max(-low, high) + unit / 2), votes, expected
        select(near, count, low, high)
        settled = refit(near, count, shape, False) < 0.15 * unit
        if unit > 1.1 * coarsest or (width <= 2 and unit > 1.1 * finest):
            unit, settled = max(unit / (4 if width == 1 else 2), finest), False
        elif width >= max(_widest_band(radius / unit, rules) - 1, 4) and 2 * unit <= coarsest:
            unit, settled = 2 * unit, False
    return 0.0, 0.0, 1.0


@inline
def is_significant(votes: float, expected: float, places: int, freedom: int, rules: Rules) -> bool:
    """Whether chance cannot explain a band, whose voters lie in `places` separate places along it."""
    if rules.min_evidence == 0:
        return True
    evidence = poisson_odds(votes - freedom, expected) * min(1.0, max(places / votes, 1 / CLUMP))
    # However many points a clump holds, it does not trace a shape.
    spread = (places - freedom) * np.log(max(votes / expected, 2.0))
    return min(evidence, spread) >= rules.min_evidence


@inline
def fringe(threshold: float, rules: Rules) -> float:
    """How far from a shape its stragglers lie, which must not make a second shape beside it."""
    return threshold if rules.fixed_band else 1.3 * threshold
