"""`find_multiple`: propose an instance among the unexplained rows, let all instances trade rows, and repeat."""

import math
import time
from typing import Any, Unpack

import numpy as np

from consensac.engine.options import Keywords, Options
from consensac.engine.own_model import as_model
from consensac.engine.preparation import prepare
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.search import Search
from consensac.engine.verdict import Status, count_rows, judge
from consensac.fit import Fit
from consensac.fitting import report
from consensac.multiple.instances import Instances
from consensac.multiple.labelling import Instance, Labelling, part_of, preference
from consensac.presets import resolve_method

_SAMPLER = Multiscale(delay=0)
_QUICK_BUDGET = 2000  # any real structure will do, so a long search is needed only to be sure that none is left


def find_multiple(model: Any, *arrays: Any, **keywords: Unpack[Keywords]) -> Instances:
    """Find every instance of a model, and say for each row which one it belongs to."""
    options = Options(**keywords)
    finder = _Finder(as_model(model), arrays, options)
    labelling, reason = finder.run()
    fits = [finder.final_fit(labelling, label) for label in range(1, len(labelling.instances) + 1)]
    fits = [fit for fit in fits if fit.inliers.any()]
    labels, best = np.zeros(finder.problem.dataset.count, np.int64), np.full(finder.problem.dataset.count, -np.inf)
    for label, fit in enumerate(fits, 1):
        rows = np.flatnonzero(fit.inliers)
        liking = preference(
            1 - (fit.residuals[rows] / fit.threshold) ** 2, fit.threshold, finder.problem.model.residual_dimension
        )
        better = liking > best[rows]
        labels[rows[better]], best[rows[better]] = label, liking[better]
    order = np.argsort(-np.bincount(labels, minlength=len(fits) + 1)[1:], kind="stable")
    return Instances([fits[index] for index in order], np.append(0, np.argsort(order) + 1)[labels], reason)


class _Finder:
    def __init__(self, model: Any, arrays: tuple[Any, ...], options: Options) -> None:
        self.options, self.method, self.key = options, resolve_method(options.method), options.key()
        self.deadline = math.inf if options.time_limit is None else time.perf_counter() + options.time_limit
        self.sampler = self.method.sampler_for(options.guide, _SAMPLER)
        self.problem = prepare(model.load(*arrays), options, self.method.prune, self.key)
        self.threshold = None if options.threshold is None else float(options.threshold) / self.problem.dataset.unit
        self.budget = int(options.max_samples or model.max_samples)

    def search(self, mask: Any, threshold: float | None, budget: int) -> Search:
        self.key += 2
        part = part_of(self.problem, mask, self.key)
        return Search(
            part, self.method, self.sampler, threshold, budget, self.options.confidence, self.key, self.deadline
        )

    def propose(self, mask: Any) -> tuple[Search, Status, str]:
        for budget in sorted({min(_QUICK_BUDGET, self.budget), self.budget}):
            search = self.search(mask, self.threshold, budget)
            if verdict := count_rows(search.problem):
                return search, Status.NO_MODEL, verdict[1]
            search.run()
            if self.method.polish:
                self.method.polish.polish(search)
            status, reason = judge(search)
            if status is not Status.NO_MODEL:
                break
        return search, status, reason

    def run(self) -> tuple[Labelling, str]:
        problem = self.problem
        labelling, tried = Labelling(problem, []), np.zeros(problem.count, bool)
        while True:
            free = (labelling.labels == 0) & ~tried
            search, status, reason = self.propose(free)
            if status is Status.NO_MODEL or search.best is None:
                return labelling, reason
            instance = Instance.of(problem, search.best.parameters, search)
            tried |= instance.gains >= 0
            if status is Status.OK or problem.model.matched:
                grown = Labelling(problem, [*labelling.instances, instance]).settled()
                if grown.gain - labelling.gain > 0.3 * np.count_nonzero(grown.labels == len(grown.instances)):
                    labelling = grown

    def final_fit(self, labelling: Labelling, label: int) -> Fit[Any]:
        instance = labelling.instances[label - 1]
        search = self.search(np.isin(labelling.labels, (0, label)), instance.search.final_threshold, self.budget)
        search.samples, search.hypotheses = instance.search.samples, instance.search.hypotheses
        search.best = self.method.score.assess(search, instance.parameters)
        if self.method.polish:
            self.method.polish.polish(search)
        return report(search, self.options.threshold)
