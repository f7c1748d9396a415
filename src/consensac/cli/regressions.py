"""A regression as the command states it: its formula, and its parameters by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.io.table import distinct
from consensac.models.regression.named_curves import NAMED_CURVES


@dataclass(frozen=True)
class Regression:
    """`evaluate(parameters, X)` is the formula, and `parameters(model)` has a number for each name."""

    formula: str
    names: tuple[str, ...]
    parameters: Callable[[Any], np.ndarray]
    evaluate: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def predict(self, model: Any, X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # Such a row is an outlier.
            return model(X[:, 0]) if callable(model) else self.evaluate(self.parameters(model), X)


def regression_of(kind: str, columns: list[str], degree: int | None) -> Regression | None:
    """None if this kind of model is no regression."""
    *predictors, y = columns
    if kind == "linear":
        slopes = distinct(f"slope of {name}" for name in predictors) if predictors[1:] else ("slope",)
        return Regression(
            f"{y} = intercept + {' + '.join(f'slope * {name}' for name in predictors)}",
            ("intercept", *slopes),
            lambda model: np.append(model.intercept, model.coef),
            lambda parameters, X: parameters[0] + X @ parameters[1:],
        )
    if degree is not None:
        powers = ["", " * x", *(f" * x^{power}" for power in range(2, degree + 1))][: degree + 1]
        names = tuple(f"c{power}" for power in range(degree + 1))
        return Regression(
            f"{y} = {' + '.join(map(str.__add__, names, powers))}{_where_x_is(predictors[0])}",
            names,
            lambda model: model.coef,
            lambda parameters, X: np.polynomial.polynomial.polyval(X[:, 0], parameters),
        )
    if curve := NAMED_CURVES.get(kind):
        return Regression(
            f"{y} = {curve.formula}{_where_x_is(predictors[0])}",
            tuple(curve.parameters),
            lambda model: model.params,
            lambda parameters, X: curve.function(X[:, 0].astype(np.float64), *parameters),
        )
    return None


def _where_x_is(name: str) -> str:
    return "" if name == "x" else f", where x is {name}"
