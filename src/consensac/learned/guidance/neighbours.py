"""How well each match agrees with its neighbours.

Right matches that are close in both images move together, by a map that is nearly affine; wrong ones do
not. Neighbours are sought among a bounded number of witnesses, so the cost is linear in the matches.
Each match has a lane. A map is a tuple (a, b, c, d), for the matrix [[a, b], [c, d]].
"""

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDEST, Lanes, Vector, lane, maximum, minimum, splat, sqrt, where
from consensac.numerics.memory import Array, head, load, load_columns, store

NEIGHBOURS = 8

# Rows of the result. Those before TRUST are positive, and meant to be read on a logarithmic scale.
NEAREST, FIRST_REACH, SECOND_REACH, AREA_CHANGE, DISTORTION, TRUST, NEAR_TRUST = range(7)
GLOBAL_VOTES, SIMILARITY_VOTES, LOOSE_VOTES, TIGHT_VOTES, MEAN_VOTES, TURN_COS, TURN_SIN = range(7, 14)
ROWS = 14

# Squared distances, in units of the points' spread.
_SAME_PLACE, _FAR, _TINY = 0.005**2, 25.0, 1e-12
# The relative errors at which a neighbour stops voting for a map.
_ROUGH, _LOOSE, _TIGHT = 0.45, 0.22, 0.06
_MOST_DISTORTION = 5.0  # s + 1 / s, for a map that stretches one axis s times more than the other


@kernel(allocates=True)
def neighbour_evidence(points: Array, witnesses: Array, global_map: Array, out: Array) -> None:
    """Fill `out`, (ROWS, N), for `points`, (4, N), with N padded to whole lanes.

    A row of `witnesses` is a match and its trust. The most trusted come first.
    """
    near = np.empty((NEIGHBOURS, 6, WIDEST), np.float32)
    for start in range(0, points.shape[1], WIDEST):
        match = load_columns(points, start, 4)
        for group in range(NEIGHBOURS):
            _gather(match, witnesses, _nearest_of_group(match, witnesses, group), near[group])
        _describe_neighbours(near, out, start)
        store(out[GLOBAL_VOTES], start, _votes(near, head(global_map, 4), _ROUGH))
        _best_similarity(near, out, start)
        _best_affine(near, out, start)


@inline
def _nearest_of_group(match: Vector, witnesses: Array, group: int) -> Lanes:
    """The index of the nearest in every eighth witness, or -1. That is far cheaper than the eight nearest.

    A witness that shares a point with the match says nothing about it.
    """
    least, nearest = splat(witnesses, _FAR), splat(witnesses, -1)
    for index in range(group, len(witnesses), NEIGHBOURS):
        u1, v1, u2, v2 = head(witnesses[index], 4)
        first, second = _square(match[0] - u1, match[1] - v1), _square(match[2] - u2, match[3] - v2)
        distance = where(minimum(first, second) > _SAME_PLACE, first + second, _FAR)
        nearest = where(distance < least, index, nearest)
        least = minimum(distance, least)
    return nearest


@inline
def _gather(match: Vector, witnesses: Array, nearest: Lanes, neighbour: Array) -> None:
    """Write a neighbour's offsets in both images, its trust, and one over its squared second offset."""
    for position in range(WIDEST):
        index = max(int(lane(nearest, position)), 0)
        for row in range(5):
            neighbour[row, position] = witnesses[index, row]
    u1, v1, u2, v2, trust = load_columns(neighbour, 0, 5)
    # A missing neighbour is still in the first image and far in the second, which no map agrees with.
    found = nearest >= 0
    u2, v2 = where(found, u2 - match[2], _FAR**0.5), where(found, v2 - match[3], 0)
    u1, v1 = where(found, u1 - match[0], 0), where(found, v1 - match[1], 0)
    for row, values in enumerate((u1, v1, u2, v2, where(found, trust, 0), 1 / _square(u2, v2))):
        store(neighbour[row], 0, values)


