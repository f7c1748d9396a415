"""Samples for a rig's motion: five matches of one pair of cameras, and a sixth of another.

A drawn row that does not suit gives way to the one at the same place in its group, so a guided sample stays guided.
"""

import numpy as np

from consensac.engine.problem import Problem
from consensac.models.cameras.sightings import SIGHTING
from consensac.models.solvers.rig_motion import SECOND_CENTRE
from consensac.numerics.arena import empty
from consensac.numerics.kernel import inline
from consensac.numerics.memory import Array, scratch
from consensac.numerics.random import below
from consensac.numerics.routines import routine
from consensac.numerics.words import RowTable

_PAIRS = 256  # of cameras that are told apart: all of a rig of 16. Samples of any others find no solution


@routine
def regroup_by_cameras(problem: Problem, samples: RowTable, key: int) -> None:
    """The first row chooses the pair."""
    table, count, starts = problem.fine, problem.count, scratch(0, _PAIRS + 1)
    facts = empty(problem.arena, np.int64, 3, count)
    groups, ranks, ordered = facts[0], facts[1], facts[2]
    _sort_by_pair(table, problem.places, groups, ranks, ordered, starts)
    for index in range(len(samples)):
        sample = samples[index]
        group = groups[sample[0]]
        start, size = starts[group], starts[group + 1] - starts[group]
        if size < 5:
            continue
        # Matches whose cameras lie differently fix the scale best, but they may all be wrong, so only half prefer them.
        sixth = sample[5]
        for member in range(1, 5 * (index % 2)):
            if _lever(table, sample[0], sample[member]) > _lever(table, sample[0], sixth):
                sixth, sample[member] = sample[member], sixth
        if groups[sixth] == group and size < count:
            other = below(key, index, count - size)
            sixth = ordered[other + size * (other >= start)]
        for member in range(1, 5):
            place = ranks[sample[member]] * size // count
            while groups[sample[member]] != group or _repeats(sample, member):
                sample[member], place = ordered[start + place], (place + 1) % size
        sample[5] = sixth


@inline
def _sort_by_pair(table: Array, places: Array, groups: Array, ranks: Array, ordered: Array, starts: Array) -> None:
    """A counting sort, which keeps each group's rows best first."""
    pairs, filled, known = scratch(0.0, _PAIRS), scratch(0, _PAIRS), 0
    for row in range(len(groups)):
        # Unlike weights make one number of the two centres.
        label = table[SIGHTING, row] + 0.61 * table[SIGHTING + 1, row] + 0.37 * table[SIGHTING + 2, row]
        label += (
            1.93 * table[SECOND_CENTRE, row]
            + 2.71 * table[SECOND_CENTRE + 1, row]
            + 3.47 * table[SECOND_CENTRE + 2, row]
        )
        group = known
        for other in range(known):
            group = other if pairs[other] == label else group
        if group == known:
            group, known = min(group, _PAIRS - 1), min(known + 1, _PAIRS)
            pairs[group] = label
        groups[row] = group
        starts[group + 1] += 1
    for group in range(_PAIRS):
        filled[group], starts[group + 1] = starts[group], starts[group + 1] + starts[group]
    for rank in range(len(groups)):
        row = places[rank]
        ranks[row], ordered[filled[groups[row]]] = rank, row
        filled[groups[row]] += 1


@inline
def _lever(table: Array, one: int, other: int) -> float:
    """How much the two rows' baselines differ, if the rig does not turn."""
    square = 0.0
    for axis in range(3):
        first, second = table[SIGHTING + axis], table[SECOND_CENTRE + axis]
        square += (first[one] - second[one] - first[other] + second[other]) ** 2
    return square


@inline
def _repeats(sample: Array, member: int) -> bool:
    repeated = False
    for earlier in range(member):
        repeated |= sample[earlier] == sample[member]
    return repeated
