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
from consensac.hough import bands, circle_votes
from consensac.hough.bands import Rules
from consensac.hough.checks import MEMORY_LIMIT, check_counts, check_memory, check_positive
from consensac.hough.circle_peaks import least_coverage, trace_circles
from consensac.hough.circle_votes import Grid
from consensac.hough.results import Accumulator, Circle, Detections, rank_by_votes
from consensac.hough.voters import Voters, read_voters
from consensac.public import public

SMALLEST = 3.0  # In steps. A smaller circle cannot be told from a dot.
DEFAULT_SMALLEST = 6.0
BYTES_PER_CELL = 12


@public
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

    The data are read, and the circles judged, as for `lines`. Anything round is a circle, even a glint, so give a least
    radius to leave those out. A circle seen more than about 20 degrees from head on may be missed or found twice.

    Radii are searched an octave at a time, up to 0.6 of the longer side, so a wide range costs little more than a
    narrow one if there are gradients. Either end of the range may be None. The accumulator holds the votes for
    centres, y by x, over the range of radii that were found.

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
    cells = max(grid.rows * grid.columns for grid in grids)
    check_memory(cells, BYTES_PER_CELL, memory_limit, "use a larger step or a larger least radius")

    tests = (voters.size[0] + 1) * (voters.size[1] + 1) * min(high - low + 1, 30)
    rules = bands.make_rules(voters, threshold, min_votes, tests)
    labels = np.zeros(len(voters.rows), np.int32)
    found = np.empty((0, 6))
    for grid, stage_rules, coverage in _stages(voters, grids, rules, float(min_coverage)):
        needed = max(rules.min_votes, rules.min_evidence / 3)
        if rules.traced:
            length = 2 * math.pi * grid.low / voters.pixel
            needed = max(needed, 0.75 * length * least_coverage(length, coverage, not min_votes))
        deviations = 0.0 if min_votes else 4.0 if voters.directed else 3.0
        peaks = circle_votes.find_peaks(_vote(voters, labels, grid), grid, float(needed), deviations)
        if len(peaks):
            peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")]
            limits = (low, high, float(needed), coverage)
            found = trace_circles(voters.tiles, peaks, grid, limits, stage_rules, labels, found)

    order, labels = rank_by_votes(labels, found[:, 3], max_circles)
    step, found = voters.step, found[order]
    shapes = [
        Circle(center, min(max(size * step, least or 0.0), greatest or np.inf), int(votes), band * step, share)
        for center, (size, _, _, votes, band, share) in zip(
            voters.origin + step * found[:, 1:3], found.tolist(), strict=True
        )
    ]
    if shapes:  # Votes for other radii would only blur the picture.
        low, high = max(low, 0.9 * found[:, 0].min()), min(high, 1.1 * found[:, 0].max())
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
    count = max(1, math.ceil(math.log2(high / low) - 0.6))
    ends = [high * (low / high) ** (k / count) for k in range(count + 1)]
    # A gradient that is 3 degrees off misses the centre by a twentieth of the radius.
    finest, share = (2.0, 1 / 14) if voters.directed else (1.0, 1 / 48)
    return [
        circle_votes.make_grid(voters.size, bottom, top, max(finest, share * top)) for top, bottom in pairwise(ends)
    ]


def _stages(voters: Voters, grids: list[Grid], rules: Rules, coverage: float) -> list[tuple[Grid, Rules, float]]:
    """The searches to make in turn, each with its rules and its least coverage."""
    plain = [(grid, rules, coverage) for grid in grids]
    if voters.directed or voters.pixel:
        return plain
    # Sharp, whole circles come first, or a larger one that touches them could take their points.
    sharp = rules._replace(coarsest=max(rules.finest, 0.7))
    # Noisy points scatter their votes over many fine cells.
    coarse = [circle_votes.make_grid(voters.size, grid.low, grid.high, 3 * grid.cell) for grid in grids]
    return [(grid, sharp, max(coverage, 0.8)) for grid in grids] + plain + [(grid, rules, coverage) for grid in coarse]


def _vote(voters: Voters, labels: np.ndarray, grid: Grid) -> np.ndarray:
    vote = circle_votes.vote_along_gradients if voters.directed else circle_votes.vote_on_rings
    return vote(voters.tiles.table, labels, grid)


def _accumulator(voters: Voters, low: float, high: float, memory_limit: float) -> Accumulator:
    """All voters' votes for the centres inside their box, a step apart."""
    grid = circle_votes.make_grid(voters.size, low, high, max(1.0, high / (200 if voters.directed else 64)))
    width, height = (int(side) + 1 for side in voters.size)
    check_memory(max(width * height, grid.rows * grid.columns), BYTES_PER_CELL, memory_limit, "use a larger step")
    rows, columns = (np.rint(np.arange(side) / grid.cell).astype(int) + grid.margin for side in (height, width))
    votes = _vote(voters, np.zeros(len(voters.rows), np.int32), grid)[np.ix_(rows, columns)]
    x, y = (start + voters.step * np.arange(side) for start, side in zip(voters.origin, (width, height), strict=True))
    return Accumulator(votes, {"y": y, "x": x})
