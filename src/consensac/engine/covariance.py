"""The covariance of a fitted model, from the Jacobian that refined it."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset
from consensac.engine.problem import Kind
from consensac.numerics.memory import Array, padded

_PROBE = 1e-6  # the step of central differences, on normalized parameters
_ROWS = 4096  # inliers that show how the noise varies
NUDGE = 0.01  # standard errors: near enough to be linear, and far above the rounding of a map coordinate

Probes = tuple[Any, list[tuple[Any, Any, float]]]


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


def principal_errors(root: Array, scatter: Array | None, squares: float, equations: int, freedom: int) -> Array:
    """As columns, independent steps of one standard error. `root @ root.T` is the inverse of the information.

    White's sandwich counts where it exceeds the plain estimate: where the rows that matter most also fit worst.
    `scatter` is that of the rows' gradients along the columns of `root`. With None, the estimate is the plain one.
    """
    variances, axes = np.linalg.eigh(np.zeros((root.shape[1],) * 2) if scatter is None else scatter)
    variances = np.maximum(variances, squares / equations) * equations / max(equations - freedom, 1)
    return root @ axes * np.sqrt(variances)


class Propagation:
    """Carries a model's errors over to whatever is computed from it."""

    def covariance(self) -> Array:
        raise NotImplementedError

    def probes(self) -> Probes:
        """The model; and for each independent error, the models to either side, and how many standard errors off."""
        raise NotImplementedError

    def standard_errors(self, quantity: Callable[[Any], Any]) -> Array:
        model, probes = self.probes()
        value = np.asarray(quantity(model), np.float64)
        variance = np.zeros_like(value)
        for ahead, behind, distance in probes:
            # A sign or an angle that is chosen by convention may jump, but only on one side.
            variance += (np.minimum(abs(quantity(ahead) - value), abs(quantity(behind) - value)) / distance) ** 2
        return np.sqrt(variance)


class Uncertainty(Propagation):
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
        model, reference = self.model, self.model.export(self.parameters, self.frame)

        def coordinates(step: Array) -> Array:
            return model.difference(self._moved(step), reference)

        steps = _PROBE * np.eye(model.formulas.step_size)
        derivative = np.column_stack([coordinates(step) - coordinates(-step) for step in steps]) / (2 * _PROBE)
        errors = derivative @ self._errors()
        return errors @ errors.T

    def probes(self) -> Probes:
        errors = [error for error in self._errors().T if error.any()]
        distances = [_PROBE / float(np.linalg.norm(error)) for error in errors]
        probes = [
            (self._moved(d * error), self._moved(-d * error), d) for error, d in zip(errors, distances, strict=True)
        ]
        return self._moved(np.zeros(self.model.formulas.step_size)), probes

    def _moved(self, step: Array) -> Any:
        moved = np.empty_like(self.parameters)
        callbacks_for(self.model.formulas).move(self.parameters, self.constants, step, moved)
        return self.model.export(moved, self.frame)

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

    def _errors(self) -> Array:
        """In normalized coordinates. A model with `sandwich = False` gets those of plain least squares."""
        (inliers, matrix, total, scatter), model = self._sums, self.model
        equations, (values, vectors) = inliers * model.residual_dimension, np.linalg.eigh(matrix)
        root = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))
        whitened = root.T @ scatter @ root if getattr(model, "sandwich", True) else None
        return principal_errors(root, whitened, total, equations, model.freedom)
