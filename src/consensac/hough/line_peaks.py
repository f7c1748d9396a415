"""From the peaks of the accumulator to lines: settle on the voters, and judge how they lie along the line."""

import math

import numpy as np

from consensac.hough import bands, nearby
from consensac.hough.bands import REACH, Rules
from consensac.hough.voters import Tiles
from consensac.numerics.kernel import inline, kernel

CHANCE_RUN = 5  # Any curve is straight for this many places, of four pixels, so runs count from there on.
SHORTEST = 0.05  # Of the diagonal: the unbroken length that a traced line needs.
MOST_SLANT = math.radians(2.5)
TWIN_GAP = 0.009  # Of the diagonal: traced lines this close, at a small angle, are one stroke.
TWIN_ANGLE = math.radians(5)


@kernel
def _gather(tiles: Tiles, distance: float, angle: float, reach: float, members: np.ndarray) -> int:
    """List the voters within `reach` of a line, visiting only the tiles that it passes."""
    cos, sin = np.cos(angle), np.sin(angle)
    slope = 1 / (cos if abs(cos) > 1e-9 else 1e-9)
    x, y = tiles.table[0], tiles.table[1]
    count = np.uint64(0)
    for row in range(tiles.rows):
        middle = (distance - (row + 0.5) * tiles.side * sin) * slope / tiles.side
        half = abs((reach / tiles.side + abs(sin) / 2) * slope)
        first = row * tiles.columns + int(min(max(middle - half, 0), tiles.columns))
        last = row * tiles.columns + int(min(max(middle + half + 1, 0), tiles.columns))
        for i in range(np.uint64(tiles.starts[first]), np.uint64(tiles.starts[last])):
            members[count] = i
            count += np.uint64(abs(x[i] * cos + y[i] * sin - distance) <= reach)
    return int(count)


@kernel(allocates=True)
def _places(near: np.ndarray, count: int, diagonal: float, place: float) -> np.ndarray:
    """The voters in each stretch of length `place` along the line, starting from `-diagonal`."""
    occupied = np.zeros(int(2 * diagonal / place) + 4, np.int32)
    along, voting = near[nearby.U], near[nearby.VOTING]
    for j in range(count):
        occupied[np.uint32(max(along[j] + diagonal, 0) / place)] += voting[j] > 0
    return occupied


@inline
def _busiest(occupied: np.ndarray, window: int) -> int:
    """The most voters in so many neighbouring places."""
    inside = most = 0
    for k in range(len(occupied)):
        inside += occupied[k] - (occupied[k - window] if k >= window else 0)
        most = max(most, inside)
    return most


@inline
def _extent(
    near: np.ndarray, count: int, occupied: np.ndarray, diagonal: float, place: float, trim: bool
) -> tuple[float, float, int, float]:
    """Where along the line its voters start and stop, in how many places they lie, and their unbroken length.

    `trim` leaves stray voters beyond the last unbroken runs out of the extent.
    """
    along, voting = near[nearby.U], near[nearby.VOTING]
    places = run = unbroken = 0
    first, last = np.inf, -np.inf
    for k in range(len(occupied)):
        places += occupied[k] > 0
        run = run + 1 if occupied[k] else 0
        if run > CHANCE_RUN:
            unbroken += 1
            first, last = min(first, (k + 1 - run) * place - diagonal), (k + 1) * place - diagonal
    if not (trim and unbroken):
        first, last = -np.inf, np.inf
    start, stop = np.inf, -np.inf
    for j in range(count):
        if voting[j] and first <= along[j] <= last:
            start, stop = min(start, along[j]), max(stop, along[j])
    return start, stop, places, unbroken * place


@inline
def _slant(near: np.ndarray, count: int, angle: float) -> float:
    """The mean angle of the voters' edges to the line. It is not zero where the line cuts a row of slanted edges."""
    cos, sin = np.cos(angle), np.sin(angle)
    across = along = 0.0
    for j in range(count):
        x, y = near[nearby.GRADIENT_X, j], near[nearby.GRADIENT_Y, j]
        agreement = near[nearby.VOTING, j] * (x * cos + y * sin)
        across, along = across + agreement * agreement, along + agreement * (y * cos - x * sin)
    return np.arctan2(along, across)


@inline
def _has_twin(found: np.ndarray, shape: np.ndarray, start: float, stop: float, threshold: float, gap: float) -> bool:
    """Whether the stretch from `start` to `stop` is only more of a found line that is bent or thick."""
    for other in found:
        turn = other[1] - shape[1]
        if abs(turn - np.pi * np.rint(turn / np.pi)) < TWIN_ANGLE:
            first = shape[0] * np.cos(turn) - start * np.sin(turn) - other[0]
            last = shape[0] * np.cos(turn) - stop * np.sin(turn) - other[0]
            if first * last < 0 or min(abs(first), abs(last)) < max(threshold + other[5], gap):
                return True
    return False


@kernel(allocates=True)
def trace_lines(tiles: Tiles, peaks: np.ndarray, diagonal: float, rules: Rules, labels: np.ndarray) -> np.ndarray:
    """Settle each peak in turn. Returns rows of (distance, angle, start, stop, votes, threshold)."""
    found = np.empty((len(peaks), 6))
    members = np.empty(len(labels) + 1, np.uint32)
    near = np.empty((nearby.SCRATCH_ROWS, len(labels) + 16), np.float32)
    shape = np.zeros(3)
    unit = max(1.0, rules.finest)
    lines_found = 0
    for peak in peaks:
        shape[0], shape[1] = peak[0], peak[1]
        # Most peaks are echoes of a stronger one, which has taken their voters.
        count = _gather(tiles, shape[0], shape[1], unit * (0.5 if rules.pixel else 2.5), members)
        free = 0
        for j in range(count):
            free += labels[members[j]] == 0
        if 3 * (count - free) > 2 * peak[2] and 3 * (count - free) > count:
            continue
        count = _gather(tiles, shape[0], shape[1], (REACH + 3) * max(unit, rules.coarsest), members)
        nearby.take(tiles.table, labels, members[:count], near)
        threshold, in_band, expected = bands.settle(near, count, shape, False, unit, 0.7 * diagonal, rules)
        if threshold == 0 or nearby.select(near, count, -threshold, threshold) < rules.min_votes:
            continue
        place = bands.CLUMP * rules.pixel or 1.0
        occupied = _places(near, count, diagonal, place)
        if rules.min_evidence and _busiest(occupied, int(6 * threshold / place) + 1) > 0.8 * (in_band - expected):
            continue  # Any line through a cluster has many voters.
        start, stop, places, unbroken = _extent(near, count, occupied, diagonal, place, rules.traced)
        if not bands.is_significant(in_band, expected, places, 2, rules):
            continue
        if rules.traced and rules.min_evidence:
            dashed = places * place < 0.8 * (stop - start)
            if unbroken < SHORTEST * diagonal or (dashed and abs(_slant(near, count, shape[1])) > MOST_SLANT):
                continue
            if not rules.fixed_band and _has_twin(
                found[:lines_found], shape, start, stop, threshold, TWIN_GAP * diagonal
            ):
                continue
        nearby.refit(near, count, shape, False)
        nearby.measure(near, count, shape, False)
        votes = nearby.select(near, count, -threshold, threshold)
        for column, value in enumerate((shape[0], shape[1], start, stop, float(votes), threshold)):
            found[lines_found, column] = value
        lines_found += 1
        nearby.claim(near, members[:count], labels, lines_found, bands.fringe(threshold, rules))
    return found[:lines_found]
