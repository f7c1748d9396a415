"""A shape's patch: the connected free points that lie on it and agree with its normals."""

import math
from typing import NamedTuple

import numpy as np

from consensac.engine.odds import DECISIVE, surprise
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import bits, lowest_bit
from consensac.numerics.memory import Array
from consensac.scans.cloud import BLUR, Cloud, count_bits, within_gap
from consensac.scans.competition import SAMPLE
from consensac.scans.kinds import compare_cell

_MOST_BLUR = 0.7  # a blurrier normal says nothing
_AGREEING = 0.5  # of the free points in a shape's band: in foliage, most normals point elsewhere
_THOROUGH = 4 * SAMPLE  # a patch this large is the same from any of its cells, however little of each it holds


class Patches(NamedTuple):
    """What is known of each cell while shapes grow. All but the last three are masks of the cell's points."""

    free: Array  # in no shape yet
    agreeing: Array  # free, and in agreement with the growing shape; -1 until the cell is visited
    taken: Array  # connected to it
    fresh: Array  # taken, but not yet stepped from
    tried: Array  # whether the cell has been part of a patch, so that it would seed the same again
    visited: Array  # a list of the cells that the last patch touched, after their number
    queue: Array


def no_patches(cloud: Cloud) -> Patches:
    patches = Patches(*(np.zeros(len(cloud.starts), np.int32) for _ in Patches._fields))
    patches.free[:-1], patches.agreeing[:] = (1 << np.diff(cloud.starts)) - 1, -1
    return patches


@kernel
def flood(
    cloud: Cloud, patches: Patches, shape: Array, cosine: float, source: int, point: int, most: int
) -> tuple[int, bool]:
    """Take the patch that is connected to one point. Return its size, and whether it is beyond chance.

    By chance, the free points around it would be as dense just outside the band as inside, on one side at least.
    """
    _, agreeing, taken, fresh, _, visited, queue = patches
    for cell in patches.visited[1 : patches.visited[0] + 1]:
        agreeing[cell], taken[cell], fresh[cell] = -1, 0, 0
    queue[0], fresh[source] = source, 1 << point
    head, tail, size, cells, inside, above, below = 0, 1, 0, 0, 0, 0, 0
    while head != tail and size < most:
        cell, head = queue[head], (head + 1) % len(queue)
        steps, fresh[cell] = np.int64(fresh[cell]), 0
        for other in cloud.links[cloud.link_starts[cell] : cloud.link_starts[cell + 1]]:
            if agreeing[other] < 0:
                misfit, agreement, blur = compare_cell(shape, cloud, other)
                free, within = patches.free[other], bits(abs(misfit) <= 1) & patches.free[other]
                agreeing[other] = within & bits((agreement >= cosine) & (blur < _MOST_BLUR))
                inside += count_bits(within)
                above += count_bits(bits(abs(misfit - 1.5) < 0.5) & free)
                below += count_bits(bits(abs(misfit + 1.5) < 0.5) & free)
                visited[cells + 1], cells = other, cells + 1
            waiting = agreeing[other] & ~taken[other]
            reached = waiting & within_gap(cloud, other, cell, steps) if waiting else 0
            if reached:
                if not fresh[other]:
                    queue[tail], tail = other, (tail + 1) % len(queue)
                taken[other] |= reached
                fresh[other] |= reached
                size += count_bits(reached)
    visited[0] = cells
    odds = surprise(inside, inside + 2 * max(above, below), 0.5) - math.log(len(cloud.reach))
    return size, odds > DECISIVE and size > _AGREEING * inside


@inline
def draw(cloud: Cloud, patches: Patches, size: int, sample: Array, homes: Array) -> int:
    """Copy evenly spaced points of the patch, note each one's cell and lane, and say how many there are."""
    wanted, count, passed = min(size, SAMPLE), 0, 0
    for cell in patches.visited[1 : patches.visited[0] + 1]:
        mask = np.int64(patches.taken[cell])
        while mask:
            if count * size <= passed * wanted and count < wanted:
                homes[0, count], homes[1, count] = cell, lowest_bit(mask)
                for column in range(BLUR):
                    sample[column, count] = cloud.table[column, cloud.starts[cell] + lowest_bit(mask)]
                count += 1
            passed, mask = passed + 1, mask & (mask - 1)
    return count


@inline
def settle(cloud: Cloud, patches: Patches, size: int, owners: Array, label: int) -> None:
    """Note that the patch has been tried and, unless the label is zero, give it its points."""
    for cell in patches.visited[1 : patches.visited[0] + 1]:
        mask = patches.taken[cell]
        patches.tried[cell] |= 2 * count_bits(mask) > (0 if size > _THOROUGH else count_bits(patches.free[cell]))
        while mask and label:
            owners[cloud.starts[cell] + lowest_bit(mask)] = label
            patches.free[cell], mask = patches.free[cell] & ~mask, mask & (mask - 1)
