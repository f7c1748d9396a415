"""The model protocol: what the engine needs to know about a kind of model that runs compiled."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.errors import InputError
from consensac.numerics.memory import Array


class Submodel(NamedTuple):
    """A simpler model, in the same frame, whose inliers do not determine the full one.

    free
        How many rows off the submodel the full model can always fit as well.
    reason
        What it means if the submodel explains the inliers.
    completion
        A kind of model that always contains the submodel. Its constants are the full model's, and then the
        submodel's parameters.
    constants
        A routine from the problem to the submodel's constants, and to its residual over the full model's.
    """

    model: Model
    free: int
    reason: str
    completion: Model | None = None
    constants: Any = None


class Pitfalls(NamedTuple):
    """What else could explain a model's inliers. The routines take `(problem, parameters, threshold)`.

    submodels
        What the model can collapse to, beside the flats that its sides' spans rule out.
    supermodel
        A fuller model of the same rows, and what it means if that one fits them far better.
    orient -> None
        Changes the parameters in place: of the models with these very residuals, to the one that the inliers call for.
    rivals -> Table
        Other models that may explain the inliers too, and that refinement would not reach. Rough ones will do.
    ambiguity
        What makes two models tie, to end the sentence that says so.
    degeneracy -> float
        Zero, unless the inliers do not determine the model for a cause that no submodel stands for.
    degenerate
        That cause in words, which may format the number.
    """

    submodels: tuple[Submodel, ...] = ()
    supermodel: tuple[Model, str] | None = None
    orient: Any = None
    rivals: Any = None
    ambiguity: str = ""
    degeneracy: Any = None
    degenerate: str = ""


class Model:
    """A kind of model that runs compiled. A subclass sets the attributes and writes `export`.

    The engine reads the attributes once for each class and `formulas`. What varies between calls goes in the
    constants of the `Dataset` that `load` returns.

    name
        For messages.
    sides
        The arrays that it is fitted to.
    nature
        What the rows are, which says what chance alone would make of them.
    formulas
        Its mathematics.
    sample_size, freedom, residual_dimension
        The rows that determine it, its number of free parameters, and the independent errors in one residual.
    max_samples
        The budget where the caller gives none.
    pitfalls
        What else could explain its inliers.
    """

    name: str
    sides: tuple[Side, ...]
    nature: Nature
    formulas: Formulas
    sample_size: int
    freedom: int
    residual_dimension: int
    max_samples = 100_000
    pitfalls = Pitfalls()

    def load(self, *arrays: Any) -> Dataset:
        """Check the caller's arrays, and copy them into a normalized table."""
        return Dataset(self, checked(self, arrays))

    def export(self, parameters: Array, frame: Frame) -> Any:
        """The model as the caller gets it, in the caller's units."""
        raise NotImplementedError

    def restore(self, model: Any, frame: Frame) -> Array:
        """The parameters of an exported model, for `initial`."""
        raise InputError(f"the {self.name} takes no initial model, since {type(self).__name__} has no restore")

    def difference(self, model: Any, reference: Any) -> Array:
        """How far one exported model is from another, in the coordinates of `Fit.covariance`."""
        return np.ravel(model - reference)

    def caveat(self, model: Any) -> str:
        """What the caller should know of an exported model that is ok, to end `Fit.reason`."""
        return ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def checked(model: Model, arrays: tuple[Any, ...]) -> list[Array]:
    """One array of the right width for each side."""
    if len(arrays) != len(model.sides):
        names = ", ".join(side.name for side in model.sides)
        raise InputError(f"{model.name} takes the arrays ({names}), but {len(arrays)} were given")
    return [as_points(array, side.name, side.width) for array, side in zip(arrays, model.sides, strict=True)]
