"""Iterative least squares that drops its worst rows: the heuristic that RANSAC was made to replace."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from consensac.engine.normal_equations import UNBOUNDED, solution_of, system_of
from consensac.engine.problem import Problem
from consensac.engine.search import follow_noise
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.methods.parts import Polish
from consensac.methods.samplers.uniform import Uniform
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array

MAX_WORK = 4e9  # rows squared, over the rows dropped at a time


@dataclass(frozen=True)
class Trimming(Polish):
    """Iterative least squares (Lebeda 2013, chapter 2): the heuristic that RANSAC was made to replace.

    Fit all rows, `drop` the worst, and repeat `until` the "mean" or the "largest" residual is under the threshold.

    It takes the place of the search, so pair it with `FixedCount(0)`. One outlier with leverage can defeat it.

    An estimated threshold uses "largest". It fails when too few rows remain. Its time is quadratic, so it refuses
    more than 109,544 rows unless `drop` is raised.
    """

    drop: int = 3
    until: Literal["mean", "largest"] = "mean"

    def __post_init__(self) -> None:
        if not (isinstance(self.drop, int) and self.drop >= 1):
            raise InputError(f"drop must be a positive integer, not {self.drop!r}")
        if self.until not in ("mean", "largest"):
            raise InputError(f"until must be 'mean' or 'largest', not {self.until!r}")

    def check(self, search: Search) -> None:
        if search.problem.count > (limit := int((MAX_WORK * self.drop) ** 0.5)):
            raise InputError(
                f"trimming takes quadratic time, so with drop={self.drop} it is limited to {limit} rows, "
                f"not {search.problem.count}: raise drop, or use another method"
            )

    def polish(self, search: Search) -> None:
        start = search.best.parameters if search.best else _any_model(search)
        if start is None:
            search.failure = f"the rows determine no {search.problem.model.name}"
            return
        for _ in range(4 if search.automatic else 1):
            threshold, fitted = search.final_threshold, self._trim(search, start)
            if fitted is None:
                return
            search.keep(None)
            search.offer(search.assess(fitted))
            if search.automatic and search.best:
                follow_noise(search)
            if search.final_threshold == threshold:
                return

    def _trim(self, search: Search, start: Array) -> Array | None:
        problem, threshold = search.problem, search.final_threshold
        kept, count = np.arange(problem.count), problem.count
        fit = (_UpdatedFit if problem.kind.compiled else _RepeatedFit)(problem, start, kept)
        # An estimated threshold bounds every inlier, so the mean would be far too lenient a test.
        by_mean = self.until == "mean" and not search.automatic
        while True:
            search.hypotheses += 1
            mean, largest = _move_worst_last(problem.precise_squares(fit.parameters), kept[:count], self.drop)
            if (mean if by_mean else largest) <= threshold:
                return fit.parameters
            count -= self.drop
            if count <= problem.model.sample_size:
                search.failure = "too few rows remain, and their residuals are still above the threshold"
                return None
            if search.late:
                search.failure = f"the time ran out with {count} rows left to trim"
                return None
            fit.remove(kept[count : count + self.drop], kept[:count])


class _UpdatedFit:
    """Least squares whose normal equations lose the dropped rows' terms."""

    def __init__(self, problem: Problem, start: Array, rows: Array) -> None:
        self.problem, self.parameters, self._linear = problem, start, problem.kind.linear
        self._rebuild(rows, 30)

    def remove(self, dropped: Array, rows: Array) -> None:
        self._system -= system_of(self.problem, self._anchor, dropped)
        # Once half is gone, subtraction starts to lose digits, and a linearization is out of date.
        if (self._system[self._diagonal] > self._halves).all():
            self.parameters = solution_of(self.problem, self._anchor, self._system)
        else:
            self._rebuild(rows, 6)

    def _rebuild(self, rows: Array, steps: int) -> None:
        self._anchor = self.parameters
        if not self._linear:
            self._anchor = self.problem.select(rows, 0).minimize(self.parameters, UNBOUNDED, 0.0, steps)
        self._system = system_of(self.problem, self._anchor, rows)
        self._diagonal = np.arange(1, int((2 * len(self._system)) ** 0.5) + 1).cumsum() - 1
        self._halves = self._system[self._diagonal] / 2 - 1e-300
        self.parameters = solution_of(self.problem, self._anchor, self._system) if self._linear else self._anchor


class _RepeatedFit:
    """For a user's own model, whose `fit` cannot be updated."""

    def __init__(self, problem: Problem, start: Array, rows: Array) -> None:
        self.problem, self.parameters = problem, start
        self.remove(rows[:0], rows)

    def remove(self, dropped: Array, rows: Array) -> None:
        self.parameters = self.problem.select(rows, 0).minimize(self.parameters, UNBOUNDED, 0.0, 1)


def _any_model(search: Search) -> Array | None:
    """Somewhere for the first least-squares fit to start from."""
    problem = search.problem
    for count in 16, 256:
        hypotheses = problem.solve(Uniform().draw(search, 0, count))
        if models := [problem.pick(hypotheses, index) for index in range(min(len(hypotheses.origins), 16))]:
            return min(models, key=lambda model: float(np.minimum(problem.squares(model), 100).sum()))
    return None


@kernel
def _move_worst_last(squares: Array, rows: Array, count: int) -> tuple[float, float]:
    """Move so many of the worst rows to the end, and give the mean and the largest residual."""
    distances, stop = 0.0, max(len(rows) - count, 0)
    for row in rows:
        distances += np.sqrt(squares[row])
    for index in range(len(rows) - 2, -1, -1):  # an insertion sort of the tail alone
        place = max(index + 1, stop)
        while place < len(rows) and squares[rows[index]] > squares[rows[place]]:
            rows[index], rows[place] = rows[place], rows[index]
            index, place = place, place + 1
    return distances / len(rows), np.sqrt(squares[rows[-1]])
