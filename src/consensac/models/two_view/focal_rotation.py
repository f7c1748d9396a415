"""The rotation of a camera that only turns, together with unknown focal lengths, which follow R in the parameters."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame
from consensac.engine.formulas import Formulas
from consensac.engine.model import Pitfalls
from consensac.models.cameras.rigid import initial_rotation
from consensac.models.cameras.tangent_reprojection import tangent_error, tangent_gradients
from consensac.models.cameras.unknown_focal import zoom
from consensac.models.precision import vague_past_rotation
from consensac.models.solvers.two_point import solve_rotation_first_focal, solve_rotation_shared_focal
from consensac.models.two_view.focal_views import BOTH, FIRST, SHARED, Focals, FocalViews, pinhole_sighting
from consensac.models.two_view.homography import Homography
from consensac.models.two_view.rotation import move_rotation
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, copysign, sqrt
from consensac.numerics.memory import Array, head, put
from consensac.numerics.so3 import axes, mapped, rotation_vector, transposed
from consensac.numerics.vectors import inner, times

_four_point = Homography.formulas.solve


@dataclass(frozen=True, eq=False)
class CalibratedRotation:
    """`x2 ~ K2 R K1^-1 x1`."""

    R: Array
    K1: Array
    K2: Array


@callback
def _solve_two_focals(sample: Array, constants: Array, solutions: Array) -> int:
    """From the homography of four matches: the first two rows of `H K1` are orthogonal and equally long."""
    count = _four_point(sample, constants, solutions)
    H = head(solutions[0], 9)
    skew, stretch = 2 * inner(H[0:2], H[3:5]), inner(H[0:2], H[0:2]) - inner(H[3:5], H[3:5])
    first = sqrt((stretch * (H[5] * H[5] - H[2] * H[2]) - 2 * skew * H[2] * H[5]) / (skew * skew + stretch * stretch))
    x, y, z = (H[0] * first, H[1] * first, H[2]), (H[3] * first, H[4] * first, H[5]), (H[6] * first, H[7] * first, H[8])
    sign = copysign(1, dot(cross(x, y), z))
    put(solutions[0], (*axes(times(x, sign), times(y, sign)), first, sqrt((dot(x, x) + dot(y, y)) / (2 * dot(z, z)))))
    return count


_SOLVERS = {  # each with its most solutions
    SHARED: (solve_rotation_shared_focal, 3),
    FIRST: (solve_rotation_first_focal, 2),
    BOTH: (_solve_two_focals, 1),
}


@callback
def _move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    move_rotation(parameters, constants, step, moved)
    zoom(parameters[9:], step, moved[9:])


@cache
def _formulas(focals: Focals) -> Formulas:
    target, gather = focals.target, focals.gather

    @inline
    def residual(R: Vector, constants: Vector, row: Vector) -> Vector:
        return tangent_error(target(R[9:], row), mapped(R, pinhole_sighting(row[0], row[1], R[9])))

    @inline
    def jacobian(R: Vector, constants: Vector, row: Vector) -> Vector:
        turned, axis = mapped(R, pinhole_sighting(row[0], row[1], R[9])), transposed(R)[6:9]
        u, v = tangent_gradients(target(R[9:], row), turned)
        return (
            cross(turned, u) + gather(dot(u, axis), -u[2] * turned[2]),
            cross(turned, v) + gather(dot(v, axis), -v[2] * turned[2]),
        )

    solve, solutions = _SOLVERS[focals]
    return Formulas(
        solve, residual, jacobian, _move,
        columns=focals.columns, size=9 + focals.unknowns, step_size=3 + focals.unknowns,
        constant_count=3, max_solutions=solutions, prior=focals.prior,
    )  # fmt: skip


class FocalRotation(FocalViews):
    """The residual is the transfer distance in image 2, or in image 1 if only that one's camera is known."""

    name = "rotation"
    span, residual_dimension = 1, 2
    pitfalls = Pitfalls(
        degeneracy=vague_past_rotation,
        degenerate="the camera turned too little off its axis: the focal length is uncertain by {:.0%} or more",
    )

    def __init__(self, focals: Focals, first: Any, second: Any) -> None:
        super().__init__(focals, first, second)
        self.sample_size, self.freedom = 4 if focals is BOTH else 2, 3 + focals.unknowns

    @property
    def formulas(self) -> Formulas:  # type: ignore[override]
        return _formulas(self.focals)

    def export(self, parameters: Array, frame: Frame) -> CalibratedRotation:
        R = parameters[:9].reshape(3, 3)
        return CalibratedRotation((R.T if self.swapped else R).copy(), *self.matrices(parameters[9:]))

    def restore(self, model: Any, frame: Frame) -> Array:
        R = initial_rotation(getattr(model, "R", model))
        return np.append(R.T if self.swapped else R, self.restored_focals(model))

    def difference(self, model: CalibratedRotation, reference: CalibratedRotation) -> Array:
        """The rotation vector of `R R0'`, then the logarithm of each unknown focal length."""
        return np.append(rotation_vector(model.R @ reference.R.T), self.focal_difference(model, reference))
