"""The state of a search, and the slots through which it reaches the parts of its method.

`consensac.parts` describes each part, and fills these slots with compiled routines or with a bridge to Python.
"""

from __future__ import annotations

import ctypes
import math
import time
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset
from consensac.engine.problem import Candidate, Hypotheses, Problem
from consensac.numerics.arena import clone, copy, new
from consensac.numerics.records import record, slot
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Record, Rows, RowTable, Squares

_COARSEST = 1e15  # threshold: its square must fit in float32


@record
class Sampling(Record):
    settings: Floats

    @slot
    def draw(self, search: Search, first: int, samples: RowTable) -> None: ...

    @slot
    def success(self, search: Search, best: Candidate) -> float: ...


@record
class Scoring(Record):
    settings: Floats

    @slot
    def gain(self, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float) -> float:
        """The squares are padded with infinity, and the truncated quadratic gain and the inlier count come with them.

        A score that cannot pass the bar may be left at minus infinity.
        """

    @slot
    def own_threshold(self, search: Search) -> float: ...

    @slot
    def doubt(self, search: Search) -> bool: ...

    @slot
    def adjust(self, search: Search, hypotheses: Hypotheses) -> None: ...


@record
class Verifying(Record):
    settings: Floats

    @slot
    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> None:
        """Give each to `search.consider`."""

    @slot
    def survival(self, search: Search) -> float: ...

    @slot
    def test(self, search: Search, hypothesis: Floats, constants: Floats, key: int) -> tuple[float, float]:
        """For a serial verifier: the gain and the inliers of a hypothesis that passes, and else a negative count."""


@record
class Optimizing(Record):
    settings: Floats

    @slot
    def optimize(self, search: Search, start: Candidate) -> Candidate | None: ...


@record
class Terminating(Record):
    settings: Floats

    @slot
    def required(self, search: Search) -> float: ...

    @slot
    def success(self, search: Search) -> float: ...


@record
class Polishing(Record):
    settings: Floats

    @slot
    def polish(self, search: Search) -> None: ...


@record
class Parts(Record):
    """A `Method`, with its sampler chosen."""

    prune: bool
    repair: bool
    verdict: bool
    uniform: bool  # the sampler is
    truncated: bool  # the score is the truncated quadratic gain itself,
    width: float  # or reaches so many thresholds
    in_python: bool  # some part is
    block: int  # the verifier's
    delay: int  # the optimizer's
    sampler: Sampling
    score: Scoring
    verifier: Verifying
    optimizer: Optimizing | None
    stopping: Terminating
    polish: Polishing | None
    quick: Parts  # for the searches within a fit: a plain RANSAC,
    thorough: Parts  # and the default method

    @slot
    def check(self, search: Search) -> None: ...


@record
class Note(Record):
    """What a compiled part remembers during a search."""

    topic: int
    next: Note | None
    numbers: Floats
    rows: Rows


