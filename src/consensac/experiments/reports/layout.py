"""What a report says, whatever its format: sections of tables."""

import math
import os
import platform
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import consensac
from consensac.experiments.comparison import Comparison
from consensac.experiments.pair import Pair
from consensac.experiments.sweeps import SETTINGS
from consensac.experiments.trial import QUANTITIES, Summary, Trial

PROFILE_BARS = 20
SWEPT_QUANTITIES = ("inliers", "inlier_percent", "samples", "time_ms", "error")
LEGEND = (
    "A cell is the mean ± the standard deviation (minimum to maximum). The inlier profile shows how often each row was "
    "an inlier, in falling order; the inlier histogram counts rows from never (left) to always an inlier (right)."
)


class Cell(NamedTuple):
    """A leading value and its details, or a small bar chart with heights from 0 to 1."""

    lead: str = ""
    details: str = ""
    bars: tuple[float, ...] = ()


class Grid(NamedTuple):
    caption: str
    header: list[str]
    rows: list[tuple[str, list[Cell]]]

    def pieces(self, columns: int) -> Iterator["Grid"]:
        """The same table, in pieces of at most so many columns beside the rows' labels."""
        for start in range(0, len(self.header) - 1, columns):
            part = slice(start, start + columns)
            rows = [(label, cells[part]) for label, cells in self.rows]
            yield Grid(self.caption, [self.header[0], *self.header[1:][part]], rows)


class Section(NamedTuple):
    title: str
    facts: str
    grids: list[Grid]
    pair: Pair | None = None


def printable(name: str) -> str:
    """A user's name for something, with control characters and undecodable bytes spelled out."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in name)


def title(comparison: Comparison) -> str:
    return printable(f"{', '.join(comparison.methods)}: {comparison.model}")


def preface(comparison: Comparison) -> list[str]:
    machine = f"{platform.system()} {platform.machine()} with {os.cpu_count()} processors"
    return [
        f"Each method ran on each pair with seeds 0 to {comparison.runs - 1}, at confidence {comparison.confidence:g}. "
        f"Times are those of consensac {consensac.__version__} on {machine}.",
        *map(printable, comparison.notes),
        LEGEND,
    ]


def sections(comparison: Comparison) -> list[Section]:
    """One for each pair, and one for all of them if they are several."""
    parts = [_pair_section(comparison, pair) for pair in comparison.pairs.values()]
    return [*parts, _overview(comparison)] if len(parts) > 1 else parts


def _pair_section(comparison: Comparison, pair: Pair) -> Section:
    trials = [comparison[pair.name, method] for method in comparison.methods]
    hidden = {
        "error": pair.held_out is None,
        "threshold": pair.threshold is not None,
        "ok_percent": all(trial.per_run["ok_percent"].all() for trial in trials),
    }
    rows = [
        (label, [_statistics(trial, quantity) for trial in trials])
        for quantity, label in QUANTITIES.items()
        if not hidden.get(quantity)
    ]
    rows.append(("inlier profile", [Cell(bars=_profile(trial)) for trial in trials]))
    rows.append(("inlier histogram", [Cell(bars=_histogram(trial)) for trial in trials]))
    grids = [Grid("", ["", *map(printable, comparison.methods)], rows)]

    quantities = [quantity for quantity in SWEPT_QUANTITIES if not hidden.get(quantity)]
    for setting in comparison.swept:
        header = [SETTINGS[setting].label.partition(",")[0], *(QUANTITIES[quantity] for quantity in quantities)]
        for method, swept in comparison.sweep(setting, pair.name).items():
            rows = [(_value(trial), [_mean(trial, quantity) for quantity in quantities]) for trial in swept]
            grids.append(Grid(f"{printable(method)}: means by {SETTINGS[setting].label}", header, rows))
    return Section(printable(pair.name), _facts(pair), grids, pair)


def _facts(pair: Pair) -> str:
    facts = [
        f"{len(pair.kept_rows)} rows" + (f" with a ratio under {pair.max_ratio:g}" if pair.max_ratio else ""),
        f"threshold {number(pair.threshold)}" if pair.threshold else "threshold estimated in each run",
    ]
    return ", ".join(facts if pair.held_out is None else [*facts, f"{len(pair.held_out[0])} held out"])


def _overview(comparison: Comparison) -> Section:
    """A pair counts towards a quantity only where every method has a value, so that the columns compare."""
    rows = []
    for quantity, label in QUANTITIES.items():
        means = np.array(
            [
                [comparison[pair, name].summary(quantity).mean for name in comparison.methods]
                for pair in comparison.pairs
            ]
        )
        complete = means[np.isfinite(means).all(axis=1)]
        if len(complete) and quantity != "threshold":
            details = "" if len(complete) == len(means) else f"on {len(complete)} of {len(means)} pairs"
            rows.append((label, [Cell(number(mean), details) for mean in complete.mean(axis=0)]))
    grid = Grid("", ["", *map(printable, comparison.methods)], rows)
    return Section("All pairs", f"the mean of {len(comparison.pairs)} pairs' means", [grid])


def number(value: float, like: float | None = None) -> str:
    """With three significant digits, or as many decimals as `like` gets; from 100 to 1000 with one decimal."""
    size = abs(value if like is None else like)
    if not math.isfinite(value):
        return "none"
    if abs(value) >= 1e7 or 0 < size < 1e-4:
        return f"{value:.2e}"
    decimals = 0 if size >= 1000 else max(1, 2 - math.floor(math.log10(size or 10)))
    return f"{value:.{decimals}f}"


def _statistics(trial: Trial, quantity: str) -> Cell:
    summary = trial.summary(quantity)
    if not summary.runs or quantity == "ok_percent":
        return Cell(number(summary.mean))
    counted = quantity in ("inliers", "samples", "local_optimizations")
    least, most = (f"{end:.0f}" if counted else number(end) for end in (summary.minimum, summary.maximum))
    details = f"± {number(summary.deviation, summary.mean)} ({least} to {most}) {_shortfall(trial, summary)}"
    return Cell(number(summary.mean), details.strip())


def _mean(trial: Trial, quantity: str) -> Cell:
    summary = trial.summary(quantity)
    return Cell(number(summary.mean), _shortfall(trial, summary))


def _shortfall(trial: Trial, summary: Summary) -> str:
    runs = len(trial.per_run["inliers"])
    return f"in {summary.runs} of {runs} runs" if 0 < summary.runs < runs else ""


def _value(trial: Trial) -> str:
    return "none" if trial.value == math.inf else f"{trial.value:g}"


def _profile(trial: Trial) -> tuple[float, ...]:
    """The mean of each equal stretch of the profile."""
    profile = trial.stability_profile
    area = np.interp(
        np.linspace(0, len(profile), PROFILE_BARS + 1), range(len(profile) + 1), np.r_[0, profile.cumsum()]
    )
    return tuple((np.diff(area) * PROFILE_BARS / max(len(profile), 1)).round(6).tolist())


def _histogram(trial: Trial) -> tuple[float, ...]:
    counts = trial.stability_histogram
    return tuple((counts / max(counts.max(), 1)).tolist())
