"""Choosing the rows that the search works on, and shuffling them so that any run of them is a fair sample."""

import numpy as np

from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array, float_bits, scratch
from consensac.numerics.random import below
from consensac.numerics.routines import routine
from consensac.numerics.words import CoarseTable, Rows, Table

MAX_PARTNERS = 2  # a point matched more often than this is a magnet for wrong matches
_CACHED = 4095  # buckets: up to so many, fewer collisions pay for a larger table


@routine
def pick_finite(table: Table, count: int, finite: int, key: int, rows: Rows) -> None:
    """Fill `rows` with finite rows, in input order: one at random from each of as many equal runs."""
    row, seen, start, run = -1, 0, 0, finite / max(len(rows), 1)
    for index in range(len(rows)):
        stop = min(int((index + 1) * run + 1e-6), finite)
        wanted = start + below(key, index, stop - start) if run > 1 else index
        while finite < count and seen <= wanted:
            row += 1
            seen += table[0, row] == table[0, row]
        rows[index], start = row if finite < count else wanted, stop


@routine
def drop_repeats(table: Table, split: int, rows: Rows) -> int:
    """Move the distinct rows to the front, and count them. Earlier rows win.

    With two sides, meeting at column `split`, a point also keeps no more than `MAX_PARTNERS` matches.
    """
    kept, wrap = 0, 1
    while wrap <= max(2 * len(rows), min(8 * len(rows), _CACHED)):
        wrap = 2 * wrap + 1
    buckets = scratch(np.int32(0), 2, wrap + 1)  # two hash tables, with room to spare
    for row in rows:
        left, right = _fingerprint(table, row, 0, split), _fingerprint(table, row, split, len(table))
        first = _vacancy(buckets[0], left, right, wrap)
        second = _vacancy(buckets[1], right, left, wrap) if split < len(table) else 0
        if first >= 0 and second >= 0:
            buckets[0, np.uint64(first)], buckets[1, np.uint64(second)] = _entry(left, right), _entry(right, left)
            rows[kept] = row
            kept += 1
    return kept


@inline
def _fingerprint(table: Array, row: int, start: int, stop: int) -> int:
    mixed = 0
    for column in range(start, stop):
        mixed ^= float_bits(table[np.uint64(column), np.uint64(row)])
        mixed = (mixed ^ mixed >> 32) * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 29) & 0x7FFFFFFFFFFFFFFF


@inline
def _entry(point: int, partner: int) -> int:
    """19 bits of a point's fingerprint above 11 of its partner's, so that one probe answers both questions."""
    return (point >> 44 << 12) | (partner >> 51) | 1


@inline
def _vacancy(buckets: Array, point: int, partner: int, wrap: int) -> int:
    """Where this pair goes in the hash table, or -1 if it is there already or the point has partners enough."""
    slot, partners, entry = point & wrap, 0, _entry(point, partner)
    while buckets[np.uint64(slot)]:
        found = buckets[np.uint64(slot)]
        partners += found >> 12 == entry >> 12
        if found == entry or partners == MAX_PARTNERS:
            return -1
        slot = (slot + 1) & wrap
    return slot


@routine
def shuffle_into(
    table: Table, rows: Rows, key: int, places: Rows, origins: Rows, fine: Table, coarse: CoarseTable
) -> None:
    """Copy the rows in random order into `fine` and `coarse`. `rows[i]` lands at `places[i]`: see `origins`."""
    for index in range(len(rows)):
        other = below(key, index, index + 1)
        places[index] = places[other]
        places[other] = index
    for index in range(len(rows)):
        origins[np.uint64(places[index])] = rows[index]
    for column in range(len(table)):
        source, target, rounded = table[column], fine[column], coarse[column]
        for index in range(len(rows)):
            value = source[np.uint64(origins[np.uint64(index)])]
            target[np.uint64(index)] = rounded[np.uint64(index)] = value
        for index in range(len(rows), len(target)):
            target[index] = rounded[index] = np.nan
