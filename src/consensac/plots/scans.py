"""The picture of a scan's shapes: a plan, an elevation and an oblique view, each with the fitted shapes drawn."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.lines import Line2D

from consensac.io.output import StrPath
from consensac.plots import saved_figure
from consensac.scans.members import evenly
from consensac.scans.results import ShapeFit, Shapes

_MAX_POINTS, _FEWEST_POINTS = 120_000, 100  # drawn in all, and of each shape
_MAX_DRAWN, _MAX_NAMED = 200, 20  # shapes, the largest first
_OUTLIER_GREY = 0.75
_GOLDEN = (math.sqrt(5) - 1) / 2  # of a turn between hues: each new one falls in the widest gap left
_SHADES = (0.95, 0.85), (0.9, 0.55), (0.5, 0.95)  # saturation and value, in turn, for hues that come close
_STRAYS = 0.002  # the share of the points that may lie outside a view, on each side
_TURN, _TILT = math.radians(30), math.radians(35)  # of the oblique view
_CIRCLE = np.linspace(0, 2 * np.pi, 49)


def label_colours(count: int) -> np.ndarray:
    """Red, green and blue from 0 to 1: grey for label 0, and then a colour for each shape."""
    indices = np.arange(count)
    hues, shades = (0.58 + _GOLDEN * indices) % 1, np.array(_SHADES)[indices // 5 % len(_SHADES)]
    return np.vstack([np.full(3, _OUTLIER_GREY), hsv_to_rgb(np.column_stack([hues, shades]))])


def save_shapes_picture(path: StrPath, points: np.ndarray, shapes: Shapes, up: np.ndarray, title: str) -> None:
    """Draw the three views, with the direction `up` upward, and save them."""
    rows = np.concatenate(
        [
            evenly(np.arange(len(points)), _MAX_POINTS),
            *(evenly(fit.rows, _FEWEST_POINTS) for fit in shapes.fits[:_MAX_DRAWN]),
        ]
    )
    rows = rows[np.isfinite(points[rows]).all(axis=1) & points[rows].any(axis=1)]
    shown, labels, colours = points[rows].astype(np.float64), shapes.labels[rows], label_colours(len(shapes))
    views = _views(up / np.linalg.norm(up))
    with saved_figure(path, size=(16, 10)) as figure:
        panels = figure.subplot_mosaic(
            [["plan", "oblique"], ["elevation", "oblique"]], width_ratios=(2, 3), height_ratios=(3, 2)
        )
        for name, view in views.items():
            panels[name].set_title(name)
            if len(rows):
                _draw_view(panels[name], view, shown, labels, colours, shapes.fits)
        panels["oblique"].set(xticks=[], yticks=[])
        for name in "plan", "elevation":
            panels[name].set(xlabel=_axis_name(views[name][0]), ylabel=_axis_name(views[name][1]))
        names = [f"outliers ({shapes.outliers:,})"]
        names += [f"{label} {fit.kind} ({len(fit.rows):,})" for label, fit in enumerate(shapes.fits[:_MAX_NAMED], 1)]
        dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours[: len(names)]]
        figure.legend(dots, names, loc="outside lower center", ncols=7, frameon=False)
        figure.suptitle("\n".join(textwrap.fill(line, 160) for line in title.splitlines()), parse_math=False)


def _views(up: np.ndarray) -> dict[str, np.ndarray]:
    """For each view, the directions to the right, upward and toward the eye."""
    right = np.eye(3)[0 if abs(up[0]) < math.sqrt(0.5) else 1]
    right = right - (right @ up) * up
    right /= np.linalg.norm(right)
    ahead = np.cross(up, right)
    turned = math.cos(_TURN) * right + math.sin(_TURN) * ahead
    eye = math.cos(_TILT) * np.cross(turned, up) + math.sin(_TILT) * up
    return {
        "plan": np.array([right, ahead, up]),
        "elevation": np.array([right, up, -ahead]),
        "oblique": np.array([turned, np.cross(eye, turned), eye]),
    }


def _axis_name(direction: np.ndarray) -> str:
    axis = int(abs(direction).argmax())
    return f"{'-' * bool(direction[axis] < 0)}{'xyz'[axis]}" if math.isclose(abs(direction[axis]), 1) else ""


def _draw_view(
    axes: Any, view: np.ndarray, points: np.ndarray, labels: np.ndarray, colours: np.ndarray, fits: list[ShapeFit]
) -> None:
    """The outliers go behind, and small shapes in front of large ones, or a ceiling would hide its room."""
    seen, order = points @ view[:2].T, np.argsort(labels, kind="stable")
    size = np.clip(1e5 / len(points), 1, 12)
    axes.scatter(*seen[order].T, s=size, c=colours[labels[order]], linewidths=0, rasterized=True)
    low, high = np.quantile(seen[labels > 0] if fits else seen, [_STRAYS, 1 - _STRAYS], axis=0)
    wires = [(wire @ view[:2].T, label) for label, fit in enumerate(fits[:_MAX_DRAWN], 1) for wire in _wires(fit, view)]
    darker = [0.6 * colours[label] for _, label in wires]
    axes.add_collection(LineCollection([wire for wire, _ in wires], colors=darker, linewidths=0.8), autolim=False)
    for label in range(1, min(len(fits), _MAX_NAMED) + 1):
        own = seen[labels == label]
        middle = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colours[label], "alpha": 0.8}
        axes.text(*middle, str(label), fontsize=7, ha="center", va="center", bbox=box, clip_on=True)
    axes.ignore_existing_data_limits = True
    axes.update_datalim([low, high])
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.03)
    axes.ticklabel_format(useOffset=False, style="plain")


def _wires(fit: ShapeFit, view: np.ndarray) -> list[np.ndarray]:
    """Lines in space that show a shape from this view."""
    model: Any = fit.model
    extent: Any = fit.extent
    if fit.kind == "plane":
        return [np.vstack([extent.corners, extent.corners[:1]])]
    if fit.kind == "sphere":
        return [_ring(model.center, view[2], model.radius)]
    ends, radii = np.array([extent.start, extent.end]), np.array([extent.start_radius, extent.end_radius])
    aside = np.linalg.svd([model.direction, view[2]])[2][2]
    rings = [_ring(end, model.direction, radius) for end, radius in zip(ends, radii, strict=True)]
    return [*rings, ends + np.outer(radii, aside), ends - np.outer(radii, aside)]


def _ring(centre: np.ndarray, axis: np.ndarray, radius: float) -> np.ndarray:
    return centre + radius * np.column_stack([np.cos(_CIRCLE), np.sin(_CIRCLE)]) @ np.linalg.svd([axis])[2][1:]
