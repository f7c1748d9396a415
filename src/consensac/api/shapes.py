"""Curves and surfaces through points."""

from typing import Unpack

from numpy.typing import ArrayLike

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.ground import find_ground
from consensac.api.options import Keywords, public_fit
from consensac.engine.arrays import as_points
from consensac.errors import InputError
from consensac.models.shapes.circle import Circle
from consensac.models.shapes.cone import Cone, FittedCone
from consensac.models.shapes.cylinder import Cylinder, FittedCylinder
from consensac.models.shapes.ellipse import Ellipse, FittedEllipse
from consensac.models.shapes.hypersphere import FittedSphere
from consensac.models.shapes.line import FittedLine, Line
from consensac.models.shapes.plane import FittedPlane, Plane
from consensac.models.shapes.spatial_circle import FittedCircle
from consensac.models.shapes.sphere import Sphere


@public_fit
def find_line(points: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[FittedLine]:
    """The line `point + t * direction` through `(N, 2)` or `(N, 3)` points.

    The residual is the orthogonal distance. The covariance is of `point` (across the line) and `direction`.

    >>> import consensac as cs
    >>> fit = cs.find_line([(3 * t, 4 * t) for t in range(20)] + [(5, 60), (40, 2)])
    >>> fit.model.direction.round(6)
    array([0.6, 0.8])
    """
    return find(Line(), points, **keywords)


@public_fit
def find_plane(
    points: ArrayLike,
    *,
    normal: ArrayLike | None = None,
    ground: ArrayLike | None = None,
    parallel_to: ArrayLike | None = None,
    max_angle: float | None = None,
    **keywords: Unpack[Keywords],
) -> Fit[FittedPlane]:
    """The plane `normal . p + offset = 0` through `(N, 3)` points.

    `normal=(0, 0, 1)` finds only level planes, and `parallel_to=(0, 0, 1)` only walls, to within `max_angle`
    (in radians; 10 degrees if not given). `ground=(0, 0, 1)` finds the lowest large level plane, where that
    direction is up. The residual is the orthogonal distance. The covariance is of `normal` and `offset`.

    A lower plane is the ground if it lies three thresholds clear of the one above, and has a fifth of its area and a
    twentieth of its inliers. The plane that fits its inliers most closely wins, so on an uneven road another may hold
    a few more.
    """
    if ground is None:
        return find(Plane(normal, parallel_to, max_angle), points, **keywords)
    if normal is not None or parallel_to is not None:
        raise InputError("give only one of normal, ground and parallel_to")
    return find_ground(Plane(ground, None, max_angle), as_points(points, "points", 3), **keywords)


@public_fit
def find_circle(
    points: ArrayLike, *, radius_range: tuple[float, float] | None = None, **keywords: Unpack[Keywords]
) -> Fit[FittedSphere | FittedCircle]:
    """The circle through `(N, 2)` or `(N, 3)` points, with a radius from `radius_range[0]` to `radius_range[1]`.

    The residual is the orthogonal distance. The covariance is of `center`, in 3D its plane's `normal`, and `radius`.
    """
    return find(Circle(radius_range), points, **keywords)


@public_fit
def find_sphere(
    points: ArrayLike, *, radius_range: tuple[float, float] | None = None, **keywords: Unpack[Keywords]
) -> Fit[FittedSphere]:
    """The sphere through `(N, 3)` points, with a radius from `radius_range[0]` to `radius_range[1]`.

    The residual is the orthogonal distance. The covariance is of `center` and `radius`.
    """
    return find(Sphere(radius_range), points, **keywords)


@public_fit
def find_ellipse(points: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[FittedEllipse]:
    """The ellipse through `(N, 2)` points: `center`, `semi_axes` (major first) and the major axis's `angle`.

    The residual is the orthogonal distance. The covariance is of those five numbers.
    """
    return find(Ellipse(), points, **keywords)


@public_fit
def find_cylinder(
    points: ArrayLike,
    normals: ArrayLike | None = None,
    *,
    radius_range: tuple[float, float] | None = None,
    **keywords: Unpack[Keywords],
) -> Fit[FittedCylinder]:
    """The endless cylinder through `(N, 3)` points, with a radius from `radius_range[0]` to `radius_range[1]`.

    `normals`, of any length and sign, serve to propose cylinders; they are estimated if not given.
    The residual is the orthogonal distance. The covariance is of `point` (across the axis), `direction` and `radius`.

    An estimated normal comes from 32 nearby points, at whichever of three spacings gives the flattest patch.
    Each sample is also solved from five points alone.
    """
    arrays = (points,) if normals is None else (points, normals)
    return find(Cylinder(radius_range), *arrays, **keywords)


@public_fit
def find_cone(points: ArrayLike, normals: ArrayLike | None = None, **keywords: Unpack[Keywords]) -> Fit[FittedCone]:
    """The endless cone through `(N, 3)` points: its `apex`, the `direction` in which it opens, and its `half_angle`.

    `normals`, of any length and sign, serve to propose cones; they are estimated if not given.
    The residual is the orthogonal distance. The covariance is of `apex`, `direction` and `half_angle` (radians).

    Points on a cylinder do not determine a cone.
    """
    arrays = (points,) if normals is None else (points, normals)
    return find(Cone(), *arrays, **keywords)
