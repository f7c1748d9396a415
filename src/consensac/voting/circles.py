"""The Hough transform for circles: votes for centres, and then for radii about each centre.

Radii are searched an octave at a time, on a grid whose cells grow with the radius. Each octave then costs
no more than the one below it, and small circles are not drowned by the votes for large ones.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.numerics.kernel import kernel
from consensac.voting import nearby, bands, circle_votes
from consensac.voting.bands import REACH, Rules
from consensac.voting.circle_votes import Grid
from consensac.voting.results import (
    MEMORY_LIMIT,
    Accumulator,
    Circle,
    Detections,
    check_counts,
    check_memory,
    check_positive,
    rank_by_votes,
)
from consensac.voting.voters import Tiles, Voters, read_voters

SMALLEST = 3.0  # In steps. A smaller circle cannot be told from a dot.
DEFAULT_SMALLEST = 6.0
SHORTEST_ARC = 1 / 8  # Of a turn. A straight edge that touches a circle follows it for less.
SHORTEST_TRACE = 48  # In pixels. Any blob has a round stretch, so a small circle must be nearly whole.
BYTES_PER_CELL = 12
ADVICE = "use a larger step or a larger least radius"


def circles(
    data: Any,
    radius: float | tuple[float | None, float | None] | None = None,
    *,
    gradients: Any = None,
    step: float | None = None,
    threshold: float | None = None,
    min_votes: int | None = None,
    min_coverage: float = 0.5,
    max_circles: int | None = None,
    memory_limit: float = MEMORY_LIMIT,
) -> Detections[Circle]:
    """Find the circles among points of shape (n, 2), or in an edge image. Concentric ones are all kept.

    Args:
        data: points as rows of (x, y), an image that is nonzero on edges, or the result of `find_edges`.
        radius: the known radius, or `(least, greatest)`. `None` is from 6 steps to the largest that fits.
        gradients: directions across the edges, as for `lines`. They make the search far quicker and surer.
        step: the finest spacing of the grid: one pixel, or 1/200 of the points' diagonal.
        threshold: the largest distance of a voter from its circle. `None` chooses one for each circle.
        min_votes: keep circles with this many voters. `None` keeps those that chance cannot explain.
        min_coverage: the least share of a circle that its voters must trace.
        max_circles: keep only so many of the circles with most votes.
        memory_limit: the most bytes that the grid may take.

    >>> y, x = np.mgrid[:100, :100]
    >>> [round(circle.radius) for circle in circles(abs(np.hypot(x - 40, y - 50) - 30) < 0.5)]
    [30]
    """
    check_positive(step=step, threshold=threshold)
    check_counts(min_votes=min_votes, max_circles=max_circles)
    if not (isinstance(min_coverage, int | float | np.number) and 0 <= min_coverage <= 1):
        raise InputError(f"min_coverage is a share from 0 to 1, not {min_coverage!r}")
    least, greatest = radius_range(radius)
    voters = read_voters(data, gradients, step)
    if step is None and not voters.pixel and (least or greatest or np.inf) < DEFAULT_SMALLEST * voters.step:
        finer = max((least or greatest or 0) / DEFAULT_SMALLEST, voters.step / 8 if greatest is None else 0)
        voters = read_voters(data, gradients, max(finer, (greatest or 0) / 50))
    low, high = _limits(voters, least, greatest)
    grids = _octaves(voters, low, high)
    if not (voters.directed or voters.pixel):  # Noisy points scatter their votes over many fine cells.
        grids += [circle_votes.make_grid(voters.size, grid.low, grid.high, 3 * grid.cell) for grid in grids]
    cells = max(grid.rows * grid.columns for grid in grids)
    check_memory(cells, BYTES_PER_CELL, memory_limit, ADVICE)

    tests = (voters.size[0] + 1) * (voters.size[1] + 1) * min(high - low + 1, 30)
    rules = bands.make_rules(voters, threshold, min_votes, tests)
    labels = np.zeros(len(voters.rows), np.int32)
    found = np.empty((0, 6))
    for grid in grids:
        needed = max(rules.min_votes, rules.min_evidence / 3)
        if rules.traced:
            length = 2 * math.pi * grid.low / voters.pixel
            needed = max(needed, 0.75 * length * _least_coverage(length, float(min_coverage), not min_votes))
        deviations = 0.0 if min_votes else 4.0 if voters.directed else 3.0
        peaks = circle_votes.find_peaks(_vote(voters, labels, grid), grid, float(needed), deviations)
        if len(peaks):
            peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")]
            limits = (low, high, float(needed), float(min_coverage))
            found = _trace(voters.tiles, peaks, grid, limits, rules, labels, found)

    order, labels = rank_by_votes(labels, found[:, 3], max_circles)
    step, found = voters.step, found[order]
    shapes = [
        Circle(center, min(max(size * step, least or 0.0), greatest or np.inf), int(votes), band * step, share)
        for center, (size, _, _, votes, band, share) in zip(
            voters.origin + step * found[:, 1:3], found.tolist(), strict=True
        )
    ]
    accumulate = partial(_accumulator, voters, low, high, memory_limit)
    return Detections(shapes, voters.points, voters.labels_of_points(labels), accumulate)


def radius_range(radius: Any) -> tuple[float | None, float | None]:
    """The least and greatest radius that the argument `radius` allows; `None` where it is open."""
    pair = tuple(radius) if isinstance(radius, tuple | list) or np.ndim(radius) else (radius, radius)
    if len(pair) != 2:
        raise InputError(f"radius is a number or a pair (least, greatest), not {radius!r}")
    least, greatest = None if pair[0] == 0 else pair[0], None if pair[1] == np.inf else pair[1]
    check_positive(radius=least)
    check_positive(radius=greatest)
    if least and greatest and least > greatest:
        raise InputError(f"the least radius, {least}, is above the greatest, {greatest}")
    return least and float(least), greatest and float(greatest)


def _limits(voters: Voters, least: float | None, greatest: float | None) -> tuple[float, float]:
    """The radii to search, in steps."""
    high = greatest / voters.step if greatest else 0.6 * max(*voters.size, 2 * DEFAULT_SMALLEST)
    if high < SMALLEST:
        raise InputError(f"a radius of {greatest:g} is too small for a grid with a step of {voters.step:g}")
    low = max(least / voters.step, SMALLEST) if least else min(DEFAULT_SMALLEST, max(high / 2, SMALLEST))
    # An arc far flatter than this is a line.
    return low, max(low, min(high, 10 * max(voters.size)))


def _octaves(voters: Voters, low: float, high: float) -> list[Grid]:
    """Grids for the radii from `high` down to `low`."""
    count = max(1, math.ceil(math.log2(high / low) - 0.35))
    ends = [high * (low / high) ** (k / count) for k in range(count + 1)]
    # A gradient that is 3 degrees off misses the centre by a twentieth of the radius.
    finest, share = (2.0, 1 / 14) if voters.directed else (1.0, 1 / 48)
    return [
        circle_votes.make_grid(voters.size, bottom, top, max(finest, share * top))
        for top, bottom in pairwise(ends)
    ]


def _vote(voters: Voters, labels: np.ndarray, grid: Grid) -> np.ndarray:
    vote = circle_votes.vote_along_gradients if voters.directed else circle_votes.vote_on_rings
    return vote(voters.tiles.table, labels, grid)


def _accumulator(voters: Voters, low: float, high: float, memory_limit: float) -> Accumulator:
    """All voters' votes for centres inside their box, a step apart: the most that any octave gave."""
    width, height = (int(side) + 1 for side in voters.size)
    check_memory(width * height, BYTES_PER_CELL, memory_limit, "use a larger step")
    votes = np.zeros((height, width), np.int32)
    for grid in _octaves(voters, low, high):
        rows, columns = (np.rint(np.arange(side) / grid.cell).astype(int) + grid.margin for side in votes.shape)
        octave = _vote(voters, np.zeros(len(voters.rows), np.int32), grid)
        np.maximum(votes, octave[np.ix_(rows, columns)], out=votes)
    x, y = (start + voters.step * np.arange(side) for start, side in zip(voters.origin, (width, height), strict=True))
    return Accumulator(votes, {"y": y, "x": x})


