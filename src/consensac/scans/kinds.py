"""The kinds of shape, the record that holds one shape, and how a point is measured against it."""

import math
from collections.abc import Collection

import numpy as np

from consensac.engine.callbacks import callbacks_for
from consensac.models.shapes.cone import Cone
from consensac.models.shapes.cylinder import Cylinder
from consensac.models.shapes.plane import UNBOUNDED, Plane
from consensac.models.shapes.sphere import Sphere
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, maximum, minimum, splat, where
from consensac.numerics.memory import Array, head, load_columns
from consensac.numerics.vectors import along, minus, times
from consensac.scans.cloud import BLUR, COLUMNS, NORMAL, Cloud

MODELS = Plane(), Sphere(), Cylinder(), Cone()  # the simplest first
PLANE, SPHERE, CYLINDER, CONE = range(len(MODELS))
NAMES = tuple(model.name for model in MODELS)
SIZE = Cone.formulas.size

BAND = 3.5  # deviations on either side of a shape: Gaussian noise leaves one point in 2,000 outside
_WIDEST_BAND = 3.0  # times a shape's usual band, where the scan is noisiest: rougher still is clutter
_SHARP = 0.25  # around a blurrier point, roughness is an edge or foliage and not the scanner's noise

_LENGTHS = (3, 4), (0, 4), (6, 9), (6, 9)  # the range of each kind's parameters that are lengths
_ANY_RADIUS = np.array([0, math.inf, 0, 0, 0, 0])

KIND = np.dtype(
    [
        *((name, np.int64) for name in ("solve", "measure", "linearize", "move")),  # addresses
        *((name, np.int64) for name in ("size", "step_size", "freedom", "first_length", "last_length")),
        ("constants", np.float64, len(UNBOUNDED)),
        ("unwanted", np.int64),  # whether it is richer than all that were asked for
    ]
)

SHAPE = np.dtype(
    [
        ("kind", np.int64),
        ("parameters", np.float64, SIZE),  # of the points `(position - origin) / scale`
        ("origin", np.float64, 3),
        ("scale", np.float64),
        ("sigma", np.float64),  # the deviation of its points from it,
        ("noise", np.float64),  # where the cloud's own noise is this
    ]
)


def constants_of(kind: int) -> Array:
    """Those that leave a shape unconstrained."""
    return UNBOUNDED if kind == PLANE else _ANY_RADIUS


def kind_table(wanted: Collection[str]) -> Array:
    """A `KIND` for each of the `MODELS`."""
    kinds = np.zeros(len(MODELS), KIND)
    for kind, model in enumerate(MODELS):
        calls, formulas = callbacks_for(model.formulas), model.formulas
        kinds[kind] = (
            *(each.link() for each in (calls.solve, calls.measure_fine, calls.linearize, calls.move)),
            *(formulas.size, formulas.step_size, model.freedom, *_LENGTHS[kind]),
            constants_of(kind),
            kind > max(map(NAMES.index, wanted)),
        )
    return kinds


_off_plane, _off_sphere, _off_cylinder, _off_cone = (model.formulas.residual for model in MODELS)


@inline
def signed_residual(kind: int, parameters: Array, points: Vector) -> Lanes:
    if kind == PLANE:
        return _off_plane(head(parameters, 4), (), points)[0]
    if kind == SPHERE:
        return _off_sphere(head(parameters, 4), (), points)[0]
    if kind == CYLINDER:
        return _off_cylinder(head(parameters, 9), (), points)[0]
    return _off_cone(head(parameters, SIZE), (), points)[0]


@inline
def distance(shape: Array, points: Vector) -> Lanes:
    """Signed, in the cloud's unit."""
    local = times(minus(points, head(shape["origin"][:], 3)), 1 / shape["scale"])
    return signed_residual(shape["kind"], shape["parameters"][:], local) * shape["scale"]


@inline
def compare(shape: Array, points: Vector, normals: Vector, noise: Lanes) -> tuple[Lanes, Lanes]:
    """The points' signed distances from a shape in half widths of its band, and the cosines between the two's normals.

    The band widens with the cloud's `noise` at the points, which grows with their range.
    """
    noisiness = minimum(maximum(splat(points[0], 1 / shape["noise"]) * noise, 1), _WIDEST_BAND)
    band, off = BAND * shape["sigma"] * noisiness, distance(shape, points)
    return off / band, abs(distance(shape, along(points, normals, band)) - off) / band


@inline
def compare_cell(shape: Array, cloud: Cloud, cell: int) -> tuple[Lanes, Lanes, Lanes]:
    """`compare` for a cell's points, and their normals' blur."""
    columns = load_columns(cloud.table, cloud.starts[cell], COLUMNS)
    noise = where(columns[BLUR] < _SHARP, cloud.noise[cell], 0)
    misfit, cosine = compare(shape, columns[0:NORMAL], columns[NORMAL:BLUR], noise)
    return misfit, cosine, columns[BLUR]
