"""The peak that inliers make at the small end of a model's residuals, read from a histogram of their logarithms.

The histogram is a table of *rings*. Each holds the rows within it, the sum of their squares, and its own smallest
and largest square. A *cut* takes the rows within one ring for the inliers.
"""

import math
from typing import NamedTuple

import numpy as np

from consensac.engine.odds import DECISIVE, binomial_odds, log_choose
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array, float_bits, scratch

SAME_SCALE = 2.0  # thresholds within this factor find the same models
LEEWAY = 3.0  # real noise has tails that reach this far past a Gaussian's
_WIDE = SAME_SCALE * LEEWAY
FEW = 15  # rows; among many, luck alone can make so few look sharp
_OVERFIT = 3.0  # the best of many models fits this many samples' worth of rows better than it should
_BREADTH_PRIOR = 0.15  # real outliers crowd around a model, and so flatter a peak that is broader than usual
_TAIL = 0.035  # of a peak's rows: fewer, just past its end, are no tail
_CLEAR = 0.85  # a peak ends if this share of its threshold is free of rows beyond it, and of the rows near it are in it
_LOCAL = 0.7 * DECISIVE  # odds against the rows around a peak: it has passed the null too, so fewer do

_RINGS, _SHIFT = 192, 51  # the exponent and one more bit of a square: four rings to each doubling of a residual
_ROWS, _SUM, _SMALLEST, _LARGEST = range(4)


class Setting(NamedTuple):
    """What residuals are read against."""

    dimension: int
    freedom: int
    quantile: float  # the square, over the variance, within which nearly all Gaussian inliers lie
    grid: float  # the step of the data's values, or zero
    rounding: float  # the threshold that holds a step of the grid, if that can be mere rounding
    usual: float  # threshold, for noise of which nothing is known yet
    least: float  # threshold that the floats resolve
    null: float  # chance alone scatters residuals within this radius


@kernel
def read(squares: Array, facts: Array) -> tuple[float, float, float, float, float, float, bool, bool]:
    """The fields of a `Peak`. `facts` are those of a `Setting`."""
    rings, setting = scratch(0.0, _RINGS, 4), _setting(facts, facts[6], facts[7])
    count = _fill(rings, squares, setting.least)
    # Rounded noise makes exact hits, and beside them misses by one step.
    hits = _within(rings, setting.rounding / 2)
    if setting.rounding > setting.least and _within(rings, setting.rounding) - hits > max(_TAIL * hits, 2):
        rings[:], setting = 0.0, _setting(facts, setting.rounding, setting.null)
        count = _fill(rings, squares, setting.least)
    sharpness, scale, cut = _sharpest(rings, count, len(squares), setting)
    if not sharpness:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, False, False
    # A blend of two layers is hollow, where even uniform noise has a quarter of its rows in the middle.
    middle = _within(rings, max(scale / _WIDE ** (1 / setting.dimension), setting.least)) + 2
    fullness = min(4 * middle / rings[cut, _ROWS], 1.0)
    cut, threshold, significant, ends = _end(rings, count, cut, scale, len(squares), setting)
    rows = rings[cut, _ROWS]
    isolated = ends and _within(rings, SAME_SCALE * threshold) <= rows / _CLEAR + 1
    # Any heap of rows is denser in its middle, so a broad peak counts only if it ends.
    significant = isolated or (significant and scale < _WIDE * setting.usual)
    sigma = math.sqrt(rings[cut, _SUM] / (setting.dimension * rows - setting.freedom))
    return (
        sharpness * fullness,
        fullness,
        scale,
        _with_tail(rings, threshold, setting),
        sigma,
        rows,
        significant,
        isolated,
    )


