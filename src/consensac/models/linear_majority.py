"""The regression that most rows agree on, by least trimmed squares (Rousseeuw and Van Driessen 2006).

Sampling alone serves regression badly. With many features no sample is clean, and in a small or noisy table
some few rows always fit tightly. So the search's answer must stand up against the majority's.
"""

import math

import numpy as np

from consensac.engine.hubs import row_keys
from consensac.engine.noise import least_threshold
from consensac.engine.search import Search
from consensac.engine.significance import MARGIN, log_choose, surprise
from consensac.numerics.memory import Array

_SAMPLES = 3000  # at most, for starts that outlying features cannot mislead
_STEPS = 30
_SMALL = 200  # rows
_TIED = 1e-6  # normalized errors this close are equal


class Table:
    """Normalized `[column, row]` data as a design matrix, with the intercept last, and a response."""

    def __init__(self, columns: Array) -> None:
        self.design, self.y = columns.T.copy(), columns[-1]
        self.design[:, -1] = 1
        self.rows, self.size = self.design.shape
        self.half = majority(self.rows, self.size)

    def errors(self, parameters: Array) -> Array:
        return self.y - self.design @ parameters

    def refit(self, parameters: Array, rows: Array) -> Array:
        """Least squares on some rows, for one model or a stack. What the rows leave undetermined stays as it is."""
        design = self.design[rows]
        errors = self.y[rows][..., None] - design @ parameters[..., None]
        return parameters + np.linalg.solve(_gram(design), design.mT @ errors)[..., 0]

    def leverages(self, rows: Array) -> Array:
        """For every row, the variance of its prediction from these rows, over that of the noise."""
        return np.einsum("ij,ij->i", self.design @ np.linalg.inv(_gram(self.design[rows])), self.design)


def _gram(design: Array) -> Array:
    """With just enough added to keep it regular."""
    gram = design.mT @ design
    diagonal = np.einsum("...ii->...i", gram)
    diagonal += 1e-13 * diagonal.sum(axis=-1, keepdims=True)
    return gram


def majority(rows: int, size: int) -> int:
    return (rows + size + 1) // 2


def consult_majority(search: Search) -> None:
    """Offer the majority's model and, where the threshold is automatic, its threshold too."""
    problem = search.problem
    if not search.automatic and search.samples < search.budget:
        return  # the search has reached its confidence, at the caller's own threshold
    table = Table(problem.fine[:, : min(problem.count, 300 + 15 * problem.model.sample_size)])
    if table.rows < table.size + 2 or search.late:
        return
    assert search.best is not None
    trimmed = _trimmed(search, table)
    if search.late:
        return  # a start that was cut short would grow to take in the outliers
    step = _rounding_step(table, trimmed) or _rounding_step(table, search.best.parameters)
    parameters, threshold = _grown(table, trimmed, max(least_threshold(problem), 1.25 * step))
    if not (math.isfinite(threshold) and problem.admits(parameters)):
        return
    if not search.automatic:
        candidate = search.method.score.assess(search, parameters)
        search.offer(candidate)
        search.optimize(candidate)
    elif not _stands_out(search, table, threshold, step):
        search.best = search.method.score.assess(search, parameters)
        search.retune(threshold)
        # Only with more rows can the polish tell the noise better, and ties would mislead it.
        search.automatic = table.rows < problem.count and not step


def _rounding_step(table: Table, parameters: Array) -> float:
    """The grid that y is rounded to, if most errors are tied, with ties within a step on either side. Else zero.

    Exact hits are then no peak, but one of several values that rounded noise takes.
    """
    errors = table.errors(parameters)
    order = errors.argsort()
    ties = np.diff(errors[order]) < _TIED
    if 3 * np.count_nonzero(ties) < table.rows:
        return 0.0
    tied = np.r_[order[1:][ties], order[:-1][ties]]
    gaps, errors = np.diff(np.sort(table.y[tied])), errors[tied]
    step = gaps[gaps > _TIED].min(initial=np.inf)
    if step == np.inf or abs(gaps / step - np.rint(gaps / step)).max() > 0.1:  # a very tight fit has ties too
        return 0.0
    near = errors[abs(errors) < 1.1 * step]
    return float(step) if (near > _TIED).any() and (near < -_TIED).any() else 0.0


