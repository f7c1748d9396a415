"""From matches of rays to a motion, R and a unit t, that has them in front of both cameras.

The first constant is the square of how much parallax the wrong way is forgiven. A row of `matches` is two rays,
whose lengths only scale what is forgiven.
"""

import numpy as np

from consensac.models.cameras.sightings import SIGHTING
from consensac.models.solvers.five_point import essential_matrices
from consensac.numerics.algebra import cofactors, cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import WIDTH, Lanes, Vector, bits, copysign, lowest_bit, splat, sqrt, where
from consensac.numerics.memory import Array, head, numbers, put, scratch
from consensac.numerics.so3 import axes, mapped, transposed
from consensac.numerics.vectors import minus, point_at, times, unit


@inline
def flow(pose: Vector, row: Vector) -> Vector:
    """The first ray, turned; and in image 2, the parallax and the direction that t gives it.

    For an exact match, the direction is the parallax times the depth in camera 1.
    """
    ray = mapped(pose, (row[0], row[1], 1.0))
    parallax = ray[2] * row[2] - ray[0], ray[2] * row[3] - ray[1]
    return ray, parallax, (pose[9] - pose[11] * row[2], pose[10] - pose[11] * row[3])


@inline
def in_front(pose: Vector, row: Vector, forgiven: float) -> Lanes:
    ray, (px, py), (dx, dy) = flow(pose, row)
    along, square = px * dx + py * dy, dx * dx + dy * dy
    return (along * abs(along) + forgiven * square >= 0) & (ray[2] * square + pose[11] * along > -forgiven)


@inline
def rays_meet(turned: Vector, second: Vector, baseline: Vector, forgiven: float) -> Lanes:
    """`in_front` for unit rays in the second frame: the image is the plane that touches the second ray."""
    return _meeting(turned, second, baseline, forgiven)[1]


@inline
def _meeting(turned: Vector, second: Vector, baseline: Vector, forgiven: float) -> Vector:
    """The parallax along the baseline; and whether the rays meet with that baseline, and with its opposite."""
    across = cross(second, baseline)
    along, square = dot(across, cross(turned, second)), dot(across, across)
    ahead = dot(turned, second) * square + dot(baseline, second) * along > -forgiven * dot(baseline, baseline)
    signed, slack = along * abs(along), forgiven * square
    return along, ahead & (signed >= -slack), ahead & (signed <= slack)


@inline
def copy_rays(sample: Array, second_side: int, matches: Array) -> None:
    for i in range(len(matches)):
        put(matches[i], point_at(sample, i, 0) + point_at(sample, i, second_side))


@inline
def lift_points(sample: Array, focal: Lanes, matches: Array) -> None:
    """From rows `(x1, y1, x2, y2)`."""
    for i in range(len(matches)):
        put(matches[i], (sample[i, 0], sample[i, 1], focal, sample[i, 2], sample[i, 3], focal))


@callback
def solve_motion(sample: Array, constants: Array, solutions: Array) -> int:
    """Five rows `(x1, y1, x2, y2)` give up to ten motions."""
    matches = scratch(sample[0, 0], 5, 6)
    lift_points(sample, splat(sample[0, 0], 1), matches)
    return five_point_motions(matches, constants, solutions)


@callback
def solve_motion_on_rays(sample: Array, constants: Array, solutions: Array) -> int:
    """Five rows of two sightings give up to ten motions."""
    matches = scratch(sample[0, 0], 5, 6)
    copy_rays(sample, SIGHTING, matches)
    return five_point_motions(matches, constants, solutions)


@callback
def five_point_motions(rays: Array, constants: Array, solutions: Array) -> int:
    """Compiled once for all layouts of a row. The copy gives the loops below a constant length."""
    zero = splat(rays[0, 0], 0)
    matches, matrices, count = scratch(zero, 5, 6), scratch(zero, 10, 12), 0
    copy_rays(rays, 3, matches)
    for index in range(keep_oriented(matches, matrices, essential_matrices(matches, matrices))):
        E, epipole = head(matrices[index], 9), head(matrices[index], 12)[9:]
        count += put_motion(solutions[count], E, epipole, matches, constants[0])
    return count


