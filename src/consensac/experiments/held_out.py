"""The error of a search's best model on rows that it never saw."""

import math

import numpy as np

from consensac.engine.dataset import Dataset
from consensac.engine.model import Model
from consensac.engine.own_model import Adapter
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.experiments.pair import Pair


class HeldOutError:
    """The root mean square of the model's own residual. NaN without held-out rows, or without a candidate."""

    def __init__(self, model: Model, pair: Pair) -> None:
        self.model, self.arrays = model, pair.held_out
        if pair.held_out is None or isinstance(model, Adapter):
            return
        # A model may turn pixels into rays as it loads them, and its parameters hold only in the search's frame.
        searched = model.load(*pair.arrays)
        both = _unnormalized(model.load(*map(np.concatenate, zip(pair.arrays, pair.held_out, strict=True))))
        centre, scale = (values[:, None] for values in searched.frame)
        table = (both - centre) / scale if len(both) == len(centre) else None
        known = searched.table[:, : pair.rows]
        if table is None or not np.allclose(table[:, : pair.rows], known, atol=1e-6, equal_nan=True):
            raise InputError(f"{pair.name}: held-out rows cannot be measured, as they change how the others are read")
        self.table = np.ascontiguousarray(table[:, pair.rows :])

    def __call__(self, search: Search) -> float:
        problem, best = search.problem, search.best
        if self.arrays is None or best is None:
            return math.nan
        if isinstance(self.model, Adapter):
            own = problem.model.export(best.parameters, problem.dataset.frame)
            return math.sqrt(np.mean(self.model.distances(own, list(self.arrays)) ** 2))
        rows = np.arange(self.table.shape[1])
        unseen = problem.on(self.table, rows, 0)
        return problem.dataset.unit * math.sqrt(unseen.precise_squares(best.parameters).mean())


def _unnormalized(dataset: Dataset) -> np.ndarray:
    centre, scale = dataset.frame
    return centre[:, None] + scale[:, None] * dataset.table[:, : dataset.count]
