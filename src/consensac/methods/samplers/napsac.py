"""NAPSAC (Myatt, Torr, Nasuto, Bishop and Craddock 2002): an inlier's neighbours are likely to be inliers."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.state import Search
from consensac.engine.z_curve import positions
from consensac.errors import InputError
from consensac.methods.parts import Sampler
from consensac.methods.samplers.uniform import fill_distinct, holds
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble

_PROBES, _PROBED_ROWS = 15, 2048  # balls, and rows, that fix the radius
_RESTARTS = 64


@dataclass(frozen=True)
class Napsac(Sampler):
    """NAPSAC (Myatt, Torr, Nasuto, Bishop and Craddock 2002): samples of neighbouring rows.

    One row at random, and the others from a ball around it. A ball with too few rows is a fresh start.

    All balls have one radius, at which a typical ball holds this `share` of the rows (or a few samples' worth).
    """

    share: float = 0.1

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise InputError(f"share must be above 0 and at most 1, not {self.share}")

    def draw(self, search: Search, first: int, count: int) -> Array:
        size = search.problem.model.sample_size
        if self not in search.memory:
            points = np.ascontiguousarray(positions(search.problem).T)
            search.memory[self] = points, self._squared_radius(points, size), np.empty(len(points), np.int64)
        samples = np.empty((count, size), np.int64)
        _draw(search.key, first, *search.memory[self], samples)
        return samples

    def _squared_radius(self, points: Array, sample_size: int) -> float:
        probed = points[:_PROBED_ROWS]  # the rows are shuffled
        rank = min(round(len(probed) * max(self.share, 4 * sample_size / len(points))) + 1, len(probed) - 1)
        gaps = probed[:_PROBES, None] - probed
        squares = np.partition(np.einsum("pri,pri->pr", gaps, gaps), rank)[:, rank]
        return float(np.sort(squares)[len(squares) // 2])


@kernel
def _draw(key: int, first: int, points: Array, squared_radius: float, ball: Array, samples: Array) -> None:
    for index in range(len(samples)):
        stream, sample = scramble(key, first + index), samples[index]
        for restart in range(_RESTARTS):
            if _fill_from_ball(scramble(stream, restart), points, squared_radius, ball, sample):
                break
        else:
            fill_distinct(stream, len(points), sample, len(sample))


@inline
def _fill_from_ball(key: int, points: Array, squared_radius: float, ball: Array, sample: Array) -> bool:
    """Try random rows, which needs no index. Only a ball that this keeps missing is listed in full."""
    centre = sample[0] = below(key, 0, len(points))
    members = 1
    for attempt in range(1, len(points)):
        if members == len(sample):
            return True
        row = sample[members] = below(key, attempt, len(points))
        if _squared_distance(points, centre, row) <= squared_radius and not holds(sample, members, row):
            members += 1
    neighbours = 0
    for row in range(len(points)):
        ball[neighbours] = row
        neighbours += row != centre and _squared_distance(points, centre, row) <= squared_radius
    if neighbours < len(sample) - 1:
        return False
    fill_distinct(~key, neighbours, sample[1:], len(sample) - 1)
    for member in range(1, len(sample)):
        sample[member] = ball[sample[member]]
    return True


@inline
def _squared_distance(points: Array, one: int, other: int) -> float:
    square = 0.0
    for column in range(points.shape[1]):
        square += (points[np.uint64(one), column] - points[np.uint64(other), column]) ** 2
    return square
