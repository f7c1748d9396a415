"""Votes for the centres of circles whose radii span at most an octave, and their peaks."""

import math
from typing import NamedTuple

import numpy as np

from consensac.hough.flags import new_flags, true_indices
from consensac.hough.nearby import as_table
from consensac.numerics.kernel import kernel

SURROUND = 4  # How many cells from a peak its surroundings are sampled.
BLOCK = 512


class Grid(NamedTuple):
    """Centres `cell` steps apart, for radii from `low` to `high`. No vote passes the `margin` of cells."""

    low: float
    high: float
    cell: float
    margin: int
    rows: int
    columns: int


def make_grid(size: tuple[float, float], low: float, high: float, cell: float) -> Grid:
    """The grid for voters in a box of `size` steps."""
    margin = math.ceil(high / cell) + SURROUND + 2
    rows, columns = (int(side / cell) + 2 * margin + 1 for side in size[::-1])
    return Grid(low, high, cell, margin, rows, columns)


@kernel(allocates=True)
def vote_along_gradients(table: np.ndarray, labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Each free voter votes along its gradient, both ways, once for each radius (Kimme et al., 1975)."""
    votes = np.zeros(grid.rows * grid.columns, np.int32)
    radii = int((grid.high - grid.low) / grid.cell + 0.5) + 1
    block = np.empty((4, BLOCK), np.float32)
    x, y, gradient_x, gradient_y = block[0], block[1], block[2], block[3]
    cells = np.empty((2, BLOCK), np.uint32)
    ahead, behind = cells[0], cells[1]
    scale, shift, columns = np.float32(1 / grid.cell), np.float32(grid.margin + 0.5), np.int32(grid.columns)
    for start in range(0, len(labels), BLOCK):
        count = 0
        for i in range(start, min(start + BLOCK, len(labels))):
            x[count], y[count] = table[0, i] * scale + shift, table[1, i] * scale + shift
            gradient_x[count], gradient_y[count] = table[2, i], table[3, i]
            count += (labels[i] == 0) & ((table[2, i] != 0) | (table[3, i] != 0))
        for k in range(radii):
            radius = np.float32((grid.low + (grid.high - grid.low) * k / max(radii - 1, 1)) / grid.cell)
            for j in range(count):
                dx, dy = radius * gradient_x[j], radius * gradient_y[j]
                ahead[j] = np.int32(y[j] + dy) * columns + np.int32(x[j] + dx)
                behind[j] = np.int32(y[j] - dy) * columns + np.int32(x[j] - dx)
            for j in range(count):
                votes[ahead[j]] += 1
                votes[behind[j]] += 1
    return votes.reshape(grid.rows, grid.columns)


def vote_on_rings(table: np.ndarray, labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Each free voter votes on a ring for each radius, and a centre keeps the votes of its best radius."""
    column, row = np.rint(table[:2, labels == 0] / grid.cell).astype(np.int64) + grid.margin
    cells, weights = np.unique(row * grid.columns + column, return_counts=True)
    reach = grid.margin - SURROUND
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distances, offsets = np.hypot(dx, dy), dy * grid.columns + dx
    best = np.zeros(grid.rows * grid.columns, np.int32)
    for radius in np.linspace(grid.low, grid.high, round((grid.high - grid.low) / grid.cell) + 1):
        ring = offsets[np.abs(distances - radius / grid.cell) <= 0.5]
        np.maximum(best, _stamp(cells, weights.astype(np.int32), ring, len(best)), out=best)
    return best.reshape(grid.rows, grid.columns)


@kernel(allocates=True)
def _stamp(cells: np.ndarray, weights: np.ndarray, ring: np.ndarray, size: int) -> np.ndarray:
    votes = np.zeros(size, np.int32)
    for i in range(len(cells)):
        cell, weight = cells[i], weights[i]
        for offset in ring:
            votes[np.uint64(cell + offset)] += weight
    return votes


@kernel(allocates=True)
def find_peaks(votes: np.ndarray, grid: Grid, least: float, deviations: float) -> np.ndarray:
    """Rows of (x, y, excess) for the local maxima of 2 x 2 sums, which hold a centre wherever it falls.

    The excess over the surroundings is at least `least`, and `deviations` times their Poisson noise.
    """
    columns, flat = grid.columns, votes.reshape(-1)
    sums = np.zeros(len(flat), np.int32)
    right, below, diagonal = flat[1:], flat[columns:], flat[columns + 1 :]
    for i in range(len(diagonal)):
        sums[i] = flat[i] + right[i] + below[i] + diagonal[i]
    peaks = [(0.0, 0.0, 0.0) for _ in range(0)]
    border, floor = SURROUND * (columns + 1), np.int32(least)
    inner = sums[border : len(sums) - border]
    high = new_flags(len(inner))
    for k in range(len(inner)):
        high[k] = inner[k] >= floor
    for k in true_indices(high):
        count, i = inner[k], k + border
        up, down = i - columns, i + columns
        earlier = max(sums[up - 1], sums[up], sums[up + 1], sums[i - 1])
        if (count <= earlier) | (count < max(sums[down - 1], sums[down], sums[down + 1], sums[i + 1])):
            continue
        ground = 0.0
        for offset in (1, columns - 1, columns, columns + 1):
            ground += (sums[i + SURROUND * offset] + sums[i - SURROUND * offset]) / 8
        if count - ground >= max(least, deviations * np.sqrt(ground)):
            x = i % columns + (right[i] + diagonal[i]) / count - grid.margin
            y = i // columns + (below[i] + diagonal[i]) / count - grid.margin
            peaks.append((x * grid.cell, y * grid.cell, count - ground))
    return as_table(peaks, 3)
