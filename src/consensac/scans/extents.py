"""How far a shape's points reach: a plane's outline, a cylinder's or a cone's ends, a sphere's cap."""

import heapq
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import Delaunay, cKDTree

from consensac.numerics.memory import Array

_GRID = 150  # squares along a plane's longer side; the outline is drawn through one point of each
_NEIGHBOURS = 24  # an edge is a bay if it is longer than the distance to this many points from either of its ends


@dataclass(frozen=True, eq=False)
class Outline:
    """A simple polygon in a plane, `(N, 3)`, that follows the bays of its points. Holes count as inside it."""

    corners: Array
    area: float
    centroid: Array


@dataclass(frozen=True, eq=False)
class Ends:
    """The stretch of a cylinder's or a cone's axis, in its direction, along which it was seen; and the radii there."""

    start: Array
    end: Array
    length: float
    start_radius: float
    end_radius: float


@dataclass(frozen=True, eq=False)
class Cap:
    """A sphere was seen within `half_angle` radians of the unit `direction` from its centre."""

    direction: Array
    half_angle: float


def extent_of(kind: str, model: Any, points: Array) -> Outline | Ends | Cap:
    if kind == "plane":
        return _outline(model.normal, model.offset, points)
    if kind == "sphere":
        rays = (points - model.center) / np.linalg.norm(points - model.center, axis=1, keepdims=True)
        mean = rays.sum(axis=0) if rays.sum(axis=0).any() else rays[0]
        direction = mean / np.linalg.norm(mean)
        return Cap(direction, math.acos(np.clip((rays @ direction).min(), -1, 1)))
    anchor = model.point if kind == "cylinder" else model.apex
    heights = (points - anchor) @ model.direction
    ends = np.array([heights.min(), heights.max()]).clip(-np.inf if kind == "cylinder" else 0)
    radii = [model.radius] * 2 if kind == "cylinder" else (math.tan(model.half_angle) * ends).tolist()
    start, end = anchor + ends[:, None] * model.direction
    return Ends(start, end, float(ends[1] - ends[0]), *radii)


def _outline(normal: Array, offset: float, points: Array) -> Outline:
    origin = points.mean(axis=0)
    origin -= (origin @ normal + offset) * normal
    across = np.linalg.svd(normal[None])[2][1:]
    flat = (points - origin) @ across.T
    flat = flat[_thinned(flat)]
    corners = flat[_concave_hull(flat)]
    following = np.roll(corners, -1, axis=0)
    areas = (corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]) / 2  # of a fan of triangles
    centroid = areas @ (corners + following) / (3 * areas.sum())
    return Outline(origin + corners @ across, abs(float(areas.sum())), origin + centroid @ across)


def _thinned(flat: Array) -> Array:
    """In each square of a grid, the point farthest from the middle, so that the rim stays where it is."""
    squares = ((flat - flat.min(axis=0)) * (_GRID / np.ptp(flat, axis=0).max())).astype(int) @ [_GRID + 1, 1]
    distances, farthest = np.einsum("ij,ij->i", flat, flat), np.zeros((_GRID + 1) ** 2)
    np.maximum.at(farthest, squares, distances)
    return np.flatnonzero(distances == farthest[squares])


def _concave_hull(flat: Array) -> list[int]:
    """The characteristic shape of Duckham et al. 2008, with a limit on its edges that follows the density.

    From the Delaunay triangulation, remove the triangle behind the longest outer edge, unless that would cut it in two.
    """
    mesh = Delaunay(flat, qhull_options="QJ")
    limits = cKDTree(flat).query(flat, [min(_NEIGHBOURS, len(flat))])[0][:, 0]
    following: dict[int, int] = {}
    bays: list[tuple[float, int, int]] = []

    def expose(triangle: int, opposite: int) -> None:
        start, end = mesh.simplices[triangle, (opposite + 1) % 3], mesh.simplices[triangle, (opposite + 2) % 3]
        following[start], length = end, math.dist(flat[start], flat[end])
        if length > max(limits[start], limits[end]):
            heapq.heappush(bays, (-length, triangle, opposite))

    for triangle, opposite in np.argwhere(mesh.neighbors < 0).tolist():
        expose(triangle, opposite)
    while bays:
        _, triangle, opposite = heapq.heappop(bays)
        if mesh.simplices[triangle, opposite] not in following:
            for inner in np.delete(mesh.neighbors[triangle], opposite).tolist():
                expose(inner, mesh.neighbors[inner].tolist().index(triangle))
    corners = [next(iter(following))]
    for _ in range(len(following) - 1):
        corners.append(following[corners[-1]])
    return corners
