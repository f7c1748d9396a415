"""RANSAC with local optimization: Algorithm 1 of Lebeda 2013, a block of samples at a time."""

import numpy as np

from consensac.engine.evidence import agree, beyond_chance, peak_of, working_threshold
from consensac.engine.peaks import FEW, LEEWAY
from consensac.engine.problem import ROWS, Candidate, Problem
from consensac.engine.sample_counts import samples_for
from consensac.engine.state import Parts, Search, begin, now
from consensac.numerics.arena import empty, first
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, RowTable

FIRST_BLOCK = 32
ROUNDS = 4  # for a model and its noise to agree
STEPS = 8  # of Levenberg-Marquardt, which stops sooner once it has converged
KEPT = 0.75  # a model that keeps this share of the inliers, or of their sharpness, may yet be as good
LARGER = 1.5  # times the inliers: where the caller has pointed to a model, only one so much larger is waited for
_FROM_AFAR = np.array([(LEEWAY**power, LEEWAY, 2, ROWS) for power in (3, 2, 1, 0)])  # stages of `Problem.refine`
_INNER_CONFIDENCE = 0.99
_TURN, _SOLVING = 20_000_000, 1000  # in residuals: the work between Python's turns, about 10 ms; and a sample's least


@routine
def ransac(search: Search, pause: float = np.inf) -> None:
    """Algorithm 1. Sample until that is enough, or until a block ends past `pause` samples."""
    parts, block = search.parts, FIRST_BLOCK + search.samples
    while search.samples < search.needed:
        leader, samples = search.best, _next_block(search, block)
        parts.sampler.draw(search, search.samples, samples)
        search.problem.kind.regroup(search.problem, samples, search.key + search.samples)
        hypotheses = search.problem.solve(samples)
        search.hypotheses += len(hypotheses.origins)
        parts.verifier.contenders(search, hypotheses, len(samples))  # each comes to `consider`
        late = _end_block(search, len(samples))
        if search.automatic and (search.best is not leader or search.block_start < search.patience <= search.samples):
            follow_noise(search)
        if late or search.samples >= pause:
            break
        block = 2 * min(block, search.problem.kind.largest_block)


@routine
def consider(search: Search, contender: Candidate, spent: int) -> bool:
    """Keep and optimize a model that took so many of the block's samples. False if the search has ended before it."""
    samples = search.block_start + spent
    if samples > search.samples and samples > search.needed:
        return False
    search.samples = samples
    if not search.record or contender.score > search.record.score:
        search.record = search.own(contender)
    search.offer(contender)
    if samples > search.parts.delay:
        optimize(search, contender)
    return True


@routine
def try_initial(search: Search, parameters: Floats) -> None:
    """Start from the caller's model. Its basin need not be found again, so only a clearly larger one is waited for."""
    start = search.assess(parameters)
    narrowed = search.assess(search.problem.refine(parameters, _FROM_AFAR, search.threshold).parameters)
    start = narrowed if narrowed.score > start.score else start  # it may be rough
    search.offer(start)
    optimize(search, start)
    if search.automatic:
        follow_noise(search)
    if search.best and beyond_chance(search.problem, search.best.parameters, search.threshold):
        search.head_start, search.enough = min(int(LARGER * search.best.inliers), search.problem.count), -1


@routine
def optimize(search: Search, start: Candidate) -> None:
    """Local optimization."""
    if search.parts.optimizer:
        improved = search.parts.optimizer.optimize(search, start)
        if improved:
            search.local_optimizations += 1
            search.offer(improved)


@routine
def _next_block(search: Search, block: int) -> RowTable:
    """Room for about so many samples."""
    problem, parts, count = search.problem, search.parts, search.needed - search.samples
    largest = parts.block or largest_block(problem)
    block = parts.block or block
    if count > largest or 2 * count > 3 * block:  # a short remainder joins this block
        count = min(block, largest)
    if search.samples < parts.delay:
        count = min(count, parts.delay - search.samples)
    if len(search.room) < count:
        search.room = empty(problem.arena, np.int64, max(count, 2 * len(search.room)), problem.kind.sample_size)
    search.block_start = search.samples
    return first(search.room, count)


@routine
def largest_block(problem: Problem) -> int:
    return max(1, min(problem.kind.largest_block, problem.kind.block_residuals // problem.count))


@routine
def _end_block(search: Search, count: int) -> bool:
    """Count the block's samples, and say whether the time is up."""
    problem, delay, start = search.problem, search.parts.delay, search.block_start
    dataset, size = problem.dataset, problem.kind.sample_size
    search.samples = max(search.samples, min(start + count, search.needed))
    dataset.work += count * (problem.count + _SOLVING + size * size * size)
    if dataset.work > _TURN:
        dataset.work = 0
        now(dataset)
    late = search.late
    if start < delay and search.record and (late or search.samples >= min(delay, search.needed)):
        optimize(search, search.record)
    return late


@routine
def follow_noise(search: Search) -> None:
    """Fit the threshold to the best model's residuals, and the model to that threshold, until they agree."""
    problem, kind, widest = search.problem, search.problem.kind, LEEWAY * search.problem.setting.usual
    own = search.parts.score.own_threshold(search) if search.best else 0.0
    if own:
        search.retune(own)
    for _ in range(ROUNDS):
        best = search.best
        if own or not best:
            return
        peak = peak_of(problem, best.parameters, search.threshold)
        if not peak.sharpness:
            return
        threshold = working_threshold(problem, peak)
        if threshold > widest:
            # A broad peak may hide a sharper model. Search on, until one with rows enough to beat it is unlikely.
            enough = max((widest / threshold) ** (kind.dimension / 2), 1 / (LEEWAY * LEEWAY)) * peak.rows
            search.patience = samples_for((enough / problem.count) ** float(kind.sample_size), search.confidence)
            threshold = widest if search.samples < min(search.patience, search.needed) else threshold
        if agree(problem, threshold, search.threshold):
            return
        # A few matches that share their points make a peak of any model that they are part of.
        doubtful = kind.matched and not (peak.isolated and peak.rows > FEW * kind.sample_size / 2)
        if doubtful and not beyond_chance(problem, best.parameters, max(threshold, search.finest)):
            return
        search.retune(threshold)
        optimize(search, search.best)  # type: ignore[arg-type]


@routine
def inner_search(
    search: Search, problem: Problem, budget: int, threshold: float, parts: Parts | None = None, turn: int = 1
) -> Candidate | None:
    """The best model of another problem in the same frame, with its score there. By default, from a plain RANSAC."""
    if problem.count < problem.kind.sample_size:
        return None
    budget, key = min(budget, search.budget), search.key + turn
    inner = begin(problem, parts or search.parts.quick, threshold, budget, _INNER_CONFIDENCE, key, search.deadline)
    ransac(inner)
    return inner.best
