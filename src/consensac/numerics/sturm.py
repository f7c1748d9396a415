"""All real roots of a polynomial, lane by lane: Sturm's sequence isolates them, and Newton's method refines them.

The search runs in `u`, with `x = u / (1 - |u|)`, which folds the whole line into (-1, 1).
"""

import numpy as np

from consensac.numerics.kernel import inline
from consensac.numerics.lanes import Lanes, bits, copysign, maximum, minimum, splat, where
from consensac.numerics.memory import Array, scratch

MAX_DEGREE = 15  # of six matches with a shared focal length
_MOST_STEPS = 60
_LAST_STEP = 1e-6  # Newton's method squares it


@inline
def real_roots(polynomial: Array, roots: Array) -> int:
    """Write each lane's roots in ascending order, then NaN, and return the most that any lane has.

    Coefficients come highest power first, and are overwritten.
    """
    zero, degree = splat(polynomial[0], 0), len(polynomial) - 1
    factor = 1 / polynomial[0]
    for power in range(degree + 1):
        polynomial[power] *= factor
    quotients, brackets = scratch(zero, MAX_DEGREE, 2)[:degree], scratch(zero, MAX_DEGREE, 2)
    last = _sturm_quotients(polynomial, quotients)
    count = zero
    for level in range(degree):
        count += where(quotients[level, 0] > 0, 1, -1)
    most = 0
    while bits(count > most):
        brackets[most, 0], brackets[most, 1] = where(count > most, -1, np.nan), zero + 1
        most += 1
    _isolate(quotients, last, 0.5 * (degree + count), brackets[:most])
    _refine(polynomial, brackets[:most], roots)
    return most


@inline
def _sturm_quotients(polynomial: Array, quotients: Array) -> Lanes:
    """Euclid's algorithm: `f[i] = (a[i] x + b[i]) f[i + 1] - f[i + 2]`. Returns the last f, a constant."""
    degree = len(quotients)
    members = scratch(splat(polynomial[0], 0), 2, MAX_DEGREE + 2)
    for power in range(degree + 1):
        members[0, power], members[1, power] = polynomial[power], (degree - power) * polynomial[power]
    for level in range(degree):
        upper, lower, length = members[level & 1], members[~level & 1], degree - level
        inverse = 1 / lower[0]
        a = upper[0] * inverse
        b = (upper[1] - a * lower[1]) * inverse
        quotients[level, 0], quotients[level, 1] = a, b
        for power in range(length - 1):
            upper[power] = a * lower[power + 2] + b * lower[power + 1] - upper[power + 2]
        upper[length - 1] = splat(a, 0)
    return members[degree & 1, 0]


@inline
def _isolate(quotients: Array, last: Lanes, changes_at_start: Lanes, brackets: Array) -> None:
    """Bisect until no two roots share a bracket. Each count narrows all the brackets."""
    for _ in range(_MOST_STEPS):
        u = splat(last, np.nan)
        for k in range(len(brackets) - 1):
            u = where(brackets[k + 1, 0] < brackets[k, 1], 0.5 * (brackets[k + 1, 0] + brackets[k, 1]), u)
        if not bits(u == u):
            break
        x, below = u / (1 - abs(u)), changes_at_start
        value, following = last, splat(last, 0)
        for level in range(len(quotients) - 1, -1, -1):
            value, following = (quotients[level, 0] * x + quotients[level, 1]) * value - following, value
            below -= where((value < 0) ^ (following < 0), 1, 0)  # a product would miss a change across a zero
        for k in range(len(brackets)):
            brackets[k, 0] = where(below <= k, maximum(u, brackets[k, 0]), brackets[k, 0])
            brackets[k, 1] = where(below > k, minimum(u, brackets[k, 1]), brackets[k, 1])


@inline
def _value_and_slope(polynomial: Array, x: Lanes) -> tuple[Lanes, Lanes]:
    """Horner's rule on the odd and the even powers apart, which halves the wait."""
    square, odd, even = x * x, polynomial[0], polynomial[1]
    odd_slope = even_slope = splat(x, 0)
    for index in range(2, len(polynomial)):
        odd, even, odd_slope, even_slope = even, odd * square + polynomial[index], even_slope, odd_slope * square + odd
    return even + x * odd, odd + 2 * x * (even_slope + x * odd_slope)


@inline
def _refine(polynomial: Array, brackets: Array, roots: Array) -> None:
    """Newton's method on `p(x) (1 - |u|)^degree`, with bisection wherever it would leave the bracket."""
    degree, unfinished = len(polynomial) - 1, (1 << len(brackets)) - 1
    for k in range(len(brackets)):
        roots[k] = 0.5 * (brackets[k, 0] + brackets[k, 1])
    for _ in range(_MOST_STEPS):
        for k in range(len(brackets)):  # innermost, so that the processor overlaps the roots' long chains
            if unfinished >> k & 1:
                u = roots[k]
                w = 1 - abs(u)
                value, slope = _value_and_slope(polynomial, u / w)
                left = value * (1 - 2 * ((degree - k) & 1)) > 0
                low, high = where(left, u, brackets[k, 0]), where(left, brackets[k, 1], u)
                stepped = u - value * w * w / (slope - degree * copysign(w, u) * value)
                brackets[k, 0], brackets[k, 1] = low, high
                roots[k] = where((low <= stepped) & (stepped <= high), stepped, 0.5 * (low + high))
                if not bits(abs(roots[k] - u) > _LAST_STEP):
                    unfinished ^= 1 << k
        if not unfinished:
            break
    for k in range(len(brackets)):
        roots[k] /= 1 - abs(roots[k])
