"""A photograph with its lines or circles, beside the accumulator that found them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from consensac.hough.results import Detections
from consensac.io.output import StrPath
from consensac.plots import saved_figure
from consensac.plots.drawing import draw_ellipse, show_photograph

SHAPE_COLOUR = "#ff00c8"  # Rare in photographs.


def save_hough_picture(
    path: StrPath, image: np.ndarray, found: Detections, title: str, inputs: Iterable[StrPath] = ()
) -> None:
    """Draw the result of `hough.lines` or `hough.circles` over `image`, and its accumulator."""
    height, width = image.shape[:2]
    with saved_figure(path, inputs, size=(13, float(np.clip(6 * height / width + 0.8, 3, 9)))) as figure:
        photograph, grid = figure.subplots(1, 2)
        show_photograph(photograph, image)
        photograph.set_title(title, parse_math=False)
        draw = _draw_lines if "angle" in found.accumulator.axes else _draw_circles
        votes = draw(photograph, grid, found)
        figure.colorbar(votes, label="votes", shrink=0.8)
        grid.set_title("accumulator")


def _draw_lines(photograph: Any, grid: Any, found: Detections) -> Any:
    accumulator: Any = found.accumulator
    distances, angles = accumulator.axes["distance"], np.degrees(accumulator.axes["angle"])
    for line in found:
        photograph.plot(*line.ends.T, color=SHAPE_COLOUR, linewidth=1.2)
        normal = np.cos(line.angle), np.sin(line.angle)
        _mark(grid, np.degrees(line.angle), line.distance - np.dot(normal, accumulator.origin))
    grid.set(xlabel="angle (degrees)", ylabel="distance (pixels)")
    return _show(grid, accumulator.votes.T, angles, distances, "auto")


def _draw_circles(photograph: Any, grid: Any, found: Detections) -> Any:
    for circle in found:
        draw_ellipse(photograph, circle.center, (circle.radius, circle.radius), color=SHAPE_COLOUR)
        _mark(grid, *circle.center)
    grid.set(xlabel="centre x", ylabel="centre y")
    accumulator = found.accumulator
    return _show(grid, accumulator.votes, accumulator.axes["x"], accumulator.axes["y"], "equal")


def _mark(grid: Any, x: float, y: float) -> None:
    grid.plot(x, y, "o", markersize=9, markerfacecolor="none", color=SHAPE_COLOUR, markeredgewidth=0.8)


def _show(grid: Any, votes: np.ndarray, across: np.ndarray, down: np.ndarray, aspect: str) -> Any:
    from matplotlib.colors import PowerNorm

    half_x, half_y = ((axis[1] - axis[0]) / 2 if len(axis) > 1 else 0.5 for axis in (across, down))
    extent = across[0] - half_x, across[-1] + half_x, down[-1] + half_y, down[0] - half_y
    return grid.imshow(votes, cmap="gray_r", norm=PowerNorm(0.7, 0, max(votes.max(), 1)), extent=extent, aspect=aspect)
