"""The homography between the rays of two calibrated cameras, which need not fit on any image plane."""

from functools import cache
from typing import Any

import numpy as np

from consensac.engine.dataset import Frame, Nature
from consensac.engine.formulas import Formulas
from consensac.models.cameras.sightings import SIGHTING, dual
from consensac.models.cameras.tangent_reprojection import tangent_error, tangent_gradients
from consensac.models.projective import initial_matrix, move_on_sphere, radial
from consensac.models.two_view.ray_motion import TwoCameras
from consensac.numerics.algebra import cofactors, dot, frobenius
from consensac.numerics.kernel import Kernel, callback, inline
from consensac.numerics.lanes import Vector, copysign, sqrt
from consensac.numerics.memory import Array, head, put
from consensac.numerics.so3 import aligning, mapped
from consensac.numerics.vectors import point_at, times


@cache
def plane_formulas(first_ray: Kernel, split: int) -> Formulas:
    """For rows whose first `split` columns give `first_ray(row)`, and whose others are an inverse sighting."""

    @callback
    def solve(sample: Array, constants: Array, solutions: Array) -> int:
        """Three rays are a basis in each view, and the fourth's coordinates say how to scale one into the other."""
        before = first_ray(head(sample[0], 3)) + first_ray(head(sample[1], 3)) + first_ray(head(sample[2], 3))
        after = point_at(sample, 0, split) + point_at(sample, 1, split) + point_at(sample, 2, split)
        A, B = cofactors(before), cofactors(after)
        a, b = mapped(A, first_ray(head(sample[3], 3))), mapped(B, point_at(sample, 3, split))
        H = aligning(times(A[0:3], b[0] / a[0]) + times(A[3:6], b[1] / a[1]) + times(A[6:9], b[2] / a[2]), after)
        factor = copysign(1 / sqrt(frobenius(H, H)), dot(after[0:3], B[0:3]))
        put(solutions[0], times(H[0:3], factor) + times(H[3:6], factor) + times(H[6:9], factor))
        return 1

    @inline
    def residual(H: Vector, constants: Vector, row: Vector) -> Vector:
        return tangent_error(dual(row[split:]), mapped(H, first_ray(row)))

    @inline
    def jacobian(H: Vector, constants: Vector, row: Vector) -> Vector:
        ray = first_ray(row)
        u, v = tangent_gradients(dual(row[split:]), mapped(H, ray))
        return (
            times(ray, u[0]) + times(ray, u[1]) + times(ray, u[2]),
            times(ray, v[0]) + times(ray, v[1]) + times(ray, v[2]),
        )

    return Formulas(
        solve, residual, jacobian, move_on_sphere, columns=split + SIGHTING, size=9, step_size=9, normals=radial
    )


@inline
def _own_ray(row: Vector) -> Vector:
    return row[0:3]


class RayHomography(TwoCameras):
    """It is exported between undistorted pixels, with the sign that keeps each ray on its own side."""

    name = "homography"
    formulas = plane_formulas(_own_ray, SIGHTING)
    sample_size, freedom, residual_dimension = 4, 8, 2
    nature = Nature.MATCHES

    def export(self, parameters: Array, frame: Frame) -> Array:
        H = self.cameras[1].K @ parameters.reshape(3, 3) @ np.linalg.inv(self.cameras[0].K)
        return H / np.linalg.norm(H)

    def restore(self, model: Any, frame: Frame) -> Array:
        H = np.linalg.solve(self.cameras[1].K, initial_matrix(model, 3, 3) @ self.cameras[0].K)
        return H.ravel() / np.linalg.norm(H)
