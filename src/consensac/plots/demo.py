"""The picture of `consensac demo`: the same matches before and after the fit."""

from pathlib import Path

import numpy as np
from matplotlib.image import imread

from consensac.io.output import StrPath
from consensac.plots import KEPT, REJECTED, saved_figure
from consensac.plots.drawing import draw_segments


def save_demo_picture(
    path: StrPath,
    image: Path,
    x1: np.ndarray,
    x2: np.ndarray,
    inliers: np.ndarray,
    title: str,
    credit: str,
) -> None:
    """Draw each match as a line from its point in the first image to where it lies in the second."""
    with saved_figure(path, [image], size=(12, 4.7)) as figure:
        before, after = figure.subplots(1, 2)
        for axes, heading in ((before, f"{len(x1):,} matches, with the outliers in orange"), (after, title)):
            axes.imshow(imread(image), cmap="gray", vmin=0, vmax=330)
            axes.set_title(heading, fontsize=11)
            axes.set_axis_off()
            draw_segments(axes, x1[inliers], x2[inliers], KEPT, opacity=0.9)
        draw_segments(before, x1[~inliers], x2[~inliers], REJECTED, opacity=0.5)
        figure.supxlabel(credit, fontsize=8, color="0.4")
