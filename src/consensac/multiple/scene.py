"""The rows that instances compete for, and the ways to fit an instance to some of them."""

import math
import time
from dataclasses import replace

import numpy as np

from consensac.api.calls import prepare
from consensac.api.options import Options
from consensac.api.presets import resolve_method
from consensac.engine.dataset import Dataset
from consensac.engine.decision import examine
from consensac.engine.evidence import read
from consensac.engine.search import ransac
from consensac.engine.state import Search, begin
from consensac.engine.verdict import Status, judge
from consensac.multiple.labelling import Instance
from consensac.numerics.memory import Array

REFIT = np.array([(1.0, 4.0, 2, np.inf)] * 2)
_REFIT_ROWS = 2048
_LEAP = 3  # an estimate that widens a threshold so much has taken in the next structure
_FINEST_SCALE = 1 / 8  # of the threshold: finer detail is no reason to tell instances apart


class Scene:
    """One call's problem and options. Masks are over the problem's rows."""

    def __init__(self, dataset: Dataset, options: Options, deadline: float) -> None:
        self.options, self.deadline, self._key = options, deadline, options.key()
        self.method = replace(resolve_method(options.method), verdict=True)  # the verdict says when to stop
        self._parts = self.method.parts_for(options.guide, local=True, delay=0)
        self.model = dataset.model
        self.problem = prepare(dataset, options, self.method.prune, self._key, automatic=options.threshold is None)
        self.matched = self.problem.kind.matched
        self.threshold = None if options.threshold is None else float(options.threshold) / dataset.unit
        self.problem.weights = self.problem.weights + 1e-12  # those that are left may all be zero
        self.budget = int(options.max_samples or self.model.max_samples)
        self.thinning = dataset.finite_count / max(self.problem.count, 1)  # the input's rows for each of the problem's

    @property
    def late(self) -> bool:
        return time.perf_counter() > self.deadline

    def new_search(self, mask: Array, threshold: float | None, budget: int) -> Search:
        """On some rows, with their order, their weights and the caller's constraint."""
        problem, self._key = self.problem, self._key + 2
        part = problem.select(problem.places[mask[problem.places]], self._key)
        part.constrained = problem.constrained
        part.keep_alive(self._parts)
        budget, confidence = min(budget, self.budget), self.options.confidence
        search = begin(part, self._parts, threshold or 0.0, budget, confidence, self._key, self.deadline)
        for method_part in self.method.parts:
            method_part.check(search)
        return search

    def search(self, mask: Array, budget: int, threshold: float | None = None) -> Search:
        search = self.new_search(mask, threshold or self.threshold, budget)
        if search.problem.count > self.model.sample_size:
            ransac(search)
        return search

    def is_instance(self, search: Search, status: Status) -> bool:
        """A flat object that moves is one, though its matches do not determine its fundamental matrix."""
        if status is Status.DEGENERATE and self.matched and search.best:
            collapse = examine(search).collapse
            return collapse is None or collapse.submodel is not None
        return status is Status.OK

    def piece(self, mask: Array, budget: int, threshold: float | None = None, leap: float = _LEAP) -> Instance | None:
        """The best instance among some rows, searched for at the call's threshold or another."""
        search = self.search(mask & (np.cumsum(mask) <= _REFIT_ROWS), budget, threshold)
        if search.best is None or not (self.matched or judge(search).status is Status.OK):
            return None
        return self.instance(search.best.parameters, self.threshold or search.threshold, mask, search, leap)

    def refitted(self, instance: Instance, own: Array, free: Array) -> Instance | None:
        """Fitted again to its own rows. None if too few are left."""
        rows = np.flatnonzero(own)[:_REFIT_ROWS]
        if len(rows) <= self.model.sample_size:
            return None
        parameters = (
            self.problem.select(rows, self._key).refine(instance.parameters, REFIT, instance.threshold).parameters
        )
        parameters = parameters if self.problem.admits(parameters) else instance.parameters
        return self.instance(parameters, instance.threshold, own | free, instance.search)

    def instance(
        self, parameters: Array, threshold: float, mask: Array, search: Search, leap: float = _LEAP
    ) -> Instance | None:
        """With its noise, and perhaps its threshold, measured on these rows. None if it has too few of them."""
        problem, size, dimension = self.problem, self.model.sample_size, self.model.residual_dimension
        squares = problem.squares(parameters).copy()
        own = squares[mask & (squares <= threshold**2)]
        if len(own) <= size:
            return None
        if self.threshold is None:
            peak = read(problem, squares[mask])
            if peak.significant and peak.threshold < leap * threshold:
                threshold = peak.threshold
            threshold = min(threshold, 0.6 * problem.dataset.spread)
        threshold, middle = max(threshold, search.finest), (len(own) + size) // 2  # a sample's rows fit for free
        scale = math.sqrt(np.partition(own, middle)[middle] / (dimension if dimension > 1 else 2 / 3))
        inliers = np.flatnonzero(squares <= threshold**2)
        return Instance(parameters.copy(), threshold, max(scale, _FINEST_SCALE * threshold), squares, inliers, search)
