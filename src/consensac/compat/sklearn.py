"""A scikit-learn estimator with the interface of its `RANSACRegressor`."""

import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from consensac.engine.options import Keywords
from consensac.errors import InputError, require
from consensac.fit import Fit
from consensac.fitting import find
from consensac.models.linear import MAX_FEATURES, Linear
from consensac.numerics.memory import Array

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, MetaEstimatorMixin, MultiOutputMixin, RegressorMixin, clone  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.linear_model import LinearRegression  # noqa: E402
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data  # noqa: E402


class RANSACRegressor(MetaEstimatorMixin, RegressorMixin, MultiOutputMixin, BaseEstimator):
    """Robust regression by consensac, for pipelines, cross-validation and grid search.

    estimator
        Any regressor. None, or a plain `LinearRegression`, runs compiled, unless `min_samples`,
        `is_data_valid` or `is_model_valid` is given, or y has several columns.
    min_samples
        The rows in a sample, or under 1 their share. None is one more than the features.
    residual_threshold
        The largest absolute error of an inlier. None estimates it from the noise.
    is_data_valid(X, y), is_model_valid(estimator, X, y)
        Predicates on a set of rows before it is fitted, and on the estimator fitted to it.
    max_trials, stop_probability, random_state
        `max_samples`, `confidence` and `seed` of `consensac.find`.

    A fit sets `estimator_`, `inlier_mask_`, `n_trials_`, `residual_threshold_` and `status_`. If the status
    is not "ok" it also warns, with a `ConvergenceWarning` that gives the reason.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        min_samples: float | None = None,
        residual_threshold: float | None = None,
        is_data_valid: Callable[[Array, Array], bool] | None = None,
        is_model_valid: Callable[[Any, Array, Array], bool] | None = None,
        max_trials: int | None = None,
        stop_probability: float = 0.999,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.min_samples = min_samples
        self.residual_threshold = residual_threshold
        self.is_data_valid = is_data_valid
        self.is_model_valid = is_model_valid
        self.max_trials = max_trials
        self.stop_probability = stop_probability
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the estimator to the rows that agree on it."""
        X, y = validate_data(self, X, y, y_numeric=True, multi_output=True)
        template = LinearRegression() if self.estimator is None else self.estimator
        size = self._sample_size(*X.shape)
        keywords = Keywords(
            threshold=self.residual_threshold, max_samples=self.max_trials, confidence=self.stop_probability
        )
        keywords["seed"] = self._seed()
        if self._runs_compiled(template, X, y):
            fit = find(Linear(), X, y, **keywords)
            self.estimator_ = _holding(template, _candidate(fit), y.shape[1:])
        else:
            keywords["max_samples"] = self.max_trials or 200
            fit = find(_Wrapped(self, template, size, keywords["seed"]), X, y, **keywords)
            self.estimator_ = _candidate(fit)
        if not fit:
            warnings.warn(f"the fit is not to be trusted: {fit.reason}", ConvergenceWarning, stacklevel=2)
        self.inlier_mask_, self.residual_threshold_ = fit.residuals <= fit.threshold, fit.threshold
        self.n_trials_, self.status_ = fit.samples, fit.status
        return self

    def predict(self, X: Any) -> Array:
        """The fitted estimator's predictions."""
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False))

    def _sample_size(self, rows: int, features: int) -> int:
        wanted = features + 1 if self.min_samples is None else self.min_samples
        if not (isinstance(wanted, numbers.Real) and wanted > 0 and (wanted < 1 or wanted % 1 == 0)):
            raise InputError(f"min_samples must be a positive integer or a share under 1, not {wanted!r}")
        if (size := math.ceil(wanted * rows if wanted < 1 else wanted)) > rows:
            raise InputError(f"a sample needs {size} rows, but n_samples = {rows}")
        return size

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _runs_compiled(self, template: Any, X: Array, y: Array) -> bool:
        plain = type(template) is LinearRegression and template.fit_intercept and not template.positive
        unhooked = self.min_samples is None and self.is_data_valid is None and self.is_model_valid is None
        return plain and unhooked and y.size == len(y) and X.shape[1] <= MAX_FEATURES


class _Wrapped:
    """Any scikit-learn regressor, as a model of the user's own."""

    def __init__(self, owner: RANSACRegressor, template: Any, sample_size: int, seed: Any) -> None:
        self.sample_size, self._template = sample_size, clone(template)
        self._data_valid, self._model_valid = owner.is_data_valid, owner.is_model_valid
        if template.get_params(deep=False).get("random_state", 0) is None:
            self._template.set_params(random_state=seed % 2**32)

    def fit(self, X: Array, y: Array) -> Any:
        if self._data_valid and not self._data_valid(X, y):
            return None
        fitted = clone(self._template).fit(X, y)
        return None if self._model_valid and not self._model_valid(fitted, X, y) else fitted

    def residuals(self, fitted: Any, X: Array, y: Array) -> Array:
        return abs(fitted.predict(X).reshape(y.shape) - y).reshape(len(y), -1).sum(axis=1)


def _candidate(fit: Fit[Any]) -> Any:
    if fit.candidate is None:
        raise InputError(f"no model could be fitted: {fit.reason}")
    return fit.candidate


def _holding(template: LinearRegression, model: Any, targets: tuple[int, ...]) -> LinearRegression:
    estimator = clone(template)
    estimator.coef_, estimator.n_features_in_ = model.coef.reshape(*targets, -1), len(model.coef)
    estimator.intercept_ = np.full(targets, model.intercept)[()]
    return estimator
