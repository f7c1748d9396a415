"""Image pairs: the matches, and what else is known."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from consensac.engine.arrays import as_column, as_numbers, as_points
from consensac.errors import InputError
from consensac.models.cameras.lens import Lens


@dataclass(frozen=True)
class Pair:
    """Matches in pixels, with whatever is known of the truth: `F`, or `K1`, `K2`, `R` and `t`, or nothing.

    `threshold` is the largest Sampson distance of a right match, and `name` stands in messages.
    """

    x1: np.ndarray
    x2: np.ndarray
    ratio: np.ndarray | None = None
    K1: np.ndarray | None = None
    K2: np.ndarray | None = None
    R: np.ndarray | None = None
    t: np.ndarray | None = None
    F: np.ndarray | None = None
    threshold: float = 1.0
    name: str = "a pair"

    @cached_property
    def true_fundamental(self) -> np.ndarray | None:
        if self.K1 is None or self.K2 is None or self.R is None or self.t is None:
            return self.F
        return np.linalg.inv(self.K2).T @ np.cross(np.eye(3), self.t) @ self.R @ np.linalg.inv(self.K1)

    @cached_property
    def true_residuals(self) -> np.ndarray:
        """Each match's Sampson distance from the true geometry, which must be known."""
        assert self.true_fundamental is not None
        return sampson_distances(self.true_fundamental, self.x1, self.x2)

    def finite_rows(self) -> np.ndarray:
        finite = np.isfinite(self.x1) & np.isfinite(self.x2)
        return np.flatnonzero(finite[:, 0] & finite[:, 1] & (self.ratio is None or np.isfinite(self.ratio)))

    def take(self, rows: np.ndarray) -> Pair:
        """The pair with only the matches at these indices."""
        ratio = None if self.ratio is None else self.ratio[rows]
        return replace(self, x1=self.x1.take(rows, 0), x2=self.x2.take(rows, 0), ratio=ratio)

    def reversed(self) -> Pair:
        """The same matches, from the second image to the first."""
        R, t = (None, None) if self.R is None or self.t is None else (self.R.T, -self.R.T @ self.t)
        F = None if self.F is None else self.F.T
        return replace(self, x1=self.x2, x2=self.x1, K1=self.K2, K2=self.K1, R=R, t=t, F=F)


def checked_pair(
    x1: ArrayLike, x2: ArrayLike, ratio: ArrayLike | None, K1: ArrayLike | None, K2: ArrayLike | None
) -> Pair:
    """A pair from a caller's arguments, or an `InputError` that names the wrong one."""
    first, second = (np.asarray(as_points(x, name, 2), np.float64) for name, x in (("x1", x1), ("x2", x2)))
    if len(first) != len(second):
        raise InputError(f"x1 has {len(first)} rows, but x2 has {len(second)}")
    if K1 is None and K2 is not None:
        raise InputError("K2 was given without K1")
    calibration1 = None if K1 is None else _checked_calibration("K1", K1)
    calibration2 = calibration1 if K2 is None else _checked_calibration("K2", K2)
    checked_ratio = None if ratio is None else _checked_ratio(ratio, len(first))
    return Pair(first, second, checked_ratio, calibration1, calibration2)


def checked_array(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = as_numbers(values, name).astype(np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite and have shape {shape}; its shape is {array.shape}")
    return array


def _checked_calibration(name: str, values: ArrayLike) -> np.ndarray:
    lens = Lens(values, name=name)
    return np.array([[lens.fx, lens.skew, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])


def _checked_ratio(values: ArrayLike, count: int) -> np.ndarray:
    ratio = as_column(values, "ratio", count)
    # Approximate matchers give a few ratios a little above one; descriptor distances are another thing.
    finite = ratio[np.isfinite(ratio)]
    if len(finite) and (finite.min() < 0 or np.count_nonzero(finite > 1) > len(finite) / 2):
        raise InputError(f"ratio must be Lowe's, from 0 to 1, but runs from {finite.min():g} to {finite.max():g}")
    return ratio


def sampson_distances(F: np.ndarray, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    lines2, lines1 = F[:, :2] @ x1.T + F[:, 2:], F.T[:2, :2] @ x2.T + F.T[:2, 2:]
    algebraic = lines2[0] * x2[:, 0] + lines2[1] * x2[:, 1] + lines2[2]
    return np.abs(algebraic) / np.sqrt((lines2[:2] ** 2 + lines1**2).sum(0) + np.finfo(algebraic.dtype).tiny)


def calibrated_columns(points: np.ndarray, K: np.ndarray | None) -> np.ndarray:
    """A new (2, N) array of the points, with the calibration undone if there is one."""
    columns = np.array(points.T, np.float64, order="C")
    columns.clip(-1e100, 1e100, out=columns)  # so that squares stay finite
    if K is not None:
        (fx, skew, cx), (_, fy, cy) = (K[:2] / K[2, 2]).tolist()
        columns[1] = (columns[1] - cy) / fy
        columns[0] = (columns[0] - cx - skew * columns[1]) / fx
    return columns


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
