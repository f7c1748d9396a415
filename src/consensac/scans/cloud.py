"""A cloud as the search sees it: cells of points, and which cells are neighbours."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import Lanes, Vector, bits, lowest_bit, splat
from consensac.numerics.memory import Array, load_columns
from consensac.numerics.vectors import inner, minus
from consensac.scans.clock import Clock
from consensac.scans.partition import CELL, Partition

NEAREST = 12  # cells in a neighbourhood, its own among them: about 130 points
NORMAL, BLUR, COLUMNS = 3, 6, 7  # of `Cloud.table`

_FINEST_CELL = 8.0  # deviations of the noise: a smaller box would hold a blob, and no piece of surface
_PROBES = 64  # places at which the noise is read first
_WINDOW, _NEAR = 256, 32  # points drawn around each, ever more sparsely, and the nearest of those, which are read
_FLAT = 0.08  # they are flat if their least variance is this share of the next
_LEAP = 2.0  # a probe that widens so much at one step has left its object: any three clumps look flat
_QUIET = 0.04  # the quantile of the probes that counts: the others may lie on edges, or in foliage


class Cloud(NamedTuple):
    """Lengths are in the partition's unit. A set of points within one cell is a bit mask."""

    table: Array  # [column, point]: the position, the normal, and the normal's blur, which is roughly in radians
    starts: Array  # each cell's first point, and one past the last
    links: Array  # the cells' neighbours, each cell first among its own; its `NEAREST` come before those that chose it
    link_starts: Array
    reach: Array  # for each cell: the radius of its neighbourhood,
    roughness: Array  # the deviation of the points there from a plane,
    noise: Array  # and from their surface, which is taken to be the same unless it is given,
    gap: Array  # and the longest step between two points of one shape
    rounding: float  # as in the partition


def cell_starts(tree: Partition, noise: float | None, max_gap: float | None) -> Array:
    """Where each cell starts in the partition. Where points lie closer than their noise, leaves are joined."""
    widest = (max_gap or np.inf) / math.sqrt(3)  # so that any two points of a joined cell are one step apart
    finest = min(_FINEST_CELL * max(noise or _least_noise(tree), tree.rounding), widest)
    return np.append(np.flatnonzero(tree.cuts > finest), len(tree.rows))


