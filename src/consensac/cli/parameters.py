"""A geometric model's parameters by name, as a report lists them."""

import dataclasses
import math
from typing import Any

import numpy as np

from consensac.numerics.so3 import rotation_vector

Parameters = dict[str, float]

TRANSFORMS = ("translation", "rigid", "similarity", "affine")
_AXES = {"semi_axes": ("major", "minor")}
_RADIANS = ("angle", "half_angle")
_INTRINSICS = {"fx": (0, 0), "fy": (1, 1), "cx": (0, 2), "cy": (1, 2), "skew": (0, 1)}


def parameters_of(kind: str, model: Any) -> Parameters:
    """Angles are in degrees, and say so in their names."""
    if kind in TRANSFORMS:
        return _of_transform(kind, model)
    if kind == "rotation" and isinstance(model, np.ndarray):
        return _of_rotation(model)
    parameters: Parameters = {}
    for name, value in numeric_fields(model).items():
        if name == "R":
            parameters |= _of_rotation(value)
        elif name.startswith("K"):
            parameters |= {f"{entry}{name[1:]}": value[place] for entry, place in _INTRINSICS.items()}
        elif value.ndim == 2:
            parameters |= _of_matrix(name, value)
        elif value.ndim == 1:
            parameters |= _of_vector(name, value)
        else:
            parameters |= {f"{name}_deg": math.degrees(value)} if name in _RADIANS else {name: float(value)}
    return parameters


def numeric_fields(model: Any) -> dict[str, np.ndarray]:
    """A model that is a bare array has the one field `matrix`."""
    if not dataclasses.is_dataclass(model):
        return {"matrix": model}
    fields = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    return {name: np.asarray(value) for name, value in fields.items() if isinstance(value, float | np.ndarray)}


def of_plane(plane: Any, mean: np.ndarray, up: np.ndarray) -> Parameters:
    """The point of the plane nearest to the inliers' `mean`, and its angle with the level."""
    centroid = mean - (mean @ plane.normal + plane.offset) * plane.normal
    slope = math.atan2(np.linalg.norm(np.cross(plane.normal, up)), abs(plane.normal @ up))
    return _of_vector("centroid", centroid) | {"slope_deg": math.degrees(slope)}


def _of_transform(kind: str, matrix: np.ndarray) -> Parameters:
    linear, shift = matrix[:-1, :-1], _of_vector("t", matrix[:-1, -1])
    if kind in ("translation", "affine"):
        return shift if kind == "translation" else _of_matrix("linear", linear) | shift
    scale = float(np.linalg.norm(linear[0]))
    return _of_rotation(linear / scale) | ({"scale": scale} if kind == "similarity" else {}) | shift


def _of_rotation(R: np.ndarray) -> Parameters:
    if len(R) == 2:
        return {"rotation_deg": math.degrees(math.atan2(R[1, 0], R[0, 0]))}
    return {f"{name}_deg": math.degrees(value) for name, value in _of_vector("rotation", rotation_vector(R)).items()}


def _of_vector(name: str, vector: np.ndarray) -> Parameters:
    axes = _AXES.get(name, "xyz" if len(vector) in (2, 3) else range(1, len(vector) + 1))
    return {f"{name}_{axis}": value for axis, value in zip(axes, vector.tolist(), strict=False)}


def _of_matrix(name: str, matrix: np.ndarray) -> Parameters:
    return {f"{name}_{row + 1}{column + 1}": float(value) for (row, column), value in np.ndenumerate(matrix)}
