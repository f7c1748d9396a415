"""The Hough transform in its general form: any residual, on any grid of parameters."""

import math
from collections.abc import Callable, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.odds import DECISIVE, surprise
from consensac.errors import InputError
from consensac.hough.checks import MEMORY_LIMIT, check_counts, check_memory, check_positive
from consensac.hough.results import Accumulator, Detections, Peak, ranked_peaks
from consensac.public import public

BLOCK = 2**16  # Residuals computed at once.
GROUND = 10  # The ground is measured out to this many thresholds.
PATIENCE = 5  # Peaks refused in a row before the search ends.

Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (points, cells) -> [cell, point]


@public
def accumulate(
    residual: Callable[..., Any],
    points: Any,
    grid: Mapping[str, Any],
    threshold: float,
    *,
    min_votes: int | None = None,
    max_peaks: int | None = None,
    memory_limit: float = MEMORY_LIMIT,
) -> Detections[Peak]:
    """Let each point vote for every cell of `grid` that it lies within `threshold` of, and find the peaks.

    A peak takes its voters' votes with it, so it has no echo nearby or across the wrap of an angle.
    Its `model` maps the parameters' names to their values, refined by least squares on its voters.

    Args:
        residual: `residual(points, **parameters)` gives signed distances. Each parameter arrives as a column
            of shape (cells, 1), so that arithmetic with `points[:, 0]` broadcasts to (cells, n).
        points: an array with a row for each point.
        grid: each parameter's name, and the values that it takes.
        threshold: the largest residual of a voter. It should cover half a cell as well as the noise.
        min_votes: keep peaks with this many voters. `None` keeps those that chance cannot explain.
        max_peaks: stop after so many peaks.
        memory_limit: the most bytes that the grid may take.

    >>> x = np.linspace(-3, 3, 40)
    >>> parabola = lambda points, a, b: a * points[:, 0] ** 2 + b - points[:, 1]
    >>> grid = {"a": np.arange(-2, 2, 0.02), "b": np.arange(-5, 5, 0.1)}
    >>> round(accumulate(parabola, np.c_[x, 0.505 * x**2 + 1], grid, 0.1)[0].model["a"], 3)
    0.505
    """
    check_positive(threshold=math.nan if threshold is None else threshold)
    check_counts(min_votes=min_votes, max_peaks=max_peaks)
    if not callable(residual):
        raise InputError(f"residual must be a function of the points and the parameters, not {residual!r}")
    axes = _read_grid(grid, memory_limit)
    points = as_numbers(points, "points").astype(np.float64)
    if points.ndim == 0:
        raise InputError("points must be an array with a row for each point")
    residuals = partial(_evaluate, residual, list(axes))
    values = list(axes.values())
    spacings = np.array([np.ptp(axis) / max(len(axis) - 1, 1) for axis in values])
    votes = _count(residuals, points, values, threshold)

    remaining, labels = votes.copy(), np.zeros(len(points), np.int32)
    models: list[dict[str, float]] = []
    refused = 0
    while refused < PATIENCE and len(models) != max_peaks:
        index = np.unravel_index(remaining.argmax(), remaining.shape)
        if remaining[index] < max((min_votes or 0) / 2, 1):
            break
        remaining[tuple(slice(max(k - 1, 0), k + 2) for k in index)] = 0
        cell = np.array([axis[k] for axis, k in zip(values, index, strict=True)])
        cell = _refine(residuals, points[labels == 0], cell, spacings, threshold)
        distances = np.abs(residuals(points, cell[None])[0])
        voters = (distances <= threshold) & (labels == 0)
        count, freedom = int(voters.sum()), int(np.count_nonzero(spacings))
        nearby = int(np.count_nonzero(distances <= GROUND * threshold))
        # The ground is taken to be denser by half next to a peak than on average.
        evidence = surprise(count - freedom, nearby - freedom, 1.5 / GROUND)
        if count < min_votes if min_votes else evidence < math.log(votes.size) + DECISIVE:
            refused += 1
            continue
        refused = 0
        models.append(dict(zip(axes, cell.tolist(), strict=True)))
        labels[voters] = len(models)
        remaining -= _count(residuals, points[voters], values, threshold)
    return ranked_peaks(models, points, labels, Accumulator(votes, axes))


def _read_grid(grid: Mapping[str, Any], memory_limit: float) -> dict[str, np.ndarray]:
    if not (isinstance(grid, Mapping) and grid and all(isinstance(name, str) for name in grid)):
        raise InputError('grid maps the name of each parameter to its values, as in {"a": np.arange(10)}')
    cells = math.prod(float(len(axis)) for axis in grid.values() if isinstance(axis, Sized))
    check_memory(cells, 12, memory_limit, "use fewer values, or hough.randomized, which needs no grid")
    axes = {name: as_numbers(axis, name).astype(np.float64) for name, axis in grid.items()}
    for name, axis in axes.items():
        if axis.ndim != 1 or not len(axis) or not np.isfinite(axis).all():
            raise InputError(f"the values of {name} must be a list of finite numbers, with at least one")
    return axes


def _evaluate(residual: Callable[..., Any], names: list[str], points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):  # A residual that is not finite is simply no vote.
        result = np.asarray(residual(points, **{name: cells[:, [k]] for k, name in enumerate(names)}))
    if result.shape != (len(cells), len(points)):
        raise InputError(
            f"given {len(points)} points, and parameters of shape ({len(cells)}, 1), "
            f"residual must return shape ({len(cells)}, {len(points)}), not {result.shape}"
        )
    return result


def _count(residuals: Residuals, points: np.ndarray, values: list[np.ndarray], threshold: float) -> np.ndarray:
    votes = np.zeros([len(axis) for axis in values], np.int32)
    block = max(1, BLOCK // max(len(points), 1))
    for start in range(0, votes.size if len(points) else 0, block):
        indices = np.unravel_index(np.arange(start, min(start + block, votes.size)), votes.shape)
        cells = np.column_stack([axis[index] for axis, index in zip(values, indices, strict=True)])
        votes.reshape(-1)[start : start + block] = (np.abs(residuals(points, cells)) <= threshold).sum(axis=1)
    return votes


def _refine(
    residuals: Residuals, points: np.ndarray, cell: np.ndarray, spacings: np.ndarray, threshold: float
) -> np.ndarray:
    """Gauss-Newton steps on the voters, by finite differences, for as long as the truncated cost falls."""
    best, least = cell, math.inf
    for _ in range(20):
        here, *moved = residuals(points, np.vstack([cell, cell + np.diag(1e-5 * spacings)]))
        cost = float(np.fmin(here**2, threshold**2).sum())
        if not cost < least * (1 - 1e-9):
            break
        best, least = cell, cost
        voters = (np.abs(here) <= threshold) & np.isfinite(moved).all(axis=0)
        jacobian = (np.array(moved)[:, voters] - here[voters]).T / 1e-5
        cell = cell - spacings * np.linalg.lstsq(jacobian, here[voters])[0]
    return best
