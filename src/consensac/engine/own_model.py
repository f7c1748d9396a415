"""Users' own models, in plain NumPy, made to look like built-in ones."""

from __future__ import annotations

import math
import numbers
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, Submodel
from consensac.errors import InputError
from consensac.numerics.memory import Array

_PILOT_FITS, _PILOT_ROWS = 3, 200


class OwnModel(Protocol):
    """What `find` needs of your own model. It gets the arrays that you gave, cut to some of their rows.

    Optional members:

    solutions(*sample) -> models
        For a minimal solver with several answers. `fit` then sees only larger sets.
    fit_batch(*samples) -> models, and residuals_batch(models, *arrays) -> (models, rows)
        The fast form: arrays and models have one more axis in front. NaN marks a sample with no model.
    submodels
        Simpler models of your own, of the same arrays. Inliers that one of them explains are degenerate.
    freedom
        The number of parameters, where a sample has more rows than they need.
    residual_dimension, max_samples
        How many independent errors make up a residual (1), and the default budget (10,000).
    """

    sample_size: int

    def fit(self, *arrays: Any) -> Any:
        """The least-squares model of `sample_size` rows or more; None if they determine none."""

    def residuals(self, model: Any, *arrays: Any) -> Any:
        """One distance for each row."""


class Adapter(Model):
    """The one parameter of a model is its place in `models`, a list of the user's own objects."""

    formulas = Formulas(None, None, None, None, columns=0, size=1, step_size=0)
    nature = Nature.OTHER

    def __init__(self, own: Any) -> None:
        if isinstance(own, type):
            raise InputError(f"model must be an instance: write {own.__name__}(...), not the bare class")
        if missing := [name for name in ("sample_size", "fit", "residuals") if not hasattr(own, name)]:
            raise InputError(
                f"model must be one of consensac.models or your own, but {own!r} lacks {', '.join(missing)}"
            )
        if hasattr(own, "fit_batch") != hasattr(own, "residuals_batch"):
            raise InputError("model needs both fit_batch and residuals_batch, or neither")
        self.own, self.name, self.batched = own, type(own).__name__, hasattr(own, "fit_batch")
        self.models: list[Any] = []
        self.sample_size = _count(own, "sample_size", 0)
        self.residual_dimension = _count(own, "residual_dimension", 1)
        self.max_samples = _count(own, "max_samples", 10_000)
        self.freedom = _count(own, "freedom", self.sample_size * self.residual_dimension)
        if hasattr(own, "solutions"):
            self.formulas = replace(self.formulas, max_solutions=4)

    def load(self, *arrays: Any) -> Dataset:
        given = [as_numbers(array, f"array {index + 1}").astype(np.float64) for index, array in enumerate(arrays)]
        if not given or not all(array.ndim and math.prod(array.shape[1:]) for array in given):
            raise InputError(f"{self.name} needs arrays with a row for each observation")
        bound = Adapter(self.own)
        bound.sides = tuple(Side(f"array {i + 1}", math.prod(array.shape[1:])) for i, array in enumerate(given))
        return OwnDataset(bound, given)

    def export(self, parameters: Array, frame: Frame) -> Any:
        return self.models[int(parameters[0])]

    def restore(self, model: Any, frame: Frame) -> Array:
        self.models.append(model)
        return np.array([len(self.models) - 1.0])

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        simpler = [Adapter(own) for own in getattr(self.own, "submodels", ())]
        reason = f"explains the inliers, which does not determine the {self.name}"
        free = [max(self.sample_size - model.sample_size, 1) for model in simpler]
        return Pitfalls(
            tuple(Submodel(model, rows, f"{model.name} {reason}") for model, rows in zip(simpler, free, strict=True))
        )

    def fit(self, arrays: list[Array]) -> Any:
        try:
            return self.own.fit(*arrays)
        except (np.linalg.LinAlgError, ZeroDivisionError):
            return None

    def solutions(self, sample: list[Array]) -> list[Any]:
        if not hasattr(self.own, "solutions"):
            return [] if (model := self.fit(sample)) is None else [model]
        try:
            return list(self.own.solutions(*sample))
        except (np.linalg.LinAlgError, ZeroDivisionError):
            return []

    def distances(self, model: Any, arrays: list[Array]) -> Array:
        return self._checked(self.own.residuals(model, *arrays), "residuals", (len(arrays[0]),))

    def batch_distances(self, models: Any, arrays: list[Array]) -> Array:
        return self._checked(
            self.own.residuals_batch(models, *arrays), "residuals_batch", (len(models), len(arrays[0]))
        )

    def _checked(self, residuals: Any, name: str, shape: tuple[int, ...]) -> Array:
        residuals = np.asarray(residuals, np.float64)
        if residuals.shape != shape:
            raise InputError(f"{self.name}.{name} must return shape {shape}, not {residuals.shape}")
        return residuals


class OwnDataset(Dataset):
    """Also keeps the arrays as given. The table serves to find repeats and neighbours."""

    model: Adapter

    def __init__(self, model: Adapter, arrays: list[Array]) -> None:
        super().__init__(
            model, [array.reshape(len(array), side.width) for array, side in zip(arrays, model.sides, strict=True)]
        )
        self.arrays = arrays
        self.unit = self.own_unit = self._scrambled_residual() or float(self.frame.scale.max())
        self.spread, self.grid = 1.0, 0.0

    @property
    def finite_rows(self) -> Array:
        return np.flatnonzero(np.isfinite(self.table[0]))

    def _scrambled_residual(self) -> float:
        """The size of residuals where there is no structure, since nothing else tells their unit."""
        rng, size = np.random.default_rng(0), self.model.sample_size
        if self.finite_count <= size:
            return 0.0
        rows = rng.permutation(self.finite_rows)[: max(_PILOT_ROWS, 2 * size)]
        real = [array[rows] for array in self.arrays]
        # One array is scrambled column by column; of several, each keeps its rows whole.
        scrambled = [rng.permuted(real[0], axis=0)] if len(real) == 1 else [rng.permutation(array) for array in real]
        with np.errstate(all="ignore"):
            # The fit to all rows is the fairest, unless a wild row spoils it.
            models = [self.model.fit(scrambled)]
            for start in range(min(_PILOT_FITS, len(rows) - size)):
                models += self.model.solutions([array[start : start + size] for array in real])[:1]
            medians = [np.median(abs(self.model.distances(one, scrambled))) for one in models if one is not None]
        return float(min((median for median in medians if 1e-12 * self.frame.scale.min() < median < np.inf), default=0))


def as_model(model: Model | OwnModel) -> Model:
    return model if isinstance(model, Model) else Adapter(model)


def _count(own: Any, name: str, default: int) -> int:
    value = getattr(own, name, default)
    if not isinstance(value, numbers.Integral) or value < 1:
        raise InputError(f"{type(own).__name__}.{name} must be a positive integer, not {value!r}")
    return int(value)
