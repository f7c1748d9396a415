"""Sharing rows between instances, and the cost by which two ways of sharing them are compared.

A cost is minus a log-likelihood, in the manner of PEARL (Isack and Boykov 2012). Each instance has
heavy-tailed noise of its own scale and pays for its parameters; a row pays for a label that its neighbours lack.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensac.engine.problem import Problem
from consensac.engine.state import Search
from consensac.multiple.neighbours import COUNT, Neighbours
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array

_TAILS = 2.0  # degrees of freedom of Student's distribution
_OUTLYING = 1.0  # what a row pays for being no inlier
_LOG_VOTES = tuple(math.log(votes + 0.3) for votes in range(COUNT + 1))  # no neighbour's vote still leaves a chance


@dataclass(frozen=True, eq=False)
class Instance:
    parameters: Array
    threshold: float
    scale: float  # of its noise
    squares: Array  # every row's squared residual
    inliers: Array  # their numbers
    search: Search  # the one that found it

    @cached_property
    def costs(self) -> Array:
        dimension = self.search.problem.kind.dimension
        with np.errstate(over="ignore"):
            tail = np.log(1 + self.squares * (1 / (_TAILS * self.scale**2)))
        return 0.5 * (_TAILS + dimension) * tail + np.float32(dimension * math.log(self.scale))


class Labelling:
    """Instances, with each of their inliers given to the one that suits it and its neighbours best."""

    def __init__(self, instances: Sequence[Instance], neighbours: Neighbours, problem: Problem) -> None:
        self.instances, self._neighbours, self._problem = list(instances), neighbours, problem
        self.labels, contested = np.zeros(neighbours.rows, np.int32), np.zeros(neighbours.rows, bool)
        least = np.full(neighbours.rows, np.inf, np.float32)
        for label, instance in enumerate(instances, 1):
            _claim(instance.inliers, instance.costs, label, self.labels, least, contested)
        if contested.any():
            around = neighbours.of(np.flatnonzero(contested))
            for _ in range(2):
                voters, least[:] = self.labels.copy(), np.inf
                for label, instance in enumerate(instances, 1):
                    _contest(instance.inliers, instance.costs, label, self.labels, least, contested, around, voters)

    def with_instances(self, instances: Sequence[Instance]) -> Labelling:
        return Labelling(instances, self._neighbours, self._problem)

    def rows_of(self, instance: Instance) -> Array:
        """A mask."""
        return self.labels == self.instances.index(instance) + 1

    @cached_property
    def cost(self) -> float:
        """An outlier is in the nearest instance's tail, or else anywhere within the data's spread."""
        model, spread = self._problem.model, self._problem.dataset.spread
        costs = np.full(len(self.labels), model.residual_dimension * math.log(spread), np.float32)
        for instance in self.instances:
            np.minimum(costs, instance.costs, out=costs)
        costs += _OUTLYING
        total = 0.0
        for label, instance in enumerate(self.instances, 1):
            own = instance.inliers[self.labels[instance.inliers] == label]
            costs[own] = instance.costs[own]
            total += model.freedom * math.log(max(spread / instance.scale, 3))
        around = self._neighbours.of(np.flatnonzero(self.labels))
        return total + float(costs.sum(dtype=np.float64)) + _discord(self.labels, around)


@kernel
def _claim(rows: Array, costs: Array, label: int, labels: Array, least: Array, contested: Array) -> None:
    for row in rows:
        contested[row] = labels[row] > 0
        if costs[row] < least[row]:
            labels[row], least[row] = label, costs[row]


@kernel
def _contest(
    rows: Array, costs: Array, label: int, labels: Array, least: Array, contested: Array, around: Array, voters: Array
) -> None:
    """Claim contested rows again, with their neighbours' votes."""
    for row in rows:
        if contested[row]:
            cost = costs[row] - _LOG_VOTES[_votes(voters, around[row], label)]
            if cost < least[row]:
                labels[row], least[row] = label, cost


@kernel
def _discord(labels: Array, around: Array) -> float:
    total = 0.0
    for row in range(len(labels)):
        if labels[row]:
            labelled = COUNT - _votes(labels, around[row], 0)
            total += _LOG_VOTES[labelled] - _LOG_VOTES[_votes(labels, around[row], labels[row])]
    return total


@inline
def _votes(labels: Array, voters: Array, label: int) -> int:
    count = 0
    for voter in voters:
        count += labels[np.uint32(voter)] == label
    return count
