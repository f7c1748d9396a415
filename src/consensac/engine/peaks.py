"""The peak that inliers make at the small end of a model's residuals, read from a histogram of their logarithms.

The histogram is a table of *rings*. Each holds the rows within it, the sum of their squares, and its own smallest
and largest square. A *cut* takes the rows within one ring for the inliers.
"""

import math

import numpy as np

from consensac.engine.odds import DECISIVE, log_choose, surprise
from consensac.numerics.arena import Arena, clone, empty, first, new
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import maximum, where
from consensac.numerics.memory import Array, float_bits, head, load, numbers, put, scratch
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Squares, Table

SAME_SCALE = 2.0  # thresholds within this factor find the same models
LEEWAY = 3.0  # real noise has tails that reach this far past a Gaussian's
_WIDE = SAME_SCALE * LEEWAY
FEW = 15  # rows; among many, luck alone can make so few look sharp
_OVERFIT = 3.0  # the best of many models fits this many samples' worth of rows better than it should
_BREADTH_PRIOR = 0.15  # real outliers crowd around a model, and so flatter a peak that is broader than usual
_TAIL = 0.035  # of a peak's rows: fewer, just past its end, are no tail
_CLEAR = 0.85  # a peak ends if this share of its threshold is free of rows beyond it, and of the rows near it are in it
_LOCAL = 0.7 * DECISIVE  # odds against the rows around a peak: it has passed the null too, so fewer do
_MARGIN = 1e-3  # between a threshold and the rows on either side, which the polish moves a little

_RINGS, _SHIFT = 192, 51  # the exponent and one more bit of a square: four rings to each doubling of a residual
_ROWS, _SUM, _SMALLEST, _LARGEST = range(4)
_EMPTY, _SLOPES, _ONES = np.tile([[0, 0, -np.inf, -np.inf], [0, 1, -1, 1], [1, 0, 0, 0]], 2)
_HUGE = 1e300  # stands in for infinity, which a slope of zero would turn into NaN


@record
class Setting(Record):
    """What residuals are read against."""

    dimension: int
    freedom: int
    free: float  # rows that the model fits whatever they are
    quantile: float  # the square, over the variance, within which nearly all Gaussian inliers lie
    grid: float  # the step of the data's values, or zero
    rounding: float  # the threshold that holds a step of the grid, if that can be mere rounding
    usual: float  # threshold, for noise of which nothing is known yet
    broad: float  # a peak that is broader is suspect
    finest: float  # threshold that a search in float32 can work with
    least: float  # residual that these squares resolve
    exact: float  # and that float64 does
    null: float  # chance alone scatters residuals within this radius


@record
class Peak(Record):
    """The inliers' part of the residuals. With no sharpness, there is none."""

    sharpness: float  # the root of the integrated squared density, which only a better model raises (Scott 2001)
    fullness: float  # under one if it is hollow
    scale: float  # the radius at which it is sharpest
    threshold: float  # where it ends
    sigma: float  # the noise, along one axis of the residual
    rows: float
    significant: bool
    isolated: bool  # it ends as Gaussian noise does, with few rows just beyond


@routine
def find_peak(arena: Arena, squares: Squares, setting: Setting) -> Peak:
    rings, peak = rings_of(arena, squares, setting.least), new(arena, Peak)
    # Rounded noise makes exact hits, and beside them misses by one step.
    hits = _within(rings, setting.rounding / 2)
    if setting.rounding > setting.least and _within(rings, setting.rounding) - hits > max(_TAIL * hits, 2):
        setting = clone(arena, setting)
        setting.least = setting.rounding
        rings = rings_of(arena, squares, setting.least)
    sharpness, peak.scale, cut = _sharpest(rings, len(squares), setting)
    if not sharpness:
        return peak
    # A blend of two layers is hollow, where even uniform noise has a quarter of its rows in the middle.
    middle = _within(rings, max(peak.scale / _WIDE ** (1 / setting.dimension), setting.least)) + 2
    peak.fullness = min(4 * middle / rings[cut, _ROWS], 1.0)
    cut, threshold, clearness = _end(rings, cut, peak.scale, len(squares), setting)
    peak.sharpness, peak.rows = sharpness * peak.fullness, rings[cut, _ROWS]
    peak.isolated = clearness >= _CLEAR and _within(rings, SAME_SCALE * threshold) <= peak.rows / _CLEAR + 1
    # Any heap of rows is denser in its middle, so a broad peak counts only if it ends.
    peak.significant = peak.isolated or (clearness > 0 and peak.scale < _WIDE * setting.broad)
    peak.sigma = math.sqrt(rings[cut, _SUM] / (setting.dimension * peak.rows - setting.freedom))
    peak.threshold = _with_tail(rings, threshold, setting)
    return peak


