"""The scratch table `near`, of the voters around one peak, and the geometry of lines and circles on it.

A line is `(distance, angle, 0)` and a circle is `(radius, x, y)`, in steps.
"""

import math

import numpy as np

from consensac.numerics.kernel import inline, kernel

DIRECTION_TOLERANCE = math.radians(15)

# The rows of the scratch table that holds the voters near one peak.
X, Y, GRADIENT_X, GRADIENT_Y, FREE, RESIDUAL, U, V, BIN, VOTING, SCRATCH_ROWS = range(11)
SPENT = -1  # The label of a point on the fringe of a shape, which may not vote for another.


@inline
def take(table: np.ndarray, labels: np.ndarray, members: np.ndarray, near: np.ndarray) -> None:
    """Copy the voters `members` into the scratch table."""
    for j in range(len(members)):
        i = np.uint64(members[j])
        near[X, j], near[Y, j] = table[0, i], table[1, i]
        near[GRADIENT_X, j], near[GRADIENT_Y, j] = table[2, i], table[3, i]
        near[FREE, j] = labels[i] == 0


@kernel
def measure(near: np.ndarray, count: int, shape: np.ndarray, is_round: bool) -> None:
    """Fill in the signed residuals, infinite where a gradient disagrees, and their derivatives.

    A residual falls by `d0 + U d1 + V d2` when the shape's parameters grow by `d`.
    """
    x, y, gradient_x, gradient_y = near[X], near[Y], near[GRADIENT_X], near[GRADIENT_Y]
    residual, u, v = near[RESIDUAL], near[U], near[V]
    size, tolerance = np.float32(shape[0]), np.float32(np.sin(DIRECTION_TOLERANCE))
    if is_round:
        centre_x, centre_y = np.float32(shape[1]), np.float32(shape[2])
        for j in range(count):
            distance = np.sqrt((x[j] - centre_x) ** 2 + (y[j] - centre_y) ** 2) + np.float32(1e-20)
            u[j], v[j] = (x[j] - centre_x) / distance, (y[j] - centre_y) / distance
            residual[j] = distance - size
        for j in range(count):
            agrees = abs(gradient_x[j] * v[j] - gradient_y[j] * u[j]) <= tolerance
            residual[j] = residual[j] if agrees else np.float32(np.inf)
    else:
        cos, sin = np.float32(np.cos(shape[1])), np.float32(np.sin(shape[1]))
        for j in range(count):
            u[j], v[j] = x[j] * sin - y[j] * cos, 0
        for j in range(count):
            agrees = abs(gradient_x[j] * sin - gradient_y[j] * cos) <= tolerance
            residual[j] = x[j] * cos + y[j] * sin - size if agrees else np.float32(np.inf)


@kernel(reorders=True)
def select(near: np.ndarray, count: int, low: float, high: float) -> int:
    """Mark the free voters with a residual from `low` to `high` as voting, and count them."""
    residual, free, voting = near[RESIDUAL], near[FREE], near[VOTING]
    bottom, top = np.float32(low), np.float32(high)
    votes = np.float32(0)
    for j in range(count):
        voting[j] = free[j] if (residual[j] >= bottom) & (residual[j] <= top) else np.float32(0)
        votes += voting[j]
    return int(votes)


@kernel(reorders=True)
def refit(near: np.ndarray, count: int, shape: np.ndarray, hold_size: bool) -> float:
    """One Gauss-Newton step on the voting points' distances. Returns how far it moved them, as an RMS."""
    residual, us, vs, voting = near[RESIDUAL], near[U], near[V], near[VOTING]
    n = su = sv = sr = suu = suv = svv = sur = svr = 0.0
    for j in range(count):
        weight = np.float64(voting[j])
        r = np.float64(residual[j] if voting[j] > 0 else np.float32(0))
        u, v = weight * us[j], weight * vs[j]
        n, su, sv, sr = n + weight, su + u, sv + v, sr + r
        suu, suv, svv, sur, svr = suu + u * u, suv + u * v, svv + v * v, sur + u * r, svr + v * r
    share = 0.0 if hold_size or n == 0 else 1 / n  # Centring eliminates the first parameter.
    a, b, c = suu - su * su * share + 1e-9, suv - su * sv * share, svv - sv * sv * share + 1e-9
    p, q = sur - su * sr * share, svr - sv * sr * share
    if not a * c - b * b > 0:
        return 0.0
    d1, d2 = (c * p - b * q) / (a * c - b * b), (a * q - b * p) / (a * c - b * b)
    shape[0] += (sr - su * d1 - sv * d2) * share
    shape[1] += d1
    shape[2] += d2
    return np.sqrt(abs(sr * sr * share + d1 * p + d2 * q) / max(n, 1.0))


@inline
def claim(near: np.ndarray, members: np.ndarray, labels: np.ndarray, label: int, fringe: float) -> None:
    """Give the voting points to a shape, and retire the other free ones within `fringe` of it."""
    for j in range(len(members)):
        if near[FREE, j] and abs(near[RESIDUAL, j]) <= fringe:
            labels[members[j]] = label if near[VOTING, j] else SPENT
            near[FREE, j] = 0


@kernel(allocates=True)
def as_table(rows: list, columns: int) -> np.ndarray:
    """A list of tuples as an array."""
    table = np.empty((len(rows), columns))
    for i, row in enumerate(rows):
        for j in range(columns):
            table[i, j] = row[j]
    return table
