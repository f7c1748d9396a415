"""A scikit-learn estimator with the interface of its `RANSACRegressor`."""

import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords
from consensac.engine.arrays import as_column
from consensac.errors import InputError, require
from consensac.models.regression.linear import MAX_FEATURES, Linear
from consensac.numerics.memory import Array

require("sklearn", "sklearn")

from scipy.sparse import issparse  # noqa: E402
from sklearn.base import BaseEstimator, MetaEstimatorMixin, MultiOutputMixin, RegressorMixin, clone  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.linear_model import LinearRegression  # noqa: E402
from sklearn.utils import get_tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted, check_random_state, has_fit_parameter, validate_data  # noqa: E402

from consensac.compat.trials import SKIPS, Table, Trials  # noqa: E402

_POWERS = {"absolute_error": 1, "squared_error": 2}  # of a distance
_USUAL_TRIALS, _MOST_TRIALS = 200, 100_000


class RANSACRegressor(MetaEstimatorMixin, RegressorMixin, MultiOutputMixin, BaseEstimator):
    """Robust regression by consensac, for pipelines, cross-validation and grid search.

    estimator
        Any regressor. None, or a plain `LinearRegression`, runs compiled, unless y has several columns, the loss
        is a function, or `min_samples`, a predicate, `max_skips`, `stop_n_inliers` or `stop_score` is given.
    min_samples
        The rows in a sample, or under 1 their share. None is one more than the features.
    residual_threshold
        The largest loss of an inlier. None estimates it from the noise.
    is_data_valid(X, y), is_model_valid(estimator, X, y)
        Predicates on a sample before it is fitted, and on an estimator with its sample.
    max_skips, stop_n_inliers, stop_score
        Stop after more than so many invalid samples, or when the best one has so many inliers, or this score on them.
    loss
        "absolute_error", "squared_error", or a function of the true and the predicted y that gives each row's.
    max_trials, stop_probability, random_state
        `max_samples`, `confidence` and `seed` of `consensac.find`.

    A fit sets `estimator_`, `inlier_mask_`, `n_trials_`, the three `n_skips_*`, `residual_threshold_` and `status_`.
    If the status is not "ok" it also warns, with a `ConvergenceWarning` that gives the reason.

    It differs from scikit-learn's estimator in these ways:

    - `min_samples=None` works for any estimator, and `score` is always R squared.
    - Good models are refitted during the search, so the inliers and `n_trials_` differ for the same seed.
    - Samples are drawn in blocks, so the predicates may get more calls than there are trials. `is_model_valid` also
      judges each refitted model, with the sample closest to its rows.
    - For `max_skips`, a model is skipped only if it has no inlier within a threshold that you gave.
    - With no threshold, `stop_n_inliers` and `stop_score` count inliers within the median absolute deviation of y.
    - Rows of weight zero take no part in the search, and a negative weight is refused. The compiled search uses the
      other weights only in the final fit. No other metadata is routed to the estimator.
    - `residual_threshold=0` and `stop_probability=0` are refused, and `max_trials=np.inf` means 100,000.
    - NaN in X is refused. The compiled search makes a dense copy of a sparse X, of at most 200 columns.
    - Warnings and errors are worded differently.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        min_samples: float | None = None,
        residual_threshold: float | None = None,
        is_data_valid: Callable[[Array, Array], bool] | None = None,
        is_model_valid: Callable[[Any, Array, Array], bool] | None = None,
        max_trials: float | None = None,
        max_skips: float = math.inf,
        stop_n_inliers: float = math.inf,
        stop_score: float = math.inf,
        stop_probability: float = 0.999,
        loss: str | Callable[[Array, Array], Array] = "absolute_error",
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.min_samples = min_samples
        self.residual_threshold = residual_threshold
        self.is_data_valid = is_data_valid
        self.is_model_valid = is_model_valid
        self.max_trials = max_trials
        self.max_skips = max_skips
        self.stop_n_inliers = stop_n_inliers
        self.stop_score = stop_score
        self.stop_probability = stop_probability
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the estimator to the rows that agree on it. Weights go to the estimator; a row of zero has no vote."""
        self._check_parameters()
        X, y = validate_data(self, X, y, accept_sparse="csr", y_numeric=True, multi_output=True)
        seed, power = self._seed(), 1 if callable(self.loss) else _POWERS[self.loss]
        template = self._template(seed)
        table = Table(X, y, _checked_weights(sample_weight, template, len(y)), template, self.loss)
        everything = np.arange(len(y))
        rows = everything if table.weights is None else np.flatnonzero(table.weights)
        size = self._sample_size(len(rows), X.shape[1])
        keywords = Keywords(
            threshold=None if self.residual_threshold is None else self.residual_threshold ** (1 / power),
            max_samples=_MOST_TRIALS if self.max_trials == math.inf else self.max_trials,  # type: ignore[typeddict-item]
            confidence=self.stop_probability,
            seed=seed,
        )
        if self._runs_compiled(table):
            fit = self._fit_compiled(table, rows, keywords)
        else:
            fit = self._fit_by_trials(table, rows, size, keywords)
        if not fit:
            warnings.warn(f"the fit is not to be trusted: {fit.reason}", ConvergenceWarning, stacklevel=2)
        self.inlier_mask_ = np.zeros(len(y), bool)
        self.inlier_mask_[rows] = fit.residuals <= fit.threshold
        if len(idle := np.delete(everything, rows)):
            self.inlier_mask_[idle] = table.distances(self.estimator_, idle, y[idle]) <= fit.threshold
        self.residual_threshold_, self.status_ = self.residual_threshold or fit.threshold**power, fit.status
        return self

    def predict(self, X: Any) -> Array:
        """The fitted estimator's predictions."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict(validate_data(self, X, accept_sparse="csr", reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.estimator is None or get_tags(self.estimator).input_tags.sparse
        return tags

    def _fit_compiled(self, table: Table, rows: Array, keywords: Keywords) -> Fit[Any]:
        X, y = (table.X, table.y) if len(rows) == len(table.y) else (table.X[rows], table.y[rows])
        X = X.toarray() if issparse(X) else X
        fit = find(Linear(), X, y, **keywords)
        self._count(fit.samples, [])
        self.estimator_ = _holding(table.template, _candidate(fit, fit.reason), y.shape[1:])
        if table.weights is not None and (inliers := fit.residuals <= fit.threshold).any():
            self.estimator_.fit(X[inliers], y[inliers], table.weights[rows[inliers]])
        return fit

    def _fit_by_trials(self, table: Table, rows: Array, size: int, keywords: Keywords) -> Fit[Any]:
        trials = Trials(self, table, rows, size, keywords["threshold"])
        keywords["max_samples"], keywords["accept"] = keywords["max_samples"] or _USUAL_TRIALS, trials.admits
        fit = find(trials, rows, table.y[rows], **keywords)
        outcomes = trials.outcomes[: fit.samples]  # samples are tried in blocks, whose end may not have been needed
        skipped = self._count(len(outcomes), outcomes)
        tally = f"{skipped} of {len(outcomes)} samples were skipped, for the reasons that n_skips_* count"
        if skipped > self.max_skips:
            tally = f"the search ended at max_skips: {tally}"
        self.estimator_ = _candidate(fit, tally if skipped else fit.reason).estimator
        if skipped > self.max_skips:
            warnings.warn(tally, ConvergenceWarning, stacklevel=3)
        inliers = rows[fit.residuals <= fit.threshold]
        if len(inliers) >= size and trials.admits(final := trials.fit(inliers, table.y[inliers])):
            self.estimator_ = final.estimator
        return fit

    def _count(self, trials: int, outcomes: list[str | None]) -> int:
        self.n_trials_ = trials
        for skip in SKIPS:
            setattr(self, f"n_skips_{skip}_", outcomes.count(skip))
        return len(outcomes) - outcomes.count(None)

    def _check_parameters(self) -> None:
        if not (callable(self.loss) or (isinstance(self.loss, str) and self.loss in _POWERS)):
            raise InputError(f"loss must be {' or '.join(map(repr, _POWERS))}, or a function, not {self.loss!r}")
        for name, least in ("max_trials", 1), ("max_skips", 0), ("stop_n_inliers", 0), ("stop_score", -math.inf):
            value = getattr(self, name)
            if not (
                float(value) >= least if isinstance(value, numbers.Real) else value is None and name == "max_trials"
            ):
                raise InputError(f"{name} must be a number from {least}, not {value!r}")
        threshold = self.residual_threshold
        if not (threshold is None or (isinstance(threshold, numbers.Real) and 0 < threshold < math.inf)):
            raise InputError(f"residual_threshold must be a finite number above zero, or None, not {threshold!r}")

    def _template(self, seed: int) -> Any:
        template = LinearRegression() if self.estimator is None else clone(self.estimator)
        if template.get_params(deep=False).get("random_state", 0) is None:
            template.set_params(random_state=seed % 2**32)
        return template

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

    def _runs_compiled(self, table: Table) -> bool:
        template = table.template
        plain = type(template) is LinearRegression and template.fit_intercept and not template.positive
        unhooked = self.min_samples is None and self.is_data_valid is None and self.is_model_valid is None
        unlimited = self.max_skips == self.stop_n_inliers == self.stop_score == math.inf
        narrow = table.y.size == len(table.y) and table.X.shape[1] <= MAX_FEATURES
        return plain and unhooked and unlimited and narrow and not callable(self.loss)


def _checked_weights(sample_weight: Any, template: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if not has_fit_parameter(template, "sample_weight"):
        raise InputError(f"{type(template).__name__} does not support sample_weight: its fit has no such argument")
    uniform = isinstance(sample_weight, numbers.Real)
    weights = as_column(np.full(rows, sample_weight) if uniform else sample_weight, "sample_weight", rows)
    if not (weights.min() >= 0 and 0 < weights.max() < math.inf):
        raise InputError("sample_weight must be finite, not negative, and not all zero")
    return weights


def _candidate(fit: Fit[Any], reason: str) -> Any:
    if fit.candidate is None:
        # Programs tell this failure from other ValueErrors by scikit-learn's opening words.
        raise InputError(f"RANSAC could not find a valid consensus set: {reason}")
    return fit.candidate


def _holding(template: LinearRegression, model: Any, targets: tuple[int, ...]) -> LinearRegression:
    estimator = clone(template)
    estimator.coef_, estimator.n_features_in_ = model.coef.reshape(*targets, -1), len(model.coef)
    estimator.intercept_ = np.full(targets, model.intercept)[()]
    return estimator
