"""Guided sampling (Tordoff and Murray 2002): rows are drawn in proportion to their weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from consensac.engine.problem import Candidate, Problem
from consensac.engine.state import SAMPLER, Note, Sampling, Search
from consensac.methods.parts import Sampler
from consensac.methods.samplers.uniform import holds
from consensac.numerics.arena import empty, first
from consensac.numerics.memory import scratch
from consensac.numerics.random import below, scramble, uniform
from consensac.numerics.routines import routine
from consensac.numerics.words import RowTable

_REDRAWS = 32  # after so many repeats the weights rest on too few rows, and the draw turns uniform


@routine
def _accumulate(problem: Problem, note: Note) -> None:
    """Note the rows that can be drawn, and the running sum of their weights."""
    rows, sums = empty(problem.arena, np.int64, problem.count), empty(problem.arena, np.float64, problem.count)
    for least in 0.0, -1.0:
        count, running = 0, 0.0
        for row in range(problem.count):
            weight = problem.weights[problem.input_rows[row]]
            if weight > least:
                running += weight
                rows[count], sums[count], count = row, running, count + 1
        note.rows, note.numbers = first(rows, count), first(sums, count)
        if count >= problem.kind.sample_size:
            break


@routine
def _draw(sampler: Sampling, search: Search, start: int, samples: RowTable) -> None:
    note = search.note(SAMPLER)
    if not len(note.rows):
        _accumulate(search.problem, note)
    rows, cumulative = note.rows, note.numbers
    for index in range(len(samples)):
        stream, draws, sample = scramble(search.key, start + index), 0, samples[index]
        for member in range(len(sample)):
            patience = draws + _REDRAWS
            while True:
                target, low, span = uniform(stream, draws) * cumulative[-1], 0, len(rows)
                while span > 1:
                    half = span >> 1
                    low, span = low + half * (cumulative[low + half - 1] <= target), span - half
                sample[member] = rows[low if draws < patience else below(stream, draws, len(rows))]
                draws += 1
                if not holds(sample, member, sample[member]):
                    break


@routine
def _success(sampler: Sampling, search: Search, best: Candidate) -> float:
    """A lower bound: each draw is taken to remove the heaviest inlier left."""
    problem, heaviest, inside, outside = search.problem, scratch(0.0, search.problem.kind.sample_size), 0.0, 0.0
    squares = problem.squares(best.parameters)
    for row in range(problem.count):
        weight = problem.weights[problem.input_rows[row]]
        if squares[row] <= search.threshold**2:
            inside += weight
            for place in range(len(heaviest) if weight > heaviest[-1] else 0):
                heaviest[place], weight = max(heaviest[place], weight), min(heaviest[place], weight)
        else:
            outside += weight
    success = 1.0
    for weight in heaviest:
        left = max(inside, weight)
        success, inside = success * left / (left + outside), inside - weight
    return min(success, sampler.settings[0]) if heaviest[-1] else 0.0


@dataclass(frozen=True)
class Weighted(Sampler):
    """Guided sampling (Tordoff and Murray 2002): rows are drawn in proportion to their weights.

    A row of zero weight is drawn only where too few others are left to fill a sample.

    Good weights make nearly every sample clean, but not accurate. `most_success` bounds the share that counts.
    """

    most_success: float = 1.0
    guide: ClassVar[str] = "sampling_weights"
    routines = {"draw": _draw, "success": _success}

    def routine_settings(self) -> tuple[float, ...]:
        return (self.most_success,)
