"""Progressive NAPSAC (Barath, Ivashechkin and Matas 2019): neighbourhoods that grow until sampling is global."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from consensac.engine.problem import Candidate
from consensac.engine.sample_counts import clean_sample_probability
from consensac.engine.state import Search
from consensac.engine.z_curve import positions, z_cells
from consensac.errors import InputError
from consensac.methods.parts import Sampler
from consensac.methods.samplers.uniform import fill_distinct
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble

_LAYERS = 5  # grids of 16, 8, 4, 2 and 1 cells a side
_AXES = 4  # at most, so that a cell's number has 16 bits


class _Grids(NamedTuple):
    """Cells are numbered along a Z-curve, so that a coarser cell is a run of the finest ones."""

    cells: Array  # each row's finest cell
    starts: Array  # where each finest cell begins in a layer of `members`
    members: Array  # [layer, place]: the rows, cell by cell, in random order within a cell
    axes: int


@dataclass(frozen=True)
class ProgressiveNapsac(Sampler):
    """P-NAPSAC, or Progressive NAPSAC (Barath, Ivashechkin and Matas 2019).

    One row at random, and the others from its neighbourhood, which grows each time that the row is used.

    horizon
        From this sample on, sampling is uniform. None is 20 samples a row, or half the budget if that is less.
    relaxation
        Added to the inlier ratio in the stopping rule, since local samples are clean more often than uniform ones.
    """

    horizon: int | None = None
    relaxation: float = 0.1

    def __post_init__(self) -> None:
        if not 0 <= self.relaxation < 1:
            raise InputError(f"relaxation must be at least 0 and under 1, not {self.relaxation}")

    def draw(self, search: Search, first: int, count: int) -> Array:
        problem = search.problem
        if self not in search.memory:
            search.memory[self] = *_grids(positions(problem)), np.zeros(problem.count, np.int64)
        horizon = min(20 * problem.count, search.budget // 2) if self.horizon is None else self.horizon
        samples = np.empty((count, problem.model.sample_size), np.int64)
        _draw(search.key, first, horizon, *search.memory[self], samples)
        return samples

    def success(self, search: Search, best: Candidate) -> float:
        problem, rows = search.problem, search.problem.count
        return clean_sample_probability(
            min(best.inliers + int(self.relaxation * rows), rows), rows, problem.kind.sample_size
        )


def _grids(table: Array) -> _Grids:
    axes, cells = min(len(table), _AXES), z_cells(table[:_AXES], _LAYERS - 1).astype(np.uint16)
    starts = np.bincount(cells.astype(np.int64) + 1, minlength=16**axes + 1).cumsum()
    members = [np.argsort(cells >> (layer * axes), kind="stable") for layer in range(_LAYERS - 1)]
    return _Grids(cells, starts, np.array([*members, np.arange(len(cells))]), axes)


@kernel
def _draw(
    key: int, first: int, horizon: int, cells: Array, starts: Array, members: Array, axes: int, hits: Array,
    samples: Array,
) -> None:  # fmt: skip
    rows, others = len(cells), samples.shape[1] - 1
    for index in range(len(samples)):
        stream, sample = scramble(key, first + index), samples[index]
        centre = below(~stream, 0, rows)
        reach = _reach(hits[centre], others, rows, horizon)
        if first + index >= horizon or reach >= rows or others == 0:
            fill_distinct(stream, rows, sample, len(sample))
            continue
        hits[centre] += 1
        layer, start, stop = _neighbourhood(cells[centre], reach, starts, axes)
        # As in PROSAC, the newest neighbour is always drawn. Each row meets its cell in an order of its own.
        fill_distinct(stream, reach - 1, sample, others - 1)
        sample[others - 1], sample[others] = reach - 1, centre
        turn = below(~key, centre, stop - start - 1)
        for member in range(others):
            row = members[layer, start + (sample[member] + turn) % (stop - start - 1)]
            row = sample[member] = members[layer, stop - 1] if row == centre else row
            own_layer = _neighbourhood(cells[row], _reach(hits[row], others, rows, horizon), starts, axes)[0]
            hits[row] += (cells[row] ^ cells[centre]) >> (own_layer * axes) == 0


@inline
def _reach(hits: int, others: int, rows: int, horizon: int) -> int:
    """How many neighbours a row draws from: one more a hit, until PROSAC's growth function is slower than that."""
    return others + min(hits, math.ceil(rows * (hits / max(horizon, 1)) ** (1 / max(others, 1))))


@inline
def _neighbourhood(cell: int, reach: int, starts: Array, axes: int) -> tuple[int, int, int]:
    """The finest layer in which this cell holds more than `reach` rows, and the cell's run in that layer."""
    for layer in range(_LAYERS):
        span = 1 << (layer * axes)
        start, stop = starts[cell & -span], starts[(cell & -span) + span]
        if stop - start > reach:
            break
    return layer, start, stop