@record
class Search(Record):
    """One search. An automatic threshold follows the best model's noise.

    Only `keep` changes the best model, and only `retune` the threshold.
    """

    problem: Problem
    parts: Parts
    budget: int
    confidence: float
    key: int
    deadline: float
    automatic: bool
    finest: float  # the least threshold that float32 can resolve
    threshold: float
    final_threshold: float  # which may be finer
    best: Candidate | None
    record: Candidate | None  # the best model that came straight from a sample
    fitted: Problem | None  # the rows of the final fit, where the polish left some inliers out
    unconfirmed: int  # how many those are, if chance is unlikely to have put any there
    samples: int
    block_start: int  # the samples before this block
    wasted: int  # samples from before the search started afresh
    hypotheses: int
    local_optimizations: int
    refits: int
    head_start: int  # the fewest inliers of a model that is still worth finding
    reached: float  # the confidence, before the threshold took its final value
    patience: float  # samples, before a broad peak is believed
    enough: int  # `needed`, or negative if that is out of date
    notes: Note | None
    room: RowTable  # for samples

    @routine
    def keep(self, candidate: Candidate | None) -> None:
        self.best, self.enough = self.own(candidate), -1

    @routine
    def own(self, candidate: Candidate | None) -> Candidate | None:
        """A copy that lasts as long as the search."""
        if not candidate:
            return None
        arena = self.problem.arena
        return new(arena, Candidate, copy(arena, candidate.parameters), candidate.score, candidate.inliers)

    @routine
    def offer(self, candidate: Candidate) -> None:
        """Keep the candidate if it is the best so far."""
        if (not self.best or candidate.score > self.best.score) and self.problem.admits(candidate.parameters):
            self.keep(candidate)

    @routine
    def assess(self, parameters: Floats) -> Candidate:
        """Score a model on every row."""
        (gain, inliers), arena = self.problem.measure(parameters, self.threshold), self.problem.arena
        return new(arena, Candidate, copy(arena, parameters), self.score(gain, inliers), inliers)

    @routine
    def score(self, gain: float, inliers: float, bar: float = -math.inf) -> float:
        """Of the model that the problem has just measured."""
        return self.parts.score.gain(self, self.problem.buffer, self.problem.count, gain, inliers, bar)

    @routine
    def adopt(self, parameters: Floats, threshold: float = 0.0) -> None:
        """Keep this model whatever its score, perhaps with another threshold."""
        self.record = None
        self.keep(new(self.problem.arena, Candidate, parameters))
        self.retune(threshold or self.final_threshold)

    @routine
    def retune(self, threshold: float) -> None:
        """Change the threshold, and score again what was scored under the old one."""
        self.final_threshold, self.threshold = threshold, min(max(threshold, self.finest), _COARSEST)
        if self.record:
            self.record = self.assess(self.record.parameters)
        if self.best:
            self.keep(self.assess(self.best.parameters))

    @routine
    def move_to(self, problem: Problem) -> None:
        """Carry on with other rows of the same dataset."""
        self.problem, self.notes, self.enough, self.head_start = problem, None, -1, 0
        self.retune(self.final_threshold)

    @routine
    def moved_to(self, problem: Problem) -> Search:
        """A copy that has moved to other rows."""
        other = clone(problem.arena, self)
        other.move_to(problem)
        return other

    @routine
    def note(self, topic: int) -> Note:
        """It starts empty, and again whenever the search moves to other rows."""
        note = self.notes
        while note and note.topic != topic:
            note = note.next
        if not note:
            note = self.notes = new(self.problem.arena, Note, topic, self.notes)
        return note

    @property
    @routine
    def needed(self) -> int:
        """How many samples are enough, given the best model so far."""
        if self.enough < 0:
            self.enough = math.ceil(min(self.wasted + self.parts.stopping.required(self), self.budget))
        return self.enough

    @property
    @routine
    def confidence_reached(self) -> float:
        """The probability that the samples so far included a clean one."""
        return 1 - (1 - self.parts.stopping.success(self)) ** float(self.samples - self.wasted)

    @property
    @routine
    def late(self) -> bool:
        return self.deadline < np.inf and now(self.problem.dataset) > self.deadline

    # The rest is for parts in Python.

    @property
    def method(self) -> Any:
        return self.parts.method

    @property
    def sampler(self) -> Any:
        return self.parts.sampler.part

    @property
    def memory(self) -> dict[Any, Any]:
        """What a part must remember during a search. It is emptied when the search moves to other rows."""
        problem = self.problem
        key = ctypes.addressof(self), ctypes.addressof(problem)
        return vars(problem.arena).setdefault("memories", {}).setdefault(key, {})

    @property
    def failure(self) -> str | None:
        """Why there is no model, where a part knows."""
        return vars(self.problem.arena).get("failure")

    @failure.setter
    def failure(self, reason: str) -> None:
        self.problem.arena.failure = reason


@in_python
def now(dataset: Dataset) -> float:
    """Python also gets its turn to raise KeyboardInterrupt."""
    if dataset.abandoned:
        raise InterruptedError("the batch was closed")
    return time.perf_counter()


@routine
def begin(
    problem: Problem, parts: Parts, threshold: float, budget: int, confidence: float, key: int, deadline: float
) -> Search:
    """A search that has not run yet. A threshold of zero is automatic."""
    setting, arena = problem.setting, problem.arena
    search = new(arena, Search, problem, parts, budget, confidence, key, deadline, threshold == 0, setting.finest)
    search.enough, search.patience = -1, np.inf
    search.retune(threshold or setting.usual)
    return search


# Topics of notes.
SAMPLER, SCORE, VERIFIER, OPTIMIZER = range(4)
