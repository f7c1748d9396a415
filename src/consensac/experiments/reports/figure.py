"""One pair's plots: stability, residuals and sweeps."""

from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.experiments.comparison import Comparison
from consensac.experiments.pair import Pair
from consensac.experiments.reports.layout import printable
from consensac.experiments.sweeps import SETTINGS
from consensac.experiments.trial import QUANTITIES
from consensac.io.output import StrPath
from consensac.plots import comparisons, saved_figure
from consensac.public import public

WIDTH, ROW_HEIGHT, LEGEND_HEIGHT = 10.0, 2.3, 0.4  # inches


@public
def save_figure(comparison: Comparison, pair: str, path: StrPath, *, stability: bool = True) -> None:
    """Draw a pair's two stability plots, its residual histograms and its sweeps, as `.png`, `.svg` or `.pdf`.

    The inlier profile is the share of runs in which each row was an inlier, in falling order. The inlier histogram
    counts rows by that share, so a stable method fills only its two ends. The residual histograms are those of the run
    with the median inlier count, and show whether the threshold suits the noise.
    """
    if pair not in comparison.pairs:
        raise InputError(f"there is no pair {pair!r}; the pairs are {', '.join(comparison.pairs)}")
    trials = [comparison[pair, method] for method in comparison.methods]
    count = stability + 1 + len(comparison.swept)
    with saved_figure(path, comparison.inputs, (WIDTH, LEGEND_HEIGHT + ROW_HEIGHT * count), dpi=110) as figure:
        rows = iter(figure.subfigures(count, squeeze=False)[:, 0])
        if stability:
            profiles, histograms = zip(*((t.stability_profile, t.stability_histogram) for t in trials), strict=True)
            comparisons.draw_stability(next(rows), profiles, histograms)
        comparisons.draw_residuals(next(rows), [t.residuals for t in trials], [t.threshold for t in trials])
        for setting in comparison.swept:
            _draw_sweep(next(rows), comparison, comparison.pairs[pair], setting)
        comparisons.draw_legend(figure, list(map(printable, comparison.methods)))


def _draw_sweep(row: Any, comparison: Comparison, pair: Pair, setting: str) -> None:
    """Figures 6.4, 5.2 and 5.1 of the thesis, each with the panels that explain it."""
    sweep = comparison.sweep(setting, pair.name)
    values = np.array([trial.value for trial in next(iter(sweep.values()))], float)
    means = {
        quantity: {
            comparison.methods.index(method): np.array([trial.summary(quantity).mean for trial in trials])
            for method, trials in sweep.items()
        }
        for quantity in (["error"] if pair.held_out else []) + ["inlier_percent", "time_ms"]
    }
    relative = setting == "inlier_limit"
    usual = {"threshold": pair.threshold, "ratio": pair.max_ratio}.get(setting)
    panels = row.subplots(1, len(means) + (setting == "ratio"))
    for axes, (quantity, by_method) in zip(panels, means.items(), strict=False):
        label = QUANTITIES[quantity]
        if relative:  # The last value is no limit at all.
            label = f"{label.partition(',')[0]} / unlimited"
            curves = {index: (values[:-1], mean[:-1] / (mean[-1] or np.nan)) for index, mean in by_method.items()}
        else:
            curves = {index: (values, mean) for index, mean in by_method.items()}
        logarithmic = setting != "ratio", not relative and quantity != "inlier_percent"
        comparisons.draw_curves(axes, curves, (SETTINGS[setting].label, label), logarithmic, usual)
    if setting == "ratio":
        curves = {index: (share, means["time_ms"][index]) for index, share in means["inlier_percent"].items()}
        labels = QUANTITIES["inlier_percent"], QUANTITIES["time_ms"]
        comparisons.draw_curves(panels[-1], curves, labels, (False, True))
