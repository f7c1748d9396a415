"""Sharing rows between instances, and refitting each to its share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensac.engine.problem import Parameters, Problem
from consensac.engine.search import Search
from consensac.numerics.memory import Array

_REFIT = np.array([(1.0, 1.0, 2, 2048)] * 2)
_SHARPNESS = 5.0  # the log-likelihood that a residual loses at the threshold, which is about three sigma


@dataclass(frozen=True, eq=False)
class Instance:
    parameters: Parameters
    search: Search  # the one that found it, which knows its threshold
    gains: Array  # for each row: one on the model, zero at the threshold and negative beyond

    @classmethod
    def of(cls, problem: Problem, parameters: Parameters, search: Search) -> Instance:
        return cls(parameters, search, 1 - problem.squares(parameters) * np.float32(search.threshold**-2))


def part_of(problem: Problem, mask: Array, key: int) -> Problem:
    """Some rows as a problem of their own, with their order, their weights and the caller's constraint."""
    part = problem.subset(problem.places[mask[problem.places]], key)
    part.accept = problem.accept
    if problem.weights is not None:
        part.weights = problem.weights[part.input_rows] + 1e-12
    return part


def preference(gains: Array, threshold: float, dimension: int) -> Array:
    """The rows' log-likelihood under an instance, and minus infinity for its outliers."""
    return np.where(gains >= 0, _SHARPNESS * gains - dimension * math.log(threshold), -np.inf)


class Labelling:
    """Instances, with each row given to the one that explains it best."""

    def __init__(self, problem: Problem, instances: list[Instance]) -> None:
        self.problem, self.instances = problem, instances
        self.labels = np.zeros(problem.count, np.int32)
        best = np.full(problem.count, -np.inf, np.float32)
        for label, instance in enumerate(instances, 1):
            liking = preference(instance.gains, instance.search.threshold, problem.model.residual_dimension)
            self.labels[liking > best] = label
            np.maximum(best, liking, out=best)

    def settled(self, rounds: int = 4) -> Labelling:
        """Refit and reassign in turn, so that no instance keeps rows only because it came first."""
        labelling = self
        for _ in range(rounds):
            before, labelling = labelling, Labelling(self.problem, labelling._refitted())
            if np.count_nonzero(labelling.labels != before.labels) <= 0.002 * self.problem.count:
                break
        return labelling

    def _refitted(self) -> list[Instance]:
        problem, refitted = self.problem, []
        for label, instance in enumerate(self.instances, 1):
            rows = np.flatnonzero(self.labels == label)[:2048]
            if len(rows) > problem.model.sample_size:
                parameters = problem.subset(rows, label).refine(instance.parameters, _REFIT, instance.search.threshold)[
                    0
                ]
                if problem.admits(parameters):
                    instance = Instance.of(problem, parameters, instance.search)
            refitted.append(instance)
        return refitted

    def without(self, label: int) -> Labelling:
        return Labelling(self.problem, self.instances[: label - 1] + self.instances[label:])

    @cached_property
    def gain(self) -> float:
        return (
            float(np.max([instance.gains for instance in self.instances], axis=0, initial=0).sum())
            if self.instances
            else 0.0
        )
