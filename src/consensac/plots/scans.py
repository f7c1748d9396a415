"""The picture of a scan's shapes: a plan, an elevation and an oblique view, each with the fitted shapes drawn."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from consensac.io.output import StrPath
from consensac.plots import saved_figure
from consensac.plots.fits import INSTANCE_COLOURS
from consensac.scans.members import evenly
from consensac.scans.results import ShapeFit, Shapes

_MAX_POINTS, _FEWEST_POINTS = 120_000, 100  # drawn in all, and of each shape
_MAX_DRAWN, _MAX_NAMED = 200, 20  # shapes, the largest first
_OUTLIER_GREY = 0.75
_COLOURS = 64  # then they repeat: no eye tells more apart
_SENSITIVITY = np.sqrt([2, 4, 3])  # of the eye to red, green and blue, roughly
_LEAST_CHROMA, _LIGHTEST = 0.3, 0.8  # a shape must not look like the outliers, or like the paper
_STRAYS = 0.002  # the share of the points that may lie outside a view, on each side
_TURN, _TILT = math.radians(30), math.radians(35)  # of the oblique view
_WIDTH, _CAPTIONS = 16.0, 2.8  # inches
_PROPORTIONS = 0.12, 1.2  # the limits of a panel's height over its width
_ARC_POINTS = 49


def label_colours(count: int) -> np.ndarray:
    """Red, green and blue from 0 to 1: grey for label 0, and then a colour for each shape.

    Each is the one farthest from all before it (Glasbey et al. 2007).
    """
    grid = np.mgrid[0:1:11j, 0:1:11j, 0:1:11j].reshape(3, -1).T
    grid = grid[(np.ptp(grid, axis=1) > _LEAST_CHROMA) & (grid @ _SENSITIVITY**2 < _LIGHTEST * (_SENSITIVITY**2).sum())]
    colours, distances = [np.full(3, _OUTLIER_GREY), *map(to_rgb, INSTANCE_COLOURS[:4])], np.full(len(grid), np.inf)
    for index in range(_COLOURS):
        distances = np.minimum(distances, np.linalg.norm((grid - colours[index]) * _SENSITIVITY, axis=1))
        if index == len(colours) - 1:
            colours.append(grid[distances.argmax()])
    return np.array(colours)[np.append(0, 1 + np.arange(count) % _COLOURS)]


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
    framed = shown[labels > 0] if shapes else shown if len(rows) else np.eye(3)
    frames = {name: np.quantile(framed @ view[:2].T, [_STRAYS, 1 - _STRAYS], axis=0) for name, view in views.items()}
    plan, elevation, oblique = (_height_over_width(frame) for frame in frames.values())
    # Both columns are equally high, and each panel has the proportions of what it shows.
    widths = 1 / (plan + elevation), 1 / oblique
    with saved_figure(path, size=(_WIDTH, _WIDTH / sum(widths) + _CAPTIONS)) as figure:
        mosaic = [["plan", "oblique"], ["elevation", "oblique"]]
        panels = figure.subplot_mosaic(mosaic, width_ratios=widths, height_ratios=(plan, elevation))
        for name, view in views.items():
            _draw_view(panels[name], view, shown, labels, colours, shapes.fits)
            _frame(panels[name], name, frames[name])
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
    size = np.clip(1e5 / (len(points) + 1), 1, 12)
    axes.scatter(*seen[order].T, s=size, c=colours[labels[order]], linewidths=0, rasterized=True)
    wires = [
        (wire @ view[:2].T, label)
        for label, fit in enumerate(fits[:_MAX_DRAWN], 1)
        for wire in _wires(fit, points[labels == label])
    ]
    darker = [0.6 * colours[label] for _, label in wires]
    axes.add_collection(LineCollection([wire for wire, _ in wires], colors=darker, linewidths=0.8), autolim=False)
    for label in range(1, min(len(fits), _MAX_NAMED) + 1):
        own = seen[labels == label]
        middle = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colours[label], "alpha": 0.8}
        axes.text(*middle, str(label), fontsize=7, ha="center", va="center", bbox=box, clip_on=True)


def _height_over_width(frame: np.ndarray) -> float:
    width, height = frame[1] - frame[0]
    return float(np.clip(height / width, *_PROPORTIONS)) if width else 1.0


def _frame(axes: Any, title: str, frame: np.ndarray) -> None:
    axes.set_title(title)
    axes.ignore_existing_data_limits = True
    axes.update_datalim(frame)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.03)
    axes.ticklabel_format(useOffset=False, style="plain")


def _wires(fit: ShapeFit, points: np.ndarray) -> list[np.ndarray]:
    """Lines in space around the part of a shape that was seen. The whole of a shallow one would hide the scene."""
    model: Any = fit.model
    extent: Any = fit.extent
    if fit.kind == "plane":
        return [np.vstack([extent.corners, extent.corners[:1]])]
    if fit.kind == "sphere":
        across, axis = _across(extent.direction), extent.direction
        rim = math.cos(extent.half_angle) * axis + math.sin(extent.half_angle) * _arc(across, 0, 2 * np.pi)
        meridians = [_arc(np.array([axis, side]), -extent.half_angle, extent.half_angle) for side in across]
        return [model.center + model.radius * line for line in (rim, *meridians)]
    across = _across(model.direction)
    turns = np.sort(np.arctan2(*(across @ (points - extent.start).T)[::-1]))
    turns = np.append(turns, turns[0] + 2 * np.pi)
    widest = np.diff(turns).argmax()  # the side that was not seen
    arc = _arc(across, turns[widest + 1], turns[widest] + 2 * np.pi)
    start, end = extent.start + extent.start_radius * arc, extent.end + extent.end_radius * arc
    return [start, end, *np.stack([start, end], axis=1)[:: _ARC_POINTS // 4]]


def _across(direction: np.ndarray) -> np.ndarray:
    return np.linalg.svd([direction])[2][1:]


def _arc(axes: np.ndarray, start: float, stop: float) -> np.ndarray:
    turns = np.linspace(start, stop, _ARC_POINTS)
    return np.column_stack([np.cos(turns), np.sin(turns)]) @ axes
