"""The picture of a measured curve or circle: the rows and the model, over their signed residuals."""

from typing import Any

import numpy as np

from consensac.plots import INLIER_COLOUR, OUTLIER_COLOUR

REMARK_STYLE = {"loc": "right", "fontsize": "small", "color": "0.4"}
BAND_POINTS = 400
UPRIGHT = 10.0  # thresholds: a line that spans less in x runs along y
RESIDUAL_REACH = 3.0  # thresholds: farther outliers sit on the edge, so that the inliers' pattern stays visible


def draw_curve(axes: Any, report: Any, style: dict[str, Any], named: bool) -> None:
    """A regression on one predictor with its confidence band, over the range of its inliers."""
    x = report.problem.arrays[0][report.own, 0]
    across = np.linspace(x.min(), x.max(), BAND_POINTS, dtype=np.float64)
    curve, reach = report.band(across[:, None])
    label = "95% confidence band" if named else None
    axes.fill_between(across, curve - reach, curve + reach, color=INLIER_COLOUR, alpha=0.25, linewidth=0, label=label)
    axes.plot(across, curve, **style)


def abscissa(report: Any) -> tuple[np.ndarray, str] | None:
    """What a model's signed residuals are drawn against, and its name. None if no one coordinate runs along it."""
    problem, model, points = report.problem, report.fit.model, report.problem.arrays[0]
    if problem.regression:
        if points.shape[1] == 1:
            return points[:, 0], problem.columns[0]
        return problem.regression.predict(model, points), f"fitted {problem.columns[-1]}"
    with np.errstate(all="ignore"):  # A row that is not finite is not drawn.
        if problem.kind == "line" and points.shape[1] == 2:
            axis = int(np.ptp(points[report.own, 0]) < UPRIGHT * np.nanmedian(problem.sigma) * report.fit.threshold)
            return points[:, axis], problem.columns[axis]
        if problem.kind not in ("circle", "ellipse"):
            return None
        start, axes = 0, np.eye(2)
        if points.shape[1] == 3:
            start = (int(abs(model.normal).argmax()) + 1) % 3
            ahead = np.cross(model.normal, np.eye(3)[start])
            axes = np.array([np.cross(ahead, model.normal), ahead])
        u, v = axes @ (points - model.center).T
        return np.degrees(np.arctan2(v, u)) % 360, f"angle from {problem.columns[start]} (degrees)"


def draw_deviations(axes: Any, report: Any, across: np.ndarray, style: dict[str, Any], limit: int) -> None:
    """Signed residuals, between dashed lines at the threshold."""
    threshold, step = report.fit.threshold, max(1, len(across) // limit)
    edge = RESIDUAL_REACH * threshold
    across, deviations, own = across[::step], report.deviations[::step], report.own[::step]
    shown = np.isfinite(across) & np.isfinite(deviations)
    size = np.clip(150 / np.sqrt(len(across) + 1), 1, 6)
    for rows, marker, colour in (
        (own, "o", INLIER_COLOUR),
        (~own & (abs(deviations) <= edge), "o", OUTLIER_COLOUR),
        (deviations > edge, "^", OUTLIER_COLOUR),
        (deviations < -edge, "v", OUTLIER_COLOUR),
    ):
        x, y = across[rows & shown], deviations[rows & shown].clip(-edge, edge)
        axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, rasterized=True)
    axes.axhline(0, **style)
    for height in -threshold, threshold:
        axes.axhline(height, linestyle="--", **style)
    clipped = "; triangles are off the scale" if np.any(abs(deviations[shown]) > edge) else ""
    axes.set_title(f"dashed: threshold{clipped}", **REMARK_STYLE)
    name = "radial residual" if report.problem.kind == "circle" else "residual"
    unit = f" / {report.problem.sigma_column}" if report.problem.sigma_column else ""
    axes.set_ylabel(f"{name}{unit}", parse_math=False)
