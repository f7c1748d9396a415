"""The work of `consensac fit`: read each file, fit, write the outputs and report."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from consensac.cli import NO_MODEL, USER_ERRORS, WRONG_CALL, explain
from consensac.cli.options import NAME, given
from consensac.cli.outcome import Outcome, labelled, summary
from consensac.cli.problem import Problem, make_problem
from consensac.cli.request import Request
from consensac.errors import InputError
from consensac.io.reading import STANDARD_INPUT, read_table
from consensac.io.results import to_json
from consensac.io.table import Table
from consensac.io.writing import check_table, write_table
from consensac.plots import check_picture

Outputs = dict[str, Path]
"""The path for each output that was asked for, by the name of its option."""


def fit_files(request: Request) -> int:
    """Carry out the request, and return the exit status."""
    if not request.files and sys.stdin.isatty():
        raise InputError(f"name a file to fit, as in: consensac fit {request.model} data.csv")
    files = request.files or [STANDARD_INPUT]
    wanted = given(inliers=request.inliers, labels=request.labels, plot=request.plot)
    outputs = plan_outputs(wanted, files, filter(None, (request.K, request.K2)))
    if len(files) > 1:
        return _fit_many(request, files, outputs)
    problem, outcome = _fit_one(request, files[0], outputs[0])
    if request.json:
        print(to_json(_record(request, files[0], problem, outcome)))
    else:
        print(summary(outcome, request.model, problem.columns))
        for name, origin in problem.origins.items():
            print(labelled("dates", f"{name} is in days since {origin}"))
    return 0 if outcome else NO_MODEL


def _fit_many(request: Request, files: list[str], outputs: list[Outputs]) -> int:
    from tqdm import tqdm

    from consensac.api.options import Options
    from consensac.api.presets import resolve_method

    resolve_method(Options(**request.shared_keywords).method)  # A wrong option is told once, not for each file.
    status = 0
    for file, its_outputs in zip(tqdm(files, unit="file", disable=None, leave=False), outputs, strict=True):
        try:
            problem, outcome = _fit_one(request, file, its_outputs)
        except USER_ERRORS as error:
            tqdm.write(f"consensac: {explain(error)}", file=sys.stderr)
            record = {"file": file, "kind": request.model, "status": "invalid", "reason": explain(error)}
            status = WRONG_CALL
        else:
            record = _record(request, file, problem, outcome)
            status = max(status, 0 if outcome else NO_MODEL)
        tqdm.write(to_json(record), file=sys.stdout)
        sys.stdout.flush()
    return status


def _fit_one(request: Request, file: str, outputs: Outputs) -> tuple[Problem, Outcome]:
    table = read_table(file, decimal=request.decimal, sheet=request.sheet)
    problem = make_problem(request, table)
    outcome = replace(problem.solve(request.multiple), missing=int(problem.missing.sum()))
    _write(request, table, problem, outcome, outputs)
    return problem, outcome


def _record(request: Request, file: str, problem: Problem, outcome: Outcome) -> dict[str, Any]:
    dates = {"days_since": problem.origins} if problem.origins else {}
    source = {"file": file, "kind": request.model, "columns": problem.columns}
    return {**source, **dates, **outcome.record(), "missing": outcome.missing}


def _write(request: Request, table: Table, problem: Problem, outcome: Outcome, outputs: Outputs) -> None:
    if "inliers" in outputs:
        added = {"residual": outcome.residuals(), "inlier": outcome.labels > 0}
        write_table(outputs["inliers"], table, added | ({"label": outcome.labels} if request.multiple else {}))
    if "labels" in outputs:
        write_table(outputs["labels"], table, {"label": outcome.labels})
    if "plot" in outputs:
        from consensac.plots.fits import Scene, save_fit_picture

        labels = np.where(problem.missing, -1, outcome.labels)
        scene = Scene(request.model, problem.arrays, problem.columns, outcome.fits, labels)
        save_fit_picture(outputs["plot"], scene, f"{Path(table.source).name}\n{outcome.headline(request.model)}")


def plan_outputs(patterns: Outputs, files: list[str], other_inputs: Iterable[str] = ()) -> list[Outputs]:
    """Every file's outputs, checked against each other and against every input before anything is written."""
    # Standard input may be redirected from the very file that an output names.
    inputs = ["/dev/stdin" if file == STANDARD_INPUT else file for file in files]
    inputs += other_inputs
    by_identity = {_identity(path): path for path in inputs} if patterns else {}
    plans, taken = [], set()
    for file in files:
        name = "stdin" if file == STANDARD_INPUT else Path(file).stem
        plan = {option: Path(str(path).replace(NAME, name)) for option, path in patterns.items()}
        for option, path in plan.items():
            same: Iterable[str] = [by_identity[key]] if (key := _identity(path)) in by_identity else []
            (check_picture if option == "plot" else check_table)(path, same)
            if key in taken:
                advice = f"put {NAME} in its name, and give inputs different names" if files[1:] else "rename one"
                raise InputError(f"two outputs would be written to {path}: {advice}")
            taken.add(key)
        plans.append(plan)
    return plans


def _identity(path: str | Path) -> object:
    """Equal for two names of one file."""
    try:
        status = Path(path).stat()
    except OSError:
        return Path(path).resolve()
    return status.st_dev, status.st_ino
