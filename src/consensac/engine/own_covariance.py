"""The covariance of a model in NumPy whose parameters are a vector, from differences of its residuals."""

from functools import cached_property
from typing import Any

import numpy as np

from consensac.engine.covariance import NUDGE, Probes, Propagation, principal_errors
from consensac.engine.own_model import OwnDataset
from consensac.numerics.differences import jacobian
from consensac.numerics.memory import Array


class OwnUncertainty(Propagation):
    """What it takes to compute the covariance later, from these rows of the dataset."""

    def __init__(self, dataset: OwnDataset, model: Any, rows: Array) -> None:
        self.adapter, self.unit, self.with_vector = dataset.model, dataset.own_unit, dataset.model.with_vector
        self.fitted, self.vector = model, np.array(dataset.model.vector_of(model))
        self.arrays, self.sigma = [array[rows] for array in dataset.arrays], dataset.sigma_of(rows)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle carries the result in place of the rows and of the user's code, which may be a lambda."""
        return {name: getattr(self, name) for name in ("fitted", "vector", "with_vector", "_errors")}

    def covariance(self) -> Array:
        return self._errors @ self._errors.T

    def probes(self) -> Probes:
        sides = [[self._at(self.vector + sign * NUDGE * error) for sign in (1, -1)] for error in self._errors.T]
        return self._at(self.vector), [(ahead, behind, NUDGE) for ahead, behind in sides]

    def _at(self, vector: Array) -> Any:
        return self.with_vector(self.fitted, vector)

    @cached_property
    @np.errstate(all="ignore")
    def _errors(self) -> Array:
        """As columns, independent changes of the parameters by one standard error."""
        adapter, sigma, dimension = self.adapter, self.sigma, self.adapter.residual_dimension
        weights = 1 / sigma if sigma is not None and adapter.weighs else 1.0

        def residuals(vector: Array) -> Array:
            return adapter.distances(self._at(vector), self.arrays) * weights / self.unit

        values, slopes = residuals(self.vector), np.nan_to_num(jacobian(residuals, self.vector), posinf=0, neginf=0)
        lengths = np.linalg.norm(slopes, axis=0)
        lengths[lengths == 0] = np.inf
        # Parameters beyond the freedom, such as the length of a normal, have no error of their own.
        basis, gains, axes = np.linalg.svd(slopes / lengths, full_matrices=False)
        basis, gains, axes = basis[:, : adapter.freedom], gains[: adapter.freedom], axes[: adapter.freedom]
        # A distance shows only one of its residual's dimensions.
        root = axes.T / np.maximum(gains, np.finfo(float).eps) / lengths[:, None] / np.sqrt(dimension)
        gradients = basis * values[:, None] / np.sqrt(dimension)
        scatter = gradients.T @ gradients if adapter.sandwich else None
        return principal_errors(root, scatter, float(values @ values), len(values) * dimension, adapter.freedom)


def own_uncertainty(dataset: OwnDataset, model: Any, inliers: Array, fitted: Array | None) -> OwnUncertainty | None:
    """None where the model is no vector of numbers. If only some rows were `fitted`, the others do not count."""
    if dataset.model.vector_of(model) is None:
        return None
    rows = np.flatnonzero(inliers) if fitted is None else fitted[inliers[fitted]]
    return OwnUncertainty(dataset, model, rows)
