"""The loop: draw a block of samples, solve, verify, optimize the promising models, and see whether to stop."""

from __future__ import annotations

import copy
import math
import time
from typing import TYPE_CHECKING, Any

from consensac.engine.evidence import Evidence
from consensac.engine.peaks import FEW, LEEWAY
from consensac.engine.problem import Parameters, Problem
from consensac.engine.sample_counts import samples_for
from consensac.methods.parts import Candidate, Sampler

if TYPE_CHECKING:
    from consensac.methods.method import Method

FIRST_BLOCK = 32
ROUNDS = 4  # for a model and its noise to agree
STEPS = 8  # of Levenberg-Marquardt, which stops sooner once it has converged
KEPT = 0.75  # a model that keeps this share of the inliers, or of their sharpness, may yet be as good
_COARSEST = 1e15  # its square must fit in float32


class Search:
    """The state of one search. A threshold of None is estimated, and follows the best model's noise.

    Only `keep` changes the best model, and only `retune` the threshold.
    """

    best: Candidate | None = None
    record: Candidate | None = None  # the best model that came straight from a sample
    failure: str | None = None  # why there is no best model, where a part knows
    fitted: Problem | None = None  # the rows of the final fit, where the polish left some inliers out
    samples = 0
    reached = 0.0  # the confidence, before the threshold took its final value
    unconfirmed = 0  # how many inliers those leave out
    wasted = 0  # samples from before the search started afresh
    hypotheses = 0
    local_optimizations = 0
    _patience = math.inf  # samples, before a broad peak is believed

    def __init__(
        self, problem: Problem, method: Method, sampler: Sampler, threshold: float | None,
        budget: int, confidence: float, key: int, deadline: float = math.inf,
    ) -> None:  # fmt: skip
        self.problem, self.method, self.sampler = problem, method, sampler
        self.budget, self.confidence, self.key, self.deadline = budget, confidence, key, deadline
        self.evidence, self.automatic = Evidence.of(problem.dataset), threshold is None
        self.finest = self.evidence.finest
        self.memory: dict[Any, Any] = {}
        self.retune(threshold or self.evidence.usual)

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
            if self.automatic and self.best and (self.best is not leader or first < self._patience <= self.samples):
                self.follow_noise()
            if late or self.samples >= pause:
                break
            block *= 2

    def move_to(self, problem: Problem) -> None:
        """Carry on with other rows of the same dataset."""
        self.problem, self.memory = problem, {}
        self.retune(self.final_threshold)

    def start_afresh(self, problem: Problem) -> None:
        """Search other rows, for which the samples so far do not count."""
        self.record, self.wasted = None, self.samples
        self.move_to(problem)
        self.run()

    def view(self, problem: Problem) -> Search:
        """A copy that has moved to other rows."""
        other = copy.copy(self)
        other.move_to(problem)
        return other

    def keep(self, candidate: Candidate | None) -> None:
        self.best = candidate
        self._needed: int | None = None

    def offer(self, candidate: Candidate) -> None:
        """Keep the candidate if it is the best so far."""
        if (self.best is None or candidate.score > self.best.score) and self.problem.admits(candidate.parameters):
            self.keep(candidate)

    def adopt(self, parameters: Parameters, threshold: float | None = None) -> None:
        """Keep this model whatever its score, perhaps with another threshold."""
        self.record = None
        self.keep(Candidate(parameters, 0.0, 0))
        self.retune(threshold or self.final_threshold)

    def optimize(self, start: Candidate) -> None:
        if self.method.optimizer and (improved := self.method.optimizer.optimize(self, start)):
            self.local_optimizations += 1
            self.offer(improved)

    def follow_noise(self) -> None:
        """Fit the threshold to the best model's residuals, and the model to that threshold, until they agree."""
        if self.best and (own := self.method.score.own_threshold(self, self.best)):
            self.retune(own)
            return
        problem, evidence = self.problem, self.evidence
        for _ in range(ROUNDS):
            assert self.best is not None
            if not (peak := evidence.peak_of(problem, self.best.parameters, self.threshold)).sharpness:
                return
            threshold, widest = evidence.working_threshold(peak), LEEWAY * evidence.usual
            if threshold > widest:
                # A broad peak may hide a sharper model. Search on, until one with rows enough to beat it is unlikely.
                enough = max((widest / threshold) ** (problem.model.residual_dimension / 2), LEEWAY**-2) * peak.rows
                self._patience = samples_for((enough / problem.count) ** problem.model.sample_size, self.confidence)
                threshold = widest if self.samples < min(self._patience, self.needed) else threshold
            if evidence.agree(threshold, self.threshold):
                return
            # A few matches that share their points make a peak of any model that they are part of.
            doubtful = problem.model.matched and not (peak.isolated and peak.rows > FEW * problem.model.sample_size / 2)
            if doubtful and not evidence.beyond_chance(problem, self.best.parameters, max(threshold, self.finest)):
                return
            self.retune(threshold)
            self.optimize(self.best)

    def retune(self, threshold: float) -> None:
        """Change the threshold, and score again what was scored under the old one."""
        self.final_threshold, self.threshold = threshold, min(max(threshold, self.finest), _COARSEST)
        self.record = self.record and self.method.score.assess(self, self.record.parameters)
        self.keep(self.best and self.method.score.assess(self, self.best.parameters))

    @property
    def late(self) -> bool:
        return time.perf_counter() > self.deadline

    @property
    def needed(self) -> int:
        """How many samples are enough, given the best model so far."""
        if self._needed is None:
            self._needed = math.ceil(min(self.wasted + self.method.stopping.required(self), self.budget))
        return self._needed