def _least_noise(tree: Partition) -> float:
    """The thickness of the surfaces where they are thinnest, each at the first scale at which it looks flat."""
    count, window = len(tree.rows), _WINDOW
    thickness, places = np.full(_PROBES, np.inf), np.linspace(0, count - 1, _PROBES).astype(int)
    radii, rough = np.full(_PROBES, np.inf), np.arange(_PROBES)
    while window <= count // 4 and len(rough):  # a scene may be flat as a whole, however fine its parts
        firsts = (places[rough] - window // 2).clip(0, count - window)
        around = tree.positions[:, firsts[:, None] + np.arange(0, window, window // _WINDOW)].astype(float)
        distances = np.square(around - tree.positions[:, places[rough], None]).sum(axis=0)
        order = distances.argsort()
        near, radius = (
            np.take_along_axis(around, order[None, :, :_NEAR], axis=2),
            np.sqrt(distances[np.arange(len(rough)), order[:, _NEAR]]),
        )
        near -= near.mean(axis=2, keepdims=True)
        least, middle, _ = np.linalg.eigvalsh(np.einsum("ipk,jpk->pij", near, near) / _NEAR).T
        flat, unbroken = least < _FLAT * middle, radius < _LEAP * radii[rough]
        thickness[rough], radii[rough] = np.where(flat & unbroken, np.sqrt(abs(least)), np.inf), radius
        rough, window = rough[unbroken & ~flat], 2 * window
    quiet = np.sort(thickness)[int(_QUIET * _PROBES)]
    return float(quiet) if np.isfinite(quiet) else 0.0


def make_cloud(tree: Partition, bounds: Array, clock: Clock) -> tuple[Cloud, Array]:
    """The cloud, still without normals, roughness, noise and gaps, and each of its points' row in the input.

    A cell of joined leaves takes part with `CELL` of its points.
    """
    cells = len(bounds) - 1
    starts = np.append(0, np.minimum(np.diff(bounds), CELL).cumsum())
    table, rows = np.zeros((COLUMNS, starts[-1] + CELL), np.float32), np.empty(starts[-1], np.int32)
    centres = np.empty((cells, 3))
    for first, stop in clock.chunks("linking", cells, CELL):
        _fill(tree.positions, tree.rows, bounds, starts, first, stop, table, rows, centres)
    clock.allows("linking", 0, reserve=clock.elapsed / 4)  # building the index cannot be interrupted
    index, count = cKDTree(centres, balanced_tree=False, compact_nodes=False), min(NEAREST, cells)
    nearest, reach = np.empty((cells, count), np.int32), np.empty(cells, np.float32)
    for first, stop in clock.chunks("linking", cells, CELL):
        distances, nearest[first:stop] = index.query(centres[first:stop], range(1, count + 1))
        reach[first:stop] = distances[:, -1]
    links, link_starts = _both_ways(nearest)
    roughness, noise, gap = np.empty((3, cells), np.float32)
    return Cloud(table, starts, links, link_starts, reach, roughness, noise, gap, tree.rounding), rows


@kernel
def _fill(
    positions: Array, all_rows: Array, bounds: Array, starts: Array, first: int, stop: int,
    table: Array, rows: Array, centres: Array,
) -> None:  # fmt: skip
    for cell in range(first, stop):
        size, kept = bounds[cell + 1] - bounds[cell], starts[cell + 1] - starts[cell]
        centres[cell] = 0.0
        for index in range(kept):
            place, point = bounds[cell] + index * size // kept, starts[cell] + index
            rows[point] = all_rows[place]
            for axis in range(3):
                table[axis, point] = positions[axis, place]
                centres[cell, axis] += positions[axis, place] / kept


@kernel(allocates=True)
def _both_ways(nearest: Array) -> tuple[Array, Array]:
    """Add the links that are missing in reverse, or a shape could not grow from dense points into sparse ones."""
    cells, count = nearest.shape
    one_way, starts = np.ones((cells, count), np.bool_), np.zeros(cells + 1, np.int64)
    for cell in range(cells):
        for index in range(count):
            other, mutual = nearest[cell, index], False
            for back in range(count):
                mutual |= nearest[other, back] == cell
            one_way[cell, index] = not mutual
            starts[other + 1] += not mutual
    for cell in range(cells):
        starts[cell + 1] += starts[cell] + count
    links, filled = np.empty(starts[cells], np.int32), np.zeros(cells, np.int32)
    for cell in range(cells):
        for index in range(count):
            links[starts[cell] + index] = other = nearest[cell, index]
            if one_way[cell, index]:
                links[starts[other] + count + filled[other]] = cell
                filled[other] += 1
    return links, starts


@inline
def whole(cloud: Cloud, cell: int) -> int:
    """The mask of all of a cell's points. The other lanes hold points of the next cells."""
    return (1 << (cloud.starts[cell + 1] - cloud.starts[cell])) - 1


@inline
def position(table: Array, point: int) -> Vector:
    return table[0, point], table[1, point], table[2, point]


@inline
def within_gap(cloud: Cloud, cell: int, other: int, mask: int) -> int:
    """The points of a cell that are one step from the masked points of another."""
    here, gap = load_columns(cloud.table, cloud.starts[cell], 3), max(cloud.gap[cell], cloud.gap[other])
    limit: Lanes = splat(cloud.table, gap * gap)
    reached = 0
    while mask:
        offset = minus(here, position(cloud.table, cloud.starts[other] + lowest_bit(mask)))
        reached, mask = reached | bits(inner(offset, offset) <= limit), mask & (mask - 1)
    return reached


@inline
def count_bits(mask: int) -> int:
    count = 0
    while mask:
        count, mask = count + 1, mask & (mask - 1)
    return count
