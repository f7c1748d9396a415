"""Each row's nearest others, as far as a stretch of the Z-curve holds them."""

from functools import cached_property

import numpy as np

from consensac.engine.z_curve import z_order
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, scratch

COUNT = 8
_STRETCH = 256


class Neighbours:
    """Of the finite rows of a `[column, row]` table. A row's are found when first asked for."""

    def __init__(self, table: Array) -> None:
        self._table, self.rows = table, table.shape[1]

    def of(self, rows: Array) -> Array:
        """`[row, COUNT]`, filled for these rows at least. In a tiny table, a row stands in for missing neighbours."""
        table, curve, places, known = self._index
        _find(table, curve, places, rows, known)
        return known

    @cached_property
    def _index(self) -> tuple[Array, Array, Array, Array]:
        finite = np.flatnonzero(np.isfinite(self._table[0]))
        curve, places = finite[z_order(self._table[:, finite])], np.empty(self.rows, np.int64)
        places[curve] = np.arange(len(curve))
        ordered = np.ascontiguousarray(self._table[:, curve].clip(-1e15, 1e15), np.float32)
        return ordered, curve, places, np.full((self.rows, COUNT), -1, np.int32)


@kernel
def _find(table: Array, curve: Array, places: Array, rows: Array, known: Array) -> None:
    stretch = min(_STRETCH, len(curve))
    squares, least = scratch(np.float32(0), _STRETCH), scratch(np.float32(0), COUNT)
    for row in rows:
        if known[row, 0] >= 0:
            continue
        place, nearest = places[row], known[row]
        start = min(max(place - stretch // 2, 0), len(curve) - stretch)
        for index in range(stretch):
            squares[index] = 0
        for column in range(len(table)):
            run, own = table[column, start : start + stretch], table[column, place]
            for index in range(stretch):
                squares[index] += (run[index] - own) * (run[index] - own)
        for rank in range(COUNT):
            least[rank], nearest[rank] = np.inf, row
        for index in range(stretch):
            if squares[index] < least[-1] and start + index != place:
                rank = COUNT - 1
                while rank and least[rank - 1] > squares[index]:
                    least[rank], nearest[rank] = least[rank - 1], nearest[rank - 1]
                    rank -= 1
                least[rank], nearest[rank] = squares[index], curve[start + index]
