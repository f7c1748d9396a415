"""The replaceable parts of a `Method`. Subclass one of these to plug in your own.

Parts are shared between calls and threads, so they hold only settings. What one must remember during
a search goes in `search.memory[self]`. Rows, residuals and thresholds are those of `search.problem`.

The engine reaches a part through the slots of a record (`engine.state`). A built-in part fills them with its compiled
`routines`. A method that a subclass writes in Python fills its slot through the `bridge`.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from consensac.engine import state
from consensac.engine.own_operations import gain_within
from consensac.engine.problem import Candidate, Hypotheses
from consensac.engine.sample_counts import clean_sample_probability, samples_for
from consensac.engine.state import Search
from consensac.methods.bridge import BRIDGES
from consensac.numerics.arena import new
from consensac.numerics.memory import Array, padded
from consensac.numerics.routines import routine


class Part:
    routines: ClassVar[dict[str, Any]] = {}  # by the names of their slots; a subclass adds to those of its bases
    record_type: ClassVar[Any]

    def check(self, search: Search) -> None:
        """Raise `InputError` if this part cannot work with the search's model or other parts."""

    def routine_settings(self) -> tuple[float, ...]:
        """What the `routines` find in their record's `settings`."""
        return ()

    @cached_property
    def slots(self) -> Any:
        """This part, as the engine holds it."""
        slots = self.record_type(settings=np.array(self.routine_settings(), np.float64), part=self, in_python=False)
        base = next(cls for cls in type(self).__mro__ if "record_type" in vars(cls))
        for name, compiled in self._routines.items():
            setattr(slots, name, compiled)
        for name, bridge in BRIDGES[self.record_type].items():
            if getattr(getattr(self, name), "__func__", None) is not getattr(base, name):
                setattr(slots, name, bridge)
                slots.in_python = True
        return slots

    @property
    def _routines(self) -> dict[str, Any]:
        return {name: each for cls in type(self).__mro__[::-1] for name, each in vars(cls).get("routines", {}).items()}

    def _run(self, name: str, *arguments: Any) -> Any:
        if name not in (routines := self._routines):
            raise NotImplementedError(f"{type(self).__name__} must define {name}")
        return routines[name](self.slots, *arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "slots"}


@routine
def uniform_success(sampler: state.Sampling, search: Search, best: Candidate) -> float:
    return clean_sample_probability(best.inliers, search.problem.count, search.problem.kind.sample_size)


class Sampler(Part):
    """Sampling: draws minimal samples."""

    guide: ClassVar[str | None] = None  # the keyword that it needs: "quality" or "sampling_weights"
    record_type, routines = state.Sampling, {"success": uniform_success}

    def draw(self, search: Search, first: int, count: int) -> Array:
        """Samples number `first` and on, as an integer array `[count, sample_size]` of rows."""
        samples = np.empty((count, search.problem.kind.sample_size), np.int64)
        self._run("draw", search, first, samples)
        return samples

    def success(self, search: Search, best: Candidate) -> float:
        """The probability that a sample holds only inliers of this model."""
        return self._run("success", search, best)


class Score(Part):
    """The quality function: says how good a model is."""

    record_type = state.Scoring

    def gain(self, squares: Array, search: Search) -> float:
        """The score, from the squared residuals and `search.threshold`. Higher is better."""
        whole = np.full(padded(len(squares)), np.inf, np.float32)
        whole[: len(squares)] = squares
        known = gain_within(whole, 0, whole, 0, len(whole), search.threshold)
        return self._run("gain", search, whole, len(squares), *known, -np.inf)

    def assess(self, search: Search, parameters: Array) -> Candidate:
        """A model with its score in this search."""
        return search.assess(np.ascontiguousarray(parameters, np.float64))

    def own_threshold(self, search: Search, best: Candidate) -> float | None:
        """The threshold where the call gives none. None leaves it to the engine's estimate."""
        return None

    def doubt(self, search: Search) -> str | None:
        """Why this score could not tell the best model from a wrong one, if the data broke what it assumes."""
        return None

    def adjust(self, search: Search, hypotheses: Hypotheses) -> None:
        """Improve a block's hypotheses in place, before a verifier that takes them one by one."""


@routine
def _certain(verifier: state.Verifying, search: Search) -> float:
    return 1.0


class Verifier(Part):
    """Verification: finds the hypotheses that deserve local optimization."""

    block: int = 0  # the samples that it needs at a time; zero leaves that to the search
    record_type, routines = state.Verifying, {"survival": _certain}

    def contenders(self, search: Search, hypotheses: Hypotheses, count: int) -> Iterable[tuple[Candidate, int]]:
        """The promising hypotheses of a block of `count` samples, each with the block's samples spent on it.

        The search acts on each before it asks for the next, and keeps the best one as `search.record`.
        A built-in verifier hands them to the search itself, and returns none.
        """
        self._run("contenders", search, hypotheses, count)
        return ()

    def survival(self, search: Search) -> float:
        """The probability that a good hypothesis is not rejected."""
        return self._run("survival", search)


class Optimizer(Part):
    """Local optimization (LO): improves a promising model during the search."""

    delay: int = 0  # no optimization in this many first samples; the best of them then gets one
    record_type = state.Optimizing

    def optimize(self, search: Search, start: Candidate) -> Candidate | None:
        """A model at least as good, or None if there was no point in trying."""
        return self._run("optimize", search, start)


class Polish(Part):
    """Final refinement: turns the best model into the one that is returned."""

    record_type = state.Polishing

    def polish(self, search: Search) -> None:
        """Give `search.keep` a model in place of `search.best`, which is None if nothing was found."""
        self._run("polish", search)


@routine
def _required(stopping: state.Terminating, search: Search) -> float:
    return samples_for(stopping.success(search), search.confidence)


@routine
def standard_success(stopping: state.Terminating, search: Search) -> float:
    if not search.best:
        return 0.0
    best = search.best
    if search.head_start > best.inliers:
        best = new(search.problem.arena, Candidate, best.parameters, best.score, search.head_start)
    return search.parts.sampler.success(search, best) * search.parts.verifier.survival(search)


class Stopping(Part):
    """RANSAC's standard termination criterion, by the probability of a sample of inliers alone.

    It is also the base class of the rules that say how many samples are enough.
    """

    record_type, routines = state.Terminating, {"required": _required, "success": standard_success}

    def required(self, search: Search) -> float:
        """How many samples are enough, given the best model so far."""
        return self._run("required", search)

    def success(self, search: Search) -> float:
        """The probability that one sample leads to the best model."""
        return self._run("success", search)
