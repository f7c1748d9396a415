"""The rows that a search works on, and the slots through which it reaches a model."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from numba import types

from consensac.engine.dataset import Dataset
from consensac.engine.peaks import Setting
from consensac.engine.selection import shuffle_into
from consensac.numerics.arena import Arena, clone, empty, first
from consensac.numerics.lanes import WIDEST, lanes_of
from consensac.numerics.memory import Array
from consensac.numerics.records import formula, record, slot
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import (
    CoarseTable,
    ConstantTable,
    Floats,
    Record,
    Rows,
    RowTable,
    ShortRows,
    Squares,
    Table,
)

ROWS = 512  # a random so many tell models apart; only the last fit needs them all

LaneTable = Annotated[Array, types.Array(lanes_of(types.float64), 2, "C")]


@record
class Candidate(Record):
    """A hypothesis, with its score (higher is better) and its number of inliers."""

    parameters: Floats
    score: float
    inliers: int

    def __init__(self, parameters: Array, score: float, inliers: int) -> None:
        super().__init__(parameters=np.ascontiguousarray(parameters, np.float64), score=score, inliers=inliers)


@record
class Hypotheses(Record):
    """The models of a block of samples. They last until the problem solves the next."""

    parameters: Table  # one row each
    origins: Rows  # the sample of the block that each came from, in ascending order
    constants: Floats  # to measure them with
    room: Table
    origin_room: Rows


@record
class Kind(Record):
    """A `Model` as compiled code sees it. `Formulas` and `Model` describe the members."""

    sample_size: int
    freedom: int
    dimension: int  # of a residual
    columns: int  # without that of the weights
    size: int
    step_size: int
    max_solutions: int
    matched: bool
    epipolar: bool
    bounded: bool
    local: bool
    compiled: bool  # false for a user's NumPy model, which has no formulas
    linear: bool  # it has linear equations
    null_radius: float
    quantile: float  # the square, over the variance, within which nearly all Gaussian inliers lie
    largest_block: int  # in samples
    block_residuals: int  # the most that a block may compute
    blank: Problem  # with no rows, and its slots filled
    submodel: Collapsible | None
    supermodel: Kind | None

    @formula
    def solve(self, sample: LaneTable, constants: Floats, solutions: LaneTable) -> int: ...

    @formula
    def measure(
        self, parameters: Floats, constants: Floats, table: CoarseTable, start: int, stop: int, threshold: float,
        squares: Squares,
    ) -> tuple[float, float]: ...  # fmt: skip

    @formula
    def measure_fine(
        self, parameters: Floats, constants: Floats, table: Table, start: int, stop: int, threshold: float,
        squares: Floats,
    ) -> tuple[float, float]: ...  # fmt: skip

    @formula
    def linearize(
        self, parameters: Floats, constants: Floats, table: Table, rows: int, threshold: float, softness: float,
        system: Floats,
    ) -> float: ...  # fmt: skip

    @formula
    def move(self, parameters: Floats, constants: Floats, step: Floats, moved: Floats) -> None: ...

    @formula
    def reframe(self, parameters: Floats, frame: Floats) -> None: ...

    @formula
    def least_eigenvector(self, packed: Floats, vector: Floats) -> None: ...

    @formula
    def regroup(self, problem: Problem, samples: RowTable, key: int) -> None: ...

    @formula
    def orient(self, problem: Problem, parameters: Floats, threshold: float) -> None: ...

    @formula
    def rivals(self, problem: Problem, parameters: Floats, threshold: float) -> Table: ...

    @formula
    def degeneracy(self, problem: Problem, parameters: Floats, threshold: float) -> float: ...

    @formula
    def prefers_symmetric(self, problem: Problem, parameters: Floats, threshold: float, gaussian: bool) -> bool: ...

    # Two more of that kind.
    linearize_symmetric, moments = formula(linearize.function), formula(linearize.function)  # type: ignore[attr-defined]


@record
class Collapsible(Record):
    """A `Submodel` as compiled code sees it."""

    free: int
    kind: Kind
    completion: Kind | None
    next: Collapsible | None

    @formula
    def constants(self, problem: Problem) -> tuple[Floats, float]: ...


@record
class Problem(Record):
    """Some finite rows of a dataset, shuffled, as float64 (`fine`) and float32 (`coarse`) columns.

    Residuals and thresholds are normalized here. A "row" is a position in these tables.
    """

    arena: Arena
    kind: Kind
    dataset: Dataset
    setting: Setting
    constants: Floats
    count: int
    fine: Table
    coarse: CoarseTable
    buffer: Squares  # for squared residuals
    chosen: ShortRows  # for the inliers of a refinement,
    near: Table  # and their columns
    places: Rows  # of the rows as they were picked. Guided picks come best first, so this ranks them
    input_rows: Rows  # each row's index in the dataset
    weights: Floats  # for sampling, by that index
    subsampled: bool  # the dataset has many more rows
    constrained: bool  # by the caller's `accept`
    symmetric: bool  # refinements minimize the model's `symmetric` formulas
    hypotheses: Hypotheses | None

    @slot
    def solve(self, samples: RowTable) -> Hypotheses:
        """The admissible models that fit each minimal sample exactly."""

    @slot
    def pick(self, hypotheses: Hypotheses, index: int) -> Floats:
        """One's parameters, to keep."""

    @slot
    def measure(self, parameters: Floats, threshold: float) -> tuple[float, int]:
        """The truncated quadratic gain and the inlier count. Squared residuals are left in `buffer`."""

    @slot
    def measure_finely(self, parameters: Floats, everything: bool, unit: float, out: Floats) -> None:
        """In float64, for these rows or the whole dataset: distances in this unit or, if it is zero, squares."""

    @slot
    def refine(self, parameters: Floats, stages: ConstantTable, threshold: float) -> Candidate:
        """Refit to the inliers, stage after stage, and `measure` the result at the threshold.

        A stage is a row of four: a multiple of the threshold, the loss's softness, the most steps,
        and the most inliers to use.
        """

    @slot
    def minimize(
        self, parameters: Floats, threshold: float, softness: float, steps: int, everything: bool = False
    ) -> Floats:
        """Minimize the robust loss in float64 alone: over these rows, or over the whole dataset."""

    @slot
    def fit(self, parameters: Floats, rows: Rows, weighted: bool) -> Floats:
        """Plain least squares on these rows, from these parameters. Empty if the rows determine nothing."""

    @slot
    def leverages(self, parameters: Floats, threshold: float, fitted: Problem) -> Table:
        """Each row's residual; and the variance of its prediction from some rows' inliers, over that of the noise."""

    @slot
    def apart(self, one: Floats, other: Floats, distance: float) -> bool:
        """Whether two models differ by more than this, in radians and in units of the data's spread."""

    @routine
    def squares(self, parameters: Floats) -> Squares:
        """Squared residuals in float32, valid until the next computation on this problem."""
        self.measure(parameters, 1.0)
        return first(self.buffer, self.count)

    @routine
    def admits(self, parameters: Floats) -> bool:
        return not self.constrained or _accepted(self, parameters)

    @routine
    def rows(self) -> Rows:
        rows = empty(self.arena, np.int64, self.count)
        for row in range(self.count):
            rows[row] = row
        return rows

    @routine
    def rows_between(self, squares: Squares, low: float, high: float) -> Rows:
        """Those whose square is above `low` and at most `high`."""
        rows, count = empty(self.arena, np.int64, len(squares) + 1), 0
        for row in range(len(squares)):
            square, rows[np.uint64(count)] = squares[np.uint64(row)], row
            count += (square > np.float32(low)) & (square <= np.float32(high))
        return first(rows, count)

    @routine
    def recast(self, kind: Kind, constants: Floats) -> Problem:
        """The same rows in the same order, for another model in the same frame."""
        other = clone(self.arena, self)
        other.kind, other.constants, other.hypotheses = kind, constants, None
        other.constrained = other.symmetric = False
        return other

    @routine
    def gather(self, arena: Arena, source: Table, rows: Rows, key: int) -> Problem:
        """The same model, on these rows of a table in the same frame."""
        part, length = clone(arena, self), (len(rows) + WIDEST - 1) & -WIDEST
        part.arena, part.count, part.hypotheses = arena, len(rows), None
        part.subsampled = part.constrained = part.symmetric = False
        part.places, part.input_rows = empty(arena, np.int64, len(rows)), empty(arena, np.int64, len(rows))
        part.coarse, part.buffer = empty(arena, np.float32, len(source), length), empty(arena, np.float32, length)
        part.fine, part.near = (
            empty(arena, np.float64, len(source), length),
            empty(arena, np.float64, len(source), length),
        )
        part.chosen = empty(arena, np.int32, length + WIDEST)
        shuffle_into(source, rows, key, part.places, part.input_rows, part.fine, part.coarse)
        return part

    @routine
    def subset(self, rows: Rows, key: int, arena: Arena | None = None) -> Problem:
        """A problem on some of these rows, with no constraint. It lasts as long as this one, or the arena."""
        part = self.gather(arena or self.arena, self.fine, rows, key)
        for row in range(part.count):
            part.input_rows[row] = self.input_rows[part.input_rows[row]]
        return part

    # The rest is for Python, where a problem may outlast thousands of parts and results.

    @property
    def model(self) -> Any:
        kind, model = self.kind, self.dataset.model
        return model if kind is self.dataset.kind else kind.model

    def select(self, rows: Array, key: int) -> Problem:
        """A `subset` with memory of its own."""
        (arena := Arena()).keep_alive(self)
        return self.subset(rows, key, arena)

    def on(self, table: Array, rows: Array, key: int) -> Problem:
        """The same for `gather`."""
        (arena := Arena()).keep_alive(self)
        return self.gather(arena, table, rows, key)

    def precise_squares(self, parameters: Array, everything: bool = False) -> Array:
        """Squared residuals in float64: of these rows, or of every row of the dataset in input order."""
        return self._measured_finely(parameters, everything, 0.0)

    def residuals(self, parameters: Array) -> Array:
        """Of every row of the dataset, in the caller's order and units."""
        return self._measured_finely(parameters, True, self.dataset.unit)

    def _measured_finely(self, parameters: Array, everything: bool, unit: float) -> Array:
        count = (self.dataset if everything else self).count
        out = np.empty((count + WIDEST - 1) & -WIDEST)
        self.measure_finely(parameters, everything, unit, out)
        return out[:count]


@in_python
def _accepted(problem: Problem, parameters: Floats) -> bool:
    dataset = problem.dataset
    return bool(dataset.accept(dataset.model.export(parameters, dataset.frame)))
