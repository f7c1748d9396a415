"""One point, from its pixels in many posed views. A row is a sighting in the world's frame, and its camera's centre."""

import math
from typing import Any

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.models.cameras.bearings import central, sight
from consensac.models.cameras.intrinsics import is_one_camera
from consensac.models.cameras.rigid import pose_matrix
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, mount, paired, sighting_side
from consensac.models.cameras.tangent_reprojection import tangent_error, tangent_gradients
from consensac.models.precision import vagueness
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, where
from consensac.numerics.memory import Array, head, put
from consensac.numerics.routines import routine
from consensac.numerics.vectors import along, minus, plus, point, point_at, times
from consensac.numerics.words import Floats

_VIEW = 0.3  # radians: how wrong pixels scatter over an ordinary image, however alike the point's own rays are


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    """Halfway between the nearest points of two rays."""
    first, second = point(sample, 0), point(sample, 1)
    start, other = point_at(sample, 0, SIGHTING), point_at(sample, 1, SIGHTING)
    normal, baseline = cross(first, second), minus(other, start)
    inverse = 1 / dot(normal, normal)
    near, far = dot(cross(baseline, second), normal) * inverse, dot(cross(baseline, first), normal) * inverse
    middle = plus(along(start, first, near), along(other, second, far))
    put(solutions[0], times(middle, where((near > 0) & (far > 0), 0.5, np.nan)))
    return 1


@inline
def _residual(X: Vector, constants: Vector, row: Vector) -> Vector:
    return tangent_error(row, minus(X, row[SIGHTING:]))


@inline
def _jacobian(X: Vector, constants: Vector, row: Vector) -> Vector:
    return tangent_gradients(row, minus(X, row[SIGHTING:]))


@callback
def _move(X: Array, constants: Array, step: Array, moved: Array) -> None:
    put(moved, plus(head(X, 3), head(step, 3)))


@routine
def _vague_depth(problem: Problem, X: Floats, threshold: float) -> float:
    """Over the distance from the cameras, whose mean is the origin and whose spread is the unit."""
    return vagueness(problem, X, threshold, 0, math.sqrt(1 + dot(head(X, 3), head(X, 3))))


class Point(Model):
    """Fitted to `(x, poses)`, with one camera `K` or each row's. The residual is the reprojection distance."""

    name = "point"
    formulas = Formulas(_solve, _residual, _jacobian, _move, columns=RIG_SIGHTING, size=3, step_size=3)
    sides = sighting_side("x", 0, measured=True), Side("poses", 3)
    sample_size, freedom, residual_dimension = 2, 3, 2
    nature = Nature.OTHER
    max_samples = 10_000
    pitfalls = Pitfalls(
        degeneracy=_vague_depth, degenerate="too little parallax: the point's depth is uncertain by {:.0%} or more"
    )

    def __init__(self, K: Any = None, distortion: Any = None) -> None:
        self.shared = is_one_camera(K)
        self.cameras = [central(camera, distortion, "K") for camera in ([K] if self.shared else K)]

    def load(self, *arrays: Any) -> Dataset:
        x, poses = paired(self, arrays)
        x, cameras = as_points(x, "x"), self.cameras
        if not hasattr(poses, "__len__") or len(poses) != len(x):
            raise InputError(f"poses must be a list with one pose for each of the {len(x)} rows of x")
        if not self.shared and len(cameras) != len(x):
            raise InputError(f"K must be one camera, or one for each of the {len(x)} rows of x, not {len(cameras)}")
        unit, table = cameras[0].focal if cameras else 1.0, np.empty((RIG_SIGHTING, len(x)))
        parts = [x] if self.shared else x[:, None]
        sightings = [row for camera, part in zip(cameras, parts, strict=True) for row in sight(camera, part, "x", unit)]
        for row, (sighting, pose) in enumerate(zip(sightings, poses, strict=True)):
            mount(sighting[None], pose_matrix(pose, f"poses[{row}]"), np.array([row]), table)
        dataset = Dataset(self, [table[:SIGHTING].T, table[SIGHTING:].T], magnification=unit)
        dataset.spread = _VIEW
        return dataset

    def export(self, parameters: Array, frame: Frame) -> Array:
        return frame.centre[SIGHTING:] + frame.scale[SIGHTING:] * parameters

    def restore(self, model: Any, frame: Frame) -> Array:
        return (np.reshape(model, 3) - frame.centre[SIGHTING:]) / frame.scale[SIGHTING:]
