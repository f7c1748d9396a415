"""Sorting a cloud's distinct points into cells: the leaves of a k-d tree, of at most one set of lanes each.

A neighbour search for every point would take longer than all the rest. Cells are a tenth as many, and a whole cell
is compared with a point or a shape in a few instructions.
"""

import math
from typing import NamedTuple

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, lane, maximum, minimum, splat
from consensac.numerics.memory import Array, float_bits, load
from consensac.numerics.random import below, scramble
from consensac.scans.clock import Clock
from consensac.scans.missing import blank_pixels

CELL = WIDEST
MISSING = -1

_LARGEST = 1e100  # as in every fit, a larger number counts as not finite
_PICKS = 1024  # points that fix the centre and the scale
_FARTHEST = 1e6  # times the cloud's spread: a wild point is held here, so that float32 can square it
_DEEPEST = 1024  # halving a side of a float32 box ends within 200 times, and there are three sides
_QUOTA = 1 << 22  # points moved between looks at the clock


class Partition(NamedTuple):
    """The distinct points in the tree's order, as `caller's = centre + unit * positions[axis, place]`."""

    positions: Array  # padded, so that lanes can be read from any place
    rows: Array  # of the input, for each place
    cuts: Array  # where a cell starts, the longest side of the box that was halved there; elsewhere zero
    centre: Array
    unit: float
    rounding: float  # the noise that the caller's number type adds: half a metre is one step of a northing in float32


def first_occurrences(given: Array, clock: Clock) -> tuple[Array, Array]:
    """A copy of the points, and for each row the first with the same point.

    That is `MISSING` for a row that is not finite, or is one of several at (0, 0, 0).
    """
    points = np.empty(given.shape, np.float32 if given.dtype == np.float32 else np.float64)
    slots, firsts = np.zeros(2 * len(points) + 1, np.int32), np.empty(len(points), np.int32)
    for start, stop in clock.chunks("repeats", len(points)):
        points[start:stop] = given[start:stop]
        _look_up(points, start, stop, slots, firsts)
    firsts[blank_pixels(points)] = MISSING
    return points, firsts


@kernel
def _look_up(points: Array, start: int, stop: int, slots: Array, firsts: Array) -> None:
    """`slots` is a hash table of rows, counted from one."""
    for row in range(start, stop):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        firsts[row] = MISSING
        if max(abs(x), abs(y), abs(z)) < _LARGEST and x + y + z == x + y + z:
            slot = below(scramble(scramble(float_bits(x), 0), float_bits(y)), float_bits(z), len(slots))
            while slots[slot] and not _is_at(points, slots[slot] - 1, x, y, z):
                slot = slot + 1 if slot + 1 < len(slots) else 0
            slots[slot] = slots[slot] or row + 1
            firsts[row] = slots[slot] - 1


@inline
def _is_at(points: Array, row: int, x: float, y: float, z: float) -> bool:
    return points[row, 0] == x and points[row, 1] == y and points[row, 2] == z


def partition(points: Array, rows: Array, clock: Clock) -> Partition:
    """Halve each box across its longest side. Unlike the median, that keeps cells compact and tends to cut in gaps."""
    picks = points[rows[:: len(rows) // _PICKS + 1]].astype(np.float64)
    centre = np.median(picks, axis=0)
    unit = float(np.median(abs(picks - centre).max(axis=1))) or 1.0
    positions = np.zeros((3, len(rows) + CELL), np.float32)
    for start, stop in clock.chunks("scaling", len(rows)):
        offsets = points.take(rows[start:stop], axis=0).T - centre[:, None]
        positions[:, start:stop] = offsets.clip(-_FARTHEST * unit, _FARTHEST * unit) / unit
    cuts, boxes, pending = np.zeros(len(rows), np.float32), np.zeros((_DEEPEST, 2), np.int64), 1
    cuts[0], boxes[0, 1] = np.inf, len(rows)
    while pending:
        clock.allows("sorting", boxes[pending - 1, 0] / len(rows))
        pending = _halve(positions, rows, cuts, boxes, pending)
    step = float(np.spacing(points.dtype.type(abs(centre).max())))
    return Partition(positions, rows, cuts, centre, unit, step / math.sqrt(12) / unit)


@kernel
def _halve(positions: Array, rows: Array, cuts: Array, boxes: Array, pending: int) -> int:
    """Work on a stack of boxes, each a start and a stop, and say how many are left."""
    moved = 0
    while pending and moved < _QUOTA:
        pending -= 1
        start, stop = boxes[pending, 0], boxes[pending, 1]
        if stop - start <= CELL:
            continue
        longest, side, middle = 0, 0.0, 0.0
        for axis in range(3):
            low, high = _bounds(positions[axis], start, stop)
            if high - low > side:
                longest, side, middle = axis, high - low, 0.5 * (low + high)
        if side > 0:
            split = _split(positions, rows, start, stop, longest, middle)
            cuts[split] = side
            boxes[pending, 0], boxes[pending + 1, 0], boxes[pending + 1, 1] = split, start, split
            pending, moved = pending + 2, moved + stop - start
    return pending


@inline
def _bounds(values: Array, start: int, stop: int) -> tuple[float, float]:
    lows, highs = splat(values, np.inf), splat(values, -np.inf)
    for place in range(start, stop, CELL):
        some = load(values, min(place, stop - CELL))
        lows, highs = minimum(some, lows), maximum(some, highs)
    low, high = np.inf, -np.inf
    for index in range(CELL):
        low, high = min(low, lane(lows, index)), max(high, lane(highs, index))
    return low, high


@inline
def _split(positions: Array, rows: Array, start: int, stop: int, axis: int, middle: float) -> int:
    """Lomuto's partition, without a branch: every point is swapped, and only the lower ones advance the split."""
    split = np.uint64(start)
    for place in range(np.uint64(start), np.uint64(stop)):
        lower = np.uint64(positions[axis, place] < middle)
        for each in range(3):
            positions[each, place], positions[each, split] = positions[each, split], positions[each, place]
        rows[place], rows[split] = rows[split], rows[place]
        split += lower
    return np.int64(split)  # type: ignore[return-value]