def _trimmed(search: Search, table: Table) -> Array:
    """The best of many starts: the search's model, least squares on all rows and on central ones, and new samples."""
    assert search.best is not None
    part, zero = search.problem.subset(np.arange(table.rows), search.key), np.zeros(table.size)
    offsets = table.design - np.median(table.design, axis=0)
    central = np.argpartition(np.einsum("ij,ij->i", offsets, offsets), table.half - 1)[: table.half]
    starts = [search.best.parameters, table.refit(zero, np.arange(table.rows)), table.refit(zero, central)]
    if table.rows < _SMALL:  # luck in the noise then makes many local minima
        samples = np.random.default_rng(search.key).random((_SAMPLES // 20, table.rows)).argsort()[:, : table.size]
        starts += list(_concentrated(search, table, part.solve(samples.copy()).parameters, 2)[1][:10])
    costs, models = _concentrated(search, table, np.array(starts))
    widening = max(1.5 * math.sqrt(costs[0] / table.half), search.finest) / search.threshold
    if found := search.nested(part, min(search.budget, _SAMPLES), widening).best:
        other_costs, others = _concentrated(search, table, found.parameters[None])
        if other_costs[0] < costs[0]:
            return others[0]
    return models[0]


def _concentrated(search: Search, table: Table, models: Array, steps: int = _STEPS) -> tuple[Array, Array]:
    """Refit each model to its closest half while that lowers the half's sum of squares. The best come first."""
    costs = np.full(len(models), np.inf)
    for step in range(steps + 1):
        errors = table.y - models @ table.design.T
        closest = np.argpartition(abs(errors), table.half - 1)[:, : table.half]
        before, costs = costs, (np.take_along_axis(errors, closest, 1) ** 2).sum(axis=1)
        if step == steps or not (costs < 0.98 * before).any() or search.late:
            break
        models = table.refit(models, closest)
    order = np.argsort(costs)
    return costs[order], models[order]


def _grown(table: Table, parameters: Array, least: float) -> tuple[Array, float]:
    """Take in every row that the others predict, until none is left. Returns their fit and its threshold."""
    errors = abs(table.errors(parameters))
    # The scale of Rousseeuw and Leroy (1987, section 5.1), which allows for how well few rows can be made to fit.
    sigma = 1.4826 * (1 + 5 / (table.rows - table.size)) * np.partition(errors, table.half - 1)[table.half - 1]
    members, threshold = errors <= max(2.5 * sigma, least), math.nan
    for _ in range(_STEPS if members.any() else 0):
        parameters = table.refit(parameters, members)
        errors, spare = abs(table.errors(parameters)), max(np.count_nonzero(members) - table.size, 1)
        student = 3.29 * (1 + 3 / spare + 10 / spare**2)  # holds 99.9% when sigma itself is estimated
        threshold = max(student * math.sqrt(errors[members] @ errors[members] / spare), least)
        # A row that is far from the members is harder for them to predict: it need only be in their 99% interval.
        predicted = errors <= threshold * np.sqrt(np.clip(0.55 * (1 + table.leverages(members) * ~members), 1, 3))
        if (predicted == members).all():
            break
        members = predicted
    return parameters, threshold


def _stands_out(search: Search, table: Table, broad: float, step: float) -> bool:
    """Whether the search's model is a sharp peak within the majority's noise, beyond luck and the rounding of y."""
    assert search.best is not None
    problem, gaps = search.problem, np.diff(np.unique(table.y))
    radius, band = max(search.threshold, 0.5 * float(gaps.min()) if len(gaps) else 0.0, 0.75 * step), broad / 2
    if radius > 0.5 * band:
        return False
    squares = problem.squares(search.best.parameters)
    inliers, nearby = np.flatnonzero(squares <= radius**2), int(np.count_nonzero(squares <= band**2))
    copies = np.unique(row_keys(problem.fine, inliers), return_counts=True)[1]
    free = int(np.sort(copies)[-table.size :].sum())  # the copies of a sample's rows fit with it
    luck = min(log_choose(problem.count, table.size), math.log(search.hypotheses + 1) + 3 * table.size) + MARGIN
    return surprise(len(inliers) - free, nearby - free, 1.5 * radius / band) > luck
