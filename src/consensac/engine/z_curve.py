"""Rows in order along a Z-curve, on which neighbours in the order are neighbours in space.

One sort then answers "what is near this row" at every scale, however uneven the density.
"""

import numpy as np

from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

_AXES = 6  # at most: more would leave each too few bits
_PROBES = 256  # rows that fix the curve's extent


def z_order(table: Array) -> Array:
    """The rows of a finite `[column, row]` table, as the curve meets them."""
    table, rows = np.ascontiguousarray(table[:_AXES]), table.shape[1]
    if not rows:
        return np.empty(0, np.int64)
    probe = np.sort(table[:, :: rows // _PROBES + 1])
    trim = probe.shape[1] // 50  # a stray row must not stretch the curve
    low = probe[:, trim]
    extent = float((probe[:, -1 - trim] - low).max()) or 1.0
    keys, row_bits = np.empty(rows, np.int64), rows.bit_length()
    _fill_keys(table, low - 3 * extent, 8 * extent, row_bits, keys)
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


@kernel
def _fill_keys(table: Array, low: Array, extent: float, row_bits: int, keys: Array) -> None:
    """A key is the coordinates' bits, interleaved, above the row's number."""
    axes = len(table)
    cells = 1 << min((63 - row_bits) // axes, 16)
    spaced = scratch(0, 256)
    for byte in range(256):
        for bit in range(8):
            spaced[byte] |= (byte >> bit & 1) << (bit * axes)
    for row in range(len(keys)):
        key = 0
        for axis in range(axes):
            cell = int(min(max((table[axis, row] - low[axis]) * (cells / extent), 0.0), cells - 1))
            key |= (spaced[cell & 255] | spaced[cell >> 8] << (8 * axes)) << axis
        keys[row] = key << row_bits | row
