"""One fit as a measurement: its parameters with their standard errors, and the spread of its residuals."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from consensac.cli.deviations import from_axis, side_of
from consensac.cli.digits import with_error
from consensac.cli.outcome import labelled, matrix_lines
from consensac.cli.parameters import Parameters, numeric_fields, of_plane, parameters_of
from consensac.cli.problem import Problem

_COLLINEAR = 1e-12  # the least eigenvalue of the slopes' correlations that is more than rounding
_BAND = 0.95


@dataclass(frozen=True, eq=False)
class Report:
    """`own` masks the rows that are this fit's inliers."""

    problem: Problem
    fit: Any
    own: np.ndarray

    @cached_property
    def residuals(self) -> np.ndarray:
        """As the fit has them, and signed where the model has two sides."""
        if self._sides is None:
            return self.fit.residuals
        return np.where(self._sides < 0, -self.fit.residuals, self.fit.residuals)

    @cached_property
    def deviations(self) -> np.ndarray | None:
        """Signed, in the residuals' units. A circle in space has no sides, but its roundness is in its radial ones."""
        if self._sides is not None:
            return self.residuals
        if self.problem.kind != "circle" or (circle := self.fit.candidate) is None:
            return None
        return (from_axis(circle.center, circle.normal, self.problem.arrays[0]) - circle.radius) / self.problem.sigma

    @cached_property
    def measured(self) -> dict[str, tuple[float, float]]:
        """Each parameter's value and standard error."""
        values = self._parameters(self.fit.model)
        errors = self.fit.standard_errors(lambda model: list(self._parameters(model).values()))
        measured = dict(zip(values, zip(values.values(), errors.tolist(), strict=True), strict=True))
        # A centroid is uncertain along the normal alone, but its coordinates share their digits.
        centroid = [name for name in measured if self.problem.kind == "plane" and name.startswith("centroid")]
        error = math.hypot(*(measured[name][1] for name in centroid))
        return measured | {name: (values[name], error) for name in centroid}

    def band(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A regression's curve, and half the width of its 95% confidence band."""
        from scipy.special import stdtrit

        assert self.problem.regression
        predict, spare = self.problem.regression.predict, self.own.sum() - len(self.measured)
        errors = self.fit.standard_errors(lambda model: predict(model, X))
        return predict(self.fit.model, X), stdtrit(max(spare, 1), (1 + _BAND) / 2) * errors

    def record(self) -> dict[str, Any]:
        """The fields that it adds to the JSON result."""
        if not self.fit:
            return dict.fromkeys(("parameters", "rms", "peak_to_valley", "largest_residual"))
        parameters = {name: {"value": value, "standard_error": error} for name, (value, error) in self.measured.items()}
        return {"parameters": parameters, **self._spread}

    def lines(self) -> list[str]:
        regression, shown = self.problem.regression, {name: with_error(*pair) for name, pair in self.measured.items()}
        lines = [labelled("model", regression.formula)] if regression else []
        names, values = max(map(len, shown)), max(len(value) for value, _ in shown.values())
        lines += [
            labelled(name.ljust(names), f"{value:>{values}} +/- {error}") for name, (value, error) in shown.items()
        ]
        for name, value in numeric_fields(self.fit.model).items():
            lines += matrix_lines(name, value) if value.ndim == 2 else []  # To be copied, so with all its digits.
        notes = self._cautions([float(value) for value, _ in shown.values()])
        return [*lines, labelled("residuals", self._spread_in_words()), *(labelled("note", note) for note in notes)]

    def _parameters(self, model: Any) -> Parameters:
        if regression := self.problem.regression:
            return dict(zip(regression.names, regression.parameters(model).tolist(), strict=True))
        extra = of_plane(model, self._mean, self.problem.up) if self.problem.kind == "plane" else {}
        return extra | parameters_of(self.problem.kind, model)

    @cached_property
    def _mean(self) -> np.ndarray:
        """Weighted as the fit is, so that the plane passes through it."""
        weights = np.broadcast_to(self.problem.sigma, self.own.shape)[self.own].astype(np.float64) ** -2
        return weights @ self.problem.arrays[0][self.own] / weights.sum()

    @cached_property
    def _sides(self) -> np.ndarray | None:
        problem, model = self.problem, self.fit.candidate
        if model is None:
            return None
        if problem.regression:
            with np.errstate(invalid="ignore"):
                return problem.arrays[1] - problem.regression.predict(model, problem.arrays[0])
        return side_of(problem.kind, model, problem.arrays[0])

    @cached_property
    def _spread(self) -> dict[str, float | None]:
        """In the data's units, whatever `--sigma` says."""
        sigma = np.broadcast_to(self.problem.sigma, self.own.shape)[self.own]
        distances = self.fit.residuals[self.own] * sigma
        return {
            "rms": float(np.sqrt(np.mean(distances**2))),
            "peak_to_valley": None if self.deviations is None else float(np.ptp(self.deviations[self.own] * sigma)),
            "largest_residual": float(distances.max()),
        }

    def _spread_in_words(self) -> str:
        rms, height, largest = self._spread.values()
        if height is None:
            return f"RMS {rms:.3g}, largest {largest:.3g}"
        return f"RMS {rms:.3g}, {'radial ' * (self._sides is None)}peak to valley {height:.3g}"

    def _cautions(self, rounded: list[float]) -> list[str]:
        if not (regression := self.problem.regression):
            return []
        X, cautions = self.problem.arrays[0][self.own], []
        with np.errstate(all="ignore"):
            misses = abs(regression.evaluate(np.array(rounded), X) - regression.predict(self.fit.model, X))
        if not misses.max() <= max(
            self._spread["largest_residual"] or 0, 1e-9 * abs(self.problem.arrays[1][self.own]).max()
        ):
            cautions.append("the errors are strongly correlated: to evaluate the model, take all digits from --json")
        if self.problem.kind == "linear":
            errors = self.fit.standard_errors()[:-1]
            scales = np.where(errors > 0, errors, np.inf)
            if (
                errors.any()
                and np.linalg.eigvalsh(self.fit.covariance[:-1, :-1] / np.outer(scales, scales))[0] < _COLLINEAR
            ):
                cautions.append("some predictors are constant or collinear, so the data do not determine their slopes")
        return cautions
