"""Joining the pieces of one surface: those that grew from different seeds, or that a shadow parts."""

import math

import numpy as np
from scipy.spatial import cKDTree

from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import minimum, total
from consensac.numerics.memory import Array, load_columns, scratch
from consensac.scans.clock import Clock
from consensac.scans.cloud import BLUR, NORMAL, Cloud
from consensac.scans.competition import GROWN, SAMPLE, compete
from consensac.scans.kinds import PLANE, compare, distance
from consensac.scans.members import Members, evenly, group
from consensac.scans.partition import CELL
from consensac.scans.settings import Settings

# Where no gap is given, two pieces may be apart by this share of the smaller one's radius. Round ones may also be apart
# by their radius of curvature, as a cup's near and far sides are: things share an axis more rarely than a plane.
_SHADOW = 0.2
_ASTRAY = 6.0  # bands: a piece that lies farther from a larger one's shape, on average, is not worth a joint fit
_WORSE = 1.6  # the most that a joint shape's deviation may exceed those of the two, over all their points
_WORSE_ALONE = 2.5  # and over the smaller piece's points alone, which hardly count in the first test
_WARP = 0.015  # of the width, allowed on top where the pieces meet without a step: a crease of about three degrees
_ROUGHEST = 9.0  # times the noise: a chain of mergers must not level hills, so a rougher shape
_AS_GOOD = 1.1  # may be no worse than its pieces
_WITNESSES = 1 << 14  # points of a piece that serve to measure a gap
_BATCH = 256  # shapes whose neighbours are sought at once