@kernel
def odds_against_null(squares: Array, facts: Array, null: float, votes: float, widest: float) -> float:
    """For the best cut up to the `widest`, where each row inside has so many `votes`."""
    rings, setting, best = scratch(0.0, _RINGS, 4), _setting(facts, facts[6], null), 0.0
    free = setting.freedom / setting.dimension
    for ring in rings[: _fill(rings, squares, setting.least)]:
        inside = votes * ring[_ROWS]
        if ring[_LARGEST] <= widest * widest and setting.dimension * inside >= setting.freedom + 1:
            among = len(squares) - ring[_ROWS] + inside
            odds = _odds(inside, among, among, _footprint(ring, len(squares), setting) / null, setting)
            # A single confirming row is rarer than the wrong pairings at hand can measure.
            best = max(best, odds - DECISIVE * (inside < min(free + 2, among)))
    return best


@inline
def _setting(facts: Array, least: float, null: float) -> Setting:
    return Setting(int(facts[0]), int(facts[1]), facts[2], facts[3], facts[4], facts[5], least, null)


@inline
def _fill(rings: Array, squares: Array, least: float) -> int:
    """Keep the rings that are not empty, and count them. The first holds every residual within `least`."""
    base = float_bits(least * least) >> _SHIFT
    rings[:, _SMALLEST] = np.inf
    for square in squares:
        place = max((float_bits(square) >> _SHIFT) - base, 0) + (square > least * least)
        ring = rings[np.uint64(min(place, _RINGS - 1))]
        ring[_ROWS], ring[_SUM] = ring[_ROWS] + 1, ring[_SUM] + square
        ring[_SMALLEST], ring[_LARGEST] = min(ring[_SMALLEST], square), max(ring[_LARGEST], square)
    count, rows, total = 0, 0.0, 0.0
    for ring in rings[:-1]:
        if ring[_ROWS]:
            rows, total, kept = rows + ring[_ROWS], total + ring[_SUM], rings[count]
            kept[_ROWS], kept[_SUM], kept[_SMALLEST], kept[_LARGEST] = rows, total, ring[_SMALLEST], ring[_LARGEST]
            count += 1
    rings[count, _SMALLEST] = np.inf
    return count


@inline
def _sharpest(rings: Array, count: int, rows: int, setting: Setting) -> tuple[float, float, int]:
    """The greatest truncated quadratic gain above the background, over the root of its volume; its radius and cut."""
    dimension, free = setting.dimension, setting.freedom / setting.dimension
    widening = (LEEWAY if dimension == 1 else SAME_SCALE) ** 2
    sharpness, scale, sharpest, outer = 0.0, 0.0, 0, 0
    for cut in range(count):
        held, total = rings[cut, _ROWS] - free, rings[cut, _SUM]
        if dimension * held < 1 or rings[cut, _SMALLEST] > (SAME_SCALE * setting.null) ** 2:
            continue
        square = min(max((1 + 6 / dimension) * total / held, rings[cut, _LARGEST]), rings[cut + 1, _SMALLEST])
        square, outer = max(square, setting.least**2), max(outer, cut)
        while rings[outer + 1, _SMALLEST] + rings[outer + 1, _LARGEST] < 2 * widening * square:
            outer += 1
        around = (rings[outer, _ROWS] - free - rings[outer, _SUM] / (widening * square)) / widening ** (dimension / 2)
        value = (held - total / square - around) / square ** (dimension / 4) / (1 + _OVERFIT * free / (held + free))
        value /= max(square / setting.usual**2, 1.0) ** (_BREADTH_PRIOR * dimension / 2)
        if value > sharpness and (_many(rings[cut], setting) or _stands_out(rings[:count], cut, rows, setting)):
            sharpness, scale, sharpest = value, math.sqrt(square), cut
    return sharpness, scale, sharpest


