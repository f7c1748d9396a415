"""The caller's rows as one table of centred and scaled columns."""

import itertools
import math
from ctypes import addressof
from enum import Enum, auto
from functools import cache
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from consensac.errors import InputError
from consensac.numerics.arena import first
from consensac.numerics.kernel import inline
from consensac.numerics.lanes import WIDTH, bits, lane, maximum, splat, total, where
from consensac.numerics.memory import Array, float_bits, load, padded, scratch, store
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Rows, RowTable, Table, fill

NO_CONSTANTS = np.empty(0)
_PICKS = 48  # rows that fix the centre and the scale
_GRID_PICKS = _PICKS // WIDTH
_FINEST_GRID = 1e-3  # over the spread: data on a finer one pass for continuous
_ROUNDER = 1.5 * 2**52  # adding this leaves no fraction
_ABSURD = 1e30  # times the spread: such a row counts as not finite, since its squares could overflow
_WILD = 2.0**12  # a squared distance this far above the typical one takes no part in the scale


class Nature(Enum):
    """What the rows are."""

    MATCHES = auto()  # two sides that a matcher paired: chance is a wrong pairing
    POINTS = auto()  # in space, where neighbours tend to share a model
    RESPONSES = auto()  # to predictors: repeats count, and a band as wide as the data is still a model
    OTHER = auto()


_POINTS, _CONTIGUOUS = Nature.POINTS, ((8,), (0,))


class Side(NamedTuple):
    """One of the arrays that a model is fitted to.

    width, carried
        Its coordinates, and then columns that only the formulas read.
    span
        The inliers must spread over this many dimensions: 1 is a line, 2 a plane. It needs a width of three at most.
    scale
        It is centred, and gets a scale of its "own" or one that is "shared" between sides. None leaves it as it is.
    measured
        The residual is in its units. By default, that is the first side of points and the last of anything else.
    """

    name: str
    width: int
    span: int = 0
    scale: Literal["own", "shared"] | None = "own"
    measured: bool = False
    carried: int = 0


class Frame(NamedTuple):
    """How each column was normalized: `caller's = centre + scale * normalized`."""

    centre: Array
    scale: Array


@record
class Dataset(Record):
    """All rows, in input order, as `table[column, row]`. A row with anything non-finite is NaN throughout.

    `magnification` converts the measured side's units to the caller's: a focal length, say.
    """

    count: int
    measured: int  # the first column of the side in whose units the residual is
    unit: float  # of a normalized residual
    finite_count: int
    spread: float  # of the measured side, normalized, along one axis
    grid: float  # the step that the measured side is rounded to, or zero
    constrained: bool  # by `accept`
    abandoned: bool  # nobody waits for the fit any more
    work: int  # since Python last had a turn
    table: Table
    layout: RowTable
    facts: Table  # each column's centre, scale, spread and grid
    constants: Floats

    accept = cast(Any, None)  # the caller's constraint on exported models

    def __init__(
        self, model: Any, arrays: list[Array], constants: Array = NO_CONSTANTS, magnification: float = 1.0
    ) -> None:
        count, start, (layout, columns, measured) = len(arrays[0]), 0, _layout(model.sides, model.nature is _POINTS)
        table, facts = np.empty((columns, padded(count))), np.empty((4, columns))
        for array in arrays:
            if len(array) != count:
                name = next(side.name for side, other in zip(model.sides, arrays, strict=True) if other is array)
                raise InputError(f"{model.sides[0].name} has {count} rows, but {name} has {len(array)}")
            table[start : (start := start + array.shape[1]), :count] = array.T
        if start != columns or constants.dtype != np.float64 or constants.strides not in _CONTIGUOUS:
            raise TypeError(f"the {model.name} needs {columns} columns, and a contiguous array of float64 constants")
        fill(self, id(self), count, measured, magnification)
        self.__dict__ = {
            "model": model, "frame": Frame(facts[0], facts[1]), "table": table, "facts": facts, "constants": constants
        }  # fmt: skip
        _load.unchecked((addressof(self), table, layout, facts, constants))  # type: ignore[attr-defined]

    def weigh(self, sigma: Array) -> None:
        """Add a column by which to multiply the residuals, which are then in units of each row's `sigma`."""
        known = sigma[sigma < np.inf]
        if len(known) and not known.min() > 0:
            raise InputError(f"sigma must be above zero, but one row has {known.min():g}")
        typical, table = float(np.median(known)) if len(known) else 1.0, np.vstack([self.table, self.table[0]])
        table[-1, : self.count] = np.where(sigma < np.inf, typical / sigma, np.nan)
        table[:, np.isnan(table[0] + table[-1])] = np.nan
        self.table, self.finite_count = table, int(np.isfinite(table[0]).sum())
        self.unit, self.grid = self.unit / typical, 0.0


