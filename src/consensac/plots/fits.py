"""The picture of a fit: its rows coloured by label, beside a histogram of their residuals."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.io.output import StrPath
from consensac.plots import INLIER_COLOUR, OUTLIER_COLOUR, saved_figure
from consensac.plots.drawing import draw_ellipse, draw_segments

MAX_POINTS = 30_000
MAX_SEGMENTS = 3_000
MAX_LEGEND_ENTRIES = 10
INSTANCE_COLOURS = (INLIER_COLOUR, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", OUTLIER_COLOUR, "#6a3d9a", "#8c6d31")
MODEL_STYLE: dict[str, Any] = {"color": "0.15", "linewidth": 0.8}


@dataclass(frozen=True)
class Scene:
    """What is drawn. `kind` is the model's name in `consensac fit`. Label 0 is an outlier, and -1 is left out."""

    kind: str
    arrays: tuple[np.ndarray, ...]
    columns: Sequence[str]
    fits: Sequence[Any]
    labels: np.ndarray

    def colour(self, label: int) -> str:
        if label:
            return INSTANCE_COLOURS[(label - 1) % len(INSTANCE_COLOURS)]
        return OUTLIER_COLOUR if len(self.fits) == 1 else "0.7"

    def groups(self, limit: int) -> Iterator[tuple[np.ndarray, str, str]]:
        """The rows, colour and name of each label, thinned to about `limit` rows in all."""
        step = max(1, len(self.labels) // limit)
        for label in range(len(self.fits) + 1):
            rows = np.flatnonzero(self.labels == label)
            name = "outliers" if label == 0 else "inliers" if len(self.fits) == 1 else f"{self.kind} {label}"
            # A small instance in a large cloud is kept whole.
            thinned = rows[:: min(step, max(1, len(rows) // 200))]
            yield thinned, self.colour(label), f"{name} ({len(rows):,})"


def save_fit_picture(path: StrPath, scene: Scene, title: str) -> None:
    """Draw the scene and save it."""
    with saved_figure(path, size=(12, 6)) as figure:
        left, right = figure.add_gridspec(1, 2, width_ratios=(2, 1))
        first = scene.arrays[0]
        if scene.kind == "linear":
            axes = figure.add_subplot(left)
            _draw_regression(axes, scene)
        elif first.shape[1] == 3:
            axes = figure.add_subplot(left, projection="3d", computed_zorder=False)
            _draw_cloud(axes, scene)
        else:
            axes = figure.add_subplot(left)
            (_draw_shapes if len(scene.arrays) == 1 else _draw_matches)(axes, scene)
            axes.set_aspect("auto" if scene.kind == "line" else "equal")
            _name_axes(axes, scene.columns[:2])
        handles, names = (part[:MAX_LEGEND_ENTRIES] for part in axes.get_legend_handles_labels())
        legend = figure.legend(handles, names, loc="outside lower center", ncols=5, frameon=False)
        for handle in legend.legend_handles:
            handle.set(markersize=7, alpha=1)
        _draw_residuals(figure.add_subplot(right), scene)
        figure.suptitle("\n".join(textwrap.fill(line, 120) for line in title.splitlines()), parse_math=False)


def _draw_points(axes: Any, scene: Scene, points: np.ndarray, limit: int = MAX_POINTS) -> None:
    size = np.clip(150 / np.sqrt(min(len(points), limit) + 1), 1, 6)
    for rows, colour, name in scene.groups(limit):
        shown = points[rows][np.isfinite(points[rows]).all(axis=1)]
        axes.plot(*shown.T, "o", color=colour, markersize=size, markeredgewidth=0, label=name, rasterized=True)
    # One wild row must not shrink all the others to a dot.
    sample = points[:: max(1, len(points) // limit)]
    sample = sample[np.isfinite(sample).all(axis=1)]
    for name, values in zip("xyz", sample.T if len(sample) else (), strict=False):
        low, high = np.quantile(values, [0.1, 0.9])
        near = values[np.abs(values - (low + high) / 2) <= 20 * (high - low)]
        if len(near) < len(values) and high > low:
            margin = 0.05 * np.ptp(near)
            axes.set(**{f"{name}lim": (near.min() - margin, near.max() + margin)})


def _draw_matches(axes: Any, scene: Scene) -> None:
    first, second = scene.arrays
    _draw_points(axes, scene, first, MAX_SEGMENTS)
    if second.shape[1] == 2:
        for label, (rows, colour, _) in enumerate(scene.groups(MAX_SEGMENTS)):
            draw_segments(axes, first[rows], second[rows], colour, opacity=0.7 if label else 0.12)
    axes.invert_yaxis()


def _draw_cloud(axes: Any, scene: Scene) -> None:
    _draw_points(axes, scene, scene.arrays[0])
    extents = np.ptp([axes.get_xlim(), axes.get_ylim(), axes.get_zlim()], axis=1)
    axes.set_box_aspect(np.maximum(extents, extents.max() / 5))
    axes.locator_params(nbins=4)
    _name_axes(axes, scene.columns[:3])


def _draw_shapes(axes: Any, scene: Scene) -> None:
    _draw_points(axes, scene, scene.arrays[0])
    for shape in (fit.model for fit in scene.fits if fit):
        if scene.kind == "line":
            _draw_line(axes, shape.point, shape.direction)
        elif scene.kind == "ellipse":
            draw_ellipse(axes, shape.center, shape.semi_axes, shape.angle, **MODEL_STYLE)
        else:
            draw_ellipse(axes, shape.center, (shape.radius, shape.radius), **MODEL_STYLE)


def _draw_regression(axes: Any, scene: Scene) -> None:
    """The response against the only predictor, or else against the first fit's prediction."""
    predictors, response = scene.arrays
    models = [fit.model for fit in scene.fits if fit]
    if predictors.shape[1] == 1 or not models:
        across, name = predictors[:, 0], scene.columns[0]
        lines = [(model.intercept, model.coef[0]) for model in models]
    else:
        with np.errstate(invalid="ignore"):  # A row that is not finite is not drawn.
            across, name = predictors @ models[0].coef + models[0].intercept, f"fitted {scene.columns[-1]}"
        lines = [(0, 1)]
    _draw_points(axes, scene, np.column_stack([across, response]))
    for intercept, slope in lines:
        _draw_line(axes, np.array([0, intercept]), np.array([1, slope]))
    _name_axes(axes, [name, scene.columns[-1]])


def _draw_line(axes: Any, point: np.ndarray, direction: np.ndarray) -> None:
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    axes.axline(point, point + direction, **MODEL_STYLE)
    axes.set(**limits)


def _draw_residuals(axes: Any, scene: Scene) -> None:
    """A logarithmic histogram, in which inliers and outliers are two hills with the threshold between."""
    axes.set(xlabel="residual", ylabel="rows", xscale="log")
    thresholds = [fit.threshold for fit in scene.fits if fit.threshold and np.isfinite(fit.threshold)]
    if not thresholds or not len(scene.labels):
        return
    edges = np.geomspace(min(thresholds) / 1e3, max(thresholds) * 1e4, 71)
    nearest = np.minimum.reduce([fit.residuals for fit in scene.fits]) if scene.fits[1:] else scene.fits[0].residuals
    below = np.zeros(len(edges) - 1)
    for label, residuals in [*enumerate((fit.residuals for fit in scene.fits), 1), (0, nearest)]:
        values = residuals[(scene.labels == label) & np.isfinite(residuals)]
        counts, _ = np.histogram(values.clip(edges[0], edges[-1]), edges)
        axes.stairs(below + counts, edges, baseline=below, fill=True, color=scene.colour(label), linewidth=0)
        below = below + counts
    for threshold in thresholds:
        axes.axvline(threshold, linestyle="--", **MODEL_STYLE)
    axes.set_xlabel("residual (dashed: threshold)")


def _name_axes(axes: Any, names: Sequence[str]) -> None:
    for axis, name in zip("xyz", names, strict=False):
        getattr(axes, f"set_{axis}label")(name, parse_math=False)