@inline
def _describe_neighbours(near: Array, out: Array, start: int) -> None:
    nearest = splat(near, _FAR)
    first_reach = second_reach = total_trust = near_trust = closeness = splat(near, 0)
    for k in range(NEIGHBOURS):
        u1, v1, u2, v2, trust = load_columns(near[k], 0, 5)
        first, second = _square(u1, v1), _square(u2, v2)
        nearest = minimum(first + second, nearest)
        first_reach += first
        second_reach += second
        total_trust += trust
        near_trust += trust / (first + second)
        closeness += 1 / (first + second)
    store(out[NEAREST], start, nearest)
    store(out[FIRST_REACH], start, first_reach)
    store(out[SECOND_REACH], start, second_reach)
    store(out[TRUST], start, total_trust / NEIGHBOURS)
    store(out[NEAR_TRUST], start, near_trust / closeness)


@inline
def _best_similarity(near: Array, out: Array, start: int) -> None:
    """Each neighbour proposes a turn and a zoom; keep the one with the most votes."""
    most = best_cos = best_sin = splat(near, 0)
    for k in range(NEIGHBOURS):
        u1, v1, u2, v2 = load_columns(near[k], 0, 4)
        scale = 1 / (_square(u1, v1) + _TINY)
        cos, sin = (u1 * u2 + v1 * v2) * scale, (u1 * v2 - v1 * u2) * scale
        votes = _votes(near, (cos, -sin, sin, cos), _ROUGH)
        best_cos, best_sin = where(votes > most, cos, best_cos), where(votes > most, sin, best_sin)
        most = maximum(votes, most)
    zoom = sqrt(_square(best_cos, best_sin) + _TINY)
    store(out[SIMILARITY_VOTES], start, most)
    store(out[TURN_COS], start, best_cos / zoom)
    store(out[TURN_SIN], start, best_sin / zoom)


@inline
def _best_affine(near: Array, out: Array, start: int) -> None:
    """Every two neighbours propose an affine map, which counts unless it mirrors or flattens the image."""
    most_loose = most_tight = all_loose = splat(near, 0)
    best_area = best_distortion = splat(near, 1)
    for i in range(NEIGHBOURS):
        u1, v1, u2, v2 = load_columns(near[i], 0, 4)
        for j in range(i):
            s1, t1, s2, t2 = load_columns(near[j], 0, 4)
            scale = 1 / (u1 * t1 - v1 * s1)
            a, b = (u2 * t1 - s2 * v1) * scale, (s2 * u1 - u2 * s1) * scale
            c, d = (v2 * t1 - t2 * v1) * scale, (t2 * u1 - v2 * s1) * scale
            area = a * d - b * c
            distortion = (_square(a, b) + _square(c, d)) / area
            plausible = (area > 0) & (distortion < _MOST_DISTORTION)
            loose = tight = splat(near, 1)
            for k in range(NEIGHBOURS):
                if k != i and k != j:
                    error = _error(near[k], (a, b, c, d))
                    loose += _vote(error, _LOOSE)
                    tight += _vote(error, _TIGHT)
            loose, tight = where(plausible, loose, 0), where(plausible, tight, 0)
            best_area = where(loose > most_loose, area, best_area)
            best_distortion = where(loose > most_loose, distortion, best_distortion)
            most_loose, most_tight = maximum(loose, most_loose), maximum(tight, most_tight)
            all_loose += loose
    store(out[LOOSE_VOTES], start, most_loose)
    store(out[TIGHT_VOTES], start, most_tight)
    store(out[MEAN_VOTES], start, all_loose / (NEIGHBOURS * (NEIGHBOURS - 1) // 2))
    store(out[AREA_CHANGE], start, best_area)
    store(out[DISTORTION], start, best_distortion)


@inline
def _votes(near: Array, linear_map: Vector, tolerance: float) -> Lanes:
    votes = splat(near, 0)
    for k in range(NEIGHBOURS):
        votes += _vote(_error(near[k], linear_map), tolerance)
    return votes


@inline
def _error(neighbour: Array, linear_map: Vector) -> Lanes:
    """By how much the map misses the neighbour's offset, relative to its length, squared."""
    a, b, c, d = linear_map
    u1, v1, u2, v2 = load_columns(neighbour, 0, 4)
    return _square(u2 - a * u1 - b * v1, v2 - c * u1 - d * v1) * load(neighbour[5], 0)


@inline
def _vote(error: Lanes, tolerance: float) -> Lanes:
    return maximum(1 - error * (1 / (tolerance * tolerance)), 0)


@inline
def _square(u: Lanes, v: Lanes) -> Lanes:
    return u * u + v * v
