"""A plain RANSAC inside another search."""

from consensac.engine.problem import Problem
from consensac.engine.search import Search
from consensac.methods.method import Method
from consensac.methods.parts import Candidate, Sampler
from consensac.methods.samplers.uniform import Uniform
from consensac.methods.verifiers.serial import Full
from consensac.methods.verifiers.staged import Staged

_QUICK = Method(verifier=Staged(starts=1, share=1.0), optimizer=None)
_SERIAL = Method(verifier=Full(), optimizer=None)


def inner_search(
    search: Search, problem: Problem, budget: int, threshold: float,
    method: Method = _QUICK, sampler: Sampler = Uniform(), turn: int = 1,  # noqa: B008 (parts are frozen)
) -> Candidate | None:  # fmt: skip
    """The best model of another problem in the same frame, with its score there."""
    if problem.count < problem.model.sample_size:
        return None
    budget, key = min(budget, search.budget), search.key + turn
    inner = Search(problem, method, sampler, threshold, budget, 0.99, key, search.deadline)
    inner.run()
    return inner.best


def serial_search(search: Search, problem: Problem, budget: int) -> Candidate | None:
    """The same for the published optimizers: one sample at a time, and scored on the search's own rows."""
    found = inner_search(search, problem, budget, search.threshold, _SERIAL, turn=search.samples)
    return found and search.method.score.assess(search, found.parameters)
