"""All that `consensac fit` says of one file: for people, as JSON, and as a residual for each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from consensac.cli.outcome import Outcome, input_lines, labelled
from consensac.cli.problem import Problem
from consensac.cli.report import Report
from consensac.io.identifiers import identifiers_of
from consensac.io.table import Table

FEW_REJECTED = 20  # rows, which are then named


@dataclass(frozen=True, eq=False)
class Summary:
    table: Table
    problem: Problem
    outcome: Outcome

    @cached_property
    def reports(self) -> list[Report]:
        labels = self.outcome.labels
        return [Report(self.problem, fit, labels == label) for label, fit in enumerate(self.outcome.fits, 1)]

    def residuals(self) -> np.ndarray:
        """Each row's residual under its own fit; an outlier's under the nearest."""
        residuals, outlying = np.full(len(self.outcome.labels), np.inf), self.outcome.labels == 0
        for report in self.reports:
            np.copyto(
                residuals, report.residuals, where=report.own | outlying & (report.fit.residuals < abs(residuals))
            )
        return residuals

    def record(self) -> dict[str, Any]:
        problem, record = self.problem, self.outcome.record()
        for fit, report in zip(record.get("fits", [record]), self.reports, strict=True):
            fit.update(report.record())
        dates = {"days_since": problem.origins} if problem.origins else {}
        sigma = {"sigma_column": problem.sigma_column} if problem.sigma_column else {}
        return {
            "kind": problem.kind,
            "columns": problem.columns,
            **sigma,
            **dates,
            **record,
            "missing": self.outcome.missing,
            "rejected": self._rejected,
        }

    def text(self) -> str:
        problem, outcome = self.problem, self.outcome
        lines = [outcome.headline(problem.kind), *outcome.details([r.lines() if r.fit else [] for r in self.reports])]
        if (rejected := self._rejected) and rejected["rows"]:
            names = [_shown(name) for name in rejected["identifiers"] or rejected["rows"]]
            column = rejected["column"] or f"row{'s' * (len(names) > 1)} of data"
            lines.append(labelled("rejected", f"{column} {', '.join(names)}"))
        lines += input_lines(problem.columns, outcome.missing)
        if problem.sigma_column:
            lines.append(labelled("sigma", f"{problem.sigma_column}; the threshold is in multiples of it"))
        lines += [labelled("dates", f"{name} is in days since {origin}") for name, origin in problem.origins.items()]
        return "\n".join(lines)

    @cached_property
    def _rejected(self) -> dict[str, Any] | None:
        """The outliers, if they are few: their rows, counted from 1, and what the table calls them."""
        rows = np.flatnonzero((self.outcome.labels == 0) & ~self.problem.missing)
        if not self.outcome or len(rows) > FEW_REJECTED:
            return None
        column, identifiers = identifiers_of(self.table, rows, [*self.problem.columns, self.problem.sigma_column or ""])
        return {"rows": (rows + 1).tolist(), "column": column, "identifiers": identifiers}


def _shown(name: object) -> str:
    """In quotes, if it could be taken for two names or act on the terminal."""
    text = str(name)
    return text if text.isprintable() and "," not in text else repr(text)
