"""The loop: draw a block of samples, solve, verify, optimize the promising models, and see whether to stop."""

from __future__ import annotations

import math
import time
from functools import cache
from typing import TYPE_CHECKING, Any

from consensac.engine import noise, recovery
from consensac.engine.parts import Candidate, Sampler
from consensac.engine.problem import Parameters, Problem
from consensac.engine.significance import judge_support

if TYPE_CHECKING:
    from consensac.engine.method import Method

FIRST_BLOCK = 32
_PATIENCE = 1000  # samples, before much noise is believed
_COARSEST = 1e15  # its square must fit in float32
FINEST = 2e-5  # the least threshold that float32 can resolve, over the data's spread


class Search:
    """The state of one search. A threshold of None is estimated, and follows the best model's noise."""

    best: Candidate | None = None
    record: Candidate | None = None  # the best model that came straight from a sample
    failure: str | None = None  # why there is no best model, where a part knows
    fitted: Problem | None = None  # the rows of the final fit, where the polish left some inliers out
    ceiling = math.inf  # of the automatic threshold
    samples = 0
    wasted = 0  # samples from before the search started afresh
    hypotheses = 0
    local_optimizations = 0

    def __init__(
        self, problem: Problem, method: Method, sampler: Sampler, threshold: float | None,
        budget: int, confidence: float, key: int, deadline: float = math.inf,
    ) -> None:  # fmt: skip
        self.problem, self.method, self.sampler = problem, method, sampler
        self.budget, self.confidence, self.key, self.deadline = budget, confidence, key, deadline
        self.finest = FINEST * problem.dataset.spread
        self.automatic = threshold is None
        self.final_threshold = noise.first_threshold(problem) if threshold is None else threshold
        self.threshold = min(max(self.final_threshold, self.finest), _COARSEST)
        self._needed: int | None = None
        self.memory: dict[Any, Any] = {}

    def run(self, pause: float = math.inf) -> None:
        """Sample until that is enough, or until a block ends past `pause` samples."""
        problem, verifier, optimizer = self.problem, self.method.verifier, self.method.optimizer
        delay = optimizer.delay if optimizer else 0
        block, largest = verifier.block or FIRST_BLOCK + self.samples, verifier.block or problem.largest_block
        while (first := self.samples) < (needed := self.needed):
            count = needed - first
            if count > largest or 2 * count > 3 * block:  # a short remainder joins this block
                count = min(block, largest)
            if first < delay:
                count = min(count, delay - first)
            hypotheses = problem.solve(self.sampler.draw(self, first, count))
            self.hypotheses += len(hypotheses.origins)
            leader = self.best
            for contender, spent in verifier.contenders(self, hypotheses, count):
                if first + spent > self.samples and first + spent > self.needed:
                    break  # one sample at a time, the search would have stopped before this one
                self.samples = first + spent
                if self.record is None or contender.score > self.record.score:
                    self.record = contender
                self.offer(contender)
                if self.samples > delay:
                    self.optimize(contender)
            if self.samples < first + count:
                self.samples = max(self.samples, min(first + count, self.needed))
            late = self.late
            if first < delay and self.record and (late or self.samples >= min(delay, self.needed)):
                self.optimize(self.record)
            if self.automatic and self.best and (self.best is not leader or first < _PATIENCE <= self.samples):
                self.follow_noise()
            if late or self.samples >= pause:
                break
            block *= 2

    def move_to(self, problem: Problem) -> None:
        """Carry on with other rows of the same dataset."""
        self.problem, self.memory = problem, {}
        self.retune(self.final_threshold)

    def finish(self) -> None:
        """Recover from a misleading or a degenerate best model, and polish."""
        if self.method.repair and self.best:
            recovery.recover(self)
            self.problem.model.repair(self)
        if self.method.polish:
            self.method.polish.polish(self)

    def nested(self, problem: Problem, budget: int, widening: float = 1.0) -> Search:
        """Run a quick search of its own on another problem in the same frame."""
        method = _unoptimized()
        inner = Search(
            problem, method, method.sampler_for(None), widening * self.threshold,
            budget, 0.99, self.key + 1, self.deadline,
        )  # fmt: skip
        if problem.count >= problem.model.sample_size:
            inner.run()
        return inner

    def view(self) -> Search:
        """A shallow copy, for asking what would hold with another threshold or best model."""
        other = object.__new__(Search)
        vars(other).update(vars(self))
        return other

    def offer(self, candidate: Candidate) -> None:
        """Keep the candidate if it is the best so far."""
        if (self.best is None or candidate.score > self.best.score) and self.problem.admits(candidate.parameters):
            self.best, self._needed = candidate, None

    def optimize(self, start: Candidate) -> None:
        if self.method.optimizer and (improved := self.method.optimizer.optimize(self, start)):
            self.local_optimizations += 1
            self.offer(improved)

    def follow_noise(self) -> None:
        """Fit the threshold to the best model's residuals, and the model to that threshold, until they agree."""
        if self.best and (own := self.method.score.own_threshold(self, self.best)):
            self.retune(own)
            return
        for _ in range(4):
            assert self.best is not None
            estimate = self.noise_threshold(self.best.parameters, noise.SEARCH_COVERAGE)
            if estimate is None or 0.8 < max(estimate, self.finest) / self.threshold < 1.25:
                return
            self.retune(estimate)
            self.optimize(self.best)

    def noise_threshold(self, parameters: Parameters, coverage: float) -> float | None:
        """The threshold that a model's residuals call for, or None if chance could have shaped them."""
        problem, dataset = self.problem, self.problem.dataset
        # Early on, a broad peak more likely means a poor model than much noise.
        early = self.samples < min(self.needed, _PATIENCE)
        widest = 0.15 * min(dataset.extent, dataset.spread) if early else 1.5 * dataset.extent
        squares = problem.squares if self.threshold > self.finest else problem.precise_squares
        for luck in (math.log(self.hypotheses + 1) + problem.model.freedom, 0.0):
            estimate = noise.estimate_threshold(problem, squares(parameters), self.threshold, coverage, luck)
            if estimate is None or estimate > min(widest, self.ceiling):
                continue
            radius = max(estimate, self.finest)
            if 0.7 < radius / self.threshold < 1.5 or not problem.model.bounded:
                return estimate
            if judge_support(problem, parameters, radius, self.hypotheses, problem.model.sample_size, 2).significant:
                return estimate
        return None

    def retune(self, threshold: float) -> None:
        """Change the threshold, and score again what was scored under the old one."""
        self.final_threshold, self.threshold = threshold, min(max(threshold, self.finest), _COARSEST)
        self.best, self.record = (
            kept and self.method.score.assess(self, kept.parameters) for kept in (self.best, self.record)
        )
        self._needed = None

    @property
    def late(self) -> bool:
        return time.perf_counter() > self.deadline

    @property
    def needed(self) -> int:
        """How many samples are enough, given the best model so far."""
        if self._needed is None:
            self._needed = math.ceil(min(self.wasted + self.method.stopping.required(self), self.budget))
        return self._needed


@cache
def _unoptimized() -> Method:
    # The parts import this module.
    from consensac.engine.method import Method
    from consensac.engine.verifiers.staged import Staged

    return Method(verifier=Staged(starts=1, share=1.0), optimizer=None)
