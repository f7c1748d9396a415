"""What the surface is like around each point: its normal, how sure that is, and the noise."""

import numpy as np

from consensac.models.shapes.normals import least_axis
from consensac.numerics.algebra import cofactors
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import Lanes, Vector, lane, maximum, splat, sqrt, where
from consensac.numerics.memory import Array, load_columns, scratch
from consensac.numerics.so3 import mapped
from consensac.numerics.vectors import along, either, inner, minus, times
from consensac.scans.clock import Clock
from consensac.scans.cloud import BLUR, NEAREST, NORMAL, Cloud, position
from consensac.scans.partition import CELL

# Over a cell's reach. The narrowest keeps clear of edges; the widest spans noise, and the space between scan lines.
_RADII = 0.3, 0.45, 0.7, 1.3
_FEWEST = 3.0  # the weight that a plane's own three parameters use up
_SLENDER = 0.005  # of the longest variance, added to the least: one scan line and its range noise are no surface
_FINEST_NOISE = 0.005  # of the reach: rounded coordinates are exact in places, with steps between
_ROUNDING = 2.0**-22  # of a coordinate: what float32 loses
_GAP = 0.6  # of the reach: between three and four spacings of evenly spread points


def describe_surface(cloud: Cloud, noise: float | None, max_gap: float | None, clock: Clock) -> Array:
    """Fill in the normals, the noise and the gaps, and return the mean blur of each cell."""
    cells = len(cloud.reach)
    roughness, blur = np.empty(cells, np.float32), np.empty(cells, np.float32)
    for first, stop in clock.chunks("normals", cells, CELL):
        _estimate_normals(cloud, first, stop, roughness, blur)
    for first, stop in clock.chunks("noise", cells, CELL):
        around = roughness[cloud.links[cloud.link_starts[first:stop, None] + np.arange(min(NEAREST, cells))]]
        # An edge makes the cells along it rough, so one of the smoother neighbours speaks for each.
        smooth = np.sort(around, axis=1)[:, around.shape[1] // 3]
        least = np.maximum(_ROUNDING * abs(cloud.table[:3, cloud.starts[first:stop]]).max(axis=0), cloud.rounding)
        cloud.roughness[first:stop] = np.fmax(smooth, _FINEST_NOISE * cloud.reach[first:stop])
        cloud.noise[first:stop] = np.maximum(noise or cloud.roughness[first:stop], least)
    if max_gap:
        cloud.gap[:] = max_gap
    return blur


def adopt_normals(cloud: Cloud, rows: Array, normals: Array, blur: Array, clock: Clock) -> None:
    """Put the caller's normals in place of the estimates, wherever they have a length."""
    for start, stop in clock.chunks("given normals", len(rows)):
        given = normals[rows[start:stop]].astype(np.float64)
        lengths = np.linalg.norm(given, axis=1)
        known = np.flatnonzero((lengths > 0) & (lengths < np.inf))
        cloud.table[NORMAL:BLUR, start + known] = given[known].T / lengths[known]
        cloud.table[BLUR, start + known] = 0
    blur[:] = np.add.reduceat(cloud.table[BLUR, : len(rows)], cloud.starts[:-1]) / np.diff(cloud.starts)


@kernel
def _estimate_normals(cloud: Cloud, first: int, stop: int, roughness: Array, blurs: Array) -> None:
    """Each point takes the normal of the flattest of its neighbourhoods."""
    table, zero = cloud.table, splat(cloud.table, 0)
    around = scratch(np.float32(0), 3, NEAREST * CELL)
    for cell in range(first, stop):
        count = 0
        for link in range(min(NEAREST, len(cloud.reach))):
            other = cloud.links[cloud.link_starts[cell] + link]
            for point in range(cloud.starts[other], cloud.starts[other + 1]):
                around[0, count], around[1, count], around[2, count] = position(table, point)
                count += 1
        start, size = cloud.starts[cell], cloud.starts[cell + 1] - cloud.starts[cell]
        normal, blur, variance = (zero, zero, zero + 1), zero + 1, zero
        for share in _RADII:
            scatter, weight = _scatter(load_columns(table, start, 3), around, count, share * cloud.reach[cell])
            axis, (least, middle, most) = principal_variances(scatter)
            least = least * weight / maximum(weight - _FEWEST, 0)
            flatness = sqrt((least + _SLENDER * most) / middle)
            better = flatness < blur
            normal, blur = either(better, axis, normal), where(better, flatness, blur)
            variance = where(better | (blur >= 1), least, variance)
        roughness[cell] = blurs[cell] = 0.0
        for index in range(size):
            for column in range(3):
                table[NORMAL + column, start + index] = lane(normal[column], index)
            table[BLUR, start + index] = lane(blur, index)
            roughness[cell] += lane(sqrt(where(variance < np.inf, variance, 0)), index) / size
            blurs[cell] += lane(blur, index) / size
        cloud.gap[cell] = cloud.reach[cell] * (1.0 if _is_line(table, start, size) else _GAP)


@inline
def _is_line(table: Array, start: int, size: int) -> bool:
    """Whether a cell lies along one scan line, so that the next line may be as far off as the cell's reach."""
    if size < CELL // 4:
        return False
    scatter, _ = _scatter(load_columns(table, start, 3), table[:, start:], size, np.inf)
    cofactor, trace = cofactors(scatter), scatter[0] + scatter[4] + scatter[8]
    return lane((cofactor[0] + cofactor[4] + cofactor[8]) / (trace * trace), 0) < 10 * _SLENDER


@inline
def _scatter(centres: Vector, around: Array, count: int, radius: float) -> tuple[Vector, Lanes]:
    """The covariance of the points around each centre, by weights that fall to zero at the radius, and their sum."""
    zero = splat(centres[0], 0)
    falloff, weights, mean = zero + 1 / (radius * radius), zero, (zero, zero, zero)
    xx = xy = xz = yy = yz = zz = zero
    for point in range(count):
        x, y, z = offset = minus(centres, position(around, point))
        weight = maximum(1 - falloff * inner(offset, offset), 0)
        weights, mean = weights + weight, along(mean, offset, weight)
        xx, xy, xz = along((xx, xy, xz), offset, weight * x)
        yy, yz, zz = yy + weight * y * y, yz + weight * y * z, zz + weight * z * z
    mean = times(mean, 1 / weights)
    first = along(times((xx, xy, xz), 1 / weights), mean, -mean[0])
    second = along(times((xy, yy, yz), 1 / weights), mean, -mean[1])
    return first + second + along(times((xz, yz, zz), 1 / weights), mean, -mean[2]), weights


@inline
def principal_variances(scatter: Vector) -> tuple[Vector, Vector]:
    """A covariance's thinnest direction, and its eigenvalues from the least to the greatest."""
    axis, _ = least_axis(scatter)
    least, trace = maximum(inner(axis, mapped(scatter, axis)), 0), scatter[0] + scatter[4] + scatter[8]
    cofactor, half = cofactors(scatter), 0.5 * (trace - least)
    product = cofactor[0] + cofactor[4] + cofactor[8] - 2 * half * least
    most = half + sqrt(maximum(half * half - product, 0))
    return axis, (least, product / most, most)
