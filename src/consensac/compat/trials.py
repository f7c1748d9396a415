"""Any scikit-learn regressor as a model of the user's own, under the rules that `RANSACRegressor` sets for trials."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from consensac.errors import InputError
from consensac.numerics.memory import Array

SKIPS = "no_inliers", "invalid_data", "invalid_model"


@dataclass
class Table:
    """The training data, and how an estimator is fitted to its rows and measured on them."""

    X: Any  # dense, or sparse by rows
    y: Array
    weights: Array | None
    template: Any
    loss: Any

    def fitted(self, rows: Array, y: Array) -> Any:
        weighting = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return clone(self.template).fit(self.X[rows], y, **weighting)

    def distances(self, estimator: Any, rows: Array, y: Array) -> Array:
        """The losses, but the roots of squared ones, since noise is estimated from plain distances."""
        predicted = estimator.predict(self.X[rows]).reshape(y.shape)
        if not callable(self.loss):
            return np.linalg.norm((predicted - y).reshape(len(y), -1), 2 if self.loss == "squared_error" else 1, axis=1)
        losses = np.asarray(self.loss(y, predicted), float)
        if losses.size != len(y):
            raise InputError(f"loss must return one number for each of the {len(y)} rows, not shape {losses.shape}")
        return losses.ravel()


@dataclass
class Hypothesis:
    rows: Array
    estimator: Any = None  # a sample's is fitted only once `is_data_valid` has seen the sample
    valid: bool | None = None


class Trials:
    """The search gets row numbers in place of X, which may be sparse, and beside them y.

    Pass `admits` as its `accept`. Unlike `solutions`, that does not see the fits that gauge the residuals' size.
    """

    def __init__(self, rules: Any, table: Table, rows: Array, sample_size: int, threshold: float | None) -> None:
        self.sample_size, self._rules, self._table, self._rows = sample_size, rules, table, rows
        self.freedom = min(sample_size, table.X.shape[1] + 1)  # `min_samples` may be far more than a fit needs
        self.outcomes: list[str | None] = []  # for each trial, one of `SKIPS` or None
        self._samples: list[Array] = []  # the valid ones
        self._most, self._stopped = 0, False
        # An estimated threshold is known only at the end. Until then, inliers are counted by scikit-learn's default.
        y = table.y[rows]
        self._threshold = float(np.median(abs(y - np.median(y)))) if threshold is None else threshold

    def solutions(self, rows: Array, y: Array) -> list[Hypothesis]:
        return [] if self._stopped else [Hypothesis(rows.astype(int))]

    def fit(self, rows: Array, y: Array) -> Hypothesis:
        rows = rows.astype(int)
        return Hypothesis(rows, self._table.fitted(rows, y))

    def residuals(self, hypothesis: Hypothesis, rows: Array, y: Array) -> Array:
        estimator = hypothesis.estimator
        if estimator is None:
            if self._rules.is_data_valid:  # it may guard the estimator against rows that it cannot fit
                return np.full(len(rows), np.inf)
            estimator = self._table.fitted(hypothesis.rows, self._table.y[hypothesis.rows])
        return self._table.distances(estimator, rows.astype(int), y)

    def admits(self, hypothesis: Hypothesis) -> bool:
        if hypothesis.valid is None:
            hypothesis.valid = self._try(hypothesis) if hypothesis.estimator is None else self._allows_refit(hypothesis)
        return hypothesis.valid

    def _try(self, hypothesis: Hypothesis) -> bool:
        if self._stopped:
            return False
        self.outcomes.append(skip := self._skip(hypothesis))
        if skip is None:
            self._samples.append(hypothesis.rows)
        self._stopped |= len(self.outcomes) - len(self._samples) > self._rules.max_skips
        return skip is None

    def _skip(self, hypothesis: Hypothesis) -> str | None:
        rules, table, rows = self._rules, self._table, hypothesis.rows
        X, y = table.X[rows], table.y[rows]
        if rules.is_data_valid and not rules.is_data_valid(X, y):
            return "invalid_data"
        estimator = hypothesis.estimator = table.fitted(rows, y)
        if rules.is_model_valid and not rules.is_model_valid(estimator, X, y):
            return "invalid_model"
        if rules.stop_n_inliers == rules.stop_score == math.inf and len(self._inliers(estimator, rows)):
            return None
        inliers = self._inliers(estimator, self._rows)
        if len(inliers) >= max(self._most, 1):
            self._most = len(inliers)
            self._stopped = self._most >= rules.stop_n_inliers or (
                rules.stop_score < math.inf and estimator.score(table.X[inliers], table.y[inliers]) >= rules.stop_score
            )
        # With no threshold given, a model is not lost for missing the provisional one.
        return None if len(inliers) or rules.residual_threshold is None else "no_inliers"

    def _inliers(self, estimator: Any, rows: Array) -> Array:
        return rows[self._table.distances(estimator, rows, self._table.y[rows]) <= self._threshold]

    def _allows_refit(self, refit: Hypothesis) -> bool:
        """Refits could drift to a forbidden model, so each is judged too, with the sample closest to its rows."""
        if not self._rules.is_model_valid:
            return True
        sample = self._samples[np.isin(self._samples, refit.rows).sum(axis=1).argmax()]
        return bool(self._rules.is_model_valid(refit.estimator, self._table.X[sample], self._table.y[sample]))
