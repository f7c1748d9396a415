"""The pose of any calibrated camera, or of a rig of them. The residual is the reprojection distance, to first order."""

from dataclasses import replace
from typing import Any

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Side
from consensac.engine.formulas import Formulas
from consensac.engine.peaks import LEEWAY
from consensac.engine.problem import ROWS, Problem
from consensac.models.cameras import tangent_reprojection as errors
from consensac.models.cameras.absolute_pose import PoseModel, mirrored_pose, move_pose
from consensac.models.cameras.bearings import Central, sight
from consensac.models.cameras.rig import Rig, scale_centres
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, paired, sighting_side
from consensac.models.solvers.gp3p import solve_gp3p
from consensac.models.solvers.p3p import solve_p3p_on_rays
from consensac.models.solvers.upright import solve_upright_pose
from consensac.numerics.arena import empty
from consensac.numerics.memory import Array, head, put
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

_POINTS = Side("X", 3, span=2)
_LOOSENING = np.array([(width, LEEWAY, 3, ROWS) for width in (LEEWAY, 1.0)])  # stages of `Problem.refine`


class RayPose(PoseModel):
    formulas = Formulas(
        solve_p3p_on_rays, errors.pose_residual, errors.pose_jacobian, move_pose,
        columns=SIGHTING + 3, size=12, step_size=6, max_solutions=4,
    )  # fmt: skip
    sides = sighting_side("x", 1, measured=True), _POINTS

    def __init__(self, camera: Central, levels: Array) -> None:
        self.camera, self.levels = camera, levels

    def load(self, *arrays: Any) -> Dataset:
        (x, X), focal = paired(self, arrays), self.camera.focal
        return Dataset(self, [sight(self.camera, x, "x", focal), as_points(X, "X", 3)], self.levels, focal)


class UprightPose(RayPose):
    """The known direction only shortens the sample. Refinement is free of it, so its error leaves no bias."""

    formulas = replace(RayPose.formulas, solve=solve_upright_pose, max_solutions=2)
    sample_size = 2


@routine
def _rig_rivals(problem: Problem, parameters: Floats, threshold: float) -> Table:
    """A pose that suits some of the cameras can hold on to their inliers. A wider threshold lets the others in."""
    mirrored = mirrored_pose(problem, parameters, threshold)
    rivals = empty(problem.arena, np.float64, 1 + len(mirrored), 12)
    put(rivals[0], head(problem.refine(parameters, _LOOSENING, threshold).parameters, 12))
    if len(mirrored):
        put(rivals[1], head(mirrored[0], 12))
    return rivals


class RigPose(PoseModel):
    name = "rig's pose"
    formulas = Formulas(
        solve_gp3p, errors.rig_pose_residual, errors.rig_pose_jacobian, move_pose,
        columns=RIG_SIGHTING + 3, size=12, step_size=6, max_solutions=8,
    )  # fmt: skip
    sides = sighting_side("x", 1, RIG_SIGHTING, measured=True), _POINTS
    pitfalls = PoseModel.pitfalls._replace(rivals=_rig_rivals)

    def __init__(self, rig: Rig, camera: Any) -> None:
        self.rig, self.camera = rig, camera

    def load(self, *arrays: Any) -> Dataset:
        (x, X), rig = paired(self, arrays), self.rig
        sightings = rig.sightings(as_points(x, "x", 2), self.camera, rig.focal)
        dataset = Dataset(self, [sightings, as_points(X, "X", 3)], magnification=rig.focal)
        scale_centres(dataset, 0, dataset.frame.scale[-1])
        return dataset
