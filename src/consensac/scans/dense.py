"""Labelling the points that took no part in the search, because they lie closer together than their noise."""

import math

import numpy as np

from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import bits, lowest_bit, minimum, splat, where
from consensac.numerics.memory import Array, load_columns, scratch
from consensac.scans.clock import Clock
from consensac.scans.cloud import BLUR, NORMAL, Cloud
from consensac.scans.kinds import compare
from consensac.scans.labelling import MOST_CANDIDATES, RIM, list_owners
from consensac.scans.partition import CELL
from consensac.scans.settings import Settings


def label_the_rest(
    cloud: Cloud, shapes: Array, owners: Array, bounds: Array, rows: Array, arrays: tuple[Array, Array | None],
    frame: tuple[Array, float], settings: Settings, labels: Array, clock: Clock,
) -> None:  # fmt: skip
    """Give each point the nearest of its cell's shapes. Cell k holds the rows `rows[bounds[k] : bounds[k + 1]]`."""
    (points, normals), (centre, unit), sizes = arrays, frame, np.zeros(len(shapes) + 1, np.int64)
    crowded = np.flatnonzero(np.diff(bounds) > CELL)
    lengths = np.diff(bounds)[crowded]
    for first, stop in clock.chunks("dense parts", len(crowded), int(lengths.mean()) if len(crowded) else 1):
        cells, starts = crowded[first:stop], np.append(0, lengths[first:stop].cumsum())
        some = rows[np.arange(starts[-1]) + np.repeat(bounds[cells] - starts[:-1], lengths[first:stop])]
        table, found = np.zeros((BLUR, len(some) + CELL), np.float32), np.zeros(len(some) + CELL, np.int32)
        with np.errstate(invalid="ignore", over="ignore"):
            table[:3, : len(some)] = ((points[some] - centre) / unit).T
            given = np.nan if normals is None else normals[some].T / np.linalg.norm(normals[some], axis=1)
        table[3:, : len(some)] = given
        _nearest_shapes(cloud, shapes, sizes, owners, math.cos(settings.max_angle), cells, starts, table, found)
        labels[some] = found[: len(some)]


@kernel
def _nearest_shapes(
    cloud: Cloud, shapes: Array, sizes: Array, owners: Array, cosine: float, cells: Array, starts: Array,
    table: Array, found: Array,
) -> None:  # fmt: skip
    """A normal that is NaN agrees with any shape."""
    candidates = scratch(0, MOST_CANDIDATES)
    for index in range(len(cells)):
        count = list_owners(cloud, owners, sizes, cells[index : index + 1], candidates)
        noise = cloud.noise[cells[index]]
        for start in range(starts[index], starts[index + 1], CELL):
            columns, lowest = load_columns(table, start, BLUR), splat(table, RIM)
            found[start : start + CELL] = 0
            for label in candidates[:count]:
                misfit, agreement = compare(shapes[label - 1], columns[0:NORMAL], columns[NORMAL:BLUR], noise)
                misfit = where(agreement < cosine, np.inf, abs(misfit))
                mask, lowest = bits(misfit < lowest), minimum(misfit, lowest)
                while mask:
                    found[start + lowest_bit(mask)], mask = label, mask & (mask - 1)
