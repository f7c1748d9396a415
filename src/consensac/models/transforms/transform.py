"""Translations, rigid motions, similarities and affine maps between two sets of 2D or 3D points."""

import math
from functools import cache
from typing import Any, Literal, get_args

import numpy as np

from consensac.engine.arrays import as_numbers, as_points
from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.model import Model
from consensac.errors import InputError
from consensac.models.projective import denormalizer, initial_matrix, normalizer
from consensac.models.transforms.formulas import transform_formulas
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array
from consensac.numerics.so3 import rotation_vector

Kind = Literal["translation", "rigid", "similarity", "affine"]
KINDS = get_args(Kind)
_NAMES = {"rigid": "rigid motion", "affine": "affine map"}


class Transform(Model):
    """`b = A a + t` as a homogeneous matrix. The residual is the distance in b.

    Rigid motions and similarities never reflect. The points' shape says whether this is in 2D or in 3D.
    """

    residual_dimension = 2
    nature = Nature.MATCHES

    def __init__(self, kind: Kind) -> None:
        if not isinstance(kind, str) or kind not in KINDS:
            raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
        self.kind = kind
        self.name = _NAMES.get(kind, kind)

    def load(self, *arrays: Any) -> Dataset:
        if len(arrays) != 2:
            raise InputError(f"{self.name} takes the arrays (a, b), but {len(arrays)} were given")
        a = as_numbers(arrays[0], "a")
        dimension = a.shape[-1] if a.ndim > 1 else 2
        if dimension not in (2, 3):
            raise InputError(f"a must have shape (N, 2) or (N, 3), not {a.shape}")
        return Dataset(
            _sized(self.kind, dimension), [as_points(a, "a", dimension), as_points(arrays[1], "b", dimension)]
        )

    def difference(self, model: Array, reference: Array) -> Array:
        """For an affine map, the upper rows' entries. Otherwise the turn, the log of scale, and t, where they vary."""
        if self.kind == "affine":
            return np.ravel(model[:-1] - reference[:-1])
        shift = model[:-1, -1] - reference[:-1, -1]
        if self.kind == "translation":
            return shift
        change = model[:-1, :-1] @ np.linalg.inv(reference[:-1, :-1])
        scale = math.hypot(*change[0])
        turn = [math.atan2(change[1, 0], change[0, 0])] if len(shift) == 2 else rotation_vector(change / scale)
        return np.concatenate([turn, [math.log(scale)] if self.kind == "similarity" else [], shift])

    def __repr__(self) -> str:
        return f"Transform({self.kind!r})"


class _Sized(Transform):
    """A transform whose dimension is known."""

    def __init__(self, kind: Kind, dimension: int) -> None:
        super().__init__(kind)
        self.residual_dimension = dimension
        self.sample_size = {"translation": 1, "affine": dimension + 1}.get(kind, dimension)
        # A map that can shrink must not send everything to one point.
        scale: Any = "shared" if kind in ("translation", "rigid") else "own"
        self.sides = Side("a", dimension, self.sample_size - 1, scale), Side("b", dimension, int(scale == "own"), scale)
        entries = dimension * (dimension + 1)
        self.freedom = {"translation": dimension, "affine": entries}.get(kind, entries // 2 + (kind == "similarity"))
        self.formulas = transform_formulas(kind, dimension)

    def __reduce__(self) -> tuple[Any, ...]:
        return _sized, (self.kind, self.residual_dimension)

    def export(self, parameters: Array, frame: Frame) -> Array:
        matrix = np.zeros((self.residual_dimension + 1,) * 2)
        _denormalize(parameters, frame.centre, frame.scale, matrix)
        return matrix

    def restore(self, model: Any, frame: Frame) -> Array:
        """The nearest transform of this kind that takes the centre of the points to the same place."""
        size = self.residual_dimension
        M = normalizer(frame, size, size) @ initial_matrix(model, size + 1, size + 1) @ denormalizer(frame, 0, size)
        linear = np.eye(size) if self.kind == "translation" else M[:-1, :-1]
        if self.kind in ("rigid", "similarity"):
            left, values, right = np.linalg.svd(linear)
            left[:, -1] *= np.sign(np.linalg.det(left @ right))
            linear = left @ right * (values.mean() if self.kind == "similarity" else 1)
        return np.append(linear, M[:-1, -1])


@kernel
def _denormalize(parameters: Array, centre: Array, scale: Array, matrix: Array) -> None:
    size = len(matrix) - 1
    for i in range(size):
        matrix[i, size] = centre[size + i] + scale[size] * parameters[size * size + i]
        for j in range(size):
            matrix[i, j] = parameters[size * i + j] * (scale[size] / scale[0])
            matrix[i, size] -= matrix[i, j] * centre[j]
    matrix[size, size] = 1


@cache
def _sized(kind: Kind, dimension: int) -> _Sized:
    return _Sized(kind, dimension)
