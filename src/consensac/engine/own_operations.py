"""What fills a `Problem`'s slots where the model is a user's NumPy code.

It is evaluated a block at a time. A hypothesis is then its offset in a table of squares, where kernels look it up.
"""

from typing import Any

import numpy as np

from consensac.engine.callbacks import MEASURE_COARSE, gain_of, tally
from consensac.engine.problem import Candidate, Hypotheses, Problem
from consensac.numerics.kernel import callback
from consensac.numerics.lanes import WIDEST, minimum, splat
from consensac.numerics.memory import Array, load, store
from consensac.numerics.routines import Callback, in_python, routine
from consensac.numerics.words import ConstantTable, Floats, Rows, RowTable, Squares, Table

_HALVINGS = 4


class _Rows:
    """A problem's rows of the user's arrays, and the latest models that were solved for on them."""

    def __init__(self, problem: Problem) -> None:
        dataset, rows = problem.dataset, problem.input_rows
        self.model, self.adapter, self.count = problem.model, dataset.model, len(rows)
        self.unit = _unit_of(dataset, rows)
        self.arrays, self.solved, self.hypotheses = [array[rows] for array in dataset.arrays], list[Any](), Hypotheses()

    @staticmethod
    def of(problem: Problem) -> "_Rows":
        known, key = vars(problem.arena).setdefault("own_rows", {}), hash(problem)
        return known.get(key) or known.setdefault(key, _Rows(problem))

    def squares(self, model: Any) -> Array:
        return np.fmin(np.square(self.model.distances(model, self.arrays) / self.unit), np.inf)

    def own(self, parameters: Array) -> Any:
        return self.adapter.export(parameters, None)

    def parameters(self, model: Any) -> Array:
        return self.adapter.restore(model, None)

    def refit(self, model: Any, rows: Array, arrays: list[Array] | None = None) -> Any:
        enough = len(rows) > self.model.sample_size
        refitted = self.model.fit([array[rows] for array in arrays or self.arrays]) if enough else None
        return model if refitted is None else refitted


def _unit_of(dataset: Any, rows: Any) -> Any:
    """Of a normalized residual in the user's own: one number or, where rows are weighted, one for each."""
    return (
        dataset.own_unit / dataset.table[-1, rows]
        if len(dataset.table) > len(dataset.frame.scale)
        else dataset.own_unit
    )


@in_python
@np.errstate(all="ignore")
def _solve(problem: Problem, samples: RowTable) -> Hypotheses:
    rows, accept = _Rows.of(problem), problem.dataset.accept if problem.constrained else None
    model, drawn = rows.model, [array[samples] for array in rows.arrays]
    if batch := _fit_batch(model, drawn, accept):
        origins, rows.solved = batch
        distances = model.batch_distances(rows.solved, rows.arrays) if len(origins) else np.empty((0, rows.count))
    else:
        solved = [(i, found) for i in range(len(samples)) for found in model.solutions([part[i] for part in drawn])]
        solved = [entry for entry in solved if not accept or accept(entry[1])]
        origins, rows.solved = np.array([i for i, _ in solved], np.int64), [found for _, found in solved]
        distances = np.reshape([model.distances(found, rows.arrays) for found in rows.solved], (-1, rows.count))
    # Constants are float64, and each of these holds two squares.
    squares, hypotheses = np.full((len(origins), len(problem.buffer)), np.inf, np.float32), rows.hypotheses
    np.square(distances / rows.unit, out=squares[:, : rows.count], casting="same_kind")
    hypotheses.parameters = np.arange(len(origins), dtype=np.float64)[:, None] * squares.shape[1]
    hypotheses.origins, hypotheses.constants = origins, squares.view(np.float64).ravel()
    return hypotheses


def _fit_batch(model: Any, drawn: list[Array], accept: Any) -> tuple[Array, Any] | None:
    if not model.batched:
        return None
    try:
        models = np.asarray(model.own.fit_batch(*drawn))
    except np.linalg.LinAlgError:
        return None  # one singular sample fails a whole NumPy batch
    kept = np.flatnonzero(np.isfinite(models).reshape(len(models), -1).all(axis=1))
    if accept:
        kept = kept[np.array([bool(accept(one)) for one in models[kept]], bool)]
    return kept, models[kept]


@in_python
def _pick(problem: Problem, hypotheses: Hypotheses, index: int) -> Floats:
    rows = _Rows.of(problem)
    return rows.parameters(rows.solved[index])


