"""The covariance of a fitted model, from the Jacobian that refined it."""

from functools import cached_property
from typing import Any

import numpy as np

from consensac.engine import operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset
from consensac.numerics.memory import Array

_PROBE = 1e-6  # the step of central differences, on normalized parameters
_SOFTNESS = 1e-2


class Uncertainty:
    """What it takes to compute the covariance later. `table` is the fit's own copy of the rows."""

    def __init__(self, dataset: Dataset, table: Array, parameters: Array, threshold: float) -> None:
        self.model, self.frame, self.constants = dataset.model, dataset.frame, dataset.constants
        self.table, self.parameters, self.threshold = table, parameters, threshold

    def __getstate__(self) -> dict[str, Any]:
        """A pickle carries the rows' sums in place of the rows."""
        return {name: value for name, value in vars(self).items() if name != "table"} | {"_sums": self._sums}

    def covariance(self) -> Array | None:
        """In the coordinates of the model's `difference`. None if the inliers leave no redundancy."""
        model, of_step = self.model, self._of_step()
        if of_step is None:
            return None
        reference = model.export(self.parameters, self.frame)

        def coordinates(step: Array) -> Array:
            moved = np.empty_like(self.parameters)
            operations.move(callbacks_for(model.formulas).move, self.parameters, self.constants, step, moved)
            return model.difference(model.export(moved, self.frame), reference)

        steps = _PROBE * np.eye(model.formulas.step_size)
        derivative = np.column_stack([coordinates(step) - coordinates(-step) for step in steps]) / (2 * _PROBE)
        return derivative @ of_step @ derivative.T

    @cached_property
    def _sums(self) -> tuple[int, Array]:
        """The number of inliers, and their normal equations: plain, and under a slightly soft loss."""
        callbacks, size = callbacks_for(self.model.formulas), self.model.formulas.step_size
        fitted = self.parameters, self.constants, self.table
        squares, systems = np.empty(self.table.shape[1]), np.empty((2, (size + 1) * (size + 2) // 2))
        operations.measure_fine(callbacks.measure_fine, *fitted, 0.0, squares)
        for softness, system in zip((0.0, _SOFTNESS), systems, strict=True):
            operations.linearize(callbacks.linearize, *fitted, self.threshold, softness, system)
        return int(np.count_nonzero(squares <= self.threshold**2)), systems

    def _of_step(self) -> Array | None:
        """The covariance of a step from the fit, in normalized coordinates."""
        (inliers, systems), model = self._sums, self.model
        equations, size = inliers * model.residual_dimension, model.formulas.step_size
        if equations <= model.freedom:
            return None
        rows, columns = np.tril_indices(size)
        information, softened = matrices = np.empty((2, size, size))
        matrices[:, rows, columns] = matrices[:, columns, rows] = systems[:, : len(rows)]
        values, vectors = np.linalg.eigh(information)
        root = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        # Softening takes from each row in proportion to its squared residual, which gives White's sandwich.
        # It counts where it exceeds the plain estimate: where the rows that matter most also fit worst.
        scatter = (information - softened) * (self.threshold**2 / (2 * _SOFTNESS * model.residual_dimension))
        variances, axes = np.linalg.eigh(root.T @ scatter @ root)
        variances = np.maximum(variances, systems[0, -1] / equations) * equations / (equations - model.freedom)
        return (root @ axes * variances) @ (root @ axes).T
