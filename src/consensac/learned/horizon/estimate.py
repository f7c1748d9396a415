"""The horizon of one photograph. This needs no PyTorch."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import consensac
from consensac.io.images import ImageSource, read_image
from consensac.learned.horizon.evidence import ROW_Y, STRIP_X, gather_evidence
from consensac.learned.horizon.network import INLIER_DISTANCE, SHIPPED_WEIGHTS, load_parameters, predict
from consensac.public import public

_HYPOTHESES = 16
_LARGEST_SPREAD = 0.05  # of the longer side; beyond it, two lines in five are off by a tenth of that side


@dataclass(frozen=True, eq=False)
class Horizon:
    """A horizon line, in pixels. It is true only where the picture shows one."""

    candidate: tuple[float, float]
    """The best line's y in the image's first and last column, whatever the verdict."""
    spread: float
    """How far above or below that line the network expects the true one to be."""
    reason: str
    """Why there is no horizon, or empty."""
    points: np.ndarray = field(repr=False)
    """The points that the network placed, (64, 2)."""
    weights: np.ndarray = field(repr=False)
    """Their sampling probabilities."""

    def __bool__(self) -> bool:
        return not self.reason

    @property
    def model(self) -> tuple[float, float] | None:
        """The horizon's y in the image's first and last column; `None` if there is no horizon."""
        return self.candidate if self else None


@public
def find_horizon(image: ImageSource, weights: str | Path | None = None, *, seed: int = 0) -> Horizon:
    """Find the horizon in a roughly upright photograph, given as a file or an RGB or grey array.

    `weights` is a file from `train_horizon`; by default the shipped network runs.

    The network reads line segments, the vanishing points that they suggest, and coarse colour and edges. `find_line`
    fits its points. It expects a roll of under about 20 degrees, and a horizon within 0.6 of the longer side from the
    centre. Heavy cropping and shift lenses cost accuracy. A `spread` above 5% of that side makes the result false.
    """
    parameters, settings = load_parameters(SHIPPED_WEIGHTS if weights is None else weights)
    pixels = read_image(image)
    rows, cells, pixel_from_grid = gather_evidence(pixels)
    points, log_weights, log_heights = (part[0] for part in predict(parameters, rows[None], cells[None]))
    sampling = np.exp(log_weights - log_weights.max(), dtype=float)
    if not settings.get("guidance"):
        sampling[:] = 1
    line = consensac.find_line(
        points, threshold=INLIER_DISTANCE, sampling_weights=sampling, max_samples=_HYPOTHESES, seed=seed
    ).candidate
    if line is not None and abs(line.direction[1]) < abs(line.direction[0]):
        slope = line.direction[1] / line.direction[0]
        intercept = line.point[1] - slope * line.point[0]
    else:
        # Without evidence the points stay at their anchors, and a strip of them is as good a line as any.
        slope, intercept = np.polyfit(STRIP_X, np.exp(log_heights) @ ROW_Y, 1)

    gaps = np.abs(ROW_Y - (slope * STRIP_X + intercept)[:, None])
    spread, side = float((np.exp(log_heights) * gaps).sum(1).mean()), max(pixels.shape[:2])
    reason = ""
    if spread > _LARGEST_SPREAD:
        reason = f"too little in the picture fixes a horizon: it is uncertain by {spread * side:.0f} pixels"
    a, b, c = np.linalg.solve(pixel_from_grid.T, [slope, -1, intercept])
    ends = float(-c / b), float(-(a * (pixels.shape[1] - 1) + c) / b)
    in_pixels = points @ pixel_from_grid[:2, :2].T + pixel_from_grid[:2, 2]
    return Horizon(ends, spread * side, reason, in_pixels, sampling / sampling.sum())