@in_python
@np.errstate(all="ignore")
def _measure(problem: Problem, parameters: Floats, threshold: float) -> tuple[float, int]:
    rows, buffer = _Rows.of(problem), problem.buffer
    buffer[: rows.count], buffer[rows.count :] = rows.squares(rows.own(parameters)), np.inf
    gain, inliers = gain_within(buffer, 0, buffer, 0, len(buffer), threshold)
    return gain, int(inliers)


@in_python
@np.errstate(all="ignore")
def _measure_finely(problem: Problem, parameters: Floats, everything: bool, unit: float, out: Floats) -> None:
    rows, dataset = _Rows.of(problem), problem.dataset
    places = dataset.finite_rows if everything else slice(rows.count)
    arrays = [array[places] for array in dataset.arrays] if everything else rows.arrays
    distances = np.fmin(abs(rows.model.distances(rows.own(parameters), arrays)), np.inf)
    out[:] = np.inf
    each = _unit_of(dataset, places) if everything else rows.unit
    out[places] = distances * (unit / each) if unit else np.square(distances / each)


@in_python
@np.errstate(all="ignore")
def _refine(problem: Problem, parameters: Floats, stages: ConstantTable, threshold: float) -> Candidate:
    """The user's `fit` takes no weights, so each stage is one plain least-squares fit."""
    rows = _Rows.of(problem)
    model = rows.own(parameters)
    for width, _, _, limit in stages.tolist():
        near = np.flatnonzero(rows.squares(model) <= (width * threshold) ** 2)
        model = rows.refit(model, near[: int(min(limit, len(near)))])
    refined = rows.parameters(model)
    return Candidate(refined, *_measure(problem, refined, threshold))


@in_python
@np.errstate(all="ignore")
def _minimize(
    problem: Problem, parameters: Floats, threshold: float, softness: float, steps: int, everything: bool = False
) -> Floats:
    rows, near = _Rows.of(problem), np.flatnonzero(problem.precise_squares(parameters, everything) <= threshold**2)
    return rows.parameters(rows.refit(rows.own(parameters), near, problem.dataset.arrays if everything else None))


@in_python
@np.errstate(all="ignore")
def _fit(problem: Problem, parameters: Floats, chosen: Rows, weighted: bool) -> Floats:
    rows = _Rows.of(problem)
    return np.empty(0) if (model := rows.refit(None, chosen)) is None else rows.parameters(model)


@in_python
@np.errstate(all="ignore")
def _leverages(problem: Problem, parameters: Floats, threshold: float, fitted: Problem) -> Table:
    """With no derivatives, from how the residuals vary between fits to random halves of the inliers."""
    rows, basis, rng = _Rows.of(problem), _Rows.of(fitted), np.random.default_rng(0)
    model = rows.own(parameters)
    residuals, theirs = np.sqrt(rows.squares(model)), basis.squares(model)
    inliers = np.flatnonzero(theirs <= threshold**2)
    halves = [half for _ in range(_HALVINGS) for half in np.array_split(rng.permutation(inliers), 2)]
    others = np.sqrt([rows.squares(basis.refit(model, half)) for half in halves])
    variances = np.nan_to_num(((others - residuals) ** 2).mean(axis=0) * len(inliers) / theirs[inliers].sum())
    return np.array([residuals, variances / (1 + variances) if fitted == problem else variances])


@routine
def gain_within(
    known: Squares, offset: int, squares: Squares, start: int, stop: int, threshold: float
) -> tuple[float, float]:
    """Copy a run of known squares, and give their truncated quadratic gain and their inliers."""
    limit, sums = splat(squares, threshold * threshold), (splat(squares, 0), splat(squares, 0))
    for row in range(start, stop, WIDEST):
        square = minimum(load(known, offset + row), np.inf)
        store(squares, row, square)
        sums = tally(sums, square, limit)
    return gain_of(sums, threshold)


@callback
def _look_up(
    offset: Array, known: Array, table: Array, start: int, stop: int, threshold: float, squares: Array
) -> tuple[float, float]:
    return gain_within(known.view(np.float32), int(offset[0]), squares, start, stop, threshold)


LOOK_UP = Callback(_look_up, MEASURE_COARSE)
# A user's `fit` has one answer for the same rows, so no two models that share their rows are `apart`.
BLANK = Problem(
    solve=_solve, pick=_pick, measure=_measure, measure_finely=_measure_finely, refine=_refine, minimize=_minimize,
    fit=_fit, leverages=_leverages,
)  # fmt: skip
