"""The essential matrices that fit five matches (Nister 2004, "An efficient solution to the five-point problem").

They are `E = x X + y Y + z Z + W` in the null space of the epipolar equations. A polynomial here is its
coefficients: a linear one's of (x, y, z, 1), and the others' in the orders that their products give.
"""

from consensac.numerics.algebra import generic_null_space
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, splat
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.polynomials import add_determinant, null_vector
from consensac.numerics.quadrics import add_quadratic
from consensac.numerics.sturm import real_roots
from consensac.numerics.vectors import point_at, times


@inline
def essential_matrices(matches: Array, matrices: Array) -> int:
    """Write up to ten, of any scale, and say how many. Lanes with fewer get NaN. A match is two rays."""
    zero = splat(matches[0, 0], 0)
    basis, constraints, hidden = scratch(zero, 9, 4), scratch(zero, 10, 20), scratch(zero, 3, 3, 5)
    determinant, roots = scratch(zero, 11), scratch(zero, 10)
    _fill_basis(matches, basis)
    _fill_constraints(basis, constraints)
    _eliminate(constraints)
    _hide_z(constraints, hidden)
    add_determinant(determinant, hidden, (3, 3, 4))
    count = real_roots(determinant, roots)
    for index in range(count):
        z = roots[index]
        x, y, w = null_vector(hidden, z)
        for j in range(9):
            matrices[index, j] = x * basis[j, 0] + y * basis[j, 1] + w * (z * basis[j, 2] + basis[j, 3])
    return count


@inline
def fill_ray_equations(matches: Array, equations: Array) -> None:
    """The epipolar constraint of each match, as one linear equation in the nine entries."""
    for i in range(len(equations)):
        first, (x, y, z) = point_at(matches, i, 0), point_at(matches, i, 3)
        put(equations[i], times(first, x) + times(first, y) + times(first, z))


@inline
def _fill_basis(matches: Array, basis: Array) -> None:
    """Each entry of E as a linear polynomial."""
    zero = splat(matches[0, 0], 0)
    equations, rows = scratch(zero, 5, 9), scratch(zero, 4, 9)
    fill_ray_equations(matches, equations)
    generic_null_space(equations, rows)
    for j in range(9):
        for i in range(4):
            basis[j, i] = rows[i, j]


@inline
def _fill_constraints(E: Array, constraints: Array) -> None:
    """Ten cubics: `(E E' - trace(E E') / 2) E`, and the determinant, by the cofactors of the first column."""
    factors = scratch(splat(E[0, 0], 0), 4, 3, 10)
    for i in range(3):
        for j in range(i + 1):
            for k in range(3):
                add_quadratic(factors[i, j], 1.0, head(E[3 * i + k], 4), head(E[3 * j + k], 4))
        for k in range(2):
            above, below = 3 * ((i + 1) % 3) + 1 + k, 3 * ((i + 2) % 3) + 2 - k
            add_quadratic(factors[3, i], 1.0 - 2 * k, head(E[above], 4), head(E[below], 4))
    for term in range(10):
        half_trace = 0.5 * (factors[0, 0, term] + factors[1, 1, term] + factors[2, 2, term])
        for i in range(3):
            factors[i, i, term] -= half_trace
            for j in range(i):
                factors[j, i, term] = factors[i, j, term]
    for row in range(10):
        for k in range(3):
            _add_cubic(constraints[row], head(factors[row // 3, k], 10), head(E[3 * k + row % 3], 4))


@inline
def _add_cubic(sums: Array, quadratic: Vector, linear: Vector) -> None:
    """Add a product, in the order xxx, yyy, xxy, xyy, xxz, xx, yyz, yy, xyz, xy, xzz, xz, x, yzz, yz, y, zzz ... 1."""
    xx, xy, xz, x, yy, yz, y, zz, z, w = quadratic
    X, Y, Z, W = linear
    s = head(sums, 20)
    put(sums, (
        s[0] + xx * X, s[1] + yy * Y, s[2] + xx * Y + xy * X, s[3] + xy * Y + yy * X,
        s[4] + xx * Z + xz * X, s[5] + xx * W + x * X, s[6] + yy * Z + yz * Y, s[7] + yy * W + y * Y,
        s[8] + xy * Z + xz * Y + yz * X, s[9] + xy * W + x * Y + y * X,
        s[10] + xz * Z + zz * X, s[11] + xz * W + x * Z + z * X, s[12] + x * W + w * X,
        s[13] + yz * Z + zz * Y, s[14] + yz * W + y * Z + z * Y, s[15] + y * W + w * Y,
        s[16] + zz * Z, s[17] + zz * W + z * Z, s[18] + z * W + w * Z, s[19] + w * W,
    ))  # fmt: skip


@inline
def _eliminate(A: Array) -> None:
    """Express monomials 4 to 9 by the last ten. The basis is generic, so that this needs no pivoting."""
    for k in range(10):
        inverse = 1 / A[k, k]
        for j in range(k + 1, 20):
            A[k, j] *= inverse
        for i in range(min(k, 4), 10):
            if i > k or 4 <= i < k:
                factor = A[i, k]
                for j in range(k + 1, 20):
                    A[i, j] -= factor * A[k, j]


@inline
def _hide_z(A: Array, hidden: Array) -> None:
    """Three equations `B(z) (x, y, 1) = 0`: each a row less z times the next. Highest powers come first."""
    for i in range(3):
        for j in range(3):
            terms = 3 + j // 2
            for term in range(terms):
                hidden[i, j, 4 - terms + term] -= A[5 + 2 * i, 10 + 3 * j + term]
                hidden[i, j, 5 - terms + term] += A[4 + 2 * i, 10 + 3 * j + term]
