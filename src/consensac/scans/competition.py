"""Fitting every kind of shape to a sample of one patch. The simplest kind that fits wins."""

import math
from typing import NamedTuple

import numpy as np

from consensac.engine.callbacks import call_measure_fine, call_solve
from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDTH, lane, minimum, splat, sqrt, total
from consensac.numerics.least_squares import levenberg_marquardt
from consensac.numerics.memory import Array, load, load_columns, numbers, scratch
from consensac.numerics.random import below, scramble
from consensac.numerics.vectors import along
from consensac.scans.cloud import BLUR
from consensac.scans.kinds import BAND, CONE, CYLINDER, PLANE, SIZE, signed_residual
from consensac.scans.surface import principal_variances

SAMPLE = 256  # points: enough to tell two deviations apart that differ by a tenth


class Margins(NamedTuple):
    """The factor by which a curved kind must fit better than a plane: no scanned surface is exact, so it always does.

    A warped plane is a shallow piece of anything, so the factor rises as the shape's normals turn less.
    """

    least: float
    most: float
    shallow: float  # the turn at which it has risen by one, in radians RMS: 0.1 is that of an arc of 20 degrees
    unwanted: float  # a further factor, for a kind that is richer than all that were asked for


GROWING = Margins(1.03, 2.0, 0.08, 1.0)  # a shape must be free to bend, or it would never see its whole arc
GROWN = Margins(1.25, 10.0, 0.14, 2.0)
_TAPER = 1.25  # a cone's further margin, over a cylinder
_FINEST = 0.02  # of the cloud's noise: differences in deviation below this are rounding
_ROUNDS = 2  # of one minimal sample in each lane; nearly all of a patch's points are inliers
_LARGEST_SAMPLE, _MOST_SOLUTIONS = 5, 2  # both are the cylinder's
_STEPS, _SOFTNESS = 8, 4.0  # of Levenberg-Marquardt, whose loss is flat past twice the band
_PROBE = 1e-6  # the step of finite differences, in a frame that is scaled to the patch
_GAUSSIAN = math.sqrt(math.pi / 2)  # a Gaussian's deviation, over its mean absolute value


@kernel
def compete(kinds: Array, shape: Array, sample: Array, count: int, key: int, margins: Margins) -> tuple[float, float]:
    """Make the shape the winner on `sample[column, :count]`, and return its deviation and the patch's width.

    The sample has the cloud's positions and normals, and is left in the shape's frame.
    """
    width = _reframe(kinds[shape["kind"]], shape, sample, count)
    band, finest = BAND * shape["sigma"] / shape["scale"], _FINEST * shape["noise"] / shape["scale"]
    fitted, deviations, squares = scratch(0.0, len(kinds), SIZE), scratch(np.inf, len(kinds)), scratch(0.0, SAMPLE)
    winner, lowest = PLANE, np.inf
    for index in range(len(kinds)):
        kind = kinds[index]
        if index == CONE != shape["kind"] and deviations[CYLINDER] * GROWING.least > deviations[PLANE]:
            break  # a piece of a cone is roughly a piece of a cylinder
        parameters = fitted[index, : kind["size"]]
        for entry in range(len(parameters)):
            parameters[entry] = shape["parameters"][entry] if index == shape["kind"] else np.nan
        _propose(kind, parameters, sample, count, band, squares, scramble(key, index))
        refine(kind, parameters, sample, count, band)
        deviations[index] = max(deviation(kind, parameters, sample, count, 2 * band, squares), finest)
        margin = count ** (0.5 * kind["freedom"] / count)  # Schwarz's criterion, which matters in a small patch
        if index != PLANE and deviations[index] * margin < lowest:
            margin *= min(
                margins.least + margins.shallow**2 / _squared_turn(index, parameters, sample, count), margins.most
            )
            margin *= (_TAPER if index == CONE else 1.0) * (margins.unwanted if kind["unwanted"] else 1.0)
        cost = deviations[index] * margin
        if cost < lowest:
            winner, lowest = index, cost
    shape["kind"] = winner
    for entry in range(SIZE):
        shape["parameters"][entry] = fitted[winner, entry]
    return deviations[winner] * shape["scale"], width * shape["scale"]


