"""`find`: one fit from start to end. Every `find_*` function comes here."""

from ctypes import addressof
from typing import Any, Unpack

from consensac.api.calls import fit_from, room_for_results, task_for
from consensac.api.deferred import DEFERRING, Deferred
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.fitting import fit

_DEFAULTS = Options()


@public_fit
def find(model: Any, *arrays: Any, **keywords: Unpack[Keywords]) -> Fit[Any]:
    """Fit a model to rows that are full of outliers.

    `model` is one of `consensac.models`, or your own. The keywords are described in `Keywords`.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> int(cs.find(cs.models.Homography(), x1, 2 * x1 + 7).inliers.sum())
    50
    """
    return fit_model(model, arrays, keywords)


def fit_model(model: Any, arrays: tuple[Any, ...], keywords: Keywords) -> Fit[Any]:
    """`find`, once the keywords' names have been checked."""
    task = task_for(model, arrays, Options(**keywords) if keywords else _DEFAULTS)
    residuals, inliers = room_for_results(dataset := vars(task)["dataset"])
    if DEFERRING.get() and not task.in_python:
        return Deferred(task, residuals, inliers)
    fit.unchecked((addressof(task), residuals, inliers))  # type: ignore[attr-defined]
    return fit_from(task, dataset, residuals, inliers)
