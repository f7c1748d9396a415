"""`find_multiple`: any number of instances of one model."""

import math
import numbers
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from consensac.api.calls import report
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.own_model import as_model
from consensac.engine.state import Search
from consensac.engine.z_curve import positions
from consensac.errors import InputError
from consensac.multiple.instances import Instances
from consensac.multiple.labelling import Instance, Labelling
from consensac.multiple.moves import add_instances, merge_instances, split_instances
from consensac.multiple.neighbours import Neighbours
from consensac.multiple.scene import Scene
from consensac.numerics.memory import Array


@public_fit
def find_multiple(
    model: Any, *arrays: Any, max_instances: int | None = None, min_inliers: int = 1, **keywords: Unpack[Keywords]
) -> Instances:
    """Find every instance of a model, and say for each row which one it belongs to.

    `model` is one of `consensac.models`, or your own. Instances are added until the rows that are left hold
    nothing beyond chance, or nothing with `min_inliers` rows, or until there are `max_instances`.
    With no `threshold`, each instance gets its own. `max_samples` bounds each search, and `time_limit` them all.

    >>> import consensac as cs
    >>> points = [(t, 0) for t in range(40)] + [(50 + t, 9 + t) for t in range(30)]
    >>> cs.find_multiple(cs.models.Line(), points)
    Instances(2 with [40, 30] rows, 0 outliers)
    """
    options = Options(**keywords)
    if options.initial is not None:
        raise InputError("find_multiple takes no initial model: it searches for every instance afresh")
    most = math.inf if max_instances is None else _positive(max_instances, "max_instances")
    least = _positive(min_inliers, "min_inliers")
    deadline = options.deadline()
    scene = Scene(as_model(model).load(*arrays), options, deadline)
    labelling = Labelling([], Neighbours(positions(scene.problem)), scene.problem)
    for thorough in False, True:  # any real structure will do at first; only ruling out more takes a long search
        known = labelling
        labelling, reason = add_instances(scene, known, thorough, most, least)
        if labelling is not known:
            labelling = merge_instances(scene, split_instances(scene, labelling))
    return _result(scene, _final_fits(scene, labelling), most, least, reason)


def _positive(value: Any, name: str) -> int:
    if not (isinstance(value, numbers.Integral) and int(value) >= 1):
        raise InputError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def _final_fits(scene: Scene, labelling: Labelling) -> list[tuple[Instance, Fit[Any]]]:
    """Each instance polished and judged without the others' rows, and then measured on every row of the input."""
    searches = [_polished(scene, labelling, instance) for instance in labelling.instances]
    if scene.problem.subsampled:
        _take_in_all_rows(scene, searches)
    finished = []
    for instance, search in zip(labelling.instances, searches, strict=True):
        fit = report(search, scene.options.threshold)
        if scene.is_instance(search, fit.status):
            inliers, squares = np.flatnonzero(fit.inliers), np.full(len(fit.inliers), np.inf, np.float32)
            squares[inliers] = (fit.residuals[inliers] * (instance.threshold / fit.threshold)) ** 2
            finished.append((replace(instance, squares=squares, inliers=inliers), fit))
    return finished


def _polished(scene: Scene, labelling: Labelling, instance: Instance) -> Search:
    rows = labelling.rows_of(instance) | (labelling.labels == 0)
    search = scene.new_search(rows, scene.threshold or instance.threshold, scene.budget)
    search.samples, search.hypotheses = instance.search.samples, instance.search.hypotheses
    search.local_optimizations = instance.search.local_optimizations
    search.adopt(instance.parameters)
    if scene.method.polish and search.best and search.best.inliers > scene.model.sample_size:
        scene.method.polish.polish(search)
    return search


def _take_in_all_rows(scene: Scene, searches: list[Search]) -> None:
    """Refit each to all the rows of a large input that it alone claims."""
    problem, dataset = scene.problem, scene.problem.dataset
    found = [(search, search.best) for search in searches if search.best]
    claims = [problem.precise_squares(best.parameters, True) <= search.threshold**2 for search, best in found]
    alone = np.sum(claims, axis=0, dtype=np.uint16) == 1
    for (search, best), claimed in zip(found, claims, strict=True):
        if len(rows := np.flatnonzero(claimed & alone)) > best.inliers:
            own = problem.on(dataset.table, rows, search.key)
            if problem.admits(parameters := own.minimize(best.parameters, search.final_threshold, 1.0, 2)):
                search.adopt(parameters)


def _result(scene: Scene, finished: list[tuple[Instance, Fit[Any]]], most: float, least: int, reason: str) -> Instances:
    """Label every row of the input, with the largest instance first."""
    neighbours = Neighbours(positions(scene.problem, everything=True))
    while True:
        labels: Array = Labelling([instance for instance, _ in finished], neighbours, scene.problem).labels
        sizes = np.bincount(labels, minlength=len(finished) + 1)[1:]
        order = np.argsort(-sizes, kind="stable")
        if len(finished) <= most and (sizes >= least).all():
            relabelled, dataset = np.append(0, np.argsort(order) + 1)[labels], scene.problem.dataset
            missing = dataset.count - dataset.finite_count
            return Instances([finished[index][1] for index in order], relabelled, reason, missing)
        del finished[order[-1]]
