"""Giving each point to the shape that suits it best, once all shapes are known.

Growth leaves out the points along edges, whose normals are blurred, and lets one shape take a strip of the next.
"""

import math

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import bits, lane, lowest_bit
from consensac.numerics.memory import Array, scratch
from consensac.scans.clock import Clock
from consensac.scans.cloud import Cloud, count_bits, whole, within_gap
from consensac.scans.kinds import compare_cell
from consensac.scans.members import label_counts
from consensac.scans.partition import CELL
from consensac.scans.settings import MAX_ANGLE, Settings

RIM = 1.3  # times the band: with its neighbours known, a shape can afford the tails of real noise

MOST_CANDIDATES = 16  # shapes around one cell
_SLACK = 4.0  # the cosine that a normal may lose for each unit of its blur: along an edge, any direction passes
_TURN_COST = 1.0  # a normal at right angles counts as much as a point at the edge of the band
_OWN_SHARE = 0.4  # of a shape's points, which no larger shape may explain: less is a rounded edge, or a tail of noise
_FACING_SHARE = 0.6  # of a shape's points, whose normals must agree with no slack: in a bush, about half do


def relabel(cloud: Cloud, shapes: Array, owners: Array, settings: Settings, clock: Clock) -> Array:
    """The new owners. A shape that larger ones nearly explain is dissolved among them, and so is foliage."""
    sizes, cosine = label_counts(owners, len(shapes)), math.cos(settings.max_angle)
    facing_cosine = math.cos(max(settings.max_angle, MAX_ANGLE))  # a real surface's normals are no surer than that
    for _ in range(2):
        chosen, own, facing = owners.copy(), np.zeros_like(sizes), np.zeros_like(sizes)
        for first, stop in clock.chunks("labels", len(cloud.reach), CELL):
            _choose(cloud, shapes, sizes, owners, cosine, first, stop, chosen, own)
            _count_facing(cloud, shapes, chosen, facing_cosine, first, stop, facing)
        if clock.left <= 0:
            return chosen
        sizes = label_counts(chosen, len(shapes))
        kept = (own >= _OWN_SHARE * sizes) & (facing >= _FACING_SHARE * sizes) & (sizes >= settings.min_points)
        owners = np.where(kept, np.arange(len(kept), dtype=np.int32), np.int32(0))[chosen]
    return owners


@kernel
def _choose(
    cloud: Cloud, shapes: Array, sizes: Array, owners: Array, cosine: float, first: int, stop: int,
    chosen: Array, own: Array,
) -> None:  # fmt: skip
    """Choose among the shapes within one step of each point, and count the points that no larger shape explains."""
    candidates = scratch(0, MOST_CANDIDATES)
    for cell in range(first, stop):
        neighbours = cloud.links[cloud.link_starts[cell] : cloud.link_starts[cell + 1]]
        count = list_owners(cloud, owners, sizes, neighbours, candidates)
        lowest, explained, start = scratch(np.inf, CELL), 0, cloud.starts[cell]
        for label in candidates[:count]:
            misfit, agreement, blur = compare_cell(shapes[label - 1], cloud, cell)
            held = owned(cloud, owners, cell, label)
            fitting = bits((abs(misfit) <= RIM) & (agreement >= cosine - _SLACK * blur)) & whole(cloud, cell)
            reached = held
            for other in neighbours:
                if fitting & ~reached:
                    reached |= within_gap(cloud, cell, other, owned(cloud, owners, other, label))
            cost = misfit * misfit + _TURN_COST * (1 - agreement)
            fitting = mask = fitting & reached | held
            while mask:
                index, mask = lowest_bit(mask), mask & (mask - 1)
                own[label] += ~explained >> index & 1
                if lane(cost, index) < lowest[index]:
                    lowest[index], chosen[start + index] = lane(cost, index), label
            explained |= fitting


@kernel
def _count_facing(
    cloud: Cloud, shapes: Array, owners: Array, cosine: float, first: int, stop: int, facing: Array
) -> None:
    """Count the points whose normals agree with their shape's."""
    for cell in range(first, stop):
        left = whole(cloud, cell) & ~owned(cloud, owners, cell, 0)
        while left:
            label = owners[cloud.starts[cell] + lowest_bit(left)]
            held, agreement = owned(cloud, owners, cell, label), compare_cell(shapes[label - 1], cloud, cell)[1]
            facing[label], left = facing[label] + count_bits(held & bits(agreement >= cosine)), left & ~held


@inline
def list_owners(cloud: Cloud, owners: Array, sizes: Array, cells: Array, labels: Array) -> int:
    """List the shapes that have points in these cells, the largest first, and say how many there are."""
    count = last = 0
    for cell in cells:
        for label in owners[cloud.starts[cell] : cloud.starts[cell + 1]]:
            if label == last or not label:
                continue
            last, listed = label, count == len(labels)
            for index in range(count):
                listed |= labels[index] == label
            if not listed:
                place, count = count, count + 1
                while place and sizes[labels[place - 1]] < sizes[label]:
                    labels[place], place = labels[place - 1], place - 1
                labels[place] = label
    return count


@inline
def owned(cloud: Cloud, owners: Array, cell: int, label: int) -> int:
    """The mask of a cell's points with this owner."""
    mask = 0
    for index, owner in enumerate(owners[cloud.starts[cell] : cloud.starts[cell + 1]]):
        mask |= (owner == label) << index
    return mask
