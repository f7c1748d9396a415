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
_CONFIRMED = 1 / 3  # the leverage of a row that two others confirm


class OwnRows:
    """A problem's rows of the user's arrays, and the latest models that were solved for on them."""

    def __init__(self, problem: Problem) -> None:
        dataset, rows = problem.dataset, problem.input_rows
        self.model, self.adapter, self.count = problem.model, dataset.model, len(rows)
        self.unit, self.sigma = _unit_of(dataset, rows), dataset.sigma_of(rows)
        self.arrays, self.solved, self.hypotheses = [array[rows] for array in dataset.arrays], list[Any](), Hypotheses()

    @staticmethod
    def of(problem: Problem) -> "OwnRows":
        known, key = vars(problem.arena).setdefault("own_rows", {}), hash(problem)
        return known.get(key) or known.setdefault(key, OwnRows(problem))

    def squares(self, model: Any) -> Array:
        return np.fmin(np.square(self.model.distances(model, self.arrays) / self.unit), np.inf)

    def own(self, parameters: Array) -> Any:
        return self.adapter.export(parameters, None)

    def parameters(self, model: Any) -> Array:
        return self.adapter.restore(model, None)

    def some(self, rows: Array) -> tuple[list[Array], Array | None]:
        """The arrays and the relative noise of these rows."""
        return [array[rows] for array in self.arrays], None if self.sigma is None else self.sigma[rows]

    def refit(self, model: Any, rows: Array) -> Any:
        return self.refit_to(model, *self.some(rows))

    def refit_to(self, model: Any, arrays: list[Array], sigma: Array | None) -> Any:
        refitted = self.model.fit(arrays, sigma, model) if len(arrays[0]) > self.model.sample_size else None
        return model if refitted is None else refitted


def _unit_of(dataset: Any, rows: Any) -> Any:
    """Of a normalized residual in the user's own: one number or, where rows are weighted, one for each."""
    return dataset.own_unit if (sigma := dataset.sigma_of(rows)) is None else dataset.own_unit * sigma


@in_python
@np.errstate(all="ignore")
def _solve(problem: Problem, samples: RowTable) -> Hypotheses:
    rows, accept = OwnRows.of(problem), problem.dataset.accept if problem.constrained else None
    model, drawn = rows.model, [array[samples] for array in rows.arrays]
    if batch := _fit_batch(model, drawn, accept):
        origins, rows.solved = batch
        distances = model.batch_distances(rows.solved, rows.arrays) if len(origins) else np.empty((0, rows.count))
    else:
        first = model is rows.adapter and not rows.solved
        solved = [(0, guess) for guess in problem.dataset.guesses] if first else []
        solved += [(i, found) for i in range(len(samples)) for found in model.solutions([part[i] for part in drawn])]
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
    rows = OwnRows.of(problem)
    return rows.parameters(rows.solved[index])


@in_python
@np.errstate(all="ignore")
def _measure(problem: Problem, parameters: Floats, threshold: float) -> tuple[float, int]:
    rows, buffer = OwnRows.of(problem), problem.buffer
    buffer[: rows.count], buffer[rows.count :] = rows.squares(rows.own(parameters)), np.inf
    gain, inliers = gain_within(buffer, 0, buffer, 0, len(buffer), threshold)
    return gain, int(inliers)


@in_python
@np.errstate(all="ignore")
def _measure_finely(problem: Problem, parameters: Floats, everything: bool, unit: float, out: Floats) -> None:
    rows, dataset = OwnRows.of(problem), problem.dataset
    places = dataset.finite_rows if everything else slice(rows.count)
    arrays = [array[places] for array in dataset.arrays] if everything else rows.arrays
    distances = np.fmin(abs(rows.model.distances(rows.own(parameters), arrays)), np.inf)
    out[:] = np.inf
    each = _unit_of(dataset, places) if everything else rows.unit
    out[places] = distances * (unit / each) if unit else np.square(distances / each)


@in_python
@np.errstate(all="ignore")
def _refine(problem: Problem, parameters: Floats, stages: ConstantTable, threshold: float) -> Candidate:
    """The user's `fit` takes no robust loss, so each stage is one plain least-squares fit."""
    rows = OwnRows.of(problem)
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
    rows, near = OwnRows.of(problem), np.flatnonzero(problem.precise_squares(parameters, everything) <= threshold**2)
    dataset = problem.dataset
    chosen = ([array[near] for array in dataset.arrays], dataset.sigma_of(near)) if everything else rows.some(near)
    return rows.parameters(rows.refit_to(rows.own(parameters), *chosen))


@in_python
@np.errstate(all="ignore")
def _fit(problem: Problem, parameters: Floats, chosen: Rows, weighted: bool) -> Floats:
    rows = OwnRows.of(problem)
    enough = len(chosen) > rows.model.sample_size
    model = rows.model.fit(*rows.some(chosen), rows.own(parameters)) if enough else None
    return np.empty(0) if model is None else rows.parameters(model)


@in_python
@np.errstate(all="ignore")
def _leverages(problem: Problem, parameters: Floats, threshold: float, fitted: Problem) -> Table:
    """Where there are no derivatives, from how the residuals vary between fits to random halves of the inliers."""
    rows, basis, rng = OwnRows.of(problem), OwnRows.of(fitted), np.random.default_rng(0)
    model = rows.own(parameters)
    residuals, theirs = np.sqrt(rows.squares(model)), basis.squares(model)
    inliers = np.flatnonzero(theirs <= threshold**2)
    slopes = basis.model.slopes(model, *basis.some(inliers))
    if slopes is not None and np.isfinite(slopes).all():
        leverages = _linear_leverages(rows.model.slopes(model, rows.arrays, rows.sigma), slopes)
        if fitted == problem:  # the rows of a narrow peak have far more leverage than the rest, and yet are no strays
            leverages[inliers[leverages[inliers] < _CONFIRMED]] = 0
        return np.array([residuals, leverages])
    halves = [half for _ in range(_HALVINGS) for half in np.array_split(rng.permutation(inliers), 2)]
    others = np.sqrt([rows.squares(basis.refit(model, half)) for half in halves])
    variances = np.nan_to_num(((others - residuals) ** 2).mean(axis=0) * len(inliers) / theirs[inliers].sum())
    return np.array([residuals, variances / (1 + variances) if fitted == problem else variances])


def _linear_leverages(slopes: Array, fitted_slopes: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(fitted_slopes, axis=0), np.finfo(float).tiny)
    shares = slopes / lengths @ np.linalg.pinv(np.linalg.qr(fitted_slopes / lengths, "r"))
    return np.nan_to_num(np.square(shares).sum(axis=1))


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