@kernel
def _least_coverage(pixels: float, asked: float, by_chance: bool) -> float:
    """The coverage needed of a circle so many pixels round, where chance may have traced it."""
    return max(asked, min(SHORTEST_TRACE / pixels, 0.9)) if by_chance else asked


@kernel
def _gather(tiles: Tiles, x: float, y: float, reach: float, slant: float, members: np.ndarray) -> int:
    """List the voters within `reach` of a centre, whose gradients miss it by a sine of at most `slant`."""
    table, side = tiles.table, tiles.side
    left = int(min(max((x - reach) / side, 0), tiles.columns))
    right = int(min(max((x + reach) / side + 1, 0.0, 0), tiles.columns))
    count = np.uint64(0)
    for row in range(int(max((y - reach) / side, 0)), int(min((y + reach) / side + 1, tiles.rows))):
        first, last = tiles.starts[row * tiles.columns + left], tiles.starts[row * tiles.columns + right]
        for i in range(np.uint64(first), np.uint64(last)):
            dx, dy = table[0, i] - x, table[1, i] - y
            squared, miss = dx * dx + dy * dy, table[2, i] * dy - table[3, i] * dx
            members[count] = i
            count += np.uint64((squared <= reach * reach) & (miss * miss <= slant * slant * squared))
    return int(count)


