"""The motion between two calibrated cameras, from five matches. Its parameters are R and a unit t."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, Submodel, checked
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.models.cameras.choosing import chosen
from consensac.models.cameras.intrinsics import pinhole_matrix
from consensac.models.cameras.lens import OPTICS, lens_pair
from consensac.models.cameras.rigid import Rigid, initial_pose
from consensac.models.precision import VAGUE, deviation
from consensac.models.solvers.motion import flow, in_front, solve_direction, solve_motion
from consensac.models.two_view.epipolar import sampson, sampson_jacobian
from consensac.models.two_view.planar_motion import motion_routines, nearness_on_planes
from consensac.models.two_view.rotation import Rotation
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import Kernel, callback, inline
from consensac.numerics.lanes import Vector, where
from consensac.numerics.memory import Array, head, put
from consensac.numerics.routines import routine
from consensac.numerics.so3 import (
    mapped,
    rotation_vector,
    times_transposed,
    transposed,
    turned,
)
from consensac.numerics.vectors import minus, plus, times
from consensac.numerics.words import Floats

# Noise can put a far point beyond infinity. So much parallax the wrong way is forgiven, whichever is less.
_FORGIVEN_PIXELS, _FORGIVEN_RADIANS = 3.0, 0.005
ONLY_TURNS = "a rotation explains the matches: the camera did not move or only turned, so t is unknown"


@dataclass(frozen=True, eq=False)
class Motion(Rigid):
    """From the first camera's frame to the second's: `X2 = R X1 + t`, with t of unit length unless it is a rig's."""

    R: Array
    t: Array

    @property
    def E(self) -> Array:
        """The essential matrix `[t]x R`."""
        x, y, z = self.t.tolist()
        return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ self.R

    def inverse(self) -> "Motion":
        """From the second camera's frame to the first's."""
        return Motion(self.R.T.copy(), -self.t @ self.R)


def forgiven_parallax(*focals: float) -> float:
    """Its square, for cameras of these focal lengths."""
    return min(_FORGIVEN_PIXELS / min(focals), _FORGIVEN_RADIANS) ** 2


@inline
def _tangents(t: Vector) -> Vector:
    """Two unit vectors at right angles to t and to each other (Duff et al. 2017)."""
    sign = math.copysign(1.0, t[2])
    a = -1 / (sign + t[2])
    b = t[0] * t[1] * a
    return (1 + sign * t[0] * t[0] * a, sign * b, -sign * t[0]), (b, sign + t[1] * t[1] * a, -t[1])


@inline
def along_tangents(by_t: Vector, t: Vector) -> Vector:
    """The derivatives along a step's last two entries, from those by t."""
    first, second = _tangents(t)
    return dot(by_t, first), dot(by_t, second)


@callback
def move_motion(pose: Array, constants: Array, step: Array, moved: Array) -> None:
    t = head(pose, 12)[9:]
    first, second = _tangents(t)
    t = plus(t, plus(times(first, step[3]), times(second, step[4])))
    put(moved, turned(head(pose, 9), head(step, 3)) + times(t, dot(t, t) ** -0.5))


@cache
def _formulas(distorted: bool) -> Formulas:
    """The constants are the squared parallax to forgive, the two lenses, and the factor of `_second_lens`."""
    spread, second_lens = OPTICS[distorted].spread, 1 + OPTICS[distorted].size

    @inline
    def distance(pose: Vector, constants: Vector, row: Vector) -> Vector:
        """The Sampson distance in the images' own pixels, with the factor and the motion behind it."""
        ray, (px, py), (dx, dy) = flow(pose, row)
        normal = -dy, dx, row[2] * pose[10] - row[3] * pose[9]
        a1, b1, _ = mapped(transposed(pose), normal)
        a2, b2, _ = cross(pose[9:], ray)
        xx1, xy1, yy1 = spread(constants[1:second_lens], row[0], row[1])
        xx2, xy2, yy2 = spread(constants[second_lens:], row[2], row[3])
        motion = xx1 * a1 + xy1 * b1, xy1 * a1 + yy1 * b1, xx2 * a2 + xy2 * b2, xy2 * a2 + yy2 * b2
        return (*sampson(px * dy - py * dx, (a1, b1, a2, b2), motion), motion)

    @inline
    def residual(pose: Vector, constants: Vector, row: Vector) -> Vector:
        return (where(in_front(pose, row, constants[0]), distance(pose, constants, row)[0], np.nan),)

    @inline
    def jacobian(pose: Vector, constants: Vector, row: Vector) -> Vector:
        signed, factor, motion = distance(pose, constants, row)
        G, t = times_transposed(sampson_jacobian(row, motion, signed, factor), pose), pose[9:]  # by the entries of E R'
        by_t = G[7] - G[5], G[2] - G[6], G[3] - G[1]
        return (minus(mapped(G, t), times(t, G[0] + G[4] + G[8])) + along_tangents(by_t, t),)

    return Formulas(
        solve_motion, residual, jacobian, move_motion,
        columns=4, size=12, step_size=5, constant_count=2 * second_lens - 1, max_solutions=10,
    )  # fmt: skip


