"""The motion and the rotation of any two calibrated cameras. A row is two inverse sightings.

The constants are the squared parallax to forgive, the factor of `_turn_constants`, and any level frames.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from consensac.engine.dataset import NO_CONSTANTS, Dataset
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, Submodel
from consensac.engine.problem import Problem
from consensac.models.cameras.bearings import Central, sight
from consensac.models.cameras.sightings import SIGHTING, paired, sighting_side, triple_at
from consensac.models.cameras.tangent_reprojection import rotation_jacobian, rotation_residual
from consensac.models.solvers.motion import solve_direction_on_rays, solve_motion_on_rays
from consensac.models.solvers.two_point import solve_rotation_on_rays
from consensac.models.solvers.upright import solve_upright_motion
from consensac.models.two_view.planar_motion import nearness_of_rays
from consensac.models.two_view.relative_pose import (
    ONLY_TURNS,
    MotionModel,
    along_tangents,
    forgiven_parallax,
    motion_pitfalls,
    move_motion,
)
from consensac.models.two_view.rotation import RotationModel, move_rotation
from consensac.models.two_view.tangent_sampson import motion_jacobian, motion_residual
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats


class TwoCameras(Model):
    """Loads the matches of two calibrated cameras, so that all their models share one table."""

    sides = sighting_side("x1", 2), sighting_side("x2", 2)

    def __init__(self, *cameras: Central, levels: Array = NO_CONSTANTS) -> None:
        self.cameras, self.levels = cameras, levels

    def load(self, *arrays: Any) -> Dataset:
        (x1, x2), (first, second) = paired(self, arrays), self.cameras
        sightings = [sight(first, x1, "x1", second.focal, True), sight(second, x2, "x2", second.focal, True)]
        constants = forgiven_parallax(first.focal, second.focal), math.hypot(1, second.focal / first.focal)
        return Dataset(self, sightings, np.append(constants, self.levels), second.focal)


class RayRotation(TwoCameras, RotationModel):
    formulas = Formulas(
        solve_rotation_on_rays, rotation_residual, rotation_jacobian, move_rotation,
        columns=2 * SIGHTING, size=9, step_size=3,
    )  # fmt: skip
    sides = sighting_side("x1", 1), sighting_side("x2", 0)


@inline
def _jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
    derivatives = motion_jacobian(pose, constants, row)[0]
    return (derivatives[:3] + along_tangents(derivatives[3:], pose[9:]),)


@inline
def _nearness_on_rays(pose: Vector, table: Array, row: int) -> tuple[Vector, Lanes, Lanes]:
    return nearness_of_rays(pose, triple_at(table, 0, row), triple_at(table, SIGHTING, row))


@routine
def _turn_constants(problem: Problem) -> tuple[Floats, float]:
    """A rotation's distance in image 2 holds the noise of both images."""
    return problem.constants, problem.constants[1]


_MOTION = Formulas(
    solve_motion_on_rays, motion_residual, _jacobian, move_motion,
    columns=2 * SIGHTING, size=12, step_size=5, constant_count=1, max_solutions=10,
)  # fmt: skip


class _KnownRotation(TwoCameras, MotionModel):
    """The motion from two matches, where R follows the constants."""

    formulas = replace(_MOTION, solve=solve_direction_on_rays, max_solutions=1)
    sample_size, pitfalls = 2, Pitfalls()


class RayMotion(TwoCameras, MotionModel):
    formulas = _MOTION
    pitfalls = motion_pitfalls(
        _nearness_on_rays, Submodel(RayRotation(), 2, ONLY_TURNS, _KnownRotation(), _turn_constants)
    )


class UprightMotion(RayMotion):
    """The known direction only shortens the sample. Refinement is free of it, so its error leaves no bias."""

    formulas = replace(_MOTION, solve=solve_upright_motion, max_solutions=4)
    sample_size = 3
