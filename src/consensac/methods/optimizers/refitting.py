"""Chains of least-squares fits, each on the inliers of the one before: what the published optimizers consist of."""

import numpy as np

from consensac.engine.normal_equations import fewest_rows
from consensac.engine.problem import Candidate
from consensac.engine.state import OPTIMIZER, Search
from consensac.numerics.arena import empty, first, new
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDEST, bits, lowest_bit
from consensac.numerics.memory import Array, float_bits, load
from consensac.numerics.random import below, scramble
from consensac.numerics.routines import routine
from consensac.numerics.words import ConstantTable, Floats, Rows, Squares

_REMEMBERED = 4096  # slots for inlier sets; a newer set takes an older one's place

# A link of a chain is one fit, weighted or not. It takes the rows within a width of thresholds (more for a widened
# score), or a limited number of them at random, or a share of them.
WIDTH, LIMIT, SHARE, WEIGHTED = range(4)
PLAIN = np.array([(1.0, np.inf, 1.0, False)])


@routine
def refit(
    search: Search, start: Floats, chain: ConstantTable, repetitions: int = 1, hashing: bool = False
) -> Candidate | None:
    """The best model of so many runs along the chain, or None if there were too few inliers for any.

    With `hashing`, a run ends at an inlier set that an earlier run of this search has met.
    """
    problem, threshold, squares, note = search.problem, search.threshold, search.problem.buffer, search.note(OPTIMIZER)
    if not len(note.rows):
        note.rows = empty(problem.arena, np.int64, problem.count)
    best = new(problem.arena, Candidate, start, -np.inf)
    for run in range(search.refits, search.refits + repetitions):
        model = start
        problem.measure(start, threshold)
        for index in range(len(chain)):
            # Streams of their own, so that every method sees the same minimal samples.
            link, stream = chain[index], scramble(scramble(-2 - search.key, run), index)
            radius = link[WIDTH] * search.parts.width * threshold
            rows = first(note.rows, _choose(squares, radius, link[LIMIT], link[SHARE], stream, note.rows))
            if len(rows) < fewest_rows(problem):
                break
            model = problem.fit(model, rows, link[WEIGHTED] > 0)
            if not len(model):
                break
            gain, inliers = problem.measure(model, threshold)
            score = search.score(gain, inliers, best.score)
            if score > best.score:
                best.parameters, best.score, best.inliers = model, score, inliers
            if hashing and _met_before(search, run):
                break
    search.refits += repetitions
    return best if best.score > -np.inf else None


@routine
def better(start: Candidate, other: Candidate | None) -> Candidate:
    return other if other and other.score > start.score else start


@inline
def rows_between(squares: Array, low: float, high: float, rows: Array) -> int:
    """List the rows whose square is above `low` and at most `high`, and count them."""
    count = 0
    for begin in range(0, len(squares), WIDEST):
        within = bits((load(squares, begin) > low) & (load(squares, begin) <= min(high, 1e38)))
        while within:
            rows[np.uint64(count)] = begin + lowest_bit(within)
            within, count = within & (within - 1), count + 1
    return count


@routine
def _choose(squares: Squares, threshold: float, limit: float, share: float, key: int, rows: Rows) -> int:
    count = rows_between(squares, -1.0, threshold * threshold, rows)
    wanted = int(min(limit, share * count))
    for index in range(wanted if wanted < count else 0):
        other = np.uint64(index + below(key, index, count - index))
        rows[index], rows[other] = rows[other], rows[index]
    return wanted


@routine
def _met_before(search: Search, run: int) -> bool:
    """Note the inlier set's hash, and say whether another run was there first (Lebeda 2013, section 5.3)."""
    note, squares, digest = search.note(OPTIMIZER), search.problem.buffer, float_bits(search.threshold)
    if not len(note.numbers):
        note.numbers = empty(search.problem.arena, np.float64, 2 * _REMEMBERED)
        note.numbers[:] = 0.0
    for row in range(0, len(squares), WIDEST):
        digest = scramble(digest, bits(load(squares, row) <= search.threshold**2))
    seen, place = note.numbers, 2 * (digest % _REMEMBERED)
    if seen[place] != digest // _REMEMBERED:
        seen[place], seen[place + 1] = digest // _REMEMBERED, run
    return seen[place + 1] != run