@routine
def _vagueness(problem: Problem, parameters: Floats, threshold: float) -> float:
    """The deviation of t, in degrees."""
    angle = deviation(problem, parameters, threshold, 3, 0.0)
    return 0.0 if angle < VAGUE else math.degrees(angle)


def motion_pitfalls(nearness: Kernel, submodel: Submodel) -> Pitfalls:
    """For the rows that `nearness` reads, as in `motion_routines`."""
    orient, rivals = motion_routines(nearness)
    return Pitfalls(
        (submodel,), orient=orient, rivals=rivals, ambiguity=", as a flat scene or a narrow view allows",
        degeneracy=_vagueness, degenerate="too little parallax, or too narrow a view: t is uncertain by {:.0f} degrees",
    )  # fmt: skip


@routine
def _second_lens(problem: Problem) -> tuple[Floats, float]:
    """A rotation's constants. Its distance in image 2 holds the noise of both images."""
    constants = problem.constants
    return constants[len(constants) // 2 : -1], constants[-1]


class MotionModel(Model):
    """What all models of a relative pose share. The parameters begin with R and t."""

    name = "relative pose"
    sample_size, freedom, residual_dimension = 5, 5, 1
    nature = Nature.MATCHES

    def export(self, parameters: Array, frame: Frame) -> Motion:
        return Motion(parameters[:9].reshape(3, 3).copy(), parameters[9:].copy())

    def restore(self, model: Any, frame: Frame) -> Array:
        R, t = initial_pose(model)
        if not t.any():
            raise InputError("initial has a t of zero, which gives the motion no direction")
        return np.append(R, t / math.hypot(*t))

    def difference(self, model: Motion, reference: Motion) -> Array:
        """The rotation vector of `R R0'`, then `t - t0`."""
        return np.concatenate([rotation_vector(model.R @ reference.R.T), model.t - reference.t])


class RelativePose(MotionModel):
    """`X2 = R X1 + t`, with points in front of both cameras. The residual is the Sampson distance in pixels.

    The arguments are those of `find_relative_pose`.
    """

    sides = Side("x1", 2, span=2, scale=None), Side("x2", 2, span=2, scale=None)

    def __new__(cls, *cameras: Any, **options: Any) -> Any:
        """Other cameras than pinholes, and priors, have models of their own."""
        return (cls is RelativePose and chosen("relative_pose_model", cameras, options)) or super().__new__(cls)

    def __init__(self, K1: Any, K2: Any = None, distortion: Any = None, *, camera: Any = None, up: Any = None) -> None:
        self.lenses = lens_pair(pinhole_matrix(K1), pinhole_matrix(K2), distortion)
        self._distorted = self.lenses[0].distorted or self.lenses[1].distorted

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self._distorted)

    def load(self, *arrays: Any) -> Dataset:
        (x1, x2), (first, second) = checked(self, arrays), self.lenses
        forgiven = forgiven_parallax(first.focal, second.focal)
        lenses = first.constants(second.focal, self._distorted) + second.constants(second.focal, self._distorted)
        constants = np.array([forgiven, *lenses, math.hypot(1, second.focal / first.focal)])
        return Dataset(self, [first.rays(x1), second.rays(x2)], constants, second.focal)

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        turn = Submodel(_Turn(self._distorted), 2, ONLY_TURNS, _KnownRotation(self._distorted), _second_lens)
        return motion_pitfalls(nearness_on_planes, turn)


class _Turn(Rotation):
    def __init__(self, distorted: bool) -> None:
        self._distorted = distorted


class _KnownRotation(RelativePose):
    """The motion from two matches, where R follows the constants."""

    sample_size, pitfalls = 2, Pitfalls()

    def __init__(self, distorted: bool) -> None:
        self._distorted = distorted

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _known_rotation_formulas(self._distorted)


@cache
def _known_rotation_formulas(distorted: bool) -> Formulas:
    return replace(_formulas(distorted), solve=solve_direction, max_solutions=1)
