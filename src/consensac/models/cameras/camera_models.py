"""COLMAP's camera models, each as a camera matrix, an ideal projection and a distortion."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consensac.errors import InputError
from consensac.models.cameras.distortion import Distortion
from consensac.models.cameras.projections import DIVISION, EQUIRECTANGULAR, FIELD_OF_VIEW, UNIFIED
from consensac.numerics.memory import Array

# By COLMAP's order of models and of parameters. The k, p and s are OpenCV's; the c are a fisheye's polynomial.
PARAMETERS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy c1 c2 c3 c4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": "fx fy cx cy omega",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy c1",
    "RADIAL_FISHEYE": "f cx cy c1 c2",
    "THIN_PRISM_FISHEYE": "fx fy cx cy c1 c2 p1 p2 c3 c4 s1 s3",
    "RAD_TAN_THIN_PRISM_FISHEYE": "fx fy cx cy c1 c2 c3 c4 c5 c6 p2 p1 s1 s2 s3 s4",
    "SIMPLE_DIVISION": "f cx cy k",
    "DIVISION": "fx fy cx cy k",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "fx fy cx cy",
    "EUCM": "fx fy cx cy alpha beta",
    "EQUIRECTANGULAR": "width height",
}
_OPENCV = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4"
_POLYNOMIAL = "c1", "c2", "c3", "c4", "c5", "c6"


class Stages(NamedTuple):
    """What a ray passes through, last stage first."""

    K: Array
    distortion: Distortion | None
    projection: tuple[int, float, float]  # its kind, and its a and b


def stages_of(model: str, params: Sequence[float]) -> Stages:
    names = PARAMETERS[model].split()
    if len(params) != len(names):
        raise InputError(f"{model} takes the {len(names)} params ({', '.join(names)}), but {len(params)} were given")
    named = dict(zip(names, params, strict=True))
    for name in names:
        if name in ("f", "fx", "fy", "beta", "width", "height") and not named[name] > 0:
            raise InputError(f"{model}'s {name} must be above zero, not {named[name]:g}")
    opencv, polynomial = ([named.get(name, 0.0) for name in group] for group in (_OPENCV, _POLYNOMIAL))
    distorted = any(opencv) or any(polynomial)
    distortion = Distortion(opencv, polynomial, model == "RAD_TAN_THIN_PRISM_FISHEYE") if distorted else None
    return Stages(_matrix(named), distortion, _projection(model, named))


def _matrix(named: dict[str, float]) -> Array:
    if "width" in named:  # a whole turn of longitude, and half a turn of latitude
        cx, cy = named["width"] / 2, named["height"] / 2
        return np.array([[cx / math.pi, 0, cx], [0, 2 * cy / math.pi, cy], [0, 0, 1]])
    fx, fy = (named["f"], named["f"]) if "f" in named else (named["fx"], named["fy"])
    return np.array([[fx, 0, named["cx"]], [0, fy, named["cy"]], [0, 0, 1]])


def _projection(model: str, named: dict[str, float]) -> tuple[int, float, float]:
    if model == "EQUIRECTANGULAR":
        return EQUIRECTANGULAR, 0.0, 0.0
    if model == "EUCM":
        if not 0 <= named["alpha"] <= 1:
            raise InputError(f"EUCM's alpha must be from 0 to 1, not {named['alpha']:g}")
        return UNIFIED, named["alpha"], named["beta"]
    if model.endswith("FISHEYE"):
        return FIELD_OF_VIEW, 1.0, 1.0
    if omega := abs(named.get("omega", 0.0)):
        if omega >= math.pi:
            raise InputError(f"FOV's omega must be in radians, and less than pi, not {omega:g}")
        return FIELD_OF_VIEW, omega, 2 * math.tan(omega / 2)
    return DIVISION, named.get("k", 0.0), 0.0
