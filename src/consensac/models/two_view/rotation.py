"""The rotation of a calibrated camera that only turns, from two matches."""

from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, checked
from consensac.models.cameras.choosing import chosen
from consensac.models.cameras.intrinsics import pinhole_matrix
from consensac.models.cameras.lens import OPTICS, Lens, lens_pair
from consensac.models.cameras.reprojection import reprojection
from consensac.models.cameras.rigid import initial_rotation
from consensac.numerics.algebra import cross
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.memory import Array, head, put
from consensac.numerics.so3 import aligning, axes, mapped, rotation_vector, turned
from consensac.numerics.vectors import plus, unit


@inline
def _bisecting_axes(sample: Array, x: int) -> Vector:
    one = splat(sample[0, 0], 1)
    first, second = unit((sample[0, x], sample[0, x + 1], one)), unit((sample[1, x], sample[1, x + 1], one))
    return axes(plus(first, second), second)


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    put(solutions[0], aligning(_bisecting_axes(sample, 0), _bisecting_axes(sample, 2)))
    return 1


@callback
def move_rotation(R: Array, constants: Array, step: Array, moved: Array) -> None:
    put(moved, turned(head(R, 9), head(step, 3)))


@cache
def _formulas(distorted: bool) -> Formulas:
    error, gradients = reprojection(distorted)

    @inline
    def residual(R: Vector, lens: Vector, row: Vector) -> Vector:
        return error(lens, mapped(R, (row[0], row[1], 1.0)), row[2], row[3])

    @inline
    def jacobian(R: Vector, lens: Vector, row: Vector) -> Vector:
        ray = mapped(R, (row[0], row[1], 1.0))
        of_u, of_v = gradients(lens, ray)
        return cross(ray, of_u), cross(ray, of_v)

    return Formulas(
        _solve, residual, jacobian, move_rotation, columns=4, size=9, step_size=3, constant_count=OPTICS[distorted].size
    )


class RotationModel(Model):
    """What the models of a calibrated camera's rotation share."""

    name = "rotation"
    sample_size, freedom, residual_dimension = 2, 3, 2
    nature = Nature.MATCHES

    def export(self, parameters: Array, frame: Frame) -> Array:
        return parameters.reshape(3, 3).copy()

    def restore(self, model: Any, frame: Frame) -> Array:
        return initial_rotation(model).ravel()

    def difference(self, model: Array, reference: Array) -> Array:
        """The rotation vector of `R R0'`."""
        return rotation_vector(model @ reference.T)


class Rotation(RotationModel):
    """`x2 ~ K2 R K1^-1 x1`. The residual is the transfer distance in image 2, in pixels.

    The arguments are those of `find_rotation`.
    """

    sides = Side("x1", 2, span=1, scale=None), Side("x2", 2, scale=None)

    def __new__(cls, *cameras: Any, **options: Any) -> Any:
        """Other cameras than pinholes have models of their own."""
        return (cls is Rotation and chosen("rotation_model", cameras, options)) or super().__new__(cls)

    def __init__(self, K1: Any, K2: Any = None, distortion: Any = None) -> None:
        self.lenses = lens_pair(pinhole_matrix(K1), pinhole_matrix(K2), distortion)
        self._distorted = self.lenses[1].distorted

    @classmethod
    def between(cls, lenses: tuple[Lens, Lens]) -> "Rotation":
        """For the lenses of another model."""
        model = cls.__new__(cls)
        model.lenses, model._distorted = lenses, lenses[1].distorted
        return model

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self._distorted)

    def load(self, *arrays: Any) -> Dataset:
        (x1, x2), (first, second) = checked(self, arrays), self.lenses
        constants = np.array(second.constants(second.focal, self._distorted))
        return Dataset(self, [first.rays(x1), second.rays(x2)], constants, second.focal)