@inline
def _end(
    rings: Array, count: int, core: int, scale: float, rows: int, setting: Setting
) -> tuple[int, float, bool, bool]:
    """The first cut that stands out and holds its own noise; on a dense background, the one that comes nearest.

    Returns the cut, its threshold, whether it stands out, and whether it holds its noise.
    """
    last, threshold, clearest = core, scale, 0.0
    for cut in range(core, count):
        ring, gap = rings[cut], math.sqrt(rings[cut + 1, _SMALLEST])
        if cut > core and ring[_LARGEST] > (LEEWAY * scale) ** 2 and (clearest or _many(ring, setting)):
            break
        # With few rows the noise is itself uncertain, and the threshold follows Fisher's distribution.
        spare = setting.dimension * ring[_ROWS] - setting.freedom
        reach = max(math.sqrt(ring[_SUM] * math.expm1(setting.quantile / spare)), setting.least)
        if gap / reach > clearest and _stands_out(rings[:count], cut, rows, setting):
            last, clearest = cut, gap / reach
            threshold = max(min(reach, gap * (1 - 1e-3)), math.sqrt(ring[_LARGEST]) * (1 + 1e-3))
            if gap >= reach:
                break
    return last, threshold, clearest > 0, clearest >= _CLEAR


@inline
def _with_tail(rings: Array, threshold: float, setting: Setting) -> float:
    """Widen by each next shell that is clearly denser than the rows far beyond it, while the shells thin out."""
    step, widest, dimension = math.sqrt(SAME_SCALE), LEEWAY * threshold, setting.dimension
    share = (step**dimension - 1) / (_WIDE**dimension - LEEWAY**dimension)
    before = _within(rings, threshold) - _within(rings, threshold / step) + 1
    while step * threshold < widest and _WIDE * threshold < setting.null:
        held = _within(rings, threshold)
        tail = _within(rings, step * threshold) - held
        expected = share * (_within(rings, _WIDE * threshold) - _within(rings, LEEWAY * threshold) + 1)
        if not max(2 * (expected + math.sqrt(expected)), _TAIL * held) < tail < SAME_SCALE * before:
            break
        threshold, before = step * threshold, tail
    return threshold


@inline
def _stands_out(rings: Array, cut: int, rows: int, setting: Setting) -> bool:
    """Whether the rows within a cut are too crowded for an even spread within any larger radius, up to the null.

    This is an a-contrario test (Moisan and Stival 2004), against the densest background that the residuals allow.
    """
    inside = among = rings[cut, _ROWS]
    radius = _footprint(rings[cut], rows, setting)
    for outer in rings[cut + 1 :]:
        if outer[_LARGEST] > setting.null**2:
            break
        among = outer[_ROWS]
        if _odds(inside, among, rows, radius / math.sqrt(outer[_LARGEST]), setting) < _LOCAL:
            return False
    return _odds(inside, among, rows, radius / setting.null, setting) > DECISIVE + math.log(
        1 + (rows - inside) * (inside - setting.freedom / setting.dimension)
    )


@inline
def _odds(inside: float, among: float, rows: float, ratio: float, setting: Setting) -> float:
    """Against so many falling within this ratio of a radius, for a model that was chosen and refined to hold them."""
    free = setting.freedom / setting.dimension
    luck = log_choose(rows, free) + (setting.dimension / 2 - 1) * log_choose(inside, free)
    return binomial_odds(inside - free, among - free, ratio**setting.dimension) - luck


@inline
def _footprint(ring: Array, rows: int, setting: Setting) -> float:
    """The radius within which an even spread of a cut's rows is as likely as their sum of squares."""
    dimension, free = setting.dimension, setting.freedom / setting.dimension
    spare = dimension * (ring[_ROWS] - free)
    shape = math.exp(math.lgamma(dimension / 2 + 1) / dimension - math.lgamma(spare / 2 + 1) / spare)
    # Points of a grid meet exactly by chance, though hardly ever most of them.
    return max(math.sqrt(ring[_SUM]) * shape, setting.grid / 2 * (2 * (ring[_ROWS] - free) <= rows - free))


@inline
def _many(ring: Array, setting: Setting) -> bool:
    return ring[_ROWS] > FEW + _OVERFIT * setting.freedom / setting.dimension


@inline
def _within(rings: Array, radius: float) -> float:
    rows = 0.0
    for ring in rings:
        if not ring[_SMALLEST] + ring[_LARGEST] <= 2 * radius * radius:
            break
        rows = ring[_ROWS]
    return rows
