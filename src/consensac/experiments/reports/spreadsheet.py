"""A comparison's numbers in full, for other programs."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from consensac.experiments.comparison import Comparison
from consensac.experiments.reports.layout import printable
from consensac.experiments.trial import QUANTITIES, STABILITY_BINS, Trial
from consensac.io.output import StrPath, check_output, check_suffix
from consensac.io.table import Columns, Table
from consensac.io.writing import write_table
from consensac.public import public

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".tsv", ".xlsx")


def check_spreadsheet(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output that could not be written. Call it before long work."""
    check_suffix(path, SUFFIXES)
    check_output(path, inputs)


@public
def save_csv(comparison: Comparison, path: StrPath) -> None:
    """Write a row for each pair and method, and for each value of a sweep, as `.csv`, `.tsv` or `.xlsx`.

    Numbers have full precision. In CSV, a name that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    records = [_record(comparison, trial) for trial in comparison.trials]
    _save(comparison, path, {name: np.array([record[name] for record in records]) for name in records[0]})


@public
def save_probabilities(comparison: Comparison, path: StrPath) -> None:
    """Write how often each row, counted from 0, was each method's inlier: the data of the stability plots."""
    trials = [trial for trial in comparison.trials if trial.swept is None]
    counts = [len(trial.rows) for trial in trials]
    columns = {
        "pair": np.repeat(np.array([printable(trial.pair) for trial in trials], object), counts),
        "method": np.repeat(np.array([printable(trial.method) for trial in trials], object), counts),
        "row": np.concatenate([trial.rows for trial in trials]),
        "inlier_probability": np.concatenate([trial.inlier_probability for trial in trials]),
    }
    _save(comparison, path, columns)


def _record(comparison: Comparison, trial: Trial) -> dict[str, Any]:
    record = {
        "pair": printable(trial.pair),
        "method": printable(trial.method),
        "swept": trial.swept or "",
        "value": math.nan if trial.value is None else trial.value,
        "rows": len(trial.rows),
        "runs": comparison.runs,
        "confidence": comparison.confidence,
    }
    for quantity in QUANTITIES:
        record |= {f"{quantity}_{name}": value for name, value in trial.summary(quantity)._asdict().items()}
    step = 100 // STABILITY_BINS
    for index, count in enumerate(trial.stability_histogram):
        record[f"rows_inlier_{step * index}_to_{step * (index + 1)}_percent"] = count
    return record


def _save(comparison: Comparison, path: StrPath, columns: Columns) -> None:
    check_spreadsheet(path, comparison.inputs)
    version = np.full(len(columns["pair"]), FORMAT_VERSION)
    write_table(path, Table.of_columns(str(path), {**columns, "format_version": version}))
