"""Rows in order along a Z-curve, on which neighbours in the order are neighbours in space.

One sort then answers "what is near this row" at every scale, however uneven the density.
"""

import numpy as np

from consensac.engine.problem import Problem
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

_AXES = 6  # at most: more would leave each too few bits
_MARGIN = 3.5  # so that the rows fill an eighth of each axis, and far ones keep their order
_PROBES = 256  # rows that fix the curve's extent


def positions(problem: Problem, everything: bool = False) -> Array:
    """The `[column, row]` table in which rows are near or far. Directions count only where there is nothing else."""
    dataset = problem.dataset
    table = dataset.table[:, : dataset.count] if everything else problem.fine[:, : problem.count]
    layout = dataset.layout.tolist()
    sides = [side for side in layout if side[2] >= 0] or layout
    placed = [column for start, stop, _, _ in sides for column in range(start, stop)]
    return table[: len(placed)] if placed[-1] < len(placed) else table[placed]


def z_order(table: Array) -> Array:
    """The rows of a finite `[column, row]` table, as the curve meets them."""
    rows = table.shape[1]
    if not rows:
        return np.empty(0, np.int64)
    row_bits, table = rows.bit_length(), table[:_AXES]
    keys = z_cells(table, min((63 - row_bits) // len(table), 16), _MARGIN)
    keys <<= row_bits
    keys |= np.arange(rows)
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


def z_cells(table: Array, bits: int, margin: float = 0.0) -> Array:
    """Each row's place on a curve of so many bits an axis, which reaches a margin of extents beyond the rows."""
    probe = np.sort(table[:, :: table.shape[1] // _PROBES + 1])
    trim = probe.shape[1] // 50  # a stray row must not stretch the curve
    low = probe[:, trim]
    extent, cells = float((probe[:, -1 - trim] - low).max()) or 1.0, np.empty(table.shape[1], np.int64)
    _interleave(np.ascontiguousarray(table), low - margin * extent, (2 * margin + 1) * extent, 1 << bits, cells)
    return cells


@kernel
def _interleave(table: Array, low: Array, extent: float, cells: int, keys: Array) -> None:
    """A key is the coordinates' bits, interleaved."""
    axes = len(table)
    spaced = scratch(0, 256)
    for byte in range(256):
        for bit in range(8):
            spaced[byte] |= (byte >> bit & 1) << (bit * axes)
    for row in range(len(keys)):
        key = 0
        for axis in range(axes):
            cell = int(min(max((table[axis, row] - low[axis]) * (cells / extent), 0.0), cells - 1))
            key |= (spaced[cell & 255] | spaced[cell >> 8] << (8 * axes)) << axis
        keys[row] = key
