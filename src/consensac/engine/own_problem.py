"""A `Problem` whose model is Python code: it is evaluated a block at a time, and kernels look the results up."""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from consensac.engine.callbacks import MEASURE_COARSE
from consensac.engine.problem import Hypotheses, Parameters, Problem
from consensac.numerics.calls import address
from consensac.numerics.kernel import callback, kernel
from consensac.numerics.memory import Array

if TYPE_CHECKING:
    from consensac.engine.own_model import Adapter, OwnDataset

_HALVINGS = 4


class OwnProblem(Problem):
    """Parameters are the user's own objects. A hypothesis's row holds its offset in the table of squares."""

    model: Adapter
    dataset: OwnDataset
    compiled = False

    @cached_property
    def arrays(self) -> list[Array]:
        return [array[self.input_rows] for array in self.dataset.arrays]

    @property
    def largest_block(self) -> int:
        return max(1, min(512 if self.model.batched else 32, 300_000 // self.count))

    def subset(self, rows: Array, key: int, model: Any = None, constants: Array | None = None) -> Self:
        part = super().subset(rows, key)
        part.arrays = [array[part.input_rows] for array in self.arrays]
        return part

    @np.errstate(all="ignore")
    def solve(self, samples: Array) -> Hypotheses:
        model, drawn = self.model, [array[samples] for array in self.arrays]
        if batch := self._fit_batch(drawn):
            origins, self._models = batch
            distances = model.batch_distances(self._models, self.arrays) if len(origins) else np.empty((0, self.count))
        else:
            solved = [(i, found) for i in range(len(samples)) for found in model.solutions([part[i] for part in drawn])]
            solved = [entry for entry in solved if self.admits(entry[1])]
            origins, self._models = np.array([i for i, _ in solved], np.int64), [found for _, found in solved]
            distances = np.reshape([model.distances(found, self.arrays) for found in self._models], (-1, self.count))
        self._table = self._padded_squares(distances)
        return Hypotheses(np.arange(len(origins), dtype=np.float64)[:, None] * len(self.buffer), origins)

    def _fit_batch(self, drawn: list[Array]) -> tuple[Array, Any] | None:
        if not self.model.batched:
            return None
        try:
            models = np.asarray(self.model.own.fit_batch(*drawn))
        except np.linalg.LinAlgError:
            return None  # one singular sample fails a whole NumPy batch
        kept = np.flatnonzero(np.isfinite(models).reshape(len(models), -1).all(axis=1))
        if self.accept:
            kept = kept[np.array([self.admits(model) for model in models[kept]], bool)]
        return kept, models[kept]

    def pick(self, hypotheses: Hypotheses, index: int) -> Parameters:
        return self._models[int(hypotheses.parameters[index, 0]) // len(self.buffer)]

    def measurer(self) -> tuple[int, Array]:
        return _look_up_address(), self._table.ravel()

    @np.errstate(all="ignore")
    def measure(self, parameters: Parameters, threshold: float) -> tuple[float, int]:
        squares = self._padded_squares(self.model.distances(parameters, self.arrays)[None])[0]
        gain, inliers = _tally(squares, threshold, self.buffer)
        return gain, int(inliers)

    @np.errstate(all="ignore")
    def precise_squares(self, parameters: Parameters, everything: bool = False) -> Array:
        distances = self.residuals(parameters) if everything else self.model.distances(parameters, self.arrays)
        return np.fmin((distances / self.dataset.unit) ** 2, np.inf)

    @np.errstate(all="ignore")
    def residuals(self, parameters: Parameters) -> Array:
        dataset = self.dataset
        residuals = np.full(dataset.count, np.inf)
        distances = self.model.distances(parameters, [array[dataset.finite_rows] for array in dataset.arrays])
        residuals[dataset.finite_rows] = np.fmin(abs(distances), np.inf)
        return residuals

    def leverages(self, parameters: Parameters, threshold: float, fitted: Problem) -> tuple[Array, Array]:
        """With no derivatives, from how the residuals vary between fits to random halves of the inliers."""
        assert isinstance(fitted, OwnProblem)
        residuals, theirs = np.sqrt(self.precise_squares(parameters)), fitted.precise_squares(parameters)
        inliers, rng = np.flatnonzero(theirs <= threshold**2), np.random.default_rng(0)
        halves = [half for _ in range(_HALVINGS) for half in np.array_split(rng.permutation(inliers), 2)]
        others = np.sqrt([self.precise_squares(self._refit(parameters, fitted.arrays, half)) for half in halves])
        with np.errstate(all="ignore"):
            variances = np.nan_to_num(((others - residuals) ** 2).mean(axis=0) * len(inliers) / theirs[inliers].sum())
        return residuals, variances / (1 + variances) if fitted is self else variances

    def apart(self, one: Parameters, other: Parameters, distance: float) -> bool:
        """A user's `fit` has one answer for the same rows, so models that share their rows are one."""
        return False

    def refine(self, parameters: Parameters, stages: Array, threshold: float) -> tuple[Parameters, float, int]:
        """The user's `fit` takes no weights, so each stage is one plain least-squares fit."""
        for width, _, _, limit in stages.tolist():
            rows = np.flatnonzero(self.squares(parameters) <= (width * threshold) ** 2)
            parameters = self._refit(parameters, self.arrays, rows[: int(min(limit, len(rows)))])
        return parameters, *self.measure(parameters, threshold)

    def minimize(
        self, parameters: Parameters, threshold: float, softness: float, steps: int, everything: bool = False
    ) -> Parameters:
        rows = np.flatnonzero(self.precise_squares(parameters, everything) <= threshold**2)
        return self._refit(parameters, self.dataset.arrays if everything else self.arrays, rows)

    @np.errstate(all="ignore")
    def _refit(self, parameters: Parameters, arrays: list[Array], rows: Array) -> Parameters:
        refitted = self.model.fit([array[rows] for array in arrays]) if len(rows) > self.model.sample_size else None
        return parameters if refitted is None else refitted

    def _padded_squares(self, distances: Array) -> Array:
        squares = np.empty((len(distances), len(self.buffer)))
        squares[:, self.count :] = np.inf
        np.square(
            np.multiply(distances, 1 / self.dataset.unit, out=squares[:, : self.count]), out=squares[:, : self.count]
        )
        return squares


@kernel(reorders=True)
def _tally(known: Array, threshold: float, squares: Array) -> tuple[float, float]:
    limit, costs, inliers = threshold * threshold, 0.0, 0.0
    for row in range(len(squares)):
        square = known[row]
        squares[row] = square if square < np.inf else np.inf
        costs += square if square <= limit else 0.0
        inliers += 1.0 if square <= limit else 0.0
    return inliers - costs / limit, inliers


@callback
def _look_up(
    offset: Array, known: Array, table: Array, start: int, stop: int, threshold: float, squares: Array
) -> tuple[float, float]:
    return _tally(known[int(offset[0]) + start :], threshold, squares[start:stop])


@cache
def _look_up_address() -> int:
    return address(_look_up, MEASURE_COARSE)
