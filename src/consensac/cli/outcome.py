"""What one file gave, as JSON, as a summary for people, and as values for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.engine.reasons import PLAIN_REASONS
from consensac.io.results import fit_record, plain


@dataclass(frozen=True)
class Outcome:
    """One fit, or the instances that `find_multiple` found."""

    fits: list[Any]
    labels: np.ndarray
    """0 for an outlier and k for an inlier of the k-th fit."""
    reason: str
    multiple: bool = False
    missing: int = 0
    """Rows that hold no measurement. Their label is 0, but they count for nothing."""

    @classmethod
    def of_fit(cls, fit: Any) -> "Outcome":
        return cls([fit], fit.inliers.astype(np.int32), fit.reason)

    @classmethod
    def of_instances(cls, instances: Any) -> "Outcome":
        return cls(list(instances.fits), instances.labels.astype(np.int32), instances.reason, multiple=True)

    def __bool__(self) -> bool:
        return any(self.fits)

    def residuals(self) -> np.ndarray:
        """Each row's residual under its own fit; an outlier's under the nearest."""
        residuals = np.full(len(self.labels), np.inf)
        for label, fit in enumerate(self.fits, 1):
            np.minimum(residuals, fit.residuals, out=residuals, where=self.labels == 0)
            np.copyto(residuals, fit.residuals, where=self.labels == label)
        return residuals

    def record(self) -> dict[str, Any]:
        """The fields of the JSON result."""
        if not self.multiple:
            return fit_record(self.fits[0])
        counts = np.bincount(self.labels, minlength=len(self.fits) + 1)
        return {
            "status": "ok" if self else "no_model",
            "reason": self.reason,
            "rows": len(self.labels),
            "inliers": int(counts[1:].sum()),
            "fits": [
                {
                    "label": label,
                    "status": fit.status,
                    "reason": fit.reason,
                    "model": fit.model,
                    "inliers": int(counts[label]),
                    "threshold": fit.threshold,
                }
                for label, fit in enumerate(self.fits, 1)
            ],
        }

    def headline(self, kind: str) -> str:
        """The result in one line."""
        record = self.record()
        if not self:
            return f"{kind}: {record['status'].replace('_', ' ')}: {record['reason']}"
        measured = record["rows"] - self.missing
        support = f"{record['inliers']:,} inliers of {measured:,} ({record['inliers'] / measured:.1%})"
        if self.multiple:
            return f"{kind}: {len(self.fits)} found, {support}"
        return f"{kind}: {support}, threshold {record['threshold']:.3g}"

    def details(self) -> list[str]:
        """The models' numbers, and the work that they took."""
        if not self:
            return []
        record = self.record()
        if not self.multiple:
            work = f"{record['samples']:,} samples, confidence {record['confidence']:.4f}"
            return [*_model_lines(record["model"]), *_note_lines(self.fits[0]), labelled("search", work)]
        lines = []
        for fit, whole in zip(record["fits"], self.fits, strict=True):
            lines.append(f"{fit['label']}: {fit['inliers']:,} inliers, threshold {fit['threshold']:.3g}")
            lines += [labelled("status", fit["status"])] if fit["model"] is None else _model_lines(fit["model"])
            lines += _note_lines(whole)
        return [*lines, labelled("ended", self.reason)]


def summary(outcome: Outcome, kind: str, columns: list[str]) -> str:
    """All that the command prints for one file."""
    return "\n".join([outcome.headline(kind), *outcome.details(), *input_lines(columns, outcome.missing)])


def input_lines(columns: list[str], missing: int) -> list[str]:
    """What was read."""
    lines = [labelled("missing", f"{missing:,} of the rows, which are not counted")] if missing else []
    return [*lines, labelled("columns", ", ".join(columns))]


def labelled(label: str, text: str) -> str:
    """A line of detail below a headline."""
    return f"  {label:11}{text}"


def _note_lines(fit: Any) -> list[str]:
    """An ok fit's reason, if it says more than that."""
    return [labelled("note", fit.reason)] if fit and fit.reason not in PLAIN_REASONS.values() else []


def _model_lines(model: Any) -> list[str]:
    fields = plain(model)
    lines = []
    for name, value in (fields if isinstance(fields, dict) else {"matrix": fields}).items():
        # Ten digits keep millimetres in map coordinates.
        cells = [[f"{number:.10g}" for number in row] for row in np.atleast_2d(np.array(value, float))]
        width = max(len(cell) for row in cells for cell in row) if len(cells) > 1 else 0
        for index, row in enumerate(cells):
            lines.append(labelled("" if index else name, "  ".join(cell.rjust(width) for cell in row)))
    return lines
