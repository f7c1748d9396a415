"""Choosing the rows that the search works on, and shuffling them so that any run of them is a fair sample."""

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array, float_bits
from consensac.numerics.random import below, scramble

MAX_PARTNERS = 2  # a point matched more often than this is a magnet for wrong matches


@kernel
def pick_finite(table: Array, count: int, finite: int, key: int, rows: Array) -> None:
    """Fill `rows` with finite rows, in input order: one at random from each of as many equal runs."""
    row, seen, start, run = -1, 0, 0, finite / max(len(rows), 1)
    for index in range(len(rows)):
        stop = min(int((index + 1) * run + 1e-6), finite)
        wanted = start + below(key, index, stop - start) if run > 1 else index
        while finite < count and seen <= wanted:
            row += 1
            seen += table[0, row] == table[0, row]
        rows[index], start = row if finite < count else wanted, stop


@kernel
def drop_repeats(table: Array, split: int, rows: Array, buckets: Array) -> int:
    """Move the distinct rows to the front, and count them. Earlier rows win.

    With two sides, meeting at column `split`, a point also keeps no more than `MAX_PARTNERS` matches.
    `buckets` is zero: two hash tables whose length is a power of two, with room to spare.
    """
    kept, wrap = 0, buckets.shape[1] - 1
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
        mixed = mixed * 0x2545F4914F6CDD1D + float_bits(table[np.uint64(column), np.uint64(row)])
        mixed ^= mixed >> 29
    return scramble(mixed, 0)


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


@kernel
def shuffle_into(table: Array, rows: Array, key: int, places: Array, fine: Array, coarse: Array) -> None:
    """Copy the rows in random order into `fine` and `coarse`. `rows[i]` lands at `places[i]`."""
    for index in range(len(rows)):
        other = below(key, index, index + 1)
        places[index] = places[other]
        places[other] = index
    for column in range(len(table)):
        for index in range(len(rows)):
            fine[column, places[index]] = table[column, rows[index]]
        for index in range(len(rows), fine.shape[1]):
            fine[column, index] = np.nan
        for index in range(fine.shape[1]):
            coarse[column, index] = fine[column, index]
