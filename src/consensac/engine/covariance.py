"""The covariance of a fitted model, from the Jacobian that refined it."""

from typing import Any, NamedTuple

import numpy as np

from consensac.engine import operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset
from consensac.numerics.memory import Array

_PROBE = 1e-6  # the step of central differences, on normalized parameters


class Uncertainty(NamedTuple):
    """What it takes to compute the covariance later. The dataset is the fit's own copy of the rows."""

    dataset: Dataset
    parameters: Any
    threshold: float

    def covariance(self) -> Array | None:
        """In the coordinates of the model's `difference`. None if the inliers leave no redundancy."""
        dataset, model = self.dataset, self.dataset.model
        variance_and_inverse = step_covariance(dataset, self.parameters, self.threshold)
        if variance_and_inverse is None:
            return None
        reference = model.export(self.parameters, dataset.frame)

        def coordinates(step: Array) -> Array:
            moved = np.empty_like(self.parameters)
            operations.move(callbacks_for(model.formulas).move, self.parameters, dataset.constants, step, moved)
            return model.difference(model.export(moved, dataset.frame), reference)

        steps = _PROBE * np.eye(model.formulas.step_size)
        derivative = np.column_stack([coordinates(step) - coordinates(-step) for step in steps]) / (2 * _PROBE)
        return derivative @ variance_and_inverse @ derivative.T


def step_covariance(dataset: Dataset, parameters: Array, threshold: float) -> Array | None:
    """The covariance of a step from a least-squares fit to the inliers, in normalized coordinates."""
    model, table = dataset.model, dataset.table
    callbacks, size = callbacks_for(model.formulas), model.formulas.step_size
    squares = np.empty(table.shape[1])
    operations.measure_fine(callbacks.measure_fine, parameters, dataset.constants, table, 0.0, squares)
    redundancy = np.count_nonzero(squares <= threshold**2) * model.residual_dimension - model.freedom
    if redundancy <= 0:
        return None
    system = np.zeros((size + 1, size + 1))
    packed = np.empty((size + 1) * (size + 2) // 2)
    operations.linearize(callbacks.linearize, parameters, dataset.constants, table, threshold, packed)
    system[np.tril_indices(size + 1)] = packed
    values, vectors = np.linalg.eigh(system[:size, :size])
    return (vectors / np.maximum(values, 1e-15 * values[-1])) @ vectors.T * (packed[-1] / redundancy)