@inline
def put_motion(solution: Array, E: Vector, epipole: Vector, matches: Array, forgiven: float) -> int:
    """Decompose an essential matrix as `R = cofactors(E) - [t]x E` (Horn 1990), and `put_facing` it."""
    square = 2 / (dot(E[0:3], E[0:3]) + dot(E[3:6], E[3:6]) + dot(E[6:9], E[6:9]))
    t, C, columns = unit(epipole), cofactors(transposed(E)), transposed(E)
    axis = times(t, sqrt(square))
    first = minus(times(C[0:3], square), cross(axis, columns[0:3]))
    second = minus(times(C[3:6], square), cross(axis, columns[3:6]))
    return put_facing(solution, transposed(axes(first, second)), t, matches, forgiven)


@inline
def keep_oriented(matches: Array, matrices: Array, count: int) -> int:
    """Keep the matrices for which both rays of every match leave the baseline on one side, each with its epipole.

    Few pass, so each lane's move to the front. The epipole's sign then tells R from its twisted twin.
    """
    kept, entries = scratch(0, WIDTH), numbers(matrices)
    for index in range(count):
        E = head(matrices[index], 9)
        epipole = cross(mapped(E, (1.0, 0.0, 0.61)), mapped(E, (0.0, 1.0, -0.37)))  # where two arbitrary lines meet
        votes = splat(E[0], 0)
        for i in range(len(matches)):
            votes += copysign(1, dot(mapped(E, point_at(matches, i, 0)), cross(epipole, point_at(matches, i, 3))))
        put(matrices[index, 9:], times(epipole, votes))
        oriented = bits((abs(votes) == len(matches)) & (E[0] == E[0]))
        while oriented:
            lane = lowest_bit(oriented)
            for j in range(12):
                entries[np.uint64(12 * kept[lane] + j), np.uint64(lane)] = entries[12 * index + j, np.uint64(lane)]
            kept[lane] += 1
            oriented &= oriented - 1
    most = 0
    for lane in range(WIDTH):
        most = max(most, kept[lane])
        for index in range(kept[lane], count):
            entries[12 * index, lane] = np.nan
    return most


@callback
def solve_direction(sample: Array, constants: Array, solutions: Array) -> int:
    """Two rows `(x1, y1, x2, y2)` give t, where R is known as the last nine constants."""
    matches = scratch(sample[0, 0], 2, 6)
    lift_points(sample, splat(sample[0, 0], 1), matches)
    return put_direction(solutions[0], last_rotation(matches, constants), matches, constants[0])


@callback
def solve_direction_on_rays(sample: Array, constants: Array, solutions: Array) -> int:
    """The same for two rows of two sightings."""
    matches = scratch(sample[0, 0], 2, 6)
    copy_rays(sample, SIGHTING, matches)
    return put_direction(solutions[0], last_rotation(matches, constants), matches, constants[0])


@inline
def last_rotation(like: Array, constants: Array) -> Vector:
    """The last nine constants, as lanes."""
    rotation = scratch(splat(like[0, 0], 0), 9)
    for j in range(9):
        rotation[j] += constants[len(constants) - 9 + j]
    return head(rotation, 9)


@inline
def put_direction(solution: Array, R: Vector, matches: Array, forgiven: float) -> int:
    """With R known, t lies in the plane of each match's two rays."""
    first = cross(mapped(R, point_at(matches, 0, 0)), point_at(matches, 0, 3))
    second = cross(mapped(R, point_at(matches, 1, 0)), point_at(matches, 1, 3))
    return put_facing(solution, R, unit(cross(first, second)), matches, forgiven)


@inline
def put_facing(solution: Array, R: Vector, t: Vector, matches: Array, forgiven: float) -> int:
    """Write R with whichever of t and -t has the matches in front. Returns 1 if either does in any lane."""
    forward = splat(t[0], 0)
    as_given = opposite = forward == 0
    for i in range(len(matches)):
        along, meet, meet_opposite = _meeting(mapped(R, point_at(matches, i, 0)), point_at(matches, i, 3), t, forgiven)
        forward, as_given, opposite = forward + along, as_given & meet, opposite & meet_opposite
    valid = (as_given & (forward >= 0)) | (opposite & (forward < 0))
    put(solution, R + times(t, copysign(1, forward)))
    solution[0] = where(valid, R[0], np.nan)
    return 1 if bits(valid) else 0