@inline
def _reframe(kind: Array, shape: Array, sample: Array, count: int) -> float:
    """Scale the shape's frame to the sample, move the sample there, and return its second-widest deviation."""
    square, means, products = 0.0, scratch(0.0, 3), scratch(0.0, 3, 3)
    for point in range(count):
        for axis in range(3):
            sample[axis, point] -= shape["origin"][axis]
            means[axis] += sample[axis, point] / count
            for other in range(axis + 1):
                products[axis, other] += sample[axis, point] * sample[other, point] / count
    for axis in range(3):
        square += products[axis, axis]
        for other in range(axis + 1):
            products[axis, other] -= means[axis] * means[other]
    scale = math.sqrt(square)
    for entry in range(kind["first_length"], kind["last_length"]):
        shape["parameters"][entry] *= shape["scale"] / scale
    shape["scale"] = scale
    for axis in range(3):
        for point in range(SAMPLE):
            sample[axis, point] = sample[axis, point] / scale if point < count else np.nan
    xx, yy, zz = splat(sample, products[0, 0]), splat(sample, products[1, 1]), splat(sample, products[2, 2])
    xy, xz, yz = splat(sample, products[1, 0]), splat(sample, products[2, 0]), splat(sample, products[2, 1])
    return lane(sqrt(principal_variances((xx, xy, xz, xy, yy, yz, xz, yz, zz))[1][1]), 0) / scale


@inline
def _propose(kind: Array, best: Array, sample: Array, count: int, band: float, squares: Array, key: int) -> None:
    """Replace `best` by any solution of a minimal sample that fits better."""
    minimal, solutions = (
        scratch(splat(sample, 0), _LARGEST_SAMPLE, BLUR),
        scratch(splat(sample, 0), _MOST_SOLUTIONS, SIZE),
    )
    inputs, outputs, trial = numbers(minimal), numbers(solutions), scratch(0.0, SIZE)[: len(best)]
    least = deviation(kind, best, sample, count, band, squares)
    for attempt in range(_ROUNDS):
        for draw in range(_LARGEST_SAMPLE * WIDTH):
            point = below(scramble(key, attempt), draw, count)
            for column in range(BLUR):
                inputs[draw // WIDTH * BLUR + column, draw % WIDTH] = sample[column, point]
        for solution in range(WIDTH * call_solve(kind["solve"], minimal, kind["constants"][:], solutions)):
            for entry in range(len(trial)):
                trial[entry] = outputs[solution // WIDTH * SIZE + entry, solution % WIDTH]
            found = deviation(kind, trial, sample, count, band, squares) if trial[0] == trial[0] else np.inf
            if found < least:
                least = found
                for entry in range(len(trial)):
                    best[entry] = trial[entry]


@inline
def _squared_turn(kind: int, parameters: Array, sample: Array, count: int) -> float:
    """The variance of a shape's unit normals over the sample."""
    sums = splat(sample, 0), splat(sample, 0), splat(sample, 0)
    rows = count // WIDTH * WIDTH
    for start in range(0, rows, WIDTH):
        x, y, z = load_columns(sample, start, 3)
        here = signed_residual(kind, parameters, (x, y, z))
        ahead = (
            signed_residual(kind, parameters, (x + _PROBE, y, z)) - here,
            signed_residual(kind, parameters, (x, y + _PROBE, z)) - here,
            signed_residual(kind, parameters, (x, y, z + _PROBE)) - here,
        )
        sums = along(sums, ahead, 1 / (_PROBE * rows))
    return max(1 - total(sums[0]) ** 2 - total(sums[1]) ** 2 - total(sums[2]) ** 2, 0.0)


@kernel
def refine(kind: Array, parameters: Array, table: Array, count: int, band: float) -> None:
    """Improve the parameters on a table in the shape's frame, which is padded with NaN."""
    calls, loss = (int(kind["linearize"]), int(kind["move"])), (2 * band, _SOFTNESS)
    levenberg_marquardt(calls, parameters, kind["constants"][:], table, count, loss, _STEPS, int(kind["step_size"]))


@inline
def deviation(kind: Array, parameters: Array, table: Array, count: int, limit: float, squares: Array) -> float:
    """From the mean distance, in which none counts for more than the limit. Infinite if there is no shape."""
    call_measure_fine(kind["measure"], parameters, kind["constants"][:], table, 0, count, limit, squares)
    sums = splat(table, 0)
    for start in range(0, count, WIDTH):
        sums += minimum(sqrt(load(squares, start)), limit)
    padding = -count % WIDTH * limit
    return _GAUSSIAN * max(total(sums) - padding, 0.0) / count if squares[0] < np.inf else np.inf
