"""`find_shapes`: from the caller's points to the shapes, step by step."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from consensac.api.options import Options
from consensac.engine.arrays import as_points
from consensac.errors import InputError
from consensac.numerics.memory import Array
from consensac.public import public
from consensac.scans.artefacts import made_by_scanner
from consensac.scans.clock import Clock, OutOfTimeError, Progress
from consensac.scans.cloud import cell_starts, make_cloud
from consensac.scans.dense import label_the_rest
from consensac.scans.growing import grow_shapes
from consensac.scans.kinds import NAMES, kind_table
from consensac.scans.labelling import relabel
from consensac.scans.members import group, label_counts
from consensac.scans.merging import merge
from consensac.scans.partition import MISSING, first_occurrences, partition
from consensac.scans.refitting import refit
from consensac.scans.results import ShapeFit, Shapes
from consensac.scans.settings import MAX_ANGLE, MIN_POINTS, Settings, checked_kinds
from consensac.scans.splitting import split
from consensac.scans.surface import adopt_normals, describe_surface

_LATE = "the time limit was reached"
_SPLITTING = 0.2  # the time to split the shapes, which cannot be interrupted, over that to prepare the cloud


@public
def find_shapes(
    points: ArrayLike,
    *,
    kinds: str | Iterable[str] | None = None,
    normals: ArrayLike | None = None,
    noise: float | None = None,
    max_gap: float | None = None,
    max_angle: float = MAX_ANGLE,
    min_points: int = MIN_POINTS,
    time_limit: float | None = None,
    seed: int | np.random.Generator | None = 0,
    progress: Progress | None = None,
) -> Shapes:
    """Split `(N, 3)` points into planes, cylinders, spheres and cones, each one connected patch.

    kinds
        Which of "plane", "cylinder", "sphere" and "cone" to report; all by default. A patch that is
        plainly of another kind is left out, so that no strip of a table passes for a cylinder.
    normals
        One for each point, of any length and sign. Those that are not given, zero or NaN are estimated.
    noise
        The standard deviation of the points about their surfaces. By default it is estimated at each place.
    max_gap
        The longest step between two points of one shape. By default it follows the density.
    max_angle
        How far a point's normal may turn from its shape's, in radians (30 degrees).
    min_points
        The fewest distinct points that make a shape (50).
    time_limit
        Return within so many seconds, with the shapes found until then.
    seed
        An integer (0), a `numpy.random.Generator`, or None for fresh entropy.
    progress
        A function that is called now and then with the name of a step and the share of it that is done.

    >>> import numpy as np, consensac as cs
    >>> rng = np.random.default_rng(0)
    >>> floor, wall = rng.random((2000, 3)) * (1, 1, 0), rng.random((1000, 3)) * (0, 1, 1)
    >>> [fit.kind for fit in cs.find_shapes(rng.normal(np.vstack([floor, wall]), 0.002)).fits]
    ['plane', 'plane']
    """
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of a step's name and a share, not {progress!r}")
    key = Options(time_limit=time_limit, seed=seed).key()
    settings = Settings(checked_kinds(kinds), noise, max_gap, max_angle, min_points, key)
    clock = Clock(time_limit, progress)
    given = as_points(points, "points", 3)
    directions = None if normals is None else as_points(normals, "normals", 3)
    if directions is not None and len(directions) != len(given):
        raise InputError(f"points has {len(given)} rows, but normals has {len(directions)}")

    labels, missing = np.zeros(len(given), np.int32), 0
    try:
        copy, firsts = first_occurrences(given, clock)
        missing = int(np.count_nonzero(firsts == MISSING))
        rows = np.flatnonzero(firsts == np.arange(len(firsts), dtype=np.int32)).astype(np.int32)
        if len(rows) < min_points:
            return Shapes([], labels, missing, f"a shape needs {min_points} distinct points, and there are {len(rows)}")
        shapes, frame = _segment(copy, directions, rows, settings, labels, clock)
    except OutOfTimeError:
        return Shapes([], np.zeros(len(given), np.int32), missing, _LATE, complete=False)

    kept = label_counts(labels, len(shapes))[1:] >= min_points
    shapes, labels = _largest_first(shapes, kept, np.append(labels, np.int32(0))[firsts])  # `MISSING` reads the last
    members = group(labels, len(shapes))
    refit(copy, members, shapes, kind_table(settings.kinds), *frame)
    fits = [ShapeFit(shape, members.of(index), copy) for index, shape in enumerate(shapes)]
    reported = np.isin(NAMES, settings.kinds)[shapes["kind"]] & ~made_by_scanner(fits)
    if not reported.all():
        fits, labels = list(itertools.compress(fits, reported)), _largest_first(shapes, reported, labels)[1]
    wanted = "a shape" if kinds is None else f"a {' or '.join(settings.kinds)}"
    ended = f"no {'other ' * bool(fits)}patch of {min_points} points or more is {wanted}"
    return Shapes(fits, labels, missing, _LATE if clock.cut_short else ended, not clock.cut_short)


def _segment(
    points: Array, normals: Array | None, rows: Array, settings: Settings, labels: Array, clock: Clock
) -> tuple[Array, tuple[Array, float]]:
    """Label the given rows. Return the shapes, and the centre and the unit of the frame that they are in."""
    kinds = kind_table(settings.kinds)
    tree = partition(points, rows, clock)
    rows, frame, settings = tree.rows, (tree.centre, tree.unit), settings.in_units_of(tree.unit)
    bounds = cell_starts(tree, settings.noise, settings.max_gap)
    cloud, taking_part = make_cloud(tree, bounds, clock)
    del tree  # its positions are a fifth of the memory
    blur = describe_surface(cloud, settings.noise, settings.max_gap, clock)
    if normals is not None:
        adopt_normals(cloud, taking_part, normals, blur, clock)
    clock.prepared()
    shapes, owners = grow_shapes(cloud, blur, kinds, settings, clock)
    if len(shapes):
        owners = relabel(cloud, shapes, merge(cloud, shapes, owners, kinds, settings, clock), settings, clock)
    # A gap that was given is a promise, where the estimated one bridges shadows anyway.
    if len(shapes) and settings.max_gap and clock.allows("splitting", 0, _SPLITTING * clock.preparation):
        shapes, owners = split(cloud, shapes, owners, settings.min_points)
        owners = merge(cloud, shapes, owners, kinds, settings, clock) if len(shapes) else owners
    if len(shapes):
        label_the_rest(cloud, shapes, owners, bounds, rows, (points, normals), frame, settings, labels, clock)
        labels[taking_part] = owners
    return shapes, frame


def _largest_first(shapes: Array, kept: Array, labels: Array) -> tuple[Array, Array]:
    order = np.argsort(-label_counts(labels, len(shapes))[1:], kind="stable")
    order, renamed = order[kept[order]], np.zeros(len(shapes) + 1, np.int32)
    renamed[order + 1] = np.arange(1, len(order) + 1)
    return shapes[order], renamed[labels]
