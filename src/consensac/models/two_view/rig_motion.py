"""The motion of a rig, with its true scale. A row is two inverse sightings of rigs; lengths are in the rig's size."""

import math
from typing import Any

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Frame
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls
from consensac.engine.problem import Problem
from consensac.models.cameras.absolute_pose import move_pose
from consensac.models.cameras.rig import Rig, scale_centres
from consensac.models.cameras.rigid import initial_pose
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, paired, sighting_side
from consensac.models.precision import vagueness
from consensac.models.solvers.rig_motion import solve_rig_motion
from consensac.models.solvers.rig_samples import regroup_by_cameras
from consensac.models.two_view.relative_pose import Motion, MotionModel, forgiven_parallax
from consensac.models.two_view.tangent_sampson import rig_motion_jacobian, rig_motion_residual
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats


@routine
def _vague_scale(problem: Problem, parameters: Floats, threshold: float) -> float:
    """Over the length of t; or over the rig's size, since a rig that stands still has a known motion."""
    length = math.sqrt(parameters[9] ** 2 + parameters[10] ** 2 + parameters[11] ** 2)
    return vagueness(problem, parameters, threshold, 3, max(length, 1.0))


class RigMotion(MotionModel):
    name = "rig's motion"
    formulas = Formulas(
        solve_rig_motion, rig_motion_residual, rig_motion_jacobian, move_pose,
        columns=2 * RIG_SIGHTING, size=12, step_size=6, constant_count=1, max_solutions=10, regroup=regroup_by_cameras,
    )  # fmt: skip
    sides = sighting_side("x1", 2, RIG_SIGHTING), sighting_side("x2", 2, RIG_SIGHTING)
    sample_size = freedom = 6
    pitfalls = Pitfalls(
        degeneracy=_vague_scale,
        degenerate="the scale is uncertain by {:.0%} or more: it takes a turn, or matches between different cameras",
    )

    def __init__(self, rigs: tuple[Rig, Rig], cameras: tuple[Any, Any]) -> None:
        self.rigs, self.cameras = rigs, cameras

    def load(self, *arrays: Any) -> Dataset:
        first, second = self.rigs
        sightings = [
            rig.sightings(as_points(x, side.name, 2), camera, second.focal, True)
            for rig, x, side, camera in zip(self.rigs, paired(self, arrays), self.sides, self.cameras, strict=True)
        ]
        dataset = Dataset(self, sightings, np.array([forgiven_parallax(first.focal, second.focal)]), second.focal)
        size = max(float(np.ptp(rig.centres, axis=0).max()) for rig in self.rigs) or 1.0
        for side in 0, RIG_SIGHTING:
            scale_centres(dataset, side, size)
        return dataset

    def export(self, parameters: Array, frame: Frame) -> Motion:
        return Motion(parameters[:9].reshape(3, 3).copy(), parameters[9:] * frame.scale[SIGHTING])

    def restore(self, model: Any, frame: Frame) -> Array:
        R, t = initial_pose(model)
        return np.append(R, t / frame.scale[SIGHTING])
