"""Small linear algebra on tuples, for lanes and plain numbers alike. A 3x3 matrix is nine entries by rows."""

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, Vector, copysign, maximum, sqrt
from consensac.numerics.memory import Array
from consensac.numerics.roots import cubic_roots

_MIRROR = 0.83, -0.62, 0.47, 0.840357067  # an arbitrary direction


@inline
def dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def cofactors(M: Vector) -> Vector:
    """The derivative of the determinant; its transpose is the inverse, up to scale."""
    return cross(M[3:6], M[6:9]) + cross(M[6:9], M[0:3]) + cross(M[0:3], M[3:6])


@inline
def rescale(vector: Array) -> None:
    """Give an array of plain numbers unit length, in place."""
    square = 0.0
    for entry in vector:
        square += entry * entry
    factor = square**-0.5
    for index in range(len(vector)):
        vector[index] *= factor


@inline
def null_space(A: Array, basis: Array) -> None:
    """Fill the rows of `basis` with an orthonormal basis of the null space of a wide matrix of lanes.

    Householder reflections need no pivoting, so that all lanes take the same steps.
    `basis` must be zero at the start, and `A` is overwritten.
    """
    rows, columns = A.shape
    for k in range(rows):
        square = A[k, k] * A[k, k]
        for j in range(k + 1, columns):
            square += A[k, j] * A[k, j]
        length = copysign(sqrt(square), A[k, k])
        A[k, k] += length
        factor = 1 / sqrt(maximum(A[k, k] * length, 1e-300))
        for j in range(k, columns):
            A[k, j] *= factor
        for i in range(k + 1, rows):
            _reflect(A, k, A, i)
    for i in range(columns - rows):
        basis[i, rows + i] += 1
        for k in range(rows - 1, -1, -1):
            _reflect(A, k, basis, i)


@inline
def generic_null_space(A: Array, basis: Array) -> None:
    """A `null_space` of up to four vectors, mixed by an odd reflection.

    A tidy scene can give its solution no share of a plain basis vector, which a solver meets as a root at infinity.
    """
    null_space(A, basis)
    square = 0.0
    for i in range(len(basis)):
        square += _MIRROR[i] * _MIRROR[i]
    for j in range(basis.shape[1]):
        along = _MIRROR[0] * basis[0, j]
        for i in range(1, len(basis)):
            along += _MIRROR[i] * basis[i, j]
        for i in range(len(basis)):
            basis[i, j] -= (2 / square * _MIRROR[i]) * along


@inline
def _reflect(mirrors: Array, k: int, vectors: Array, i: int) -> None:
    along = mirrors[k, k] * vectors[i, k]
    for j in range(k + 1, mirrors.shape[1]):
        along += mirrors[k, j] * vectors[i, j]
    for j in range(k, mirrors.shape[1]):
        vectors[i, j] -= along * mirrors[k, j]


@inline
def frobenius(A: Vector, B: Vector) -> Lanes:
    """The dot product of two matrices."""
    return dot(A[0:3], B[0:3]) + dot(A[3:6], B[3:6]) + dot(A[6:9], B[6:9])


@inline
def singular_in_pencil(A: Vector, B: Vector) -> Vector:
    """The three x at which `x A + B` is singular. The first is always real; the others may be NaN."""
    of_A, of_B = cofactors(A), cofactors(B)
    lead = 1 / dot(A[0:3], of_A[0:3])
    return cubic_roots(frobenius(of_A, B) * lead, frobenius(of_B, A) * lead, dot(B[0:3], of_B[0:3]) * lead)