@cache
def _layout(sides: tuple[Side, ...], points: bool) -> tuple[Array, int, int]:
    """For each side: its first column, the one after its coordinates, its scaling group (-1 for none) and its span.

    Also the number of columns, and the measured side's first.
    """
    *starts, columns = itertools.accumulate((side.width + side.carried for side in sides), initial=0)
    layout = [
        (start, start + side.width, {"own": 1 + index, "shared": 0, None: -1}[side.scale], side.span)
        for index, (start, side) in enumerate(zip(starts, sides, strict=True))
    ]
    if any(side.span and side.width > 3 for side in sides):
        raise InputError("a side with a span must have a width of three at most")
    measured = next((start for start, side in zip(starts, sides, strict=True) if side.measured), starts[points - 1])
    return np.array(layout), columns, measured


@routine
def _load(dataset: Dataset, table: Table, layout: RowTable, facts: Table, constants: Floats) -> None:
    dataset.table, dataset.layout, dataset.facts, dataset.constants = table, layout, facts, constants
    dataset.finite_count = _normalize(table, dataset.count, dataset.measured, layout, facts)
    dataset.unit *= facts[1, dataset.measured]
    dataset.spread, dataset.grid = facts[2, dataset.measured], facts[3, dataset.measured]


@routine
def _normalize(table: Table, count: int, measured: int, layout: RowTable, facts: Table) -> int:
    """Normalize in place; note each column's centre, scale, spread and grid; count the finite rows."""
    columns, length = table.shape
    for row in range(count, length):
        table[0, row] = np.nan
    finite = _spread_nan(table, 1e100)
    for column in range(columns):
        facts[0, column], facts[1, column], facts[2, column], facts[3, column] = 0.0, 1.0, 1.0, 0.0
    picks = scratch(0, _PICKS)
    picked, stride, wait = 0, finite // _PICKS + 1, 0
    for row in range(0, count, stride if finite == count else 1):
        if table[0, row] == table[0, row]:
            if wait == 0:
                picks[picked] = row
                picked, wait = picked + 1, 1 if finite == count else stride
            wait -= 1
    for side in range(len(layout)):
        _locate(table, first(picks, picked), layout[side, 0], layout[side, 1], facts)
        if layout[side, 0] == measured:
            grid = _grid(table, first(picks, picked), measured, layout[side, 1], facts[2, measured])
            facts[3, measured] = max(grid, facts[3, measured])
    for side in range(len(layout)):
        squares, members = 0.0, 0
        for other in range(len(layout)):
            if layout[other, 2] == layout[side, 2]:
                squares, members = squares + facts[2, layout[other, 0]] ** 2, members + 1
        scale = math.sqrt(squares / members) if layout[side, 2] >= 0 and 0 < squares < np.inf else 1.0
        for column in range(layout[side, 0], layout[side, 1]):
            facts[0, column], facts[1, column] = facts[0, column] if layout[side, 2] >= 0 else 0.0, scale
    largest = splat(table, 0)
    for column in range(columns):
        centre, factor, values = facts[0, column], 1 / facts[1, column], table[column]
        facts[2, column] = facts[2, column] * factor if 0 < facts[2, column] < np.inf else 1.0
        facts[3, column] *= factor
        for row in range(0, length, WIDTH):
            normalized = (load(values, row) - centre) * factor
            store(values, row, normalized)
            largest = maximum(abs(normalized), largest)
    return _spread_nan(table, _ABSURD) if bits(largest >= _ABSURD) else finite