@kernel(allocates=True)
def _radius_votes(near: np.ndarray, count: int, peak: np.ndarray, grid: Grid, wanted: float) -> np.ndarray:
    """For each radius of the octave, in cells: the free voters near it, less the ground beside them."""
    shape = np.zeros(3)
    shape[1], shape[2] = peak[0], peak[1]
    nearby.measure(near, count, shape, True)
    size = int(grid.high / grid.cell) + 8
    histogram, excess = np.zeros(size + 1), np.zeros(size)
    for j in range(count):
        histogram[int(min(near[nearby.RESIDUAL, j] / grid.cell, size))] += near[nearby.FREE, j]
    for k in range(max(int(grid.low / grid.cell - 0.5), 1), int(grid.high / grid.cell + 1.5) + 1):
        ground = min(histogram[k + 2] + histogram[k + 3], histogram[max(k - 3, 0)] + histogram[max(k - 4, 0)])
        votes = histogram[k - 1] + histogram[k]
        excess[k] = votes - ground if bands.surprise(votes, bands.CONTRAST * ground + 0.5) >= wanted else 0.0
    return excess


@kernel(allocates=True)
def _sectors_filled(near: np.ndarray, count: int, sectors: int, least: float, shortest: int) -> int:
    """In how many of a circle's equal sectors over `least` voters lie, along arcs of `shortest` or more."""
    votes = np.zeros(sectors + 1, np.int32)
    for j in range(count):
        if near[nearby.VOTING, j]:
            u, v = near[nearby.U, j], near[nearby.V, j]
            # The angle from the y axis in quarter turns, good to a degree and much quicker than arctan2.
            t = u / (abs(u) + abs(v) + 1e-20)
            quarter = t * (0.74 + abs(t) * (0.78 - 0.52 * abs(t)))
            votes[int((quarter + 1 if v > 0 else 3 - quarter) / 4 * sectors)] += 1
    filled = votes > least
    start = 0  # At a gap, so that no arc is cut in two.
    while start < sectors - 1 and (filled[start] or filled[start + 1]):
        start += 1
    total = arc = 0
    for turn in range(start + 1, start + sectors + 1):
        k = turn if turn < sectors else turn - sectors
        arc += filled[k]
        if turn == start + sectors or not (filled[k] or filled[k + 1 if k + 1 < sectors else 0]):
            total, arc = total + (arc if arc >= shortest else 0), 0
    return total


