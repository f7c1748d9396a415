"""The fundamental matrices that fit six matches, where one focal length is unknown.

They are `F = x X + y Y + W`. Eliminating the focal length from `2 E E' E = trace(E E') E` leaves curves in (x, y)
that meet the cubic `det F = 0` (Kukelova, Kileel, Sturmfels and Pajdla 2017, "A clever elimination strategy for
efficient minimal solvers"). On that cubic every curve is a quadratic in y, so three of them hide x in a 3x3 matrix.
"""

from consensac.models.solvers.five_point import fill_ray_equations
from consensac.numerics.algebra import cross, dot, generic_null_space
from consensac.numerics.curves import add_curve_product, make_monic, reduce_on_cubic
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, maximum, splat
from consensac.numerics.memory import Array, head, scratch
from consensac.numerics.polynomials import add_determinant, null_vector
from consensac.numerics.so3 import axes, mapped
from consensac.numerics.sturm import MAX_DEGREE, real_roots
from consensac.numerics.vectors import either, point

_GOLDEN = 1.618
# The six axes of an icosahedron: as evenly spread as six directions can be.
_PIVOTS = tuple(axis for b in (1.0, -1.0) for axis in ((0.0, b, _GOLDEN), (b, _GOLDEN, 0.0), (_GOLDEN, 0.0, b)))


@inline
def shared_focal_matrices(matches: Array, matrices: Array) -> int:
    """Both views have the one focal length. Writes up to 15 matrices, and says how many."""
    zero = splat(matches[0, 0], 0)
    F, cubic, cofactors = scratch(zero, 3, 3, 2, 2), scratch(zero, 4, 4), scratch(zero, 3, 3, 3)
    _fill_entries(matches, F)
    _fill_cubic(F, 2, cofactors, cubic)
    curve, hidden, determinant = scratch(zero, 6, 8), scratch(zero, 3, 3, 8), scratch(zero, 19)
    _fill_quintic(F, curve)
    reduce_on_cubic(curve, 5, cubic, hidden[0])
    for i in range(1, 3):  # the quintic times y, and times y^2
        for power in range(8):
            curve[0, power] = zero
            for j in range(3):
                curve[3 - j, power] = hidden[i - 1, j, power]
        reduce_on_cubic(curve[:4], 5 + i, cubic, hidden[i])
    add_determinant(determinant, hidden, (5, 6, 7))
    return _put_matrices(F, hidden, determinant[-16:], matrices)


@inline
def first_focal_matrices(matches: Array, matrices: Array) -> int:
    """The second view is calibrated. Writes up to nine matrices, and says how many.

    The last column of F' F must then point, in image 1, along the epipole. Each row of the cofactors is a multiple
    of that epipole, which gives three quartics.
    """
    zero = splat(matches[0, 0], 0)
    F, cubic, cofactors = scratch(zero, 3, 3, 2, 2), scratch(zero, 4, 4), scratch(zero, 3, 3, 3, 3)
    _fill_entries(matches, F)
    products, hidden, determinant = scratch(zero, 2, 3, 3), scratch(zero, 3, 3, 5), scratch(zero, 10)
    for j in range(2):
        for i in range(3):
            add_curve_product(products[j], 1.0, F[i, j], F[i, 2])
        _fill_cofactors(F, j, cofactors[j])
    _fill_cubic(F, 2, cofactors[2], cubic)
    for i in range(3):
        curve = scratch(zero, 5, 5)
        add_curve_product(curve, 1.0, cofactors[0, i], products[1])
        add_curve_product(curve, -1.0, cofactors[1, i], products[0])
        reduce_on_cubic(curve, 4, cubic, hidden[i])
    add_determinant(determinant, hidden, (2, 3, 4))
    return _put_matrices(F, hidden, determinant, matrices)


@inline
def _fill_entries(matches: Array, F: Array) -> None:
    """Each entry of F as a linear polynomial."""
    zero = splat(matches[0, 0], 0)
    equations, rows, basis = scratch(zero, 6, 9), scratch(zero, 3, 9), scratch(zero, 9, 3)
    fill_ray_equations(matches, equations)
    generic_null_space(equations, rows)
    for j in range(9):
        for i in range(3):
            basis[j, i] = rows[i, j]
    frame = axes(_pivot(basis), (zero + 1, zero, zero))
    for j in range(9):
        entry = F[j // 3, j % 3]
        entry[1, 1], entry[0, 0], entry[0, 1] = mapped(frame, point(basis, j))


@inline
def _pivot(basis: Array) -> Vector:
    """The mixture of the basis to take for Y. Reducing on the cubic divides by det Y again and again: keep it large."""
    largest = splat(basis[0, 0], 0)
    best, entries = (largest, largest, largest), scratch(largest, 9)
    for pivot in _PIVOTS:
        for j in range(9):
            entries[j] = dot(pivot, point(basis, j))
        Y = head(entries, 9)
        size = abs(dot(Y[0:3], cross(Y[3:6], Y[6:9])))
        best, largest = either(size > largest, pivot, best), maximum(size, largest)
    return best


@inline
def _fill_cofactors(F: Array, column: int, cofactors: Array) -> None:
    left, right = (column + 1) % 3, (column + 2) % 3
    for i in range(3):
        upper, lower = F[(i + 1) % 3], F[(i + 2) % 3]
        add_curve_product(cofactors[i], 1.0, upper[left], lower[right])
        add_curve_product(cofactors[i], -1.0, upper[right], lower[left])


@inline
def _fill_cubic(F: Array, column: int, cofactors: Array, cubic: Array) -> None:
    _fill_cofactors(F, column, cofactors)
    for i in range(3):
        add_curve_product(cubic, 1.0, F[i, column], cofactors[i])
    make_monic(cubic)


@inline
def _fill_quintic(F: Array, quintic: Array) -> None:
    """With `F = [[A, b], [c', d]]`, a shared focal length needs `b'Ac (|b|^2 - |c|^2) = d (|A'b|^2 - |Ac|^2)`."""
    zero = splat(F[0, 0, 0, 0], 0)
    bAc, borders, images = scratch(zero, 4, 4), scratch(zero, 3, 3), scratch(zero, 5, 5)
    for i in range(2):
        Ab, Ac = scratch(zero, 3, 3), scratch(zero, 3, 3)
        for j in range(2):
            add_curve_product(Ab, 1.0, F[j, i], F[j, 2])
            add_curve_product(Ac, 1.0, F[i, j], F[2, j])
        add_curve_product(bAc, 1.0, F[i, 2], Ac)
        add_curve_product(borders, 1.0, F[i, 2], F[i, 2])
        add_curve_product(borders, -1.0, F[2, i], F[2, i])
        add_curve_product(images, 1.0, Ab, Ab)
        add_curve_product(images, -1.0, Ac, Ac)
    add_curve_product(quintic, 1.0, borders, bAc)
    add_curve_product(quintic, -1.0, F[2, 2], images)


@callback
def _put_matrices(F: Array, hidden: Array, determinant: Array, matrices: Array) -> int:
    roots = scratch(determinant[0], MAX_DEGREE)
    count = real_roots(determinant, roots)
    for index in range(count):
        x = roots[index]
        _, y, w = null_vector(hidden, x)
        for j in range(9):
            entry = F[j // 3, j % 3]
            matrices[index, j] = w * (x * entry[0, 0] + entry[0, 1]) + y * entry[1, 1]
    return count
