"""A plane from three points, perhaps held to an angle with a direction.

The constants are that direction, the cosine and sine of the bounding angle between it and the normal,
and the side of the bound that is forbidden: 1 for larger angles, -1 for smaller ones, 0 for neither.
"""

from __future__ import annotations  # or `help` would expand ArrayLike

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from consensac.engine.arrays import as_numbers
from consensac.engine.callbacks import callbacks_for
from consensac.engine.dataset import Dataset, Frame, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls, Submodel, checked
from consensac.engine.problem import Problem
from consensac.errors import InputError
from consensac.models.shapes import hyperplane
from consensac.models.shapes.shape import Shape
from consensac.numerics.algebra import cross
from consensac.numerics.arena import copy
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, copysign, lane, maximum, sqrt, where
from consensac.numerics.memory import Array, head, scratch
from consensac.numerics.routines import routine
from consensac.numerics.vectors import (
    agreeing_sign,
    along,
    in_lanes,
    inner,
    leading_sign,
    minus,
    point,
    put_first_lane,
    put_solution,
    times,
    unit,
)
from consensac.numerics.words import Floats

DEFAULT_ANGLE = math.radians(10)
_SLACK = 0.1  # radians: a sample this far past the bound is turned onto it, since noise may have put it there
_TOUCHING = 1e-9
_NARROW = 0.02  # radians: the rim of a narrower cone is too curved to slide along
_SLICE = "the best plane at that angle only cuts through another plane of points"
UNBOUNDED = np.array([0.0, 0.0, 1.0, 0.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class FittedPlane:
    """`normal . p + offset = 0`. The unit normal points the way that was asked, or has its largest entry positive."""

    normal: Array
    offset: float


@inline
def _bounded(normal: Vector, constants: Vector) -> tuple[Vector, Lanes]:
    """The nearest allowed normal, and the sine of the angle by which this one is past the bound."""
    axis, cosine = constants[0:3], inner(normal, constants)
    aside = along(normal, axis, -cosine)
    sine = sqrt(inner(aside, aside))
    excess = constants[5] * (sine * constants[3] - abs(cosine) * constants[4])
    rim = along(times(aside, constants[4] / maximum(sine, 1e-300)), axis, copysign(constants[3], cosine))
    past = excess > 0
    return (where(past, rim[0], normal[0]), where(past, rim[1], normal[1]), where(past, rim[2], normal[2])), excess


@callback
def _solve(sample: Array, constants: Array, solutions: Array) -> int:
    first = point(sample, 0)
    b, c = minus(point(sample, 1), first), minus(point(sample, 2), first)
    perpendicular = cross(b, c)
    (x, y, z), excess = _bounded(unit(perpendicular), head(constants, 6))
    sound = (excess <= _SLACK) & (inner(perpendicular, perpendicular) > 1e-24 * inner(b, b) * inner(c, c))
    centroid = along(along(first, b, 1 / 3), c, 1 / 3)
    put_solution(solutions, (where(sound, x, np.nan), y, z, -inner((x, y, z), centroid)))
    return 1


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    """A step that would cross the bound stops there, and the next one slides along it."""
    bound, normal, turn = head(constants, 6), in_lanes(step, head(parameters, 3)), head(step, 3)
    before = lane(_bounded(normal, bound)[1], 0)
    after = lane(_bounded(unit(along(normal, turn, 1.0)), bound)[1], 0)
    share = before / (before - after) if before < -_TOUCHING and after > 0 else 1.0
    turned = along(normal, turn, share)
    offset = (parameters[3] + share * step[3]) / sqrt(inner(turned, turned))
    put_first_lane(moved, (*_bounded(unit(turned), bound)[0], offset))


@inline
def _forbidden(parameters: Vector, constants: Vector) -> Vector:
    """Lengthening the normal and, on the bound, crossing it. A pull inward still leaks through, and frees it."""
    normal, axis = parameters[0:3], constants[0:3]
    excess = lane(_bounded(in_lanes(scratch(0.0, 1), normal), constants)[1], 0)
    touching = constants[5] != 0 and excess >= -_TOUCHING
    pinned = 1.0 if touching and constants[5] > 0 and constants[4] < _NARROW else 0.0
    across = times(along(axis, normal, -inner(axis, normal)), 1.0 if touching else 0.0)
    return normal, across, (pinned, 0.0, 0.0), (0.0, pinned, 0.0), (0.0, 0.0, pinned)


@routine
def _unbounded(problem: Problem) -> tuple[Floats, float]:
    return copy(problem.arena, UNBOUNDED), 1.0


FREE = Formulas(
    _solve, hyperplane.residual, hyperplane.jacobian, _move,
    columns=3, size=4, step_size=4, normals=_forbidden, constant_count=6,
)  # fmt: skip
_BOUNDED = replace(FREE)  # the same, for a kind of its own, which has a submodel


class Plane(Shape):
    """A plane through 3D points. The residual is the orthogonal distance.

    With `normal`, the plane's normal is within `max_angle` (radians; 10 degrees) of that direction: a floor, a table
    or a ceiling. For the ground, see `find_plane`.
    With `parallel_to`, the plane itself is within that angle of the direction: a wall.
    The covariance is of `normal` and then `offset`.
    """

    name = "plane"
    sides = (Side("points", 3, span=2),)
    sample_size, freedom = 3, 3
    max_samples = 50_000

    def __init__(
        self, normal: ArrayLike | None = None, parallel_to: ArrayLike | None = None, max_angle: float | None = None
    ) -> None:
        self._bound = UNBOUNDED
        if normal is None and parallel_to is None:
            if max_angle is not None:
                raise InputError("max_angle needs a direction: give normal or parallel_to")
            return
        if normal is not None and parallel_to is not None:
            raise InputError("give normal or parallel_to, not both")
        angle = DEFAULT_ANGLE if max_angle is None else max_angle
        if not (isinstance(angle, numbers.Real) and 0 <= angle <= math.pi / 2):
            raise InputError(f"max_angle must be in radians, from 0 to pi / 2, not {angle!r}")
        angle = max(angle - 1e-12, 0.0)  # rounding must not carry a plane on the bound past it
        if normal is not None:
            self._bound = np.array([*_direction(normal, "normal"), math.cos(angle), math.sin(angle), 1])
        else:
            self._bound = np.array([*_direction(parallel_to, "parallel_to"), math.sin(angle), math.cos(angle), -1])

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _BOUNDED if self._bound[5] else FREE

    def load(self, *arrays: Any) -> Dataset:
        return Dataset(self, checked(self, arrays), self._bound)

    @property
    def pitfalls(self) -> Pitfalls:  # type: ignore[override]
        """Any wall that crosses the road can hold more points than a real one."""
        return Pitfalls((Submodel(Plane(), 0, _SLICE, constants=_unbounded),) if self._bound[5] else ())

    def export(self, parameters: Array, frame: Frame) -> FittedPlane:
        normal = parameters[:3]
        sign = agreeing_sign(normal, self._bound[:3]) if self._bound[5] > 0 else leading_sign(normal)
        return FittedPlane(sign * normal, sign * float(parameters[3] * frame.scale[0] - normal @ frame.centre))

    def restore(self, model: Any, frame: Frame) -> Array:
        """A step of zero brings the normal within its bound."""
        plane = np.append(model.normal, (model.offset + np.dot(model.normal, frame.centre)) / frame.scale[0])
        if plane.shape == (4,):
            callbacks_for(self.formulas).move(plane.copy(), self._bound, np.zeros(self.formulas.step_size), plane)
        return plane

    def difference(self, model: FittedPlane, reference: FittedPlane) -> Array:
        sign = agreeing_sign(model.normal, reference.normal)
        return np.append(sign * model.normal - reference.normal, sign * model.offset - reference.offset)


def _direction(value: Any, name: str) -> Array:
    vector = as_numbers(value, name).astype(np.float64).ravel()
    if len(vector) != 3 or not 0 < (length := math.hypot(*vector)) < math.inf:
        raise InputError(f"{name} must be a direction of three finite numbers, not all zero, not {value!r}")
    return vector / length
