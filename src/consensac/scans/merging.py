"""Joining the pieces of one surface: those that grew from different seeds, or that a shadow parts."""

import math

import numpy as np
from scipy.spatial import cKDTree

from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import minimum, total
from consensac.numerics.memory import Array, load_columns, scratch
from consensac.scans.clock import Clock
from consensac.scans.cloud import BLUR, NORMAL, Cloud
from consensac.scans.competition import SAMPLE, compete
from consensac.scans.kinds import compare, distance
from consensac.scans.members import Members, evenly, group
from consensac.scans.partition import CELL
from consensac.scans.settings import Settings

_SHADOW = 0.5  # of the smaller piece's radius: the gap that two pieces may have, where none is given
_ASTRAY = 3.0  # bands: a piece that lies farther from a larger one's shape, on average, is not worth a joint fit
_WORSE = 1.4  # the most that a joint shape's deviation may exceed those of the two, over all their points
_WORSE_ALONE = 2.5  # and over the smaller piece's points alone, which hardly count in the first test
_WITNESSES = 1 << 14  # points of a piece that serve to measure a gap
_BATCH = 256  # shapes whose neighbours are sought at once


def merge(cloud: Cloud, shapes: Array, owners: Array, kinds: Array, settings: Settings, clock: Clock) -> Array:
    """The new owners. A joint shape takes the place of its largest piece."""
    members, cosine = group(owners, len(shapes)), math.cos(settings.max_angle)
    sizes, heirs = np.diff(members.starts), np.arange(len(shapes), dtype=np.int32)
    centres, radii, probes = _survey(cloud, members)
    cells = np.searchsorted(cloud.starts, probes[:, CELL // 2], "right") - 1
    gaps = np.maximum(cloud.gap[cells], 0 if settings.max_gap else _SHADOW * radii)
    index, order = cKDTree(centres), np.argsort(-sizes, kind="stable")
    pieces: dict[int, list[int]] = {}

    def points_of(shape: int) -> Array:
        return np.concatenate([members.of(piece) for piece in pieces[shape]]) if shape in pieces else members.of(shape)

    for first in range(0, len(shapes), _BATCH):
        some = order[first : first + _BATCH]
        if not clock.allows("merging", first / len(shapes)):
            break
        near = index.query_ball_point(centres[some], 2 * radii[some] + gaps[some])
        pairs = np.column_stack([np.repeat(some, list(map(len, near))), np.concatenate(near)])
        apart = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1) - radii[pairs].sum(axis=1)
        pairs = pairs[(apart <= gaps[pairs].min(axis=1)) & (pairs[:, 0] != pairs[:, 1])]
        for pair in pairs[_alike(cloud, shapes, sizes, probes, pairs, cosine)]:
            large, small = sorted(heirs[pair].tolist(), key=lambda shape: -sizes[shape])
            if large == small or not clock.allows("merging", first / len(shapes)):
                continue
            if _touch(cloud, members.of(pair[0]), members.of(pair[1]), gaps[pair].min()):
                joint = shapes[[large]]
                if _fit_both(cloud, kinds, joint[0], shapes[small], points_of(large), points_of(small), settings):
                    shapes[large], sizes[large] = joint[0], sizes[large] + sizes[small]
                    pieces[large] = pieces.get(large, [large]) + pieces.pop(small, [small])
                    heirs[pieces[large]] = large
    return np.append(np.int32(0), heirs + 1)[owners] if pieces else owners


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
        alike[index] = total(misfit) < _ASTRAY * CELL and total(minimum(agreement, 1)) > cosine * CELL
    return alike


def _touch(cloud: Cloud, some: Array, others: Array, gap: float) -> bool:
    few, many = (cloud.table[:3, evenly(points, _WITNESSES)].T for points in sorted((some, others), key=len))
    many = many[((many > few.min(axis=0) - gap) & (many < few.max(axis=0) + gap)).all(axis=1)]
    return bool(np.isfinite(cKDTree(few, balanced_tree=False).query(many, distance_upper_bound=gap)[0]).any())


def _fit_both(
    cloud: Cloud, kinds: Array, joint: Array, small: Array, many: Array, few: Array, settings: Settings
) -> bool:
    """Refit the larger piece's shape to the points of both, and say whether it fits them about as well as their own."""
    share = len(few) / (len(many) + len(few))
    from_few = math.ceil(share * SAMPLE)
    points = np.append(evenly(many, SAMPLE - from_few), evenly(few, from_few))
    sample = np.zeros((BLUR, SAMPLE))
    sample[:, : len(points)] = cloud.table[:BLUR, points]
    apart = (1 - share) * joint["sigma"] + share * small["sigma"]
    sigma, _ = compete(kinds, joint, sample, len(points), settings.key)
    joint["noise"] += share * (small["noise"] - joint["noise"])
    joint["sigma"] = joint["sigma"] if settings.noise else max(sigma, apart)
    alone = _deviation_from(joint, cloud.table[:BLUR].take(np.resize(evenly(few, SAMPLE), SAMPLE), axis=1))
    return sigma <= _WORSE * apart and alone <= _WORSE_ALONE * max(small["sigma"], apart)


@kernel
def _deviation_from(shape: Array, table: Array) -> float:
    squares = 0.0
    for start in range(0, table.shape[1], CELL):
        off = distance(shape, load_columns(table, start, 3))
        squares += total(off * off)
    return math.sqrt(squares / table.shape[1])
