"""Whether the best model of a finished search can be trusted."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from consensac.engine import rivals
from consensac.engine.decision import Findings, examine
from consensac.engine.odds import DECISIVE
from consensac.engine.peaks import LEEWAY
from consensac.engine.preparation import distinct
from consensac.engine.problem import Parameters, Problem
from consensac.engine.search import Search
from consensac.engine.submodels import find_collapse, misfit


class Status(StrEnum):
    """The verdict on a fit: "ok", "no_model", "degenerate" or, in a batch, "invalid"."""

    OK = "ok"
    NO_MODEL = "no_model"
    DEGENERATE = "degenerate"
    INVALID = "invalid"


class Verdict(NamedTuple):
    status: Status
    reason: str
    alternatives: tuple[Parameters, ...] = ()


def judge(search: Search, findings: Findings | None = None) -> Verdict:
    if not search.method.verdict:
        if search.best:
            return Verdict(Status.OK, "the method gives no verdict")
        return _count_rows(search.problem) or _nothing_found(search)
    if not search.method.prune:
        search, findings = search.view(distinct(search.problem, search.key)), None
    problem, best, model = search.problem, search.best, search.problem.model
    if verdict := _count_rows(problem):
        return verdict
    if best is None:
        return _all_collapse(search) or _nothing_found(search)
    if doubt := search.method.score.doubt(search):
        return Verdict(Status.NO_MODEL, doubt)
    # The polish may have left out rows that it could not confirm. They still count against chance.
    supported = findings.leader.parameters if findings else best.parameters
    real = best.inliers > model.sample_size and search.evidence.beyond_chance(problem, supported, search.threshold)
    leader, collapse, tied = findings or examine(search)
    # On a submodel, wrong pairings may fit as well as right ones. The collapse is then the cause to name.
    if (
        collapse
        and collapse.odds < DECISIVE
        and (real or 2 * (collapse.squares <= leader.band**2).sum() > problem.count)
    ):
        return Verdict(Status.DEGENERATE, collapse.reason)
    if not real:
        return _all_collapse(search) or Verdict(Status.NO_MODEL, _chance_explains(search, leader))
    if search.automatic and not leader.peak.significant and leader.peak.scale > LEEWAY * leader.threshold:
        return Verdict(
            Status.DEGENERATE, "the residuals fade into the outliers' with no end in sight: give a threshold"
        )
    confirmed = 1 - search.unconfirmed / max(len(leader.inliers), 1)
    if confirmed < 1 and not search.evidence.beyond_chance(problem, supported, search.threshold, confirmed):
        return Verdict(Status.DEGENERATE, f"the {model.name} rests on {search.unconfirmed} rows that no other confirms")
    if cause := model.degeneracy(search.fitted or problem, best.parameters, search.threshold) or misfit(search, leader):
        return Verdict(Status.DEGENERATE, cause)
    if tied:
        reason = f"{len(tied) + 1} clearly different models explain the inliers about equally well{model.ambiguity}"
        return Verdict(Status.DEGENERATE, reason, tuple(rival.parameters for rival in tied))
    return Verdict(Status.OK, _tight_threshold(search, leader) or "the support is beyond chance")


def _all_collapse(search: Search) -> Verdict | None:
    """Rows that lie exactly on a submodel give no sample a solution, or only a wild one."""
    rows = search.problem.count
    collapse = find_collapse(search, np.arange(rows), np.full(rows, np.inf, np.float32), search.finest)
    return collapse and Verdict(Status.DEGENERATE, collapse.reason)


def _chance_explains(search: Search, leader: rivals.Rival) -> str:
    assert search.best is not None
    problem, size = search.problem, search.problem.model.sample_size
    if not (search.automatic or leader.peak.isolated or search.late):  # look for the noise that the threshold hides
        free = search.view(problem)
        free.automatic = True
        leader = next(rivals.broader(free, leader), leader)
    cause = (
        _tight_threshold(search, leader)
        or f"a sample of {size} always fits, and it is the best of {search.hypotheses} tries"
    )
    return f"the best support, {search.best.inliers} of {problem.count}, is what chance gives: {cause}"


def _tight_threshold(search: Search, leader: rivals.Rival) -> str | None:
    if search.automatic or not leader.peak.isolated or leader.sigma < search.threshold:
        return None
    given, needed = (threshold * search.problem.dataset.unit for threshold in (search.final_threshold, leader.band))
    return f"the threshold of {given:.3g} is far under the noise, which calls for about {needed:.3g}"


def _count_rows(problem: Problem) -> Verdict | None:
    """The verdict, where there are too few rows for any."""
    model, dataset = problem.model, problem.dataset
    needed, finite = model.sample_size, dataset.finite_count
    if problem.count > needed:
        return None
    if finite > needed > problem.count:
        return Verdict(Status.DEGENERATE, f"the points coincide: {finite} rows count as {problem.count} distinct ones")
    kind = "distinct " if problem.count < finite else "finite " if finite < dataset.count else ""
    if problem.count < needed:
        reason = f"too few rows: the {model.name} needs more than {needed} {kind}rows, not {problem.count}"
    else:
        reason = f"{needed} {kind}rows are exactly a minimal sample, so nothing confirms the {model.name}"
    return Verdict(Status.NO_MODEL, reason)


def _nothing_found(search: Search) -> Verdict:
    name = search.problem.model.name
    return Verdict(Status.NO_MODEL, search.failure or f"none of {search.samples} samples gave an admissible {name}")
