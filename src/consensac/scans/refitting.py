"""The last fit of each shape, to the caller's own coordinates in float64."""

import math

import numpy as np

from consensac.engine.callbacks import call_measure_fine
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDTH
from consensac.numerics.memory import Array
from consensac.scans.competition import refine
from consensac.scans.kinds import BAND
from consensac.scans.members import Members

FITTED_POINTS = 1 << 16  # at most, evenly spread: they fix a shape to a 250th of the noise


def refit(points: Array, members: Members, shapes: Array, kinds: Array, centre: Array, unit: float) -> None:
    """Bring the shapes into the caller's units, and fit each to its rows. Its `sigma` becomes their RMS residual."""
    shapes["origin"] = centre + unit * shapes["origin"]
    for length in "scale", "sigma", "noise":
        shapes[length] *= unit
    _refit(points, members, shapes, kinds, np.zeros((6, FITTED_POINTS + WIDTH)), np.empty(FITTED_POINTS + WIDTH))


@kernel
def _refit(points: Array, members: Members, shapes: Array, kinds: Array, table: Array, squares: Array) -> None:
    for index in range(len(shapes)):
        shape, rows = shapes[index], members.points[members.starts[index] : members.starts[index + 1]]
        kind, count = kinds[shape["kind"]], min(len(rows), FITTED_POINTS)
        for place in range(count):
            row = rows[place * len(rows) // count]
            for axis in range(3):
                table[axis, place] = (points[row, axis] - shape["origin"][axis]) / shape["scale"]
        table[:3, count : count + WIDTH] = np.nan
        parameters = shape["parameters"][: kind["size"]]
        refine(kind, parameters, table, count, BAND * shape["sigma"] / shape["scale"])
        call_measure_fine(kind["measure"], parameters, kind["constants"][:], table, 0, count, 1.0, squares)
        shape["sigma"] = shape["scale"] * math.sqrt(squares[:count].sum() / (count - kind["freedom"]))
