"""Verification as the papers have it: one hypothesis after another, each against the best before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numba import types

from consensac.engine.callbacks import call_measure
from consensac.engine.problem import Hypotheses
from consensac.engine.search import Search
from consensac.methods.parts import Candidate, Verifier
from consensac.methods.scores.compiled import call_score, scoring_of
from consensac.numerics.calls import address, caller
from consensac.numerics.kernel import Kernel, callback, kernel
from consensac.numerics.least_squares import NUMBERS
from consensac.numerics.memory import Array
from consensac.numerics.random import scramble

# (measurer, parameters, constants, table, rows, squares, threshold, key, standard, state) -> (gain, inliers).
# `standard` is the record's inlier ratio. A hypothesis that passes has been measured on every row.
TEST = types.UniTuple(types.float64, 2)(
    types.intp, NUMBERS, NUMBERS, types.float32[:, ::1], types.intp, types.float32[::1],
    types.float64, types.int64, types.float64, NUMBERS,
)  # fmt: skip
REJECTED = 0.0, -1.0

_call_test = caller(TEST)


class Serial(Verifier):
    """Yields each new record as it comes, so that the size of a block changes nothing.

    Subclasses give a `callback` with the signature `TEST`, and the state that it starts with.
    """

    test: ClassVar[Kernel]

    def first_state(self, search: Search) -> tuple[float, ...]:
        return ()

    def state(self, search: Search) -> Array:
        if self not in search.memory:
            search.memory[self] = np.array(self.first_state(search), np.float64)
        return search.memory[self]

    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> Iterator[tuple[Candidate, int]]:
        problem, score, origins = search.problem, search.method.score, hypotheses.origins
        first_sample, earlier, index = search.samples, search.hypotheses - len(origins), 0
        score.adjust(search, hypotheses)
        test, scoring = _address(type(self).test), scoring_of(search)
        fixed = *problem.measurer(), problem.coarse, problem.count, problem.buffer, hypotheses.parameters
        while True:
            wanted, record = max(search.needed, search.samples) - first_sample, search.record
            stop = len(origins) if wanted >= count else int(origins.searchsorted(wanted))
            if index >= stop:
                break
            bar, standard = (record.score, record.inliers / problem.count) if record else (-np.inf, 0.0)
            index, value, inliers = _next_record(
                test, self.state(search), *fixed, index, stop, search.key, earlier, *scoring, bar, standard
            )
            if index == stop:
                break
            parameters = problem.pick(hypotheses, index)
            found = Candidate(parameters, value, inliers) if scoring.function else score.assess(search, parameters)
            index += 1
            if found.score > bar:
                yield found, origins.item(index - 1) + 1
        search.hypotheses = earlier + index  # the rest of the block was never tried


@callback
def _pass_all(
    measurer: int, parameters: Array, constants: Array, table: Array, rows: int, squares: Array,
    threshold: float, key: int, standard: float, state: Array,
) -> tuple[float, float]:  # fmt: skip
    return call_measure(measurer, parameters, constants, table, 0, len(squares), threshold, squares)


@dataclass(frozen=True)
class Full(Serial):
    """Standard RANSAC verification (Fischler and Bolles 1981): every hypothesis is scored on every row."""

    test = _pass_all


@cache
def _address(test: Kernel) -> int:
    return address(test, TEST)


@kernel
def _next_record(
    test: int, state: Array, measurer: int, constants: Array, table: Array, rows: int, squares: Array,
    hypotheses: Array, start: int, stop: int, key: int, earlier: int,
    scorer: int, settings: Array, threshold: float, bar: float, standard: float,
) -> tuple[int, float, int]:  # fmt: skip
    """The first hypothesis to pass the test and, if there is a compiled score, the bar; else `stop`."""
    for index in range(start, stop):
        stream = scramble(~key, earlier + index)
        gain, inliers = _call_test(
            test, measurer, hypotheses[index], constants, table, rows, squares, threshold, stream, standard, state
        )
        if inliers >= 0:
            value = call_score(scorer, squares, rows, gain, inliers, bar, settings) if scorer else np.inf
            if value > bar:
                return index, value, int(inliers)
    return stop, 0.0, 0
