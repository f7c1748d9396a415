"""Surface normals of a point cloud, each from the points that come before and after it on a Z-curve."""

from typing import Any

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.model import Model, checked
from consensac.engine.z_curve import z_order
from consensac.numerics.algebra import cofactors
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDTH, Lanes, Vector, splat, where
from consensac.numerics.memory import Array, load_columns, padded, store
from consensac.numerics.so3 import longest_row, mapped
from consensac.numerics.vectors import along, either, inner, minus, times, unit

_REACH = 16  # neighbours on either side
_STRIDES = 1, 4, 16  # close neighbours may differ by noise alone, and distant ones lie on another surface


def with_normals(model: Model, arrays: tuple[Any, ...]) -> tuple[Array, Array]:
    """A model's points and normals, from both or from the points alone.

    A point that lacks a normal gets zeros: it proposes nothing, but may still be an inlier.
    """
    if len(arrays) == 1:
        points = as_points(arrays[0], "points", 3)
        arrays = points, estimate_normals(points)
    points, normals = checked(model, arrays)
    return points, np.where(np.isfinite(normals), normals, 0)


def estimate_normals(points: Array) -> Array:
    """Unit normals of either sign, `(N, 3)`. They are NaN only for points that are not finite."""
    normals = np.full((len(points), 3), np.nan)
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(rows):
        rows = rows[z_order(points[rows].T.astype(np.float64))]
        margin = _REACH * _STRIDES[-1]
        table = np.full((3, padded(len(rows)) + 2 * margin), np.nan)
        table[:, margin : margin + len(rows)] = points[rows].T
        found = np.empty((3, padded(len(rows))))
        _flattest_normals(table, margin, found)
        normals[rows] = found[:, : len(rows)].T
    return normals


@kernel
def _flattest_normals(table: Array, margin: int, normals: Array) -> None:
    zero = splat(table, 0)
    for start in range(0, normals.shape[1], WIDTH):
        best, least = (zero, zero, zero + 1), zero + np.inf
        for stride in _STRIDES:
            normal, roughness = least_axis(_scatter(table, margin + start, stride))
            best, least = either(roughness < least, normal, best), where(roughness < least, roughness, least)
        for axis in range(3):
            store(normals[axis], start, best[axis])


@inline
def _scatter(table: Array, row: int, stride: int) -> Vector:
    """The neighbours' covariance. Weights fall with distance, since the curve now and then jumps."""
    centre, zero = load_columns(table, row, 3), splat(table, 0)
    closeness = zero
    for step in range(-_REACH, _REACH + 1):
        offset = minus(load_columns(table, row + step * stride, 3), centre)
        square = inner(offset, offset)
        closeness += where(square > 0, 1 / square, 0)
    falloff = closeness / (16 * _REACH)
    weights, mean = zero, (zero, zero, zero)
    first = second = third = mean
    for step in range(-_REACH, _REACH + 1):
        offset = minus(load_columns(table, row + step * stride, 3), centre)
        damper = 1 / (1 + falloff * inner(offset, offset))
        weight = where(damper > 0, damper * damper * damper, 0)
        offset = either(damper > 0, offset, (zero, zero, zero))
        weighted = times(offset, weight)
        weights, mean = weights + weight, along(mean, offset, weight)
        first, second = along(first, weighted, offset[0]), along(second, weighted, offset[1])
        third = along(third, weighted, offset[2])
    back = times(mean, -1 / weights)
    return along(first, mean, back[0]) + along(second, mean, back[1]) + along(third, mean, back[2])


@inline
def least_axis(scatter: Vector) -> tuple[Vector, Lanes]:
    """The smallest eigenvector, which is the adjugate's largest, and its eigenvalue over the next one."""
    scale = 1 / (scatter[0] + scatter[4] + scatter[8])
    C = times(scatter[0:3], scale) + times(scatter[3:6], scale) + times(scatter[6:9], scale)
    A = cofactors(C)
    axis = longest_row(A)
    for _ in range(3):
        axis = mapped(A, axis)
    strength = A[0] + A[4] + A[8]
    return unit(axis), where(strength > 1e-6, inner(C[0:3], A[0:3]) / (strength * strength), np.nan)
