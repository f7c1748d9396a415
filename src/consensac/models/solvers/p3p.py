"""The poses that put three known points on three rays.

The laws of cosines give two conics in the points' depths. One member of their pencil is a pair of lines,
and each line meets a conic twice (Persson and Nordberg 2018; Ding et al. 2023).
"""

import numpy as np

from consensac.numerics.algebra import cofactors, cross, dot, singular_in_pencil
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import Vector, bits, copysign, splat, sqrt, where
from consensac.numerics.memory import Array, head, put, scratch
from consensac.numerics.so3 import aligning, axes, longest_row, mapped, transposed
from consensac.numerics.vectors import minus, plus, times, unit


@callback
def solve_p3p(sample: Array, constants: Array, solutions: Array) -> int:
    """A row of the sample is `(x, y, X, Y, Z)`, and a solution is R and t."""
    one = splat(sample[0, 0], 1)
    ray0, ray1 = unit((sample[0, 0], sample[0, 1], one)), unit((sample[1, 0], sample[1, 1], one))
    ray2, origin = unit((sample[2, 0], sample[2, 1], one)), head(sample[0], 5)[2:]
    edge1, edge2 = minus(head(sample[1], 5)[2:], origin), minus(head(sample[2], 5)[2:], origin)
    edge0, world = minus(edge2, edge1), axes(edge1, edge2)
    squares = dot(edge0, edge0), dot(edge2, edge2), dot(edge1, edge1)
    directions = scratch(one, 4, 3)
    _depth_directions(squares, (dot(ray1, ray2), dot(ray0, ray2), dot(ray0, ray1)), directions)
    count = 0
    for index in range(4):
        d0, d1, d2 = head(directions[index], 3)
        in_front = (d0 * d1 > 0) & (d0 * d2 > 0)
        if bits(in_front):
            corner = times(ray0, abs(d0))
            side1, side2 = minus(times(ray1, abs(d1)), corner), minus(times(ray2, abs(d2)), corner)
            scale = sqrt((squares[1] + squares[2]) / (dot(side1, side1) + dot(side2, side2)))
            R = aligning(world, axes(side1, side2))
            put(solutions[count], R + minus(times(corner, scale), mapped(R, origin)))
            solutions[count, 0] = where(in_front, R[0], np.nan)
            count += 1
    return count


@inline
def _depth_directions(squares: Vector, cosines: Vector, directions: Array) -> None:
    """The four triples of depths, up to scale. Entry i of each argument is about the two points other than i."""
    # Weights at right angles to the squares make a homogeneous conic. Odd ones keep symmetry from making it singular.
    weights = unit(cross(squares, (0.9, -0.55, -0.2)))
    A, B = _conic(weights, cosines), _conic(unit(cross(squares, weights)), cosines)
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
        put(directions[2 * index], plus(times(p, r), times(q, a)))
        put(directions[2 * index + 1], plus(times(p, c), times(q, r)))


@inline
def _conic(weights: Vector, cosines: Vector) -> Vector:
    """The weighted sum of the triangle's squared sides, as a quadratic form in the depths."""
    a, b, c = weights
    u, v, w = -a * cosines[0], -b * cosines[1], -c * cosines[2]
    return b + c, w, v, w, a + c, u, v, u, a + b
