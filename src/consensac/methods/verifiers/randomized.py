"""Tests that reject most bad hypotheses after a few rows (Lebeda 2013, section 3.3)."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from consensac.engine.state import VERIFIER, Search, Verifying
from consensac.errors import InputError
from consensac.methods.verifiers.serial import REJECTED, Serial, pass_all
from consensac.methods.verifiers.staged import BAD_PRIOR, measure_run, sequential_test, wald_steps
from consensac.numerics.arena import copy
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import head
from consensac.numerics.random import below
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats

# The SPRT's state: the test in use, and what rejected hypotheses have shown.
_REWARD, _PENALTY, _LIMIT, _GOOD, _BAD, _BAD_INLIERS, _BAD_ROWS = range(7)
_FIRST_STATE = np.array([0, 0, math.log(2), 0, 0, *BAD_PRIOR])
_MOST_LOOKS = 32  # of the bail-out test, which doubles its rows
_SUREST = 0.99  # a good model may always meet an outlier


@routine
def _all_of_a_few(
    verifier: Verifying, search: Search, hypothesis: Floats, constants: Floats, key: int
) -> tuple[float, float]:
    for draw in range(int(verifier.settings[0])):
        row = below(key, draw, search.problem.count)
        measure_run(search, hypothesis, constants, row & -WIDEST, (row & -WIDEST) + WIDEST)
        if not search.problem.buffer[row] <= search.threshold**2:
            return REJECTED
    return pass_all(verifier, search, hypothesis, constants, key)


@routine
def _few_survive(verifier: Verifying, search: Search) -> float:
    return (search.best.inliers / search.problem.count) ** verifier.settings[0] if search.best else 1.0


@dataclass(frozen=True)
class Pretest(Serial):
    """The T(d,d) test (Chum and Matas 2002): so many random `rows` must all be inliers."""

    rows: int = 1
    routines = {"test": _all_of_a_few, "survival": _few_survive}

    def __post_init__(self) -> None:
        if not (isinstance(self.rows, int) and self.rows >= 1):
            raise InputError(f"rows must be a positive integer, not {self.rows!r}")

    def routine_settings(self) -> tuple[float, ...]:
        return (self.rows,)


@routine
def _wald(verifier: Verifying, search: Search, hypothesis: Floats, constants: Floats, key: int) -> tuple[float, float]:
    state, length = _designed(verifier, search), len(search.problem.buffer)
    bad = state[_BAD_INLIERS] / state[_BAD_ROWS]
    if abs(bad - state[_BAD]) > 0.05 * state[_BAD]:
        state[_BAD], (state[_REWARD], state[_PENALTY]) = bad, wald_steps(min(state[_GOOD], _SUREST), bad)
    start = below(key, 0, length // WIDEST) * WIDEST
    gain, inliers, seen = sequential_test(search, hypothesis, constants, start, head(state, 3))
    if seen == length:
        return gain, inliers
    state[_BAD_INLIERS] += inliers / seen * WIDEST
    state[_BAD_ROWS] += WIDEST
    return REJECTED


@routine
def _designed(verifier: Verifying, search: Search) -> Floats:
    """The state. The test that takes the least time in all has odds A with `A = cost C + 1 + log A`.

    They never fall, so that the stopping rule can rely on them.
    """
    note = search.note(VERIFIER)
    if not len(note.numbers):
        note.numbers = copy(search.problem.arena, _FIRST_STATE)
    state, good = note.numbers, _standard(search)
    if search.record and good != state[_GOOD]:
        bad = state[_BAD_INLIERS] / state[_BAD_ROWS]
        reward, penalty = wald_steps(min(good, _SUREST), bad)
        evidence = (1 - bad) * penalty - bad * reward  # C: what a row adds to a bad model's log odds, on average
        odds = base = verifier.settings[0] * evidence + 1
        for _ in range(8):
            odds = base + math.log(odds)
        state[_GOOD], state[_BAD], state[_LIMIT] = good, 0.0, max(state[_LIMIT], math.log(odds))
    return state


@routine
def _standard(search: Search) -> float:
    """The record's inlier ratio."""
    return search.record.inliers / search.problem.count if search.record else 0.0


@routine
def _wald_survives(verifier: Verifying, search: Search) -> float:
    """Wald's bound, `1 - 1 / A`. Earlier tests had a lower standard, which a good model passes easily."""
    return 1 - math.exp(-_designed(verifier, search)[_LIMIT])


@dataclass(frozen=True)
class Sprt(Serial):
    """SPRT, Wald's sequential probability ratio test (Chum and Matas 2008).

    The test is designed anew as the inlier ratios of good and bad models become known.

    `solve_cost` is the time to make a hypothesis, over the time to check a row.
    """

    solve_cost: float = 200.0
    routines = {"test": _wald, "survival": _wald_survives}

    def __post_init__(self) -> None:
        if not 0 < self.solve_cost < math.inf:
            raise InputError(f"solve_cost must be finite and above zero, not {self.solve_cost}")

    def routine_settings(self) -> tuple[float, ...]:
        return (self.solve_cost,)


@routine
def _bail_out(
    verifier: Verifying, search: Search, hypothesis: Floats, constants: Floats, key: int
) -> tuple[float, float]:
    length, rows, standard = len(search.problem.buffer), search.problem.count, _standard(search)
    deviations = verifier.settings[int(math.log2(max(rows // WIDEST, 1))) + 1]
    start, look = below(key, 0, length // WIDEST) * WIDEST, WIDEST
    gain, inliers, covered, seen = 0.0, 0.0, 0, 0
    while covered < length:
        stop = min(start + min(look, length) - covered, length)
        more, within = measure_run(search, hypothesis, constants, start, stop)
        gain, inliers = gain + more, inliers + within
        covered, seen, start = covered + stop - start, seen + min(stop, rows) - start, stop % length
        if covered == look and seen < rows:
            # The hypergeometric law of the inliers seen, were the hypothesis as good as the record.
            variance = seen * standard * (1 - standard) * (rows - seen) / (rows - 1)
            if inliers < math.floor(seen * standard - deviations * math.sqrt(variance)):
                return REJECTED
            look *= 2
    return gain, inliers


@routine
def _stays(verifier: Verifying, search: Search) -> float:
    return 1 - verifier.settings[0]


@dataclass(frozen=True)
class BailOut(Serial):
    """The bail-out test (Capel 2005), after 16, 32, 64... rows.

    It loses a hypothesis as good as the best so far with this `risk`.
    """

    risk: float = 0.01
    routines = {"test": _bail_out, "survival": _stays}

    def __post_init__(self) -> None:
        if not 0 < self.risk < 0.5:
            raise InputError(f"risk must be between 0 and 0.5, not {self.risk}")

    def routine_settings(self) -> tuple[float, ...]:
        """The risk, and the deviations that share it between one look, two, and so on."""
        return self.risk, *(-NormalDist().inv_cdf(self.risk / looks) for looks in range(1, _MOST_LOOKS))
