"""A photograph with its horizon, and the points that the line was fitted to."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from consensac.io.output import StrPath
from consensac.plots import OUTLIER_COLOUR, saved_figure
from consensac.plots.drawing import show_photograph


def plot_horizon(path: StrPath, image: np.ndarray, horizon: Any, inputs: Iterable[StrPath] = ()) -> None:
    """Draw a `Horizon`. A point's area is its sampling weight; a rejected line is dashed."""
    height, width = image.shape[:2]
    size = np.maximum(9 * np.array([width, height]) / max(width, height), 4)
    with saved_figure(path, inputs, size=(size[0], size[1] + 0.4)) as figure:
        axes = figure.add_subplot()
        show_photograph(axes, image)
        axes.plot([0, width - 1], horizon.candidate, "-" if horizon else "--", color=OUTLIER_COLOUR, lw=2.5)
        areas = 6 + 90 * horizon.weights / horizon.weights.max()
        axes.scatter(*horizon.points.T, s=areas, c="white", edgecolors="black", linewidths=0.6, zorder=3)
        axes.set_xlim(-0.5, width - 0.5)
        axes.set_ylim(max(height - 0.5, *horizon.candidate), min(-0.5, *horizon.candidate))
        axes.set_title(f"{'Horizon' if horizon else 'No horizon'}: uncertain by {horizon.spread:.0f} pixels")
        axes.set_axis_off()
