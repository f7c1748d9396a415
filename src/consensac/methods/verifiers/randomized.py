"""Tests that reject most bad hypotheses after a few rows (Lebeda 2013, section 3.3)."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from consensac.engine.callbacks import call_measure
from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.verifiers.serial import REJECTED, Serial
from consensac.methods.verifiers.staged import sequential_test, wald_steps
from consensac.numerics.kernel import callback, kernel
from consensac.numerics.lanes import WIDEST
from consensac.numerics.memory import Array
from consensac.numerics.random import below

# The SPRT's state: the test in use, and what rejected hypotheses have shown.
_GOOD, _BAD, _REWARD, _PENALTY, _LIMIT, _BAD_INLIERS, _BAD_ROWS = range(7)
_SUREST = 0.99  # a good model may always meet an outlier


@callback
def _all_of_a_few(
    measurer: int, parameters: Array, constants: Array, table: Array, rows: int, squares: Array,
    threshold: float, key: int, standard: float, state: Array,
) -> tuple[float, float]:  # fmt: skip
    for draw in range(int(state[0])):
        row = below(key, draw, rows)
        call_measure(
            measurer, parameters, constants, table, row & -WIDEST, (row & -WIDEST) + WIDEST, threshold, squares
        )
        if not squares[row] <= threshold * threshold:
            return REJECTED
    return call_measure(measurer, parameters, constants, table, 0, len(squares), threshold, squares)


@dataclass(frozen=True)
class Pretest(Serial):
    """The T(d,d) test (Chum and Matas 2002): so many random `rows` must all be inliers."""

    rows: int = 1
    test = _all_of_a_few

    def __post_init__(self) -> None:
        if not (isinstance(self.rows, int) and self.rows >= 1):
            raise InputError(f"rows must be a positive integer, not {self.rows!r}")

    def first_state(self, search: Search) -> tuple[float, ...]:
        return (self.rows,)

    def survival(self, search: Search) -> float:
        return (search.best.inliers / search.problem.count) ** self.rows if search.best else 1.0


@callback
def _wald(
    measurer: int, parameters: Array, constants: Array, table: Array, rows: int, squares: Array,
    threshold: float, key: int, standard: float, state: Array,
) -> tuple[float, float]:  # fmt: skip
    bad = state[_BAD_INLIERS] / state[_BAD_ROWS]
    if abs(bad - state[_BAD]) > 0.05 * state[_BAD]:
        state[_BAD], (state[_REWARD], state[_PENALTY]) = bad, wald_steps(min(standard, _SUREST), bad)
    start = below(key, 0, len(squares) // WIDEST) * WIDEST
    gain, inliers, seen = sequential_test(
        measurer, parameters, constants, table, rows, squares, threshold, start,
        state[_REWARD], state[_PENALTY], state[_LIMIT],
    )  # fmt: skip
    if seen == len(squares):
        return gain, inliers
    state[_BAD_INLIERS] += inliers / seen * WIDEST
    state[_BAD_ROWS] += WIDEST
    return REJECTED


@kernel
def _raise_odds(state: Array, good: float, solve_cost: float) -> None:
    """The test that takes the least time in all has odds A with `A = cost C + 1 + log A`.

    They never fall, so that the stopping rule can rely on them.
    """
    bad = state[_BAD_INLIERS] / state[_BAD_ROWS]
    reward, penalty = wald_steps(min(good, _SUREST), bad)
    evidence = (1 - bad) * penalty - bad * reward  # C: what a row adds to a bad model's log odds, on average
    odds = base = solve_cost * evidence + 1
    for _ in range(8):
        odds = base + math.log(odds)
    state[_GOOD], state[_BAD], state[_LIMIT] = good, 0.0, max(state[_LIMIT], math.log(odds))


@dataclass(frozen=True)
class Sprt(Serial):
    """SPRT, Wald's sequential probability ratio test (Chum and Matas 2008).

    The test is designed anew as the inlier ratios of good and bad models become known.

    `solve_cost` is the time to make a hypothesis, over the time to check a row.
    """

    solve_cost: float = 200.0
    test = _wald

    def __post_init__(self) -> None:
        if not 0 < self.solve_cost < math.inf:
            raise InputError(f"solve_cost must be finite and above zero, not {self.solve_cost}")

    def first_state(self, search: Search) -> tuple[float, ...]:
        return 0, 0, 0, 0, math.log(2), 0.5, 50

    def state(self, search: Search) -> Array:
        state = super().state(search)
        if search.record and (good := search.record.inliers / search.problem.count) != state[_GOOD]:
            _raise_odds(state, good, float(self.solve_cost))
        return state

    def survival(self, search: Search) -> float:
        """Wald's bound, `1 - 1 / A`. Earlier tests had a lower standard, which a good model passes easily."""
        return 1 - math.exp(-self.state(search).item(_LIMIT))


@callback
def _bail_out(
    measurer: int, parameters: Array, constants: Array, table: Array, rows: int, squares: Array,
    threshold: float, key: int, standard: float, state: Array,
) -> tuple[float, float]:  # fmt: skip
    length = len(squares)
    start, look = below(key, 0, length // WIDEST) * WIDEST, WIDEST
    gain, inliers, covered, seen = 0.0, 0.0, 0, 0
    while covered < length:
        stop = min(start + min(look, length) - covered, length)
        more, within = call_measure(measurer, parameters, constants, table, start, stop, threshold, squares)
        gain, inliers = gain + more, inliers + within
        covered, seen, start = covered + stop - start, seen + min(stop, rows) - start, stop % length
        if covered == look and seen < rows:
            # The hypergeometric law of the inliers seen, were the hypothesis as good as the record.
            variance = seen * standard * (1 - standard) * (rows - seen) / (rows - 1)
            if inliers < math.floor(seen * standard - state[0] * math.sqrt(variance)):
                return REJECTED
            look *= 2
    return gain, inliers


@dataclass(frozen=True)
class BailOut(Serial):
    """The bail-out test (Capel 2005), after 16, 32, 64... rows.

    It loses a hypothesis as good as the best so far with this `risk`.
    """

    risk: float = 0.01
    test = _bail_out

    def __post_init__(self) -> None:
        if not 0 < self.risk < 0.5:
            raise InputError(f"risk must be between 0 and 0.5, not {self.risk}")

    def first_state(self, search: Search) -> tuple[float, ...]:
        looks = max((search.problem.count // WIDEST).bit_length(), 1)
        return (-NormalDist().inv_cdf(self.risk / looks),)

    def survival(self, search: Search) -> float:
        return 1 - self.risk
