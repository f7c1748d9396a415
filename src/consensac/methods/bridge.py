"""From the engine's slots to the methods of parts that are written in Python."""

from typing import Any

import numpy as np

from consensac.engine.problem import Candidate, Hypotheses
from consensac.engine.search import consider
from consensac.engine.state import Optimizing, Parts, Polishing, Sampling, Scoring, Search, Terminating, Verifying
from consensac.errors import InputError
from consensac.numerics.routines import in_python
from consensac.numerics.words import RowTable, Squares


@in_python
def _draw(sampler: Sampling, search: Search, first: int, samples: RowTable) -> None:
    drawn, rows = np.asarray(sampler.part.draw(search, first, len(samples))), search.problem.count
    if drawn.shape != samples.shape or drawn.dtype.kind not in "iu" or drawn.min() < 0 or drawn.max() >= rows:
        name = type(sampler.part).__name__
        raise InputError(f"{name}.draw must return integers from 0 to {rows - 1}, in the shape {samples.shape}")
    samples[:] = drawn


@in_python
def _clean(sampler: Sampling, search: Search, best: Candidate) -> float:
    return sampler.part.success(search, best)


@in_python
def _gain(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    return score.part.gain(squares[:rows], search)


@in_python
def _own_threshold(score: Scoring, search: Search) -> float:
    return score.part.own_threshold(search, search.best) or 0.0


@in_python
def _doubt(score: Scoring, search: Search) -> bool:
    if doubt := score.part.doubt(search):
        search.failure = doubt
    return bool(doubt)


@in_python
def _adjust(score: Scoring, search: Search, hypotheses: Hypotheses) -> None:
    score.part.adjust(search, hypotheses)


@in_python
def _contenders(verifier: Verifying, search: Search, hypotheses: Hypotheses, count: int) -> None:
    for contender, spent in verifier.part.contenders(search, hypotheses, count):
        if not consider(search, contender, spent):
            break


@in_python
def _survival(verifier: Verifying, search: Search) -> float:
    return verifier.part.survival(search)


@in_python
def _optimize(optimizer: Optimizing, search: Search, start: Candidate) -> Candidate | None:
    return optimizer.part.optimize(search, start)


@in_python
def _required(stopping: Terminating, search: Search) -> float:
    return stopping.part.required(search)


@in_python
def _success(stopping: Terminating, search: Search) -> float:
    return stopping.part.success(search)


@in_python
def _polish(polish: Polishing, search: Search) -> None:
    polish.part.polish(search)


@in_python
def check(parts: Parts, search: Search) -> None:
    for part in parts.method.parts:
        part.check(search)


BRIDGES: dict[type, dict[str, Any]] = {
    Sampling: {"draw": _draw, "success": _clean},
    Scoring: {"gain": _gain, "own_threshold": _own_threshold, "doubt": _doubt, "adjust": _adjust},
    Verifying: {"contenders": _contenders, "survival": _survival},
    Optimizing: {"optimize": _optimize},
    Terminating: {"required": _required, "success": _success},
    Polishing: {"polish": _polish},
}