@routine
def outnumbers_chance(
    arena: Arena, squares: Squares, setting: Setting, votes: float, widest: float, needed: float
) -> bool:
    """Whether some cut up to the `widest` has the odds `needed`, where each row inside has so many `votes`."""
    rings = rings_of(arena, squares, setting.least)
    for cut in range(len(rings) - 2, -1, -1):
        ring = rings[cut]
        inside = votes * ring[_ROWS]
        if ring[_LARGEST] <= widest * widest and setting.dimension * inside >= setting.freedom + 1:
            among = len(squares) - ring[_ROWS] + inside
            # A single confirming row is rarer than the wrong pairings at hand can measure.
            bar = needed + _luck(inside, among, setting) + (DECISIVE if inside < min(setting.free + 2, among) else 0.0)
            if _odds(inside, among, _footprint(ring, len(squares), setting) / setting.null, setting) > bar:
                return True
    return False


@routine
def rings_of(arena: Arena, squares: Squares, least: float) -> Table:
    """The rings that are not empty, and one more at infinity. The first holds every residual within `least`."""
    # A ring is one set of lanes, so that a row changes it in one step: two lanes add up, and two keep a maximum.
    tallies, base, lowest = scratch(load(_EMPTY, 0), _RINGS), float_bits(least * least) >> _SHIFT, _RINGS - 1
    slopes, ones, adding = load(_SLOPES, 0), load(_ONES, 0), load(_EMPTY, 0) == 0
    for row in range(len(squares)):
        square = np.float64(squares[np.uint64(row)])
        place = min(max((float_bits(square) >> _SHIFT) - base, 0) + int(square > least * least), _RINGS - 1)
        ring, entry, lowest = tallies[np.uint64(place)], slopes * min(square, _HUGE) + ones, min(lowest, place)
        tallies[np.uint64(place)] = where(adding, ring + entry, maximum(entry, ring))
    rings, found, count, rows, total = empty(arena, np.float64, _RINGS - lowest, 4), numbers(tallies), 0, 0.0, 0.0
    within = len(squares) - found[_RINGS - 1, _ROWS]
    for place in range(lowest, _RINGS - 1):
        ring = head(found[np.uint64(place)], 4)
        rows, total = rows + ring[_ROWS], total + ring[_SUM]
        put(rings[np.uint64(count)], (rows, total, -ring[_SMALLEST], ring[_LARGEST]))
        count += ring[_ROWS] > 0
        if rows == within:
            break
    put(rings[count], (rows, total, np.inf, np.inf))
    return first(rings, count + 1)


@routine
def _sharpest(rings: Table, rows: int, setting: Setting) -> tuple[float, float, int]:
    """The greatest truncated quadratic gain above the background, over the root of its volume; its radius and cut."""
    dimension, free = setting.dimension, setting.free
    widening = LEEWAY * LEEWAY if dimension == 1 else SAME_SCALE * SAME_SCALE
    dilution, sharpness, scale, sharpest, outer = _volume(widening, dimension), 0.0, 0.0, 0, 0
    for cut in range(len(rings) - 1):
        held, total = rings[cut, _ROWS] - free, rings[cut, _SUM]
        if dimension * held < 1 or rings[cut, _SMALLEST] > (SAME_SCALE * setting.null) ** 2:
            continue
        square = min(max((1 + 6 / dimension) * total / held, rings[cut, _LARGEST]), rings[cut + 1, _SMALLEST])
        square, outer = max(square, setting.least**2), max(outer, cut)
        while rings[outer + 1, _SMALLEST] + rings[outer + 1, _LARGEST] < 2 * widening * square:
            outer += 1
        around = (rings[outer, _ROWS] - free - rings[outer, _SUM] / (widening * square)) / dilution
        value = (held - total / square - around) / math.sqrt(_volume(square, dimension))
        value /= 1 + _OVERFIT * free / (held + free)
        if value > sharpness and square > setting.broad**2:
            value /= (square / setting.broad**2) ** (_BREADTH_PRIOR * dimension / 2)
        if value > sharpness and (_many(rings[cut], setting) or _stands_out(rings, cut, rows, setting)):
            sharpness, scale, sharpest = value, math.sqrt(square), cut
    return sharpness, scale, sharpest


