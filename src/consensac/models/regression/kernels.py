"""The loops of a linear model. They learn the number of features when they run, so they compile only once.

A row is its features and then y. The parameters are a coefficient for each feature and then the intercept.
"""

import numpy as np

from consensac.engine.callbacks import gain_of, tally
from consensac.numerics.kernel import callback, inline
from consensac.numerics.lanes import WIDTH, Lanes, minimum, splat, sqrt, total, where, width
from consensac.numerics.memory import Array, load, scratch, store

_RUN = 8  # sets of lanes multiplied at a time, so that a large system is read once for all of them


@callback
def solve(sample: Array, constants: Array, solutions: Array) -> int:
    """The smallest coefficients that fit, by Gram-Schmidt on the rows, counted from the last one.

    A row that depends on those before it is skipped, so that a sample which lacks a category still fits the rest.
    """
    features, zero = len(sample) - 1, splat(sample[0, 0], 0)
    origin, coefficients = sample[features], solutions[0]
    for column in range(features):
        coefficients[column] = zero
    for i in range(features):
        row = sample[i]
        for column in range(features + 1):
            row[column] -= origin[column]
        before = _inner(row, row, features)
        for j in range(i):
            earlier = sample[j]
            overlap = _inner(row, earlier, features)
            for column in range(features + 1):
                row[column] -= overlap * earlier[column]
        after = _inner(row, row, features)
        factor = where(after > 1e-18 * before + 1e-26, 1 / sqrt(after), 0)
        for column in range(features + 1):
            row[column] *= factor
        for column in range(features):
            coefficients[column] += row[column] * row[features]
    coefficients[features] = origin[features] - _inner(origin, coefficients, features)
    return 1


@inline
def _inner(a: Array, b: Array, count: int) -> Lanes:
    product = splat(a[0], 0)
    for index in range(count):
        product += a[index] * b[index]
    return product


@inline
def _error(parameters: Array, table: Array, row: int) -> Lanes:
    features = len(parameters) - 1
    error = parameters[features] - load(table[features], row)
    for column in range(features):
        error += parameters[column] * load(table[column], row)
    return error * _weight(parameters, table, row)


@inline
def _weight(parameters: Array, table: Array, row: int) -> Lanes:
    return load(table[len(parameters)], row) if len(table) > len(parameters) else splat(table, 1)


@callback
def measure(
    parameters: Array, constants: Array, table: Array, start: int, stop: int, threshold: float, squares: Array
) -> tuple[float, float]:
    limit, sums = splat(table, threshold * threshold), (splat(table, 0), splat(table, 0))
    for row in range(start, stop, width(table)):
        error = _error(parameters, table, row)
        square = minimum(error * error, np.inf)
        store(squares, row, square)
        sums = tally(sums, square, limit)
    return gain_of(sums, threshold)


@callback
def linearize(
    parameters: Array, constants: Array, table: Array, rows: int, threshold: float, softness: float, system: Array
) -> float:
    features, limit, cost = len(parameters) - 1, threshold * threshold, splat(table, 0)
    sums, run = scratch(cost, len(system)), scratch(cost, features + 2, _RUN)
    for start in range(0, rows, _RUN * WIDTH):
        for place in range(_RUN):
            row = start + place * WIDTH
            inside = row < rows
            error = _error(parameters, table, row * inside)
            square = minimum(error * error, limit)
            damper = (1.0 if inside else 0.0) / (1 + square * (softness / limit))
            cost += square * damper
            weight = damper * _weight(parameters, table, row * inside)
            for column in range(features):
                run[column, place] = where(square < limit, weight * load(table[column], row * inside), 0)
            run[features, place] = where(square < limit, weight, 0)
            run[features + 1, place] = where(square < limit, damper * error, 0)
        for i in range(features + 2):
            for j in range(i + 1):
                sums[i * (i + 1) // 2 + j] += _inner(run[i], run[j], _RUN)
    for index in range(len(system)):
        system[index] = total(sums[index])
    return total(cost)


@callback
def move(parameters: Array, constants: Array, step: Array, moved: Array) -> None:
    for index in range(len(step)):
        moved[index] = parameters[index] + step[index]
