"""The motion between two views together with unknown focal lengths, which follow R and t in the parameters."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls, Submodel
from consensac.engine.peaks import LEEWAY
from consensac.engine.problem import ROWS, Problem
from consensac.models.cameras.rigid import initial_pose
from consensac.models.cameras.sightings import triple_at
from consensac.models.cameras.unknown_focal import zoom
from consensac.models.precision import vague_past_rotation
from consensac.models.solvers import focal_motion as solvers
from consensac.models.two_view.focal_views import BOTH, FIRST, SHARED, Focals, FocalViews, pinhole_sighting
from consensac.models.two_view.fundamental import FLAT, PLANE
from consensac.models.two_view.planar_motion import motion_routines, nearness_of_rays
from consensac.models.two_view.ray_homography import RayHomography, plane_formulas
from consensac.models.two_view.relative_pose import Motion, MotionModel, along_tangents, motion_pitfalls, move_motion
from consensac.models.two_view.tangent_sampson import facing_distance, sampson_derivatives
from consensac.numerics.arena import empty
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, splat
from consensac.numerics.memory import Array
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

_LOOSENING = np.array([(LEEWAY**power, LEEWAY, 4, ROWS) for power in (2, 1, 0)])  # stages of `Problem.refine`
_SOLVERS = {  # each with its most solutions
    SHARED: (solvers.solve_shared_focal, 15),
    FIRST: (solvers.solve_first_focal, 9),
    BOTH: (solvers.solve_two_focals, 3),
}


@dataclass(frozen=True, eq=False)
class CalibratedMotion(Motion):
    """A motion, and the two views' camera matrices."""

    K1: Array
    K2: Array

    def inverse(self) -> "CalibratedMotion":
        """From the second view to the first."""
        back = super().inverse()
        return CalibratedMotion(back.R, back.t, self.K2, self.K1)


@callback
def _move(pose: Array, constants: Array, step: Array, moved: Array) -> None:
    move_motion(pose, constants, step, moved)
    zoom(pose[12:], step, moved[12:])


@cache
def _formulas(focals: Focals) -> Formulas:
    second, gather = focals.second, focals.gather

    @inline
    def residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
        first = pinhole_sighting(row[0], row[1], pose[12])
        return (facing_distance(pose[:9], pose[9:12], first, second(pose[12:], row), constants[0]),)

    @inline
    def jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
        first, t = pinhole_sighting(row[0], row[1], pose[12]), pose[9:12]
        by_turn, by_shift, by_depths = sampson_derivatives(pose[:9], t, first, second(pose[12:], row))
        return (by_turn + along_tangents(by_shift, t) + gather(by_depths[0], by_depths[1]),)

    solve, solutions = _SOLVERS[focals]
    return Formulas(
        solve, residual, jacobian, _move, columns=focals.columns, size=12 + focals.unknowns,
        step_size=5 + focals.unknowns, constant_count=3, max_solutions=solutions, prior=focals.prior,
    )  # fmt: skip


@inline
def _nearness_of_pixels(pose: Array, table: Array, row: int) -> tuple[Vector, Lanes, Lanes]:
    second = table[2, row] / pose[-1], table[3, row] / pose[-1], 1.0
    return nearness_of_rays(pose, (table[0, row] / pose[12], table[1, row] / pose[12], 1.0), second)


@inline
def _nearness_of_pixel_and_ray(pose: Array, table: Array, row: int) -> tuple[Vector, Lanes, Lanes]:
    return nearness_of_rays(pose, (table[0, row] / pose[12], table[1, row] / pose[12], 1.0), triple_at(table, 2, row))


_twins_of_pixels = motion_routines(_nearness_of_pixels)[1]
_twins_of_pixel_and_ray = motion_routines(_nearness_of_pixel_and_ray)[1]


@routine
def _rivals(problem: Problem, parameters: Floats, threshold: float) -> Table:
    """Focal length and motion trade off along a valley, where the choice of inliers holds a fit in place.

    So beside the twins there are two starts elsewhere in it: from a wider threshold, and from the guess.
    """
    if problem.kind.columns == SHARED.columns:
        twins = _twins_of_pixels(problem, parameters, threshold)
    else:
        twins = _twins_of_pixel_and_ray(problem, parameters, threshold)
    loosened = problem.refine(parameters, _LOOSENING, threshold).parameters
    rivals = empty(problem.arena, np.float64, len(twins) + 2, len(parameters))
    for entry in range(len(parameters)):
        rivals[0, entry] = loosened[entry]
        rivals[1, entry] = parameters[entry] if entry < 12 else problem.constants[entry - 11]
        for index in range(len(twins)):
            rivals[2 + index, entry] = twins[index, entry]
    return rivals


@inline
def _lifted(row: Vector) -> Vector:
    return row[0], row[1], splat(row[0], 1)


@routine
def _plane_constants(problem: Problem) -> tuple[Floats, float]:
    """A transfer distance holds the noise of both images."""
    return problem.constants, (1 + problem.constants[1] ** -2) ** 0.5


class _PlaneToRays(RayHomography):
    formulas = plane_formulas(_lifted, 2)


@cache
def _pitfalls(focals: Focals) -> Pitfalls:
    """A plane fixes eight numbers, which are too few for a motion, the plane itself and a focal length."""
    if focals is FIRST:
        nearness, plane = _nearness_of_pixel_and_ray, Submodel(_PlaneToRays(), 2, FLAT, constants=_plane_constants)
    else:
        nearness, plane = _nearness_of_pixels, Submodel(PLANE, 2, FLAT, _PlaneAndParallax(focals))
    return motion_pitfalls(nearness, plane)._replace(
        rivals=_rivals,
        degeneracy=vague_past_rotation,
        degenerate="this motion or scene hides the focal length: it or t is uncertain by {:.0%} or more",
    )


class FocalMotion(FocalViews, MotionModel):
    span = 2

    def __init__(self, focals: Focals, first: Any = None, second: Any = None) -> None:
        super().__init__(focals, first, second)
        self.sample_size = self.freedom = 5 + focals.unknowns

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self.focals)

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        return _pitfalls(self.focals)

    def export(self, parameters: Array, frame: Frame) -> CalibratedMotion:
        motion = self._ordered(super().export(parameters[:12], frame))
        return CalibratedMotion(motion.R, motion.t, *self.matrices(parameters[12:]))

    def restore(self, model: Any, frame: Frame) -> Array:
        return np.append(
            super().restore(self._ordered(Motion(*initial_pose(model))), frame), self.restored_focals(model)
        )

    def difference(self, model: Any, reference: Any) -> Array:
        """As for a motion, and then the logarithm of each unknown focal length."""
        return np.append(super().difference(model, reference), self.focal_difference(model, reference))

    def _ordered(self, motion: Motion) -> Motion:
        """Between the caller's order of the views and the table's."""
        return motion.inverse() if self.swapped else motion


class _PlaneAndParallax(FocalMotion):
    """From a known homography, which follows the constants, and two matches off the plane."""

    pitfalls = Pitfalls()

    def __init__(self, focals: Focals) -> None:
        super().__init__(focals)
        self.sample_size = 2

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _parallax_formulas(self.focals)


@cache
def _parallax_formulas(focals: Focals) -> Formulas:
    return replace(_formulas(focals), solve=solvers.solve_focals_by_parallax, max_solutions=1)
