"""A model bound to rows: everything that the search can compute."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from consensac.engine import operations, selection
from consensac.engine.callbacks import callbacks_for
from consensac.engine.covariance import information
from consensac.engine.dataset import Dataset, Frame
from consensac.numerics.memory import Array, padded

if TYPE_CHECKING:
    from consensac.engine.model import Formulas, Model

ROWS = 512  # a random so many tell models apart; only the last fit needs them all

Parameters = Any  # an array for a compiled model, and whatever a user's own model makes


class Hypotheses(NamedTuple):
    parameters: Array  # one row each
    origins: Array  # the sample of the block that each came from, in ascending order


class Problem:
    """Some finite rows of a dataset, shuffled, as float64 (`fine`) and float32 (`coarse`) columns.

    Residuals and thresholds are normalized here. A "row" is a position in these tables;
    `places[i]` is the position of `source[:, picks[i]]`. Guided picks come best first, so that `places` ranks the rows.
    """

    accept: Callable[[Any], bool] | None = None  # the caller's constraint on exported models
    compiled = True  # false for a user's own model, which has no formulas
    polishing: Formulas | None = None  # set for the last refinements, in place of the model's formulas
    subsampled = False  # the dataset has many more rows
    weights: Array | None = None  # for sampling

    def __init__(self, model: Model, dataset: Dataset, constants: Array, source: Array, picks: Array, key: int) -> None:
        self.model, self.dataset, self.constants, self.picks = model, dataset, constants, picks
        self.count = count = len(picks)
        shape = len(source), padded(count)
        self.places = np.empty(count, np.int64)
        self.fine, self.coarse = np.empty(shape), np.empty(shape, np.float32)
        self._near = np.empty(shape)  # for the inliers of a refinement
        self.buffer = np.empty(shape[1], np.float32)  # for squared residuals
        selection.shuffle_into(source, picks, key, self.places, self.fine, self.coarse)

    def subset(self, rows: Array, key: int, model: Model | None = None, constants: Array | None = None) -> Self:
        """A problem on some of these rows, perhaps for another model in the same frame."""
        constants = self.constants if constants is None else constants
        return type(self)(model or self.model, self.dataset, constants, self.fine, rows, key)

    def restricted(self, rows: Array, key: int) -> Self:
        """A `subset` that can take this problem's place in a search. Guided rows must come best first."""
        part = self.subset(rows, key)
        inherited = part.input_rows
        part.accept, part.subsampled, part.input_rows = self.accept, self.subsampled, self.input_rows[inherited]
        part.weights = None if self.weights is None else self.weights[inherited]
        return part

    def everything(self) -> Self:
        """A problem on every finite row of the dataset."""
        table = self.dataset.table
        return type(self)(self.model, self.dataset, self.constants, table, np.isfinite(table[0]).nonzero()[0], 0)

    def recast(self, model: Model, constants: Array | None = None) -> Self:
        """The same rows in the same order, for another model in the same frame."""
        other = object.__new__(type(self))
        constants = self.constants if constants is None else constants
        vars(other).update(vars(self), model=model, constants=constants, accept=None, polishing=None)
        return other

    @property
    def largest_block(self) -> int:
        """In samples. It bounds the wait for Ctrl-C and for the time limit."""
        return max(1, min(2048, 10_000_000 // self.count))

    @cached_property
    def input_rows(self) -> Array:
        """For each row, its index in the table that it was picked from."""
        rows = np.empty_like(self.picks)
        rows[self.places] = self.picks
        return rows

    def admits(self, parameters: Parameters) -> bool:
        return self.accept is None or bool(self.accept(self.model.export(parameters, self.dataset.frame)))

    def solve(self, samples: Array) -> Hypotheses:
        """The admissible models that fit each minimal sample exactly."""
        formulas = self.model.formulas
        room = len(samples) * formulas.max_solutions
        parameters, origins = np.empty((room, formulas.size)), np.empty(room, np.int64)
        found = operations.solve(callbacks_for(formulas).solve, self.constants, self.fine, samples, parameters, origins)
        if self.accept is None:
            return Hypotheses(parameters[:found], origins[:found])
        kept = [index for index in range(found) if self.admits(parameters[index])]
        return Hypotheses(parameters[kept], origins[kept])

    def pick(self, hypotheses: Hypotheses, index: int) -> Parameters:
        return hypotheses.parameters[index]

    def measurer(self) -> tuple[int, Array]:
        """The address and the constants with which a kernel can `call_measure` the latest hypotheses."""
        return callbacks_for(self.model.formulas).measure, self.constants

    def measure(self, parameters: Parameters, threshold: float) -> tuple[float, int]:
        """The truncated quadratic gain and the inlier count. Squared residuals are left in `buffer`."""
        measure = callbacks_for(self.model.formulas).measure
        return operations.measure(measure, parameters, self.constants, self.coarse, threshold, self.buffer)

    def squares(self, parameters: Parameters) -> Array:
        """Squared residuals in float32, valid until the next computation on this problem."""
        self.measure(parameters, 1.0)
        return self.buffer[: self.count]

    def precise_squares(self, parameters: Parameters, everything: bool = False) -> Array:
        """Squared residuals in float64: of these rows, or of every row of the dataset in input order."""
        rows = self.dataset if everything else self
        return self._measure_fine(parameters, self.dataset.table if everything else self.fine, 0.0)[: rows.count]

    def residuals(self, parameters: Parameters) -> Array:
        """Of every row of the dataset, in the caller's order and units."""
        dataset = self.dataset
        return self._measure_fine(parameters, dataset.table, dataset.unit)[: dataset.count]

    def _measure_fine(self, parameters: Parameters, table: Array, unit: float) -> Array:
        out = np.empty(table.shape[1])
        measure = callbacks_for(self.model.formulas).measure_fine
        operations.measure_fine(measure, parameters, self.constants, table, unit, out)
        return out

    def information(self, parameters: Parameters, threshold: float) -> tuple[Array, float]:
        """The inliers' J'J for a step from the model, and the variance of their noise."""
        formulas, inliers = self.model.formulas, self.measure(parameters, threshold)[1]
        matrix, total = information(
            callbacks_for(formulas), formulas.step_size, parameters, self.constants, self.fine, threshold
        )
        return matrix, total / max(inliers * self.model.residual_dimension - self.model.freedom, 1)

    def leverages(self, parameters: Parameters, threshold: float, fitted: Problem) -> tuple[Array, Array]:
        """Each row's residual, and the variance of its prediction from some rows' inliers, over that of the noise."""
        formulas, work = self.model.formulas, np.empty((3, len(self.buffer)))
        callbacks = callbacks_for(formulas)
        operations.leverages(
            callbacks.measure_fine, callbacks.linearize, callbacks.move, parameters, self.constants, fitted.fine,
            self.fine, threshold, formulas.step_size, work,
        )  # fmt: skip
        return work[0, : self.count], work[1, : self.count] / self.model.residual_dimension

    def apart(self, one: Parameters, other: Parameters, distance: float) -> bool:
        """Whether two models differ by more than this, in radians and in units of the data's spread."""
        if abs(one - other).max() < distance / 4:  # most are one model twice, and need not be exported
            return False
        frame, export = Frame(np.zeros(len(self.fine)), np.ones(len(self.fine))), self.model.export
        with np.errstate(all="ignore"):
            return bool(np.linalg.norm(self.model.difference(export(one, frame), export(other, frame))) > distance)

    def refine(self, parameters: Parameters, stages: Array, threshold: float) -> tuple[Parameters, float, int]:
        """Refit to the inliers, stage after stage, and `measure` the result at the threshold.

        A stage is a row of four: a multiple of the threshold, the loss's softness, the most steps,
        and the most inliers to use.
        """
        formulas = self.model.formulas
        callbacks = callbacks_for(formulas)
        linearize = callbacks_for(self.polishing).linearize if self.polishing else callbacks.linearize
        refined = parameters.copy()
        gain, inliers = operations.refine(
            callbacks.measure, linearize, callbacks.move, refined, self.constants, self.coarse, self.fine,
            self.buffer, self._near, stages, threshold, formulas.step_size, self.model.sample_size,
        )  # fmt: skip
        return refined, gain, inliers

    def minimize(
        self, parameters: Parameters, threshold: float, softness: float, steps: int, everything: bool = False
    ) -> Parameters:
        """Minimize the robust loss in float64 alone: over these rows, or over the whole dataset."""
        formulas = self.polishing or self.model.formulas
        callbacks = callbacks_for(formulas)
        table, moved = self.dataset.table if everything else self.fine, parameters.copy()
        operations.minimize(
            callbacks.linearize, callbacks.move, moved, self.constants, table, table.shape[1],
            threshold, softness, steps, formulas.step_size,
        )  # fmt: skip
        return moved
