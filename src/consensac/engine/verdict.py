"""Whether the best model of a finished search can be trusted."""

import math
from enum import StrEnum

from consensac.engine.flats import FLATS, rows_off_flat, suspect_flat
from consensac.engine.preparation import distinct
from consensac.engine.problem import Problem
from consensac.engine.search import FINEST, Search
from consensac.engine.significance import judge_support


class Status(StrEnum):
    """The verdict on a fit: "ok", "no_model", "degenerate" or, in a batch, "invalid"."""

    OK = "ok"
    NO_MODEL = "no_model"
    DEGENERATE = "degenerate"
    INVALID = "invalid"


Verdict = tuple[Status, str]


def count_rows(problem: Problem) -> Verdict | None:
    """The verdict, where there are too few rows for any."""
    model, dataset = problem.model, problem.dataset
    needed, finite = model.sample_size, dataset.finite_count
    if problem.count > needed:
        return None
    if finite > needed > problem.count:
        return Status.DEGENERATE, f"the points coincide: {finite} rows count as {problem.count} distinct ones"
    kind = "distinct " if problem.count < finite else "finite " if finite < dataset.count else ""
    if problem.count < needed:
        return (
            Status.NO_MODEL,
            f"too few rows: the {model.name} needs more than {needed} {kind}rows, not {problem.count}",
        )
    return (Status.NO_MODEL, f"{needed} {kind}rows are exactly a minimal sample, so nothing confirms the {model.name}")


def judge(search: Search) -> Verdict:
    best, model = search.best, search.problem.model
    if not search.method.verdict:
        if best:
            return Status.OK, "the method gives no verdict"
        return count_rows(search.problem) or _nothing_found(search)
    problem = search.problem if search.method.prune else distinct(search.problem, search.key)
    if verdict := count_rows(problem):
        return verdict
    if best is not None:
        if doubt := search.method.score.doubt(search):
            return Status.NO_MODEL, doubt
        support = judge_support(problem, best.parameters, search.threshold, search.hypotheses, model.sample_size)
        if (support.significant or model.confirms(search)) and best.inliers > model.sample_size:
            cause = _inliers_on_flat(search, problem) or model.degeneracy(search)
            return (Status.DEGENERATE, cause) if cause else (Status.OK, "the support is beyond chance")
        # On a flat, wrong pairings fit as well as right ones, and that is the cause to name.
        if 2 * best.inliers > problem.count and (cause := _inliers_on_flat(search, problem)):
            return Status.DEGENERATE, cause
    if cause := _all_on_flat(problem) or (None if best else model.degeneracy(search)):
        return Status.DEGENERATE, cause
    if best is None:
        return _nothing_found(search)
    return Status.NO_MODEL, (
        f"the best support, {best.inliers} of {search.problem.count}, is what chance gives: "
        f"a sample of {model.sample_size} always fits, about {support.expected:.1f} more are expected, "
        f"and it is the best of {search.hypotheses} tries"
    )


def _nothing_found(search: Search) -> Verdict:
    name = search.problem.model.name
    return Status.NO_MODEL, search.failure or f"none of {search.samples} samples gave an admissible {name}"


def _inliers_on_flat(search: Search, problem: Problem) -> str | None:
    """Degenerate, if most inliers lie on too small a flat and chance explains the others."""
    assert search.best is not None
    model, parameters, threshold, start = problem.model, search.best.parameters, search.threshold, 0
    if not problem.compiled or (tolerance := suspect_flat(problem, parameters, threshold)) is None:
        return None
    for side in model.sides:
        if side.span and (rows := rows_off_flat(problem, side, start, threshold, tolerance)) is not None:
            free = model.sample_size - side.span + (side.span == model.sample_size)
            if not judge_support(problem.subset(rows, search.key), parameters, threshold, math.inf, free).significant:
                return f"the inliers of `{side.name}` {FLATS[side.span - 1]}, which does not determine the {model.name}"
        start += side.width
    return None


def _all_on_flat(problem: Problem) -> str | None:
    start = 0
    problem.buffer[: problem.count], problem.buffer[problem.count :] = 0, math.inf
    for side in problem.model.sides:
        rows = rows_off_flat(problem, side, start, 1.0, FINEST) if side.span else None
        if rows is not None and not len(rows):
            return (
                f"the rows of `{side.name}` {FLATS[side.span - 1]}, which does not determine the {problem.model.name}"
            )
        start += side.width
    return None
