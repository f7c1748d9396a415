"""The pose of any calibrated camera, or of a rig of them. The residual is the reprojection distance, to first order."""

from dataclasses import replace
from typing import Any

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Side
from consensac.engine.formulas import Formulas
from consensac.models.cameras import tangent_reprojection as errors
from consensac.models.cameras.absolute_pose import PoseModel, move_pose
from consensac.models.cameras.bearings import Central, sight
from consensac.models.cameras.rig import Rig, scale_centres
from consensac.models.cameras.sightings import RIG_SIGHTING, SIGHTING, paired, sighting_side
from consensac.models.solvers.gp3p import solve_gp3p
from consensac.models.solvers.p3p import solve_p3p_on_rays
from consensac.models.solvers.upright import solve_upright_pose
from consensac.numerics.memory import Array

_POINTS = Side("X", 3, span=2)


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


class RigPose(PoseModel):
    name = "rig's pose"
    formulas = Formulas(
        solve_gp3p, errors.rig_pose_residual, errors.rig_pose_jacobian, move_pose,
        columns=RIG_SIGHTING + 3, size=12, step_size=6, max_solutions=8,
    )  # fmt: skip
    sides = sighting_side("x", 1, RIG_SIGHTING, measured=True), _POINTS

    def __init__(self, rig: Rig, camera: Any) -> None:
        self.rig, self.camera = rig, camera

    def load(self, *arrays: Any) -> Dataset:
        (x, X), rig = paired(self, arrays), self.rig
        sightings = rig.sightings(as_points(x, "x", 2), self.camera, rig.focal)
        dataset = Dataset(self, [sightings, as_points(X, "X", 3)], magnification=rig.focal)
        scale_centres(dataset, 0, dataset.frame.scale[-1])
        return dataset
