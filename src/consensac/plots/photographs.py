"""Results drawn over the photographs that they came from."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.patches import Patch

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
    """Two images with their matches, and each one's outline in the other or some epipolar lines.

    `transform` gives what is in front a positive third coordinate, so that the rest of an outline is left out.
    """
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
            _draw_outline(panels[1], images[0], transform)
            _draw_outline(panels[0], images[1], np.linalg.inv(transform))
        if fundamental is not None:
            _draw_epipolar_lines(panels, points[0][inliers], points[1][inliers], fundamental)
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False, markerscale=2
        )
        figure.suptitle(textwrap.fill(title, 150), parse_math=False)


def save_overlay_picture(
    path: StrPath, first: np.ndarray, second: np.ndarray, mask: np.ndarray, names: Sequence[str], title: str
) -> None:
    """Two aligned 8-bit grey images, in magenta and green: grey where they agree. The second covers `mask`."""
    # With the same histogram, what is coloured differs in place and not in exposure.
    levels = [np.cumsum(np.bincount(image[mask], minlength=256)) for image in (first, second)]
    middles = (levels[1] + np.r_[0, levels[1][:-1]]) / 2
    matched = np.searchsorted(levels[0], middles).astype(np.uint8)[second] * mask
    with _photograph_axes(path, np.dstack([first, matched, first]), title, margin=0.9) as axes:
        keys = [Patch(color=colour, label=name) for colour, name in zip(("#ff00ff", "#00ff00"), names, strict=True)]
        keys.append(Patch(color="#808080", label="both alike"))
        legend = axes.figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)


def save_outlines_picture(
    path: StrPath, image: np.ndarray, outlines: Iterable[tuple[str, np.ndarray]], title: str
) -> None:
    """An image with named quadrilaterals. Equal names share a colour."""
    with _photograph_axes(path, image, title, margin=0.4) as axes:
        colours: dict[str, str] = {}
        for name, outline in outlines:
            colour = colours.setdefault(name, BRIGHT_COLOURS[len(colours) % len(BRIGHT_COLOURS)])
            axes.fill(*outline.T, fill=False, edgecolor=colour, linewidth=2)
            label = {"facecolor": colour, "linewidth": 0, "pad": 2}
            corner = outline[outline[:, 1].argmin()].clip(0, image.shape[1::-1])
            axes.text(*corner, name, ha="center", va="center", bbox=label, parse_math=False)


@contextmanager
def _photograph_axes(path: StrPath, image: np.ndarray, title: str, margin: float) -> Iterator[Any]:
    """Axes filled with one photograph, in a figure with `margin` inches of height for its words."""
    height = min(10 * image.shape[0] / image.shape[1], 12)
    with saved_figure(path, size=(10, height + margin)) as figure:
        axes = figure.add_subplot()
        show_photograph(axes, image)
        axes.set_axis_off()
        figure.suptitle(title, parse_math=False)
        yield axes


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
