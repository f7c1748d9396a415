"""From the peaks among centres to circles: choose the radii, settle on the voters, and judge the coverage."""

import numpy as np

from consensac.engine.odds import poisson_odds
from consensac.hough import bands, nearby
from consensac.hough.bands import REACH, Rules
from consensac.hough.circle_votes import Grid
from consensac.hough.voters import Tiles
from consensac.numerics.kernel import kernel

SHORTEST_ARC = 1 / 8  # Of a turn. A straight edge that touches a circle follows it for less.
BROKEN_COVERAGE = 0.6  # More than a hexagon gives, so short arcs count too, as where circles touch.
SHORTEST_TRACE = 48  # In pixels. Any blob has a round stretch, so a small circle must be nearly whole.


@kernel
def least_coverage(pixels: float, asked: float, by_chance: bool) -> float:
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


@kernel
def _meeting_point(near: np.ndarray, count: int, centre: np.ndarray, tolerance: float) -> None:
    """Move `centre` to where the gradients that pass near it meet, by least squares."""
    a = b = c = p = q = 0.0
    for j in range(count):
        u, v = near[nearby.GRADIENT_Y, j], -near[nearby.GRADIENT_X, j]
        miss = u * (near[nearby.X, j] - centre[0]) + v * (near[nearby.Y, j] - centre[1])
        if abs(miss) < tolerance:
            a, b, c, p, q = a + u * u, b + u * v, c + v * v, p + u * miss, q + v * miss
    if a * c - b * b > 0.01 * (a + c) ** 2:
        centre[0] += (c * p - b * q) / (a * c - b * b)
        centre[1] += (a * q - b * p) / (a * c - b * b)


@kernel(allocates=True)
def _radius_votes(
    near: np.ndarray, count: int, centre: np.ndarray, grid: Grid, cell: float, wanted: float
) -> np.ndarray:
    """For each radius of the octave, in cells: the free voters near it, less the ground beside them."""
    shape = np.zeros(3)
    shape[1], shape[2] = centre[0], centre[1]
    nearby.measure(near, count, shape, True)
    size = int(grid.high / cell) + 8
    histogram, excess = np.zeros(size + 1), np.zeros(size)
    for j in range(count):
        histogram[int(min(near[nearby.RESIDUAL, j] / cell, size))] += near[nearby.FREE, j]
    for k in range(max(int(grid.low / cell - 0.5), 1), int(grid.high / cell + 1.5) + 1):
        a, b, c, d = histogram[max(k - 4, 0)], histogram[max(k - 3, 0)], histogram[k + 2], histogram[k + 3]
        # The second lowest, since the others may be concentric circles.
        ground = 2 * min(max(min(a, b), min(c, d)), max(a, b), max(c, d))
        votes = histogram[k - 1] + histogram[k]
        excess[k] = votes - ground if poisson_odds(votes, bands.CONTRAST * ground + 0.5) >= wanted else 0.0
    return excess


@kernel
def _include_taken(near: np.ndarray, count: int, threshold: float) -> int:
    """Mark the points within the threshold that other circles have taken as voting too, and count them."""
    taken = 0
    for j in range(count):
        if not near[nearby.FREE, j] and abs(near[nearby.RESIDUAL, j]) <= threshold:
            near[nearby.VOTING, j] = 1
            taken += 1
    return taken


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
    if rules.traced and ground < excess / 3:
        whole = _sectors_filled(near, count, sectors, least, 0) / sectors
        if whole >= BROKEN_COVERAGE:
            return whole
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
    # A stretch that a touching circle has taken still traces this one.
    shared = _include_taken(near, count, threshold)
    if shared > votes:
        return 0, 0.0, 0.0
    coverage = _coverage(near, count, length, in_band - expected, expected, rules)
    if votes < rules.min_votes or coverage < least_coverage(length / rules.pixel, min_coverage, by_chance):
        return 0, 0.0, 0.0
    places = _sectors_filled(near, count, int(length / (bands.CLUMP * rules.pixel or 0.5)) + 1, 0.0, 0)
    if not bands.is_significant(in_band, expected, places, 3, rules):
        return 0, 0.0, 0.0
    nearby.select(near, count, -threshold, threshold)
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
def trace_circles(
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
    reach = grid.high + 2 * grid.cell + REACH * max(rules.coarsest, grid.high / 100)
    wanted = rules.min_evidence * (0.7 if rules.pixel else 0.25)
    for peak in peaks:
        count = _gather(tiles, peak[0], peak[1], reach, np.sin(1.6 * nearby.DIRECTION_TOLERANCE), members)
        nearby.take(tiles.table, labels, members[:count], near)
        cell = grid.cell
        if rules.traced and peak[2] * rules.pixel > 4 * np.pi * grid.high:
            # More votes than one circle has: it takes a sharper centre and finer cells to tell them apart.
            _meeting_point(near, count, peak, 2 * grid.cell)
            cell = min(cell, 1.5 * max(rules.pixel, 1.0))
        while True:
            excess = _radius_votes(near, count, peak, grid, cell, wanted)
            while True:
                k = np.argmax(excess)
                if excess[k] < 0.7 * limits[2] * (max(1.0, k * cell / grid.low) if rules.traced else 1.0):
                    break
                excess[k - 1 : k + 2] = 0
                shape[0], shape[1], shape[2] = k * cell, peak[0], peak[1]
                votes, threshold, coverage = _judge(near, count, shape, max(cell / 2, 1.0), limits, rules)
                if votes:
                    found.append((shape[0], shape[1], shape[2], float(votes), threshold, coverage))
                    nearby.claim(near, members[:count], labels, len(found), bands.fringe(threshold, rules))
            if cell == grid.cell:
                break
            cell = grid.cell
    return nearby.as_table(found, 6)
