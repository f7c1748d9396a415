"""Where two conics meet, lane by lane. A conic is a symmetric 3x3 matrix, and points are homogeneous."""

from consensac.numerics.algebra import cofactors, cross, dot, singular_in_pencil
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Vector, copysign, sqrt
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import longest_row, mapped, transposed
from consensac.numerics.vectors import plus, times, unit


@inline
def intersect_conics(A: Vector, B: Vector, points: Array) -> None:
    """Write four points, NaN where they are not real. A must not be singular.

    One member of the conics' pencil is a pair of lines, and each line meets another member twice.
    """
    root = singular_in_pencil(A, B)[0]
    pair, conic = scratch(root, 9), scratch(root, 9)
    for j in range(9):
        pair[j], conic[j] = root * A[j] + B[j], A[j] - root * B[j]
    C, G = head(pair, 9), head(conic, 9)
    # The lines cross at p, where the cofactors are -p p'; then C + [p]x is their outer product.
    of_C = cofactors(C)
    p = times(unit(longest_row(of_C)), sqrt(-(of_C[0] + of_C[4] + of_C[8])))
    outer = C[0], C[1] - p[2], C[2] + p[1], C[3] + p[2], C[4], C[5] - p[0], C[6] - p[1], C[7] + p[0], C[8]
    lines, polar = (longest_row(outer), longest_row(transposed(outer))), mapped(G, p)
    for index in range(2):
        q = cross(lines[index], p)
        a, b, c = dot(p, polar), dot(q, polar), dot(q, mapped(G, q))
        r = -(b + copysign(sqrt(b * b - a * c), b))
        put(points[2 * index], plus(times(p, r), times(q, a)))
        put(points[2 * index + 1], plus(times(p, c), times(q, r)))
