"""The points of each shape, as runs of one array."""

from typing import NamedTuple

import numpy as np

from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array


class Members(NamedTuple):
    """The points with label k, in order, are `points[starts[k - 1] : starts[k]]`."""

    points: Array
    starts: Array

    def of(self, index: int) -> Array:
        """The points of the shape at an index, which is one less than its label."""
        return self.points[self.starts[index] : self.starts[index + 1]]


def group(labels: Array, count: int) -> Members:
    starts = np.append(0, label_counts(labels, count)[1:].cumsum())
    members = Members(np.empty(starts[-1], np.int32), starts)
    _distribute(labels, starts.copy(), members.points)
    return members


@kernel(allocates=True)
def label_counts(labels: Array, count: int) -> Array:
    """How often each label from zero to `count` occurs. NumPy's `bincount` would copy the labels to 64 bits."""
    counts = np.zeros(count + 1, np.int64)
    for label in labels:
        counts[label] += 1
    return counts


@kernel
def _distribute(labels: Array, places: Array, points: Array) -> None:
    for point, label in enumerate(labels):
        if label:
            points[places[label - 1]] = point
            places[label - 1] += 1


def evenly(points: Array, most: int) -> Array:
    """All of them, or so many at even steps."""
    return points if len(points) <= most else points[np.arange(most) * len(points) // most]
