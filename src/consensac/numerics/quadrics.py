"""Where three quadrics meet (Kukelova, Heller and Fitzgibbon 2016, "Efficient intersection of three quadrics").

A linear polynomial is its coefficients of (x, y, z, 1), and a quadric those of (xx, xy, xz, x, yy, yz, y, zz, z, 1).
With x hidden, the quadrics give yy, yz and zz as linear in (y, z, 1). Products such as yyz can then be reduced
in two ways, which must agree.
"""

from consensac.numerics.algebra import cofactors, dot
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.polynomials import add_determinant, add_product, null_vector
from consensac.numerics.sturm import real_roots

_Y, _Z = 0, 1


@inline
def add_quadratic(sums: Array, sign: float, a: Vector, b: Vector) -> None:
    """Add a product of two linear polynomials to a quadric."""
    x, y, z, w = sign * a[0], sign * a[1], sign * a[2], sign * a[3]
    X, Y, Z, W = b
    s = head(sums, 10)
    put(sums, (
        s[0] + x * X, s[1] + x * Y + y * X, s[2] + x * Z + z * X, s[3] + x * W + w * X,
        s[4] + y * Y, s[5] + y * Z + z * Y, s[6] + y * W + w * Y,
        s[7] + z * Z, s[8] + z * W + w * Z, s[9] + w * W,
    ))  # fmt: skip


@inline
def intersect_quadrics(quadrics: Array, points: Array) -> int:
    """Write up to eight homogeneous points `(x, y, z, 1)`, and say how many. Lanes with fewer get NaN."""
    zero = splat(quadrics[0, 0], 0)
    squares, hidden = scratch(zero, 3, 3, 5), scratch(zero, 3, 3, 5)
    _solve_for_squares(quadrics, squares)
    _add_multiple(hidden[0], 1.0, _Z, squares[0], squares)  # z yy = y yz
    _add_multiple(hidden[0], -1.0, _Y, squares[1], squares)
    _add_multiple(hidden[1], 1.0, _Y, squares[2], squares)  # y zz = z yz
    _add_multiple(hidden[1], -1.0, _Z, squares[1], squares)
    _add_multiple(hidden[2], 1.0, _Y, hidden[1], squares)  # and y times that
    determinant, roots = scratch(zero, 11), scratch(zero, 8)
    add_determinant(determinant, hidden, (3, 3, 4))
    count = real_roots(determinant[-9:], roots)
    for index in range(count):
        y, z, w = null_vector(hidden, roots[index])
        put(points[index], (roots[index] * w, y, z, w))
    return count


@inline
def _solve_for_squares(quadrics: Array, squares: Array) -> None:
    """For each of yy, yz and zz, the polynomials in x that multiply y, z and 1."""
    columns = scratch(quadrics[0, 0], 10, 3)
    for term in range(10):
        for i in range(3):
            columns[term, i] = quadrics[i, term]
    xx, xy, xz, x = head(columns[0], 3), head(columns[1], 3), head(columns[2], 3), head(columns[3], 3)
    y, z, w = head(columns[6], 3), head(columns[8], 3), head(columns[9], 3)
    leading = head(columns[4], 3) + head(columns[5], 3) + head(columns[7], 3)
    C, inverse = cofactors(leading), scratch(quadrics[0, 0], 3, 3)
    factor = -1 / dot(leading, C)
    put(inverse, C)
    for k in range(3):
        row = inverse[k, 0] * factor, inverse[k, 1] * factor, inverse[k, 2] * factor
        put(squares[k, 0, 3:], (dot(row, xy), dot(row, y)))
        put(squares[k, 1, 3:], (dot(row, xz), dot(row, z)))
        put(squares[k, 2, 2:], (dot(row, xx), dot(row, x), dot(row, w)))


@inline
def _add_multiple(sums: Array, sign: float, unknown: int, linear: Array, squares: Array) -> None:
    """Add y or z times an expression in (y, z, 1), reduced to such an expression again."""
    for j in range(3):
        for k in range(2):
            add_product(sums[j], sign, linear[k, -3:], squares[unknown + k, j, -3:])
    for power in range(5):
        sums[unknown, power] += sign * linear[2, power]
