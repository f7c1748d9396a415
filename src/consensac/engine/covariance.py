"""The covariance of a fitted model, from the Jacobian that refined it."""

from typing import Any, NamedTuple

import numpy as np

from consensac.engine import operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset
from consensac.numerics.memory import Array

_PROBE = 1e-6  # the step of central differences, on normalized parameters
_SOFTNESS = 1e-2


class Uncertainty(NamedTuple):
    """What it takes to compute the covariance later. The dataset is the fit's own copy of the rows."""

    dataset: Dataset
    table: Array  # the rows that were fitted
    parameters: Any
    threshold: float

    def covariance(self) -> Array | None:
        """In the coordinates of the model's `difference`. None if the inliers leave no redundancy."""
        dataset, model = self.dataset, self.dataset.model
        of_step = self._of_step()
        if of_step is None:
            return None
        reference = model.export(self.parameters, dataset.frame)

        def coordinates(step: Array) -> Array:
            moved = np.empty_like(self.parameters)
            operations.move(callbacks_for(model.formulas).move, self.parameters, dataset.constants, step, moved)
            return model.difference(model.export(moved, dataset.frame), reference)

        steps = _PROBE * np.eye(model.formulas.step_size)
        derivative = np.column_stack([coordinates(step) - coordinates(-step) for step in steps]) / (2 * _PROBE)
        return derivative @ of_step @ derivative.T

    def _of_step(self) -> Array | None:
        """The covariance of a step from the fit, in normalized coordinates."""
        model = self.dataset.model
        squares = np.empty(self.table.shape[1])
        measure = callbacks_for(model.formulas).measure_fine
        operations.measure_fine(measure, self.parameters, self.dataset.constants, self.table, 0.0, squares)
        equations = np.count_nonzero(squares <= self.threshold**2) * model.residual_dimension
        if equations <= model.freedom:
            return None
        (information, cost), (softened, _) = self._system(0.0), self._system(_SOFTNESS)
        values, vectors = np.linalg.eigh(information)
        root = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        # Softening takes from each row in proportion to its squared residual, which gives White's sandwich.
        # It counts where it exceeds the plain estimate: where the rows that matter most also fit worst.
        scatter = (information - softened) * (self.threshold**2 / (2 * _SOFTNESS * model.residual_dimension))
        variances, axes = np.linalg.eigh(root.T @ scatter @ root)
        variances = np.maximum(variances, cost / equations) * equations / (equations - model.freedom)
        return (root @ axes * variances) @ (root @ axes).T

    def _system(self, softness: float) -> tuple[Array, float]:
        formulas = self.dataset.model.formulas
        size, linearize = formulas.step_size, callbacks_for(formulas).linearize
        lower, packed = np.zeros((size + 1, size + 1)), np.empty((size + 1) * (size + 2) // 2)
        constants = self.dataset.constants
        operations.linearize(linearize, self.parameters, constants, self.table, self.threshold, softness, packed)
        lower[np.tril_indices(size + 1)] = packed
        return (lower + np.tril(lower, -1).T)[:size, :size], packed[-1]
