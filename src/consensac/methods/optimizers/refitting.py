"""Chains of least-squares fits, each on the inliers of the one before: what the published optimizers consist of."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from consensac.engine.callbacks import call_measure
from consensac.engine.problem import Parameters
from consensac.engine.search import Search
from consensac.methods.optimizers.normal_equations import UNBOUNDED, fit_rows, fitter_of
from consensac.methods.parts import Candidate
from consensac.methods.scores.compiled import call_score, scoring_of
from consensac.methods.scores.counting import WidenedQuadratic
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, bits, lowest_bit
from consensac.numerics.memory import Array, float_bits, load
from consensac.numerics.random import below, scramble

_REMEMBERED = 4096  # slots for inlier sets; a newer set takes an older one's place
_FORGETFUL = np.empty((0, 2), np.int64)


class Link(NamedTuple):
    """One fit of a chain."""

    width: float = 1.0  # it takes the rows within this many thresholds, and more for a widened score,
    limit: float = np.inf  # or so many of them at random,
    share: float = 1.0  # or this share of them
    weighted: bool = False


def refit(
    search: Search, start: Parameters, chain: tuple[Link, ...], repetitions: int = 1, hashing: bool = False
) -> Candidate | None:
    """The best model of so many runs along the chain, or None if there were too few inliers for any.

    With `hashing`, a run ends at an inlier set that an earlier run of this search has met.
    """
    problem, score, scoring = search.problem, search.method.score, scoring_of(search)
    # Streams of their own, so that every method sees the same minimal samples.
    turn = search.memory[refit] = search.memory.get(refit, 0) + repetitions
    links = _as_array(chain, score.width if isinstance(score, WidenedQuadratic) else 1.0)
    if not problem.compiled:
        return max(_refit_own(search, start, links, repetitions, turn, hashing), key=_by_score, default=None)
    if hashing and _met_before not in search.memory:
        search.memory[_met_before] = np.zeros((_REMEMBERED, 2), np.int64)
    seen = search.memory[_met_before] if hashing else _FORGETFUL
    models, outcomes = np.empty((repetitions * len(chain), len(start))), np.empty((repetitions * len(chain), 2))
    made = _run_chains(
        *problem.measurer(), *fitter_of(problem), *scoring, problem.coarse, problem.fine, problem.count,
        problem.buffer, np.empty_like(problem.fine), np.empty(problem.count, np.int64), start,
        links, repetitions, search.key, turn, seen, models, outcomes,
    )  # fmt: skip
    if not (made and scoring.function):
        return max((score.assess(search, model) for model in models[:made]), key=_by_score, default=None)
    index = int(outcomes[:made, 0].argmax())
    return Candidate(models[index], outcomes.item(index, 0), int(outcomes.item(index, 1)))


def better(start: Candidate, other: Candidate | None) -> Candidate:
    return other if other and other.score > start.score else start


@lru_cache(maxsize=256)
def _as_array(chain: tuple[Link, ...], widening: float) -> Array:
    return np.array(chain) * (widening, 1, 1, 1)


def _by_score(candidate: Candidate) -> float:
    return candidate.score


def _refit_own(
    search: Search, start: Parameters, chain: Array, repetitions: int, turn: int, hashing: bool
) -> Iterator[Candidate]:
    """The same through a user's own `fit`, which takes no weights."""
    problem, threshold, rng = search.problem, search.threshold, np.random.default_rng([search.key, turn])
    seen = search.memory.setdefault(_refit_own, {})
    for run in range(turn - repetitions, turn):
        parameters, squares = start, problem.squares(start)
        for width, limit, share, _ in chain.tolist():
            rows = rng.permutation(np.flatnonzero(squares <= (width * threshold) ** 2))
            rows = rows[: int(min(limit, share * len(rows)))]
            if len(rows) <= problem.model.sample_size:
                break
            parameters = problem.subset(rows, 0).minimize(parameters, UNBOUNDED, 0.0, 1)
            yield search.method.score.assess(search, parameters)
            squares = problem.squares(parameters)
            if hashing and seen.setdefault((threshold, hash((squares <= threshold**2).tobytes())), run) != run:
                break


@kernel
def _run_chains(
    measurer: int, constants: Array, accumulator: int, mover: int, size: int, linear: int, reframe: int, fewest: int,
    scorer: int, settings: Array, threshold: float, coarse: Array, fine: Array, rows: int, squares: Array,
    near: Array, chosen: Array, start: Array, chain: Array, repetitions: int, key: int, turn: int, seen: Array,
    models: Array, outcomes: Array,
) -> int:  # fmt: skip
    """Fill `models`, and `outcomes` with their scores and inlier counts. Returns how many."""
    made, bar = 0, -np.inf
    for run in range(turn - repetitions, turn):
        previous = start
        call_measure(measurer, start, constants, coarse, 0, len(squares), threshold, squares)
        for link in range(len(chain)):
            stream = scramble(scramble(-2 - key, run), link)
            count = _choose(squares, chain[link, 0] * threshold, chain[link, 1], chain[link, 2], stream, chosen)
            if count < fewest:
                break
            model, weighted = models[made], chain[link, 3] > 0
            for index in range(len(start)):
                model[index] = previous[index]
            fit_rows(accumulator, mover, size, linear, reframe, model, constants, fine, chosen[:count], near, weighted)
            if not abs(model[0]) < np.inf:
                break
            gain, inliers = call_measure(measurer, model, constants, coarse, 0, len(squares), threshold, squares)
            value = call_score(scorer, squares, rows, gain, inliers, bar, settings) if scorer else gain
            outcomes[made, 0], outcomes[made, 1] = value, inliers
            previous, made, bar = model, made + 1, max(bar, value)
            if len(seen) and _met_before(squares, threshold, run, seen):
                break
    return made


@inline
def rows_between(squares: Array, low: float, high: float, rows: Array) -> int:
    """List the rows whose square is above `low` and at most `high`, and count them."""
    count = 0
    for first in range(0, len(squares), WIDEST):
        within = bits((load(squares, first) > low) & (load(squares, first) <= min(high, 1e38)))
        while within:
            rows[np.uint64(count)] = first + lowest_bit(within)
            within, count = within & (within - 1), count + 1
    return count


@inline
def _choose(squares: Array, threshold: float, limit: float, share: float, key: int, rows: Array) -> int:
    count = rows_between(squares, -1.0, threshold * threshold, rows)
    wanted = int(min(limit, share * count))
    for index in range(wanted if wanted < count else 0):
        other = np.uint64(index + below(key, index, count - index))
        rows[index], rows[other] = rows[other], rows[index]
    return wanted


@inline
def _met_before(squares: Array, threshold: float, run: int, seen: Array) -> bool:
    """Note the inlier set's hash, and say whether another run was there first (Lebeda 2013, section 5.3)."""
    digest = float_bits(threshold)
    for first in range(0, len(squares), WIDEST):
        digest = scramble(digest, bits(load(squares, first) <= threshold * threshold))
    slot = seen[digest % len(seen)]
    if slot[0] != digest:
        slot[0], slot[1] = digest, run
    return slot[1] != run
