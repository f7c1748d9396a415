"""Parting a shape whose points are no longer connected, because a neighbour took those in between."""

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import lowest_bit
from consensac.numerics.memory import Array
from consensac.scans.cloud import Cloud, within_gap
from consensac.scans.labelling import owned
from consensac.scans.members import label_counts


def split(cloud: Cloud, shapes: Array, owners: Array, min_points: int) -> tuple[Array, Array]:
    """A copy of a shape for each of its connected pieces that is large enough, and the new owners."""
    pieces, count = _pieces(cloud, owners)
    kept, parents = label_counts(pieces, count)[1:] >= min_points, np.zeros(count + 1, np.int32)
    parents[pieces] = owners
    return shapes[parents[1:][kept] - 1], np.append(0, kept.cumsum() * kept).astype(np.int32)[pieces]


@kernel(allocates=True)
def _pieces(cloud: Cloud, owners: Array) -> tuple[Array, int]:
    """Each point's piece, counted from one, and their number. Until it is reached, a point holds minus its owner."""
    pieces, count = -owners, 0
    fresh, queue = np.zeros(len(cloud.starts), np.int32), np.empty(len(cloud.starts), np.int32)
    for cell in range(len(cloud.reach)):
        for point in range(cloud.starts[cell], cloud.starts[cell + 1]):
            if pieces[point] < 0:
                count += 1
                queue[0], fresh[cell] = cell, 1 << (point - cloud.starts[cell])
                _spread(cloud, pieces, pieces[point], count, fresh, queue)
    return pieces, count


@inline
def _spread(cloud: Cloud, pieces: Array, old: int, new: int, fresh: Array, queue: Array) -> None:
    """Rename all that can be reached from the `fresh` points of the cell at the head of the queue."""
    head, tail = 0, 1
    while head != tail:
        cell, head = queue[head], (head + 1) % len(queue)
        steps, fresh[cell] = np.int64(fresh[cell]), 0
        for other in cloud.links[cloud.link_starts[cell] : cloud.link_starts[cell + 1]]:
            waiting = owned(cloud, pieces, other, old)
            reached = waiting & within_gap(cloud, other, cell, steps) if waiting else 0
            if reached and not fresh[other]:
                queue[tail], tail = other, (tail + 1) % len(queue)
            fresh[other] |= reached
            while reached:
                pieces[cloud.starts[other] + lowest_bit(reached)], reached = new, reached & (reached - 1)
