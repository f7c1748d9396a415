"""Coefficients that few rows speak for, such as that of a rare category.

A model can miss all of those rows, or rest on one wrong one, and still hold nearly every inlier.
"""

import numpy as np

from consensac.engine.problem import Problem
from consensac.models.regression.trimmed_squares import Design
from consensac.numerics.memory import Array

_UNDETERMINED = 1e-11  # an eigenvalue of the inliers' Gram matrix, over the largest
_TRIES = 50  # rows, for each undetermined direction


def fit_rare_levels(problem: Problem, parameters: Array, threshold: float) -> list[Array]:
    """Fit what the inliers do not confirm to the rows that it bears on, and leave the rest as it is."""
    inliers = np.flatnonzero(problem.squares(parameters) <= threshold**2)
    if len(inliers) < 2 * len(parameters):
        return []
    for rows in inliers[: 20 * len(parameters)], inliers:  # the first few mostly settle it
        if not (free := _unconfirmed(Design(problem.fine[:, rows], len(parameters)))).size:
            return []
    whole = Design(problem.dataset.table[:, np.isfinite(problem.dataset.table[0])], len(parameters))
    effects = whole.design @ free
    affected = abs(effects).max(axis=1) > 1e-5 * abs(whole.design).max(axis=1)
    if not affected.any():
        return []
    effects, errors = effects[affected], whole.errors(parameters)[affected]
    levers = np.linalg.pinv(effects, 1e-6)  # a column moves its row and those of the same level, and no other
    for row in np.random.default_rng(0).permutation(len(errors))[: _TRIES * free.shape[1]]:
        step = levers[:, row] * (errors[row] / (effects[row] @ levers[:, row]))
        if _cost(moved := errors - effects @ step, threshold) < _cost(errors, threshold) - 1e-9:
            parameters, errors = parameters + free @ step, moved
    return [parameters]


def _unconfirmed(table: Design) -> Array:
    """As columns, the directions that three rows at most hold in place."""
    lonely = min(max(0.3, 4 * table.size / table.rows), 1 - 1e-6)  # the leverage of one row among three of its kind
    others = table.design[table.leverages() < lonely]
    values, vectors = np.linalg.eigh(others.T @ others)
    return vectors[:, values <= _UNDETERMINED * values[-1]]


def _cost(errors: Array, threshold: float) -> float:
    """Truncated squares, with a slight slope beyond, so that rows which agree on nothing leave a middle value."""
    ratios = abs(errors) / threshold
    return float(np.minimum(ratios * ratios, 1).sum() + 1e-3 * np.log1p(ratios).sum())
