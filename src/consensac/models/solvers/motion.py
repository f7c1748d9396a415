"""From matches of rays to a motion, R and a unit t, that has them in front of both cameras.

The first constant is the square of how much parallax the wrong way is forgiven.
"""

import numpy as np

from consensac.models.solvers.five_point import essential_matrices
from consensac.numerics.algebra import cofactors, cross, dot
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import WIDTH, Lanes, Vector, bits, copysign, lowest_bit, splat, sqrt, where
from consensac.numerics.memory import Array, head, numbers, put, scratch
from consensac.numerics.so3 import axes, mapped, transposed
from consensac.numerics.vectors import inner, minus, times, unit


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


@callback
def solve_motion(sample: Array, constants: Array, solutions: Array) -> int:
    """Decompose each essential matrix as `R = cofactors(E) - [t]x E` (Horn 1990)."""
    matrices, count = scratch(splat(sample[0, 0], 0), 10, 12), 0
    for index in range(_keep_oriented(sample, matrices, essential_matrices(sample, matrices))):
        E, epipole = head(matrices[index], 9), head(matrices[index], 12)[9:]
        square = 2 / (dot(E[0:3], E[0:3]) + dot(E[3:6], E[3:6]) + dot(E[6:9], E[6:9]))
        t, C, columns = unit(epipole), cofactors(transposed(E)), transposed(E)
        axis = times(t, sqrt(square))
        first = minus(times(C[0:3], square), cross(axis, columns[0:3]))
        second = minus(times(C[3:6], square), cross(axis, columns[3:6]))
        count += _put_facing(solutions[count], transposed(axes(first, second)), t, sample, constants[0])
    return count


@inline
def _keep_oriented(sample: Array, matrices: Array, count: int) -> int:
    """Keep the matrices for which both rays of every match leave the baseline on one side, each with its epipole.

    Few pass, so each lane's move to the front. The epipole's sign then tells R from its twisted twin.
    """
    kept, entries = scratch(0, WIDTH), numbers(matrices)
    for index in range(count):
        E = head(matrices[index], 9)
        epipole = cross(mapped(E, (1.0, 0.0, 0.61)), mapped(E, (0.0, 1.0, -0.37)))  # where two arbitrary lines meet
        votes = splat(E[0], 0)
        for i in range(5):
            x1, y1, x2, y2 = head(sample[i], 4)
            votes += copysign(1, inner(mapped(E, (x1, y1, 1.0))[:2], cross(epipole, (x2, y2, 1.0))))
        put(matrices[index, 9:], times(epipole, votes))
        oriented = bits((abs(votes) == 5) & (E[0] == E[0]))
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
    """With R known, as the last nine constants, t lies in the plane of each match's two rays."""
    zero = splat(sample[0, 0], 0)
    rotation, normals = scratch(zero, 9), scratch(zero, 2, 3)
    for j in range(9):
        rotation[j] += constants[len(constants) - 9 + j]
    R = head(rotation, 9)
    for i in range(2):
        put(normals[i], cross(mapped(R, (sample[i, 0], sample[i, 1], 1.0)), (sample[i, 2], sample[i, 3], 1.0)))
    return _put_facing(solutions[0], R, unit(cross(head(normals[0], 3), head(normals[1], 3))), sample, constants[0])


@inline
def _put_facing(solution: Array, R: Vector, t: Vector, sample: Array, forgiven: float) -> int:
    """Write R with whichever of t and -t has the sample in front. Returns 1 if either does in any lane."""
    forward = splat(t[0], 0)
    for i in range(len(sample)):
        _, (px, py), (dx, dy) = flow(R + t, head(sample[i], 4))
        forward += px * dx + py * dy
    pose, valid = R + times(t, copysign(1, forward)), forward == forward
    for i in range(len(sample)):
        valid &= in_front(pose, head(sample[i], 4), forgiven)
    put(solution, pose)
    solution[0] = where(valid, R[0], np.nan)
    return 1 if bits(valid) else 0
