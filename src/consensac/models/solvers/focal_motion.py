"""The motion between two views together with their unknown focal lengths.

Pixels are taken about the principal point, in a unit near the image's size. A solution is R, a unit t, and the
focal lengths in that unit. The first constant is the squared parallax to forgive, as in `motion`.
"""

from consensac.models.solvers.focal_lengths import first_focal, second_focal, shared_focal
from consensac.models.solvers.motion import keep_oriented, lift_points, put_motion
from consensac.models.solvers.six_point import first_focal_matrices, shared_focal_matrices
from consensac.models.two_view.fundamental import Fundamental, solve_parallax
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Lanes, Vector, bits, splat, sqrt, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import transposed
from consensac.numerics.vectors import point_at, times, unit

_seven_point = Fundamental.formulas.solve
_MOST_MATCHES = 7


@callback
def solve_shared_focal(sample: Array, constants: Array, solutions: Array) -> int:
    """Six rows `(x1, y1, x2, y2)` give up to 15 solutions, each R, t and f."""
    zero = splat(sample[0, 0], 0)
    matches, matrices, count = scratch(zero, 6, 6), scratch(zero, 15, 12), 0
    radius = _mean_radius(sample, 4)
    lift_points(sample, radius, matches)
    for index in range(keep_oriented(matches, matrices, shared_focal_matrices(matches, matrices))):
        focal = shared_focal(head(matrices[index], 9))
        solutions[count, 12] = focal * radius
        count += _put_calibrated(solutions[count], matrices[index], focal, focal, matches, constants[0])
    return count


@callback
def solve_first_focal(sample: Array, constants: Array, solutions: Array) -> int:
    """Six rows of `(x1, y1)` and a sighting in view 2 give up to nine solutions, each R, t and f1."""
    one = splat(sample[0, 0], 1)
    matches, matrices, count = scratch(one, 6, 6), scratch(one, 9, 12), 0
    radius = _mean_radius(sample, 2)
    for i in range(6):
        put(matches[i], (sample[i, 0], sample[i, 1], radius, *point_at(sample, i, 2)))
    for index in range(keep_oriented(matches, matrices, first_focal_matrices(matches, matrices))):
        focal = first_focal(head(matrices[index], 9))
        solutions[count, 12] = focal * radius
        count += _put_calibrated(solutions[count], matrices[index], focal, one, matches, constants[0])
    return count


@callback
def solve_two_focals(sample: Array, constants: Array, solutions: Array) -> int:
    """Seven rows `(x1, y1, x2, y2)` give up to three solutions, each R, t, f1 and f2."""
    zero = splat(sample[0, 0], 0)
    matches, matrices, count = scratch(zero, 7, 6), scratch(zero, 3, 12), 0
    lift_points(sample, zero + 1, matches)
    for index in range(keep_oriented(matches, matrices, _seven_point(sample, constants, matrices))):
        F = head(matrices[index], 9)
        first, second = _two_focals(F)
        put(solutions[count, 12:], (first, second))
        count += _put_calibrated(solutions[count], matrices[index], first, second, matches, constants[0])
    return count


@callback
def solve_focals_by_parallax(sample: Array, constants: Array, solutions: Array) -> int:
    """Two rows off a plane, whose homography is the last nine constants. The solution has one focal length or two."""
    zero = splat(sample[0, 0], 0)
    matches, matrices = scratch(zero, 2, 6), scratch(zero, 1, 12)
    lift_points(sample, zero + 1, matches)
    if not keep_oriented(matches, matrices, solve_parallax(sample, constants[-9:], matrices)):
        return 0
    F = head(matrices[0], 9)
    first = second = shared_focal(F)
    if solutions.shape[1] > 13:
        first, second = _two_focals(F)
    solutions[0, 12], solutions[0, -1] = first, second
    return _put_calibrated(solutions[0], matrices[0], first, second, matches, constants[0])


@inline
def _two_focals(F: Vector) -> tuple[Lanes, Lanes]:
    """Where the optical axes nearly meet, noise makes them imaginary, but any second one then has a first that fits.

    So the second is then the pixels' unit.
    """
    first, second = second_focal(transposed(F)), second_focal(F)
    real = first * second > 0
    return where(real, first, first_focal(F)), where(real, second, 1)


@inline
def _mean_radius(sample: Array, columns: int) -> Lanes:
    """Of six rows' pixels. As their unit it balances the entries of F, without which the roots crowd together."""
    squares = splat(sample[0, 0], 0)
    for i in range(6):
        for j in range(columns):
            squares += sample[i, j] * sample[i, j]
    return sqrt(squares * (2 / (6 * columns)))


@callback
def _put_calibrated(
    solution: Array, oriented: Array, first: Lanes, second: Lanes, matches: Array, forgiven: float
) -> int:
    """Apply the focal lengths to F, its epipole and the matches, and write the motion. Returns 1 if there is one."""
    if not bits(first * second > 0):
        return 0
    F, rays, inverse = head(oriented, 12), scratch(first, _MOST_MATCHES, 6)[: len(matches)], 1 / first
    for i in range(len(matches)):
        put(rays[i], unit(_deepened(point_at(matches, i, 0), first)) + unit(_deepened(point_at(matches, i, 3), second)))
    E = _deepened(F[0:3], inverse) + _deepened(F[3:6], inverse) + times(_deepened(F[6:9], inverse), 1 / second)
    return put_motion(solution, E, _deepened(F[9:], second), rays, forgiven)


@inline
def _deepened(a: Vector, factor: Lanes) -> Vector:
    return a[0], a[1], a[2] * factor
