"""What the engine needs to know about a kind of model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Frame
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.numerics.kernel import Kernel
from consensac.numerics.memory import Array

# Null radii.
_CLUTTER = 0.85  # a circle or a sphere through the middle of a box of points comes no closer
UNRELATED = 1.7  # a Gaussian response that the model does not predict is as wide
_MISMATCHED = 1.2  # a wrong match lands anywhere among the points
_EPIPOLAR = 0.4  # but real wrong matches keep to like parts of both images, and one line can run through those


class Side(NamedTuple):
    """One of the arrays that a model is fitted to."""

    name: str
    width: int
    span: int = 0  # the inliers must spread over this many dimensions: 1 is a line, 2 a plane
    normalized: bool = True  # centred and scaled; not so for rays and directions


class Submodel(NamedTuple):
    """A simpler model, in the same frame, whose inliers do not determine the full one."""

    model: Model
    constants: Array
    free: int  # rows off the submodel that the full model can always fit as well
    reason: str
    magnification: float = 1.0  # of its residual, over the full model's, for the same error
    # From the problem's constants and the submodel's parameters: a model, with its constants, that contains it.
    completion: Callable[[Array, Array], tuple[Model, Array]] | None = None


@dataclass(frozen=True, eq=False)
class Formulas:
    """A model's mathematics, as `inline` functions of normalized data.

    Parameters and constants arrive as tuples of numbers. A row is a tuple of lanes, one for each column
    of each side. Make each `Formulas` once, at module level or behind `functools.cache`.

    solve(sample, constants, solutions) -> count
        A `callback`. Reads lanes from `sample[row, column]`, writes `solutions[solution, parameter]`, and
        says how many it wrote. NaN in the first parameter marks a lane that has no such solution.
    residual(parameters, constants, row) -> components
        The residual is the length of this tuple. NaN makes the row an outlier.
    jacobian(parameters, constants, row) -> for each component, its derivatives along a step
    move(parameters, constants, step, moved)
        A `callback` on arrays. Takes the step, and lands on a valid model.
    normals(parameters, constants) -> directions
        Where a step has more entries than the model has freedom: the directions that it must not take.
    equations(parameters, constants, row) -> weight, for each equation its coefficients
        Optional, where the parameters are a unit vector that solves homogeneous linear equations. The weight
        brings a squared algebraic error near the squared residual, and a zero step makes a solution valid.
    reframe(parameters, frame)
        A `callback` that comes with `equations`. Makes a model of `(row - frame[:-1]) / frame[-1]` fit the rows.
    measure, linearize
        A model whose size is known only at run time writes these two `callback`s of `engine.callbacks` itself,
        and has no `residual` or `jacobian`.
    """

    solve: Kernel
    residual: Kernel
    jacobian: Kernel
    move: Kernel
    columns: int
    size: int  # of the parameters
    step_size: int
    normals: Kernel = None
    constant_count: int = 0
    max_solutions: int = 1
    equations: Kernel = None
    reframe: Kernel = None
    measure: Kernel = None
    linearize: Kernel = None


class Model:
    """A kind of model that runs compiled. Subclasses set the attributes and write `export`."""

    name: str
    formulas: Formulas
    sides: tuple[Side, ...]
    sample_size: int
    freedom: int
    residual_dimension: int
    max_samples: int  # the budget where the caller gives none

    ambiguity = ""  # what makes two models tie, to end the sentence that says so
    intercept: int | None = None  # in regression, the parameter that shifts every residual one for one

    measured_side: ClassVar[int] = -1  # the residual is in this side's units
    shared_scale: ClassVar[bool] = False  # all sides must be scaled alike
    matched: ClassVar[bool] = False  # two sides were paired by a matcher: chance is then a wrong pairing
    repeats_count: ClassVar[bool] = False  # a row that is given twice is twice the evidence
    bounded: ClassVar[bool] = True  # a band as wide as the data's spread is no structure; in regression it is
    local: ClassVar[bool] = False  # neighbouring rows tend to share a model, so samples from neighbourhoods pay
    problem_type: ClassVar[type[Problem]] = Problem

    @property
    def epipolar(self) -> bool:
        """A match may lie anywhere along a line."""
        return self.matched and self.residual_dimension == 1

    @property
    def null_radius(self) -> float:
        """Where there is no structure, the best model's residuals scatter about this far, over the data's spread."""
        if not self.matched:
            return _CLUTTER if self.bounded else UNRELATED
        return _EPIPOLAR if self.epipolar else _MISMATCHED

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

    def polishing(self, problem: Problem, threshold: float, parameters: Array, gaussian: bool) -> Formulas:
        """The formulas to minimize last. The rows' squared residuals are in `problem.buffer`."""
        return self.formulas

    def oriented(self, problem: Problem, parameters: Array, threshold: float) -> Array:
        """Of the models that have these very residuals, the one that the inliers call for."""
        return parameters

    def rivals(self, problem: Problem, parameters: Array, threshold: float) -> Iterable[Array]:
        """Other models that may explain the inliers too, and that refinement would not reach. Rough ones will do."""
        return ()

    def submodels(self) -> Iterable[Submodel]:
        """What the model can collapse to, beside the flats that its sides' spans rule out."""
        return ()

    def supermodel(self) -> tuple[Model, str] | None:
        """A fuller model of the same rows, and what it means if that one fits them far better."""
        return None

    def degeneracy(self, problem: Problem, parameters: Array, threshold: float) -> str | None:
        """Why the inliers do not determine this model, for a cause that no submodel stands for."""
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
