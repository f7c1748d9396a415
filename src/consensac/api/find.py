"""`find`: one fit from start to end. Every `find_*` function comes here."""

from typing import Any, Unpack

from consensac.api.calls import fit_from, outcome_for, task_for
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.fitting import fit


@public_fit
def find(model: Any, *arrays: Any, **keywords: Unpack[Keywords]) -> Fit[Any]:
    """Fit a model to rows that are full of outliers.

    `model` is one of `consensac.models`, or your own. The keywords are described in `Keywords`.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> int(cs.find(cs.models.Homography(), x1, 2 * x1 + 7).inliers.sum())
    50
    """
    task = task_for(model, arrays, Options(**keywords))
    outcome = outcome_for(task.dataset, task.threshold)
    fit(task, outcome)
    return fit_from(outcome, task.dataset)
