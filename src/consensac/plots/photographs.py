"""Results drawn over the photographs that they came from."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from consensac.io.output import StrPath
from consensac.plots import KEPT, REJECTED, saved_figure
from consensac.plots.drawing import show_photograph

BRIGHT_COLOURS = ("#facc15", "#f472b6", "#a3e635", "#c084fc", "#ffffff", "#f87171", "#60a5fa", "#34d399")


def save_pair_picture(
    path: StrPath,
    images: Sequence[np.ndarray],
    points: Sequence[np.ndarray],
    inliers: np.ndarray,
    title: str,
    *,
    transform: np.ndarray | None = None,
    fundamental: np.ndarray | None = None,
) -> None:
    """Two images with their matches, and each one's outline in the other or some epipolar lines."""
    aspects = [image.shape[1] / image.shape[0] for image in images]
    with saved_figure(path, size=(14, min(14 / sum(aspects), 10) + 0.9)) as figure:
        panels = figure.subplots(1, 2, width_ratios=aspects)
        for axes, image, x in zip(panels, images, points, strict=True):
            show_photograph(axes, image)
            axes.set_axis_off()
            size = np.clip(150 / np.sqrt(len(x) + 1), 2.5, 5)
            for rows, colour, name in ((~inliers, REJECTED, "outliers"), (inliers, KEPT, "inliers")):
                axes.plot(*x[rows].T, "o", color=colour, markersize=size, markeredgewidth=0, label=name)
        if transform is not None:
            # Signed so that the inliers are in front, and the part of an outline behind can be left out.
            transform = transform * np.sign(transform[2] @ [*points[0][inliers][0], 1])
            _draw_outline(panels[1], images[0], transform)
            _draw_outline(panels[0], images[1], np.linalg.inv(transform))
        if fundamental is not None:
            _draw_epipolar_lines(panels, points[0][inliers], points[1][inliers], fundamental)
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False, markerscale=2
        )
        figure.suptitle(textwrap.fill(title, 150), parse_math=False)


def save_outlines_picture(
    path: StrPath, image: np.ndarray, outlines: Iterable[tuple[str, np.ndarray]], title: str
) -> None:
    """An image with named quadrilaterals. Equal names share a colour."""
    height = min(10 * image.shape[0] / image.shape[1], 12)
    with saved_figure(path, size=(10, height + 0.4)) as figure:
        axes = figure.add_subplot()
        show_photograph(axes, image)
        axes.set_axis_off()
        colours: dict[str, str] = {}
        for name, outline in outlines:
            colour = colours.setdefault(name, BRIGHT_COLOURS[len(colours) % len(BRIGHT_COLOURS)])
            axes.fill(*outline.T, fill=False, edgecolor=colour, linewidth=2)
            label = {"facecolor": colour, "linewidth": 0, "pad": 2}
            corner = outline[outline[:, 1].argmin()].clip(0, image.shape[1::-1])
            axes.text(*corner, name, ha="center", va="center", bbox=label, parse_math=False)
        figure.suptitle(title, parse_math=False)


def _draw_outline(axes: Any, image: np.ndarray, transform: np.ndarray) -> None:
    height, width = image.shape[:2]
    along = np.linspace(0, 4, 401)
    x, y = (np.interp(along, range(5), side) - 0.5 for side in ([0, width, width, 0, 0], [0, 0, height, height, 0]))
    mapped = transform @ [x, y, np.ones_like(x)]
    axes.plot(*mapped[:2] / np.where(mapped[2] > 0, mapped[2], np.nan), color=BRIGHT_COLOURS[0], linewidth=2)


def _draw_epipolar_lines(panels: Sequence[Any], x1: np.ndarray, x2: np.ndarray, fundamental: np.ndarray) -> None:
    """Through inliers that lie far apart, each pair of lines in its own colour."""
    distances = np.linalg.norm(x1 - x1.mean(axis=0), axis=1)
    for colour in BRIGHT_COLOURS:
        row = distances.argmin() if colour == BRIGHT_COLOURS[0] else distances.argmax()
        distances = np.minimum(distances, np.linalg.norm(x1 - x1[row], axis=1))
        lines = fundamental.T @ [*x2[row], 1], fundamental @ [*x1[row], 1]
        for axes, point, line in zip(panels, (x1[row], x2[row]), lines, strict=True):
            a, b, c = line / np.hypot(*line[:2])
            axes.axline((-a * c, -b * c), (-a * c + b, -b * c - a), color=colour, linewidth=1.2)
            axes.plot(*point, "o", color=colour, markeredgecolor="black")
