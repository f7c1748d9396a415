"""A plain RANSAC inside another search, whose result does not depend on the size of a block."""

from consensac.engine.method import Method
from consensac.engine.parts import Candidate
from consensac.engine.problem import Problem
from consensac.engine.samplers.uniform import Uniform
from consensac.engine.search import Search
from consensac.engine.verifiers.serial import Full

_PLAIN = Method(verifier=Full(), optimizer=None)


def inner_search(search: Search, problem: Problem, budget: int) -> Candidate | None:
    """The best model of another problem in the same frame, scored on the search's own rows."""
    if problem.count < problem.model.sample_size:
        return None
    key, budget = search.key + search.samples, min(budget, search.budget)
    inner = Search(problem, _PLAIN, Uniform(), search.threshold, budget, 0.99, key, search.deadline)
    inner.run()
    return inner.best and search.method.score.assess(search, inner.best.parameters)