@kernel(allocates=True)
def _coverage(near: np.ndarray, count: int, length: float, excess: float, ground: float, rules: Rules) -> float:
    """The share of a circle that is traced by its `excess` of voters over those of the ground."""
    if rules.traced:
        sectors, least = max(4, int(length / rules.pixel / 2)), 0.0
    else:  # Sectors are wide enough to hold three voters, and to stand out from the ground.
        sectors = max(4, int(min(excess / 3, excess**2 / ground / 9, length / 2)))
        least = ground / sectors + np.sqrt(ground / sectors)
    unbroken = rules.traced or excess * rules.pixel > length / 3
    return _sectors_filled(near, count, sectors, least, int(SHORTEST_ARC * sectors + 1) * unbroken) / sectors


@kernel(allocates=True)
def _judge(
    near: np.ndarray, count: int, shape: np.ndarray, unit: float, limits: tuple, rules: Rules
) -> tuple[int, float, float]:
    """Settle a circle. Returns its votes, which are zero if it is refused, its threshold and its coverage."""
    low, high, _, min_coverage = limits
    by_chance = rules.traced and rules.min_evidence > 0
    threshold, in_band, expected = bands.settle(near, count, shape, True, unit, 2 * np.pi * shape[0], rules)
    allowed = min(max(shape[0], low), high)
    if threshold == 0 or abs(shape[0] - allowed) > max(1.0, 0.04 * allowed):
        return 0, 0.0, 0.0
    votes = nearby.select(near, count, -threshold, threshold)
    length = 2 * np.pi * shape[0]
    coverage = _coverage(near, count, length, in_band - expected, expected, rules)
    if votes < rules.min_votes or coverage < _least_coverage(length / rules.pixel, min_coverage, by_chance):
        return 0, 0.0, 0.0
    places = _sectors_filled(near, count, int(length / (bands.CLUMP * rules.pixel or 0.5)) + 1, 0.0, 0)
    if not bands.is_significant(in_band, expected, places, 3, rules):
        return 0, 0.0, 0.0
    held = allowed != shape[0]
    if held:
        threshold += 0.0 if rules.fixed_band else abs(shape[0] - allowed)
        shape[0] = allowed
        nearby.measure(near, count, shape, True)
    nearby.refit(near, count, shape, held)
    nearby.measure(near, count, shape, True)
    votes = nearby.select(near, count, -threshold, threshold)
    return (votes if votes >= rules.min_votes else 0), threshold, coverage


@kernel(allocates=True)
def _trace(
    tiles: Tiles,
    peaks: np.ndarray,
    grid: Grid,
    limits: tuple,
    rules: Rules,
    labels: np.ndarray,
    earlier: np.ndarray,
) -> np.ndarray:
    """Try the radii about each peak. Adds rows of (radius, x, y, votes, threshold, coverage) to `earlier`."""
    found = [(row[0], row[1], row[2], row[3], row[4], row[5]) for row in earlier]
    members = np.empty(len(labels) + 1, np.uint32)
    near = np.empty((nearby.SCRATCH_ROWS, len(labels) + 16), np.float32)
    shape = np.zeros(3)
    unit = max(grid.cell / 2, 1.0, rules.finest)
    reach = grid.high + 2 * grid.cell + REACH * max(rules.coarsest, grid.high / 100)
    for peak in peaks:
        count = _gather(tiles, peak[0], peak[1], reach, np.sin(1.6 * nearby.DIRECTION_TOLERANCE), members)
        nearby.take(tiles.table, labels, members[:count], near)
        excess = _radius_votes(near, count, peak, grid, rules.min_evidence * (0.7 if rules.pixel else 0.4))
        while True:
            k = np.argmax(excess)
            if excess[k] < 0.7 * limits[2] * max(1.0, k * grid.cell / grid.low if rules.traced else 1.0):
                break
            excess[k - 1 : k + 2] = 0
            shape[0], shape[1], shape[2] = k * grid.cell, peak[0], peak[1]
            votes, threshold, coverage = _judge(near, count, shape, unit, limits, rules)
            if votes:
                found.append((shape[0], shape[1], shape[2], float(votes), threshold, coverage))
                nearby.claim(near, members[:count], labels, len(found), threshold * (1 if rules.fixed_band else 1.3))
    return nearby.as_table(found, 6)