@routine
def _end(rings: Table, core: int, scale: float, rows: int, setting: Setting) -> tuple[int, float, float]:
    """The first cut that stands out and holds its own noise; on a dense background, the one that comes nearest.

    Returns the cut, its threshold, and the share of its noise's reach that is clear of other rows.
    """
    last, threshold, clearest = core, scale, 0.0
    for cut in range(core, len(rings) - 1):
        ring, gap = rings[cut], math.sqrt(rings[cut + 1, _SMALLEST])
        if cut > core and ring[_LARGEST] > (LEEWAY * scale) ** 2 and (clearest > 0 or _many(ring, setting)):
            break
        # With few rows the noise is itself uncertain, and the threshold follows Fisher's distribution.
        spare = setting.dimension * ring[_ROWS] - setting.freedom
        reach = max(math.sqrt(ring[_SUM] * math.expm1(setting.quantile / spare)), setting.least)
        if gap / reach > clearest and _stands_out(rings, cut, rows, setting):
            last, clearest = cut, gap / reach
            threshold = max(min(reach, gap * (1 - _MARGIN)), math.sqrt(ring[_LARGEST]) * (1 + _MARGIN))
            if gap >= reach:
                break
    return last, threshold, clearest


@routine
def _with_tail(rings: Table, threshold: float, setting: Setting) -> float:
    """Widen by each next shell that is clearly denser than the rows far beyond it, while the shells thin out."""
    step, widest, dimension = math.sqrt(SAME_SCALE), LEEWAY * threshold, setting.dimension
    share = (_volume(SAME_SCALE, dimension) - 1) / (_volume(_WIDE**2, dimension) - _volume(LEEWAY**2, dimension))
    before = _within(rings, threshold) - _within(rings, threshold / step) + 1
    while step * threshold < widest and _WIDE * threshold < setting.null:
        held = _within(rings, threshold)
        tail = _within(rings, step * threshold) - held
        expected = share * (_within(rings, _WIDE * threshold) - _within(rings, LEEWAY * threshold) + 1)
        if not max(2 * (expected + math.sqrt(expected)), _TAIL * held) < tail < SAME_SCALE * before:
            break
        threshold, before = step * threshold, tail
    return threshold


@routine
def _stands_out(rings: Table, cut: int, rows: int, setting: Setting) -> bool:
    """Whether the rows within a cut are too crowded for an even spread within any larger radius, up to the null.

    This is an a-contrario test (Moisan and Stival 2004), against the densest background that the residuals allow.
    """
    inside = among = rings[cut, _ROWS]
    radius, luck, held = _footprint(rings[cut], rows, setting), _luck(inside, rows, setting), inside - setting.free
    surely = held * math.exp(-1 - (_LOCAL + luck + 1) / held)  # with fewer expected, Chernoff's bound is enough
    for outer in range(cut + 1, len(rings) - 1):
        square = rings[outer, _LARGEST]
        if square > setting.null**2:
            break
        among = rings[outer, _ROWS]
        doubtful = not (among - setting.free) * _volume(radius * radius / square, setting.dimension) < surely
        if doubtful and _odds(inside, among, radius / math.sqrt(square), setting) < _LOCAL + luck:
            return False
    return _odds(inside, among, radius / setting.null, setting) > DECISIVE + luck + math.log(1 + (rows - inside) * held)


@inline
def _odds(inside: float, among: float, ratio: float, setting: Setting) -> float:
    """Against so many falling within this ratio of a radius."""
    return surprise(inside - setting.free, among - setting.free, _volume(ratio * ratio, setting.dimension))


@routine
def _luck(inside: float, rows: float, setting: Setting) -> float:
    """The odds that a model gains by being chosen, and refined, to hold the rows inside."""
    refined = 0.0 if setting.dimension == 2 else (setting.dimension / 2 - 1) * log_choose(inside, setting.free)
    return log_choose(rows, setting.free) + refined


@routine
def _footprint(ring: Floats, rows: int, setting: Setting) -> float:
    """The radius within which an even spread of a cut's rows is as likely as their sum of squares."""
    dimension, held = setting.dimension, ring[_ROWS] - setting.free
    shape = math.lgamma(dimension / 2 + 1) / dimension - math.lgamma(dimension * held / 2 + 1) / (dimension * held)
    # Points of a grid meet exactly by chance, though hardly ever most of them.
    return max(math.sqrt(ring[_SUM]) * math.exp(shape), setting.grid / 2 if 2 * held <= rows - setting.free else 0.0)


@inline
def _volume(square: float, dimension: int) -> float:
    """Of a ball with this squared radius, over that of the unit ball."""
    return square if dimension == 2 else math.sqrt(square) if dimension == 1 else square ** (dimension / 2)


@inline
def _many(ring: Array, setting: Setting) -> bool:
    return ring[_ROWS] > FEW + _OVERFIT * setting.free


@routine
def _within(rings: Table, radius: float) -> float:
    """The rows of the rings whose middle is within the radius."""
    low, high = 0, len(rings) - 1
    while low < high:
        middle = (low + high) >> 1
        if rings[middle, _SMALLEST] + rings[middle, _LARGEST] <= 2 * radius * radius:
            low = middle + 1
        else:
            high = middle
    return rings[low - 1, _ROWS] if low else 0.0
