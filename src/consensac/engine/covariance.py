"""The covariance of a fitted model, from the Jacobian that refined it."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset
from consensac.engine.problem import Kind
from consensac.numerics.memory import Array, padded

_PROBE = 1e-6  # the step of central differences, on normalized parameters
_ROWS = 4096  # inliers that show how the noise varies


def information(kind: Kind, parameters: Array, constants: Array, table: Array, threshold: float) -> tuple[Array, float]:
    """The inliers' J'J, and their sum of squares."""
    system = np.empty((kind.step_size + 1) * (kind.step_size + 2) // 2)
    kind.linearize(parameters, constants, table, table.shape[1], threshold, 0.0, system)
    return system[_unpacking(kind.step_size)], system.item(-1)


@cache
def _unpacking(size: int) -> Array:
    """Where each entry of a symmetric matrix is in its packed lower triangle."""
    low, high = np.sort(np.indices((size, size)), axis=0)
    return high * (high + 1) // 2 + low


class Uncertainty:
    """What it takes to compute the covariance later. `table` is the fit's own copy of the rows."""

    def __init__(self, dataset: Dataset, table: Array, parameters: Array, threshold: float) -> None:
        self.model, self.frame, self.constants = dataset.model, dataset.frame, dataset.constants
        self.table, self.parameters, self.threshold, self.kind = table, parameters, threshold, dataset.kind

    def __getstate__(self) -> dict[str, Any]:
        """A pickle carries the rows' sums in place of the rows."""
        return {name: value for name, value in vars(self).items() if name not in ("table", "kind")} | {
            "_sums": self._sums
        }

    def covariance(self) -> Array:
        """In the coordinates of the model's `difference`."""
        model, of_step = self.model, self._of_step()
        reference = model.export(self.parameters, self.frame)

        def coordinates(step: Array) -> Array:
            moved = np.empty_like(self.parameters)
            callbacks_for(model.formulas).move(self.parameters, self.constants, step, moved)
            return model.difference(model.export(moved, self.frame), reference)

        steps = _PROBE * np.eye(model.formulas.step_size)
        derivative = np.column_stack([coordinates(step) - coordinates(-step) for step in steps]) / (2 * _PROBE)
        return derivative @ of_step @ derivative.T

    @cached_property
    def _sums(self) -> tuple[int, Array, float, Array]:
        """The number of inliers, their information and sum of squares, and the scatter of their gradients."""
        kind, size = self.kind, self.model.formulas.step_size
        moved = np.empty_like(self.parameters)

        def squares(step: Array, table: Array) -> Array:
            out = np.empty(table.shape[1])
            kind.move(self.parameters, self.constants, step, moved)
            kind.measure_fine(moved, self.constants, table, 0, len(out), 1.0, out)
            return out

        inliers = np.flatnonzero(squares(np.zeros(size), self.table) <= self.threshold**2)
        some = inliers[:: len(inliers) // _ROWS + 1]
        table = np.ascontiguousarray(self.table[:, np.resize(some, padded(len(some)))])
        with np.errstate(invalid="ignore"):  # a step may put a row behind a camera
            gradients = np.array([squares(step, table) - squares(-step, table) for step in _PROBE * np.eye(size)])
        gradients = np.nan_to_num(gradients[:, : len(some)] / (4 * _PROBE), posinf=0, neginf=0)
        system = information(kind, self.parameters, self.constants, self.table, self.threshold)
        return len(inliers), *system, gradients @ gradients.T * (len(inliers) / max(len(some), 1))

    def _of_step(self) -> Array:
        """The covariance of a step from the fit, in normalized coordinates."""
        (inliers, matrix, total, scatter), model = self._sums, self.model
        equations, (values, vectors) = inliers * model.residual_dimension, np.linalg.eigh(matrix)
        root = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        # White's sandwich counts where it exceeds the plain estimate: where the rows that matter most also fit worst.
        variances, axes = np.linalg.eigh(root.T @ scatter @ root)
        variances = np.maximum(variances, total / equations) * equations / max(equations - model.freedom, 1)
        return (root @ axes * variances) @ (root @ axes).T