@routine
def _spread_nan(table: Table, limit: float) -> int:
    """Make NaN of each row with a number that is not under the limit, and count the other rows."""
    finite = splat(table, 0)
    for row in range(0, table.shape[1], WIDTH):
        poison = splat(table, 0)
        for column in range(len(table)):
            poison += where(abs(load(table[column], row)) < limit, 0, np.nan)
        for column in range(len(table)):
            store(table[column], row, load(table[column], row) + poison)
        finite += where(poison == 0, 1, 0)
    return int(total(finite))


@routine
def _locate(table: Table, picks: Rows, start: int, stop: int, facts: Table) -> None:
    """A side's mean and spread, leaving out rows far from its median."""
    values, squares, magnitude = scratch(np.nan, stop - start, _PICKS), scratch(0.0, _PICKS), 0.0
    for column in range(len(values)):
        for i in range(len(picks)):
            values[column, np.uint64(i)] = table[start + column, np.uint64(picks[np.uint64(i)])]
        median = _rough_median(values[column], len(picks))
        magnitude = max(magnitude, abs(median))
        for i in range(0, _PICKS, WIDTH):
            offsets = load(values[column], i) - median
            store(squares, i, load(squares, i) + offsets * offsets)
    exponents, apart = 0, 0
    for square in first(squares, len(picks)):
        exponents, apart = exponents + (float_bits(square) >> 52), apart + (square > 0)
    limit, scatter = math.ldexp(_WILD, exponents // max(apart, 1) - 1023), splat(table, 0)
    for column in range(len(values)):
        sums = kept = splat(table, 0)
        for i in range(0, _PICKS, WIDTH):
            tame = load(squares, i) <= limit
            sums, kept = sums + where(tame, load(values[column], i), 0), kept + where(tame, 1, 0)
        facts[0, start + column] = mean = total(sums) / max(total(kept), 1.0)
        for i in range(0, _PICKS, WIDTH):
            offsets = where(load(squares, i) <= limit, load(values[column], i) - mean, 0)
            scatter += offsets * offsets * (1 / max(total(kept), 1.0))
    for column in range(start, stop):
        facts[2, column], facts[3, column] = math.sqrt(total(scatter) / (stop - start)), 1e-14 * magnitude


@inline
def _rough_median(values: Array, count: int) -> float:
    """Of one set of lanes' worth, evenly picked."""
    some, stride, imbalances = scratch(np.nan, WIDTH), (count - 1) // WIDTH + 1, splat(values, 0)
    for i in range(WIDTH):
        some[i] = values[i * stride]
    for i in range(WIDTH):
        imbalances += where(load(some, 0) < some[i], 1, 0) - where(load(some, 0) > some[i], 1, 0)
    median, least = 0.0, np.inf
    for i in range(WIDTH):
        if abs(lane(imbalances, i)) < least and some[i] == some[i]:
            median, least = some[i], abs(lane(imbalances, i))
    return median


@routine
def _grid(table: Table, picks: Rows, start: int, stop: int, spread: float) -> float:
    """The step that a side's values are rounded to, or zero. Outliers need not be, so each lane tries a few rows."""
    gaps, step, finest = scratch(0.0, WIDTH), splat(table, 0), _FINEST_GRID * spread
    for column in range(start, stop):
        for offset in range(1, _GRID_PICKS):
            for group in range(len(picks) // _GRID_PICKS):
                place = group * _GRID_PICKS + offset
                gaps[group] = abs(table[column, picks[place]] - table[column, picks[place - 1]])
            # Euclid's algorithm, on numbers that are multiples of a step to within rounding.
            rest = where((step > 0) & (step < finest), 0, load(gaps, 0))
            while bits(rest > 1e-3 * finest):
                going, whole = rest > 1e-3 * finest, step / rest + _ROUNDER - _ROUNDER
                step, rest = where(going, rest, step), where(going, abs(step - rest * whole), 0)
        if not bits((step == 0) | (step >= finest)):
            return 0.0
    grid = np.inf
    for group in range(WIDTH):
        grid = min(grid, lane(step, group)) if lane(step, group) >= finest else grid
    return grid if grid < np.inf else 0.0