def merge(cloud: Cloud, shapes: Array, owners: Array, kinds: Array, settings: Settings, clock: Clock) -> Array:
    """The new owners. A joint shape takes the place of its largest piece."""
    members, cosine = group(owners, len(shapes)), math.cos(settings.max_angle)
    sizes, heirs = np.diff(members.starts), np.arange(len(shapes), dtype=np.int32)
    centres, radii, probes = _survey(cloud, members)
    cells = np.searchsorted(cloud.starts, probes[:, CELL // 2], "right") - 1
    curvatures = _curvature_radii(shapes, kinds)
    index, order = cKDTree(centres), np.argsort(-sizes, kind="stable")
    pieces: dict[int, list[int]] = {}

    def gaps_of(pairs: Array) -> Array:
        radius = radii[pairs].min(axis=1)
        shadow = curvatures[pairs].max(axis=1).clip(_SHADOW * radius, radius)
        return np.maximum(cloud.gap[cells[pairs]].min(axis=1), 0 if settings.max_gap else shadow)

    def points_of(shape: int) -> Array:
        return np.concatenate([members.of(piece) for piece in pieces[shape]]) if shape in pieces else members.of(shape)

    for first in range(0, len(shapes), _BATCH):
        some = order[first : first + _BATCH]
        if not clock.allows("merging", first / len(shapes)):
            break
        near = index.query_ball_point(centres[some], 2 * radii[some] + np.maximum(radii[some], cloud.gap[cells[some]]))
        pairs = np.column_stack([np.repeat(some, list(map(len, near))), np.concatenate(near)])
        apart = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1) - radii[pairs].sum(axis=1)
        pairs = pairs[(apart <= gaps_of(pairs)) & (pairs[:, 0] != pairs[:, 1])]
        for pair in pairs[_alike(cloud, shapes, sizes, probes, pairs, cosine)]:
            large, small = sorted(heirs[pair].tolist(), key=lambda shape: -sizes[shape])
            if large == small or not clock.allows("merging", first / len(shapes)):
                continue
            more, fewer = sorted(pair.tolist(), key=lambda piece: -len(members.of(piece)))
            seam = _seam(cloud, members.of(more), members.of(fewer), gaps_of(pair[None])[0])
            if not len(seam):
                continue
            step = _deviation_from(shapes[heirs[fewer]], cloud, seam)
            joint = _joint_shape(
                cloud, kinds, shapes[[large, small]], points_of(large), points_of(small), step, settings
            )
            if joint is not None:
                shapes[large], sizes[large] = joint, sizes[large] + sizes[small]
                pieces[large] = pieces.get(large, [large]) + pieces.pop(small, [small])
                heirs[pieces[large]] = large
    return np.append(np.int32(0), heirs + 1)[owners] if pieces else owners


def _curvature_radii(shapes: Array, kinds: Array) -> Array:
    """A round kind's last length is its radius or, for a cone, about that at its seed. A plane gets zero."""
    lengths = shapes["parameters"][np.arange(len(shapes)), kinds["last_length"][shapes["kind"]] - 1]
    return np.where(shapes["kind"] == PLANE, 0, abs(lengths) * shapes["scale"])


@kernel(allocates=True)
def _survey(cloud: Cloud, members: Members) -> tuple[Array, Array, Array]:
    """Each shape's bounding sphere, and one set of lanes of its points."""
    count = len(members.starts) - 1
    centres, radii, probes = np.empty((count, 3)), np.zeros(count), np.empty((count, CELL), np.int32)
    for shape in range(count):
        points = members.points[members.starts[shape] : members.starts[shape + 1]]
        for axis in range(3):
            low, high = np.inf, -np.inf
            for point in points:
                low, high = min(low, cloud.table[axis, point]), max(high, cloud.table[axis, point])
            centres[shape, axis], radii[shape] = (low + high) / 2, math.hypot(radii[shape], (high - low) / 2)
        for index in range(CELL):
            probes[shape, index] = points[index * len(points) // CELL]
    return centres, radii, probes


@kernel(allocates=True)
def _alike(cloud: Cloud, shapes: Array, sizes: Array, probes: Array, pairs: Array, cosine: float) -> Array:
    """For each pair, whether the smaller piece lies roughly on the larger one's shape."""
    alike, table = np.empty(len(pairs), np.bool_), scratch(np.float32(0), BLUR, CELL)
    for index in range(len(pairs)):
        large, small = pairs[index, 0], pairs[index, 1]
        if sizes[large] < sizes[small]:
            large, small = small, large
        for column in range(BLUR):
            for probe in range(CELL):
                table[column, probe] = cloud.table[column, probes[small, probe]]
        columns = load_columns(table, 0, BLUR)
        misfit, agreement = compare(shapes[large], columns[0:NORMAL], columns[NORMAL:BLUR], shapes[small]["noise"])
        alike[index] = total(abs(misfit)) < _ASTRAY * CELL and total(minimum(agreement, 1)) > cosine * CELL
    return alike


def _seam(cloud: Cloud, many: Array, few: Array, gap: float) -> Array:
    """The points of the larger piece that come nearest to the smaller, if any are within the gap."""
    many, others = evenly(many, _WITNESSES), cloud.table[:3, evenly(few, _WITNESSES)].T
    positions = cloud.table[:3, many].T
    near = ((positions > others.min(axis=0) - gap) & (positions < others.max(axis=0) + gap)).all(axis=1)
    distances, _ = cKDTree(others, balanced_tree=False).query(positions[near], distance_upper_bound=gap)
    nearest = np.argsort(distances)[: 2 * CELL]
    return many[near][nearest[np.isfinite(distances[nearest])]]


def _joint_shape(
    cloud: Cloud, kinds: Array, both: Array, many: Array, few: Array, step: float, settings: Settings
) -> Array | None:
    """The shape of two pieces' points, if it fits them about as well as their own. The larger piece comes first."""
    (joint, small), share = both, len(few) / (len(many) + len(few))
    from_few = math.ceil(share * SAMPLE)
    points = np.append(evenly(many, SAMPLE - from_few), evenly(few, from_few))
    sample = np.zeros((BLUR, SAMPLE))
    sample[:, : len(points)] = cloud.table[:BLUR, points]
    apart = (1 - share) * joint["sigma"] + share * small["sigma"]
    sigma, width = compete(kinds, joint, sample, len(points), settings.key, GROWN)
    joint["noise"] += share * (small["noise"] - joint["noise"])
    joint["sigma"] = settings.noise or max(sigma, apart)
    warp = _WARP * width if step < _WORSE_ALONE * apart and not settings.noise else 0.0
    limit = min(_WORSE * apart + warp, max(_ROUGHEST * joint["noise"], _AS_GOOD * apart))
    alone = _deviation_from(joint, cloud, evenly(few, SAMPLE))
    return joint if sigma <= limit and alone <= _WORSE_ALONE * (max(small["sigma"], apart) + warp) else None


def _deviation_from(shape: Array, cloud: Cloud, points: Array) -> float:
    return _root_mean_square(shape, cloud.table[:3].take(np.resize(points, SAMPLE), axis=1))


@kernel
def _root_mean_square(shape: Array, table: Array) -> float:
    squares = 0.0
    for start in range(0, table.shape[1], CELL):
        off = distance(shape, load_columns(table, start, 3))
        squares += total(off * off)
    return math.sqrt(squares / table.shape[1])
