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
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, paired, sighting_side, triple_at
from consensac.models.precision import vagueness
from consensac.models.solvers.rig_motion import SECOND_CENTRE, solve_rig_motion
from consensac.models.solvers.rig_samples import regroup_by_cameras
from consensac.models.two_view.relative_pose import Motion, MotionModel, forgiven_parallax
from consensac.models.two_view.tangent_sampson import rig_motion_jacobian, rig_motion_residual
from consensac.numerics.algebra import dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector
from consensac.numerics.memory import Array, head
from consensac.numerics.routines import routine
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import minus, plus
from consensac.numerics.words import Floats


@inline
def _any_length(pose: Vector, constants: Vector) -> Vector:
    """A `prior` that pulls nowhere. Without it, rows that leave the scale free cannot expose a stray that sets it."""
    loose = 0.0, math.sqrt(1 + dot(pose[9:], pose[9:]))
    return loose, loose, loose


@routine
def _vague_scale(problem: Problem, parameters: Floats, threshold: float) -> float:
    """Over the typical baseline of an inlier's two cameras, which is all that the matches measure lengths by."""
    table, squares, pose, baselines, count = problem.fine, problem.squares(parameters), head(parameters, 12), 0.0, 0
    for row in range(len(squares)):
        if squares[row] <= threshold * threshold:
            baseline = minus(
                plus(mapped(pose, triple_at(table, SIGHTING, row)), pose[9:]), triple_at(table, SECOND_CENTRE, row)
            )
            baselines, count = baselines + dot(baseline, baseline), count + 1
    return vagueness(problem, parameters, threshold, 3, math.sqrt(baselines / count))


class RigMotion(MotionModel):
    name = "rig's motion"
    formulas = Formulas(
        solve_rig_motion, rig_motion_residual, rig_motion_jacobian, move_pose,
        columns=2 * RIG_SIGHTING, size=12, step_size=6, constant_count=1, max_solutions=10,
        regroup=regroup_by_cameras, prior=_any_length,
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
