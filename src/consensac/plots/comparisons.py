"""The plots of a comparison of methods. A method keeps its style throughout, by its place in the list."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from consensac.plots import INLIER_COLOUR, OUTLIER_COLOUR

COLOURS = (INLIER_COLOUR, OUTLIER_COLOUR, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
CLOSE_UP = 3  # thresholds
BINS = 30


def draw_stability(row: Any, profiles: Sequence[np.ndarray], histograms: Sequence[np.ndarray]) -> None:
    """Each row's inlier probability in falling order, and the histogram of those probabilities."""
    left, right = row.subplots(1, 2)
    for index, (profile, counts) in enumerate(zip(profiles, histograms, strict=True)):
        left.plot(np.arange(1, len(profile) + 1), profile, drawstyle="steps-mid", **_style(index))
        right.stairs(counts, np.linspace(0, 1, len(counts) + 1), **_style(index))
    _label(left, "rows, most often an inlier first", "inlier probability")
    _label(right, "inlier probability", "rows")


def draw_residuals(row: Any, residuals: Sequence[np.ndarray], thresholds: Sequence[float]) -> None:
    """Histograms of the residuals near the threshold, and of all of them on a logarithmic axis."""
    near, whole = row.subplots(1, 2)
    usable = {threshold for threshold in thresholds if 0 < threshold < np.inf}
    widest = max(usable, default=1.0)
    finite = [values[np.isfinite(values)] for values in residuals]
    least, most = min(usable, default=1.0) / 100, max(10 * widest, *(values.max(initial=0) for values in finite))
    near_edges, whole_edges = np.linspace(0, CLOSE_UP * widest, BINS + 1), np.geomspace(least, most, BINS + 1)
    for index, (values, threshold) in enumerate(zip(finite, thresholds, strict=True)):
        near.stairs(np.histogram(values, near_edges)[0], near_edges, **_style(index))
        whole.stairs(np.histogram(values.clip(least, most), whole_edges)[0], whole_edges, **_style(index))
        if threshold in usable:
            for axes in near, whole:
                _mark(axes, threshold, "grey" if len(usable) == 1 else _style(index)["color"])
    whole.set_xscale("log")
    _plain_ticks(whole.xaxis)
    _label(near, "residual in a typical run; the threshold is dotted", "rows")
    _label(whole, "residual; the first bin includes all smaller ones", "rows")


def draw_curves(
    axes: Any,
    curves: Mapping[int, tuple[np.ndarray, np.ndarray]],
    labels: tuple[str, str],
    logarithmic: tuple[bool, bool],
    usual: float | None = None,
) -> None:
    """Each method's curve, by the method's place in the list, and a line at the usual setting."""
    for index, (across, up) in curves.items():
        axes.plot(across, up, marker="o", markersize=3, **_style(index))
    if usual is not None:
        _mark(axes, usual, "grey")
    for side, name in enumerate("xy"):
        values = np.concatenate([curve[side] for curve in curves.values()])
        positive = values[values > 0]
        if logarithmic[side] and len(positive) and positive.max() > 5 * positive.min():
            axes.set(**{f"{name}scale": "log"})
            _plain_ticks(getattr(axes, f"{name}axis"))
    _label(axes, *labels)


def draw_legend(figure: Any, names: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **_style(index)) for index in range(len(names))]
    legend = figure.legend(handles, ["method"] * len(names), loc="outside upper center", ncols=7, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)  # Given at once, a name that starts with _ would be dropped.


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.4}


def _mark(axes: Any, position: float, colour: str) -> None:
    axes.axvline(position, color=colour, linestyle=":", linewidth=1)


def _plain_ticks(axis: Any) -> None:
    """0.1 and 10, which are also far quicker to lay out than powers of ten."""
    from matplotlib.ticker import LogLocator, NullLocator

    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def _label(axes: Any, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
