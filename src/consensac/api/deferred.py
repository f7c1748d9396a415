"""Fits whose compiled part waits, so that a thread can run many of them in one call."""

from contextvars import ContextVar
from typing import Any

from consensac.api.calls import fit_from
from consensac.api.fit import Fit
from consensac.engine.fitting import Task, fit
from consensac.numerics.memory import Array

DEFERRING = ContextVar("deferring", default=False)  # while it is true, a fit that needs no Python is `Deferred`


class Deferred(Fit[Any]):
    """A fit that has been checked and loaded. Any look at it runs it on the spot, and makes it a plain `Fit`."""

    def __init__(self, task: Task, residuals: Array, inliers: Array) -> None:
        task.residuals, task.inliers = residuals, inliers
        object.__setattr__(self, "__dict__", {"task": task})

    def __getattribute__(self, name: str) -> Any:
        task = task_of(self)
        fit(task, task.residuals, task.inliers)
        object.__setattr__(self, "__dict__", vars(finished(task)))
        object.__setattr__(self, "__class__", Fit)
        return getattr(self, name)


def task_of(deferred: Deferred) -> Task:
    return object.__getattribute__(deferred, "__dict__")["task"]


def finished(task: Task) -> Fit[Any]:
    given = vars(task)
    return fit_from(task, given["dataset"], given["residuals"], given["inliers"])
