"""What the engine needs to know about a kind of model."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from consensac.engine import normal_equations, operations
from consensac.engine.arrays import as_points
from consensac.engine.callbacks import callbacks_for
from consensac.engine.chi import threshold_from_sigma
from consensac.engine.dataset import Dataset, Frame, Side
from consensac.engine.formulas import Formulas
from consensac.engine.problem import Collapsible, Kind, Problem
from consensac.errors import InputError
from consensac.numerics.memory import Array

COVERAGE = 0.999  # the share of Gaussian inliers that the automatic threshold keeps
# Null radii: where there is no structure, the best model's residuals scatter about this far, over the data's spread.
_CLUTTER = 0.85  # a circle or a sphere through the middle of a box of points comes no closer
UNRELATED = 1.7  # a Gaussian response that the model does not predict is as wide
_MISMATCHED = 1.2  # a wrong match lands anywhere among the points
_EPIPOLAR = 0.4  # but real wrong matches keep to like parts of both images, and one line can run through those
_BLOCK, _BLOCK_RESIDUALS, _BLOCK_STEPS = 2048, 10**7, 10**8  # bound the wait for Ctrl-C and for the time limit

_BLANK = Problem(
    solve=operations.solve, pick=operations.pick, measure=operations.measure, fit=normal_equations.fit,
    measure_finely=operations.measure_finely, refine=operations.refine, minimize=operations.minimize,
    leverages=operations.leverages, apart=operations.apart,
)  # fmt: skip
_KINDS: dict[tuple[type, Formulas], Kind] = {}
_MAKING = threading.Lock()


class Submodel(NamedTuple):
    """A simpler model, in the same frame, whose inliers do not determine the full one."""

    model: Model
    free: int  # rows off the submodel that the full model can always fit as well
    reason: str
    # A model of which all contain the submodel. Its constants are the full model's, and the submodel's parameters.
    completion: Model | None = None
    # A routine from the problem to the submodel's constants, and its residual over the full model's for one error.
    constants: Any = None


class Model:
    """A kind of model that runs compiled. Subclasses set the attributes and write `export`.

    The engine reads the attributes once for each class and `formulas`. What varies between calls goes in the
    dataset's constants.

    Three optional routines of `(problem, parameters, threshold)` tell the engine what else could explain the inliers:

    orient -> None
        Changes the parameters in place: of the models with these very residuals, to the one that the inliers call for.
    rivals -> Table
        Other models that may explain the inliers too, and that refinement would not reach. Rough ones will do.
    degeneracy -> float
        Zero, unless the inliers do not determine the model for a cause that no submodel stands for.
        `degenerate` words that cause, and may format the number.
    """

    name: str
    formulas: Formulas
    sides: tuple[Side, ...]
    sample_size: int
    freedom: int
    residual_dimension: int
    max_samples = 100_000  # the budget where the caller gives none

    ambiguity = ""  # what makes two models tie, to end the sentence that says so
    intercept: int | None = None  # in regression, the parameter that shifts every residual one for one

    measured_side: ClassVar[int] = -1  # the residual is in this side's units
    shared_scale: ClassVar[bool] = False  # all sides must be scaled alike
    matched: ClassVar[bool] = False  # two sides were paired by a matcher: chance is then a wrong pairing
    bounded: ClassVar[bool] = True  # false in regression, where repeats count and a band may be as wide as the data
    local: ClassVar[bool] = False  # neighbouring rows tend to share a model, so samples from neighbourhoods pay

    def load(self, *arrays: Any) -> Dataset:
        """Check the caller's arrays, and copy them into a normalized table."""
        return Dataset(self, self.checked(arrays))

    def checked(self, arrays: tuple[Any, ...]) -> list[Array]:
        if len(arrays) != len(self.sides):
            names = ", ".join(side.name for side in self.sides)
            raise InputError(f"{self.name} takes the arrays ({names}), but {len(arrays)} were given")
        return [as_points(array, side.name, side.width) for array, side in zip(arrays, self.sides, strict=True)]

    def export(self, parameters: Array, frame: Frame) -> Any:
        """The model as the caller gets it, in the caller's units."""
        raise NotImplementedError

    def difference(self, model: Any, reference: Any) -> Array:
        """How far one exported model is from another, in the coordinates of `Fit.covariance`."""
        return np.ravel(model - reference)

    def submodels(self) -> Iterable[Submodel]:
        """What the model can collapse to, beside the flats that its sides' spans rule out."""
        return ()

    def supermodel(self) -> tuple[Model, str] | None:
        """A fuller model of the same rows, and what it means if that one fits them far better."""
        return None

    @property
    def compiled_kind(self) -> Kind:
        return _KINDS.get((type(self), self.formulas)) or _compiled_kind(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def kind_of(model: Model, blank: Problem) -> Kind:
    """With the model's facts, and no formulas or relatives yet."""
    formulas, size, dimension = model.formulas, model.sample_size, model.residual_dimension
    epipolar = model.matched and dimension == 1
    kind = Kind(
        sample_size=size, freedom=model.freedom, dimension=dimension, size=formulas.size, step_size=formulas.step_size,
        max_solutions=formulas.max_solutions, matched=model.matched, epipolar=epipolar, bounded=model.bounded,
        local=model.local, quantile=threshold_from_sigma(1, dimension, COVERAGE) ** 2, blank=blank,
        null_radius=_EPIPOLAR if epipolar else _MISMATCHED if model.matched else _CLUTTER if model.bounded else UNRELATED,
        largest_block=min(_BLOCK, max(_BLOCK_STEPS // size**3, 8)),
        block_residuals=min(_BLOCK_RESIDUALS, _BLOCK_STEPS // size),
    )  # fmt: skip
    kind.model = model
    return kind


def relate(kind: Kind, model: Model, kind_for: Callable[[Model], Kind]) -> None:
    """Give a kind those of the model's submodels and supermodel."""
    for simpler, free, reason, completion, constants in reversed(list(model.submodels())):
        completing = kind_for(completion) if completion else None
        kind.submodel = Collapsible(free, kind=kind_for(simpler), completion=completing, next=kind.submodel)
        kind.submodel.constants, kind.submodel.reason = constants, reason
    if fuller := model.supermodel():
        kind.supermodel = kind_for(fuller[0])


def _compiled_kind(model: Model) -> Kind:
    made: dict[tuple[type, Formulas], Kind] = {}  # kinds lead to one another, and no thread may see a half-made one

    def kind_for(model: Model) -> Kind:
        if (key := (type(model), model.formulas)) not in _KINDS and key not in made:
            made[key] = kind_of(model, _BLANK)
            _fill_formulas(made[key], model)
            relate(made[key], model, kind_for)
        return made.get(key) or _KINDS[key]

    with _MAKING:
        kind = kind_for(model)
        _KINDS.update(made)
    return kind


def _fill_formulas(kind: Kind, model: Model) -> None:
    kind.compiled, kind.linear = True, bool(model.formulas.equations)
    for name, callback in vars(callbacks_for(model.formulas)).items():
        setattr(kind, name, callback)
    for name in "orient", "rivals", "degeneracy", "prefers_symmetric":
        setattr(kind, name, getattr(model, name, None))
    kind.linearize_symmetric = callbacks_for(getattr(model, "symmetric", model.formulas)).linearize
