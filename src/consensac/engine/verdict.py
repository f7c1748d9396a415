"""Whether the best model of a finished search can be trusted. `reasons` puts the answer into words."""

from enum import StrEnum

import numpy as np

from consensac.engine.decision import Findings, examine
from consensac.engine.evidence import beyond_chance
from consensac.engine.odds import DECISIVE
from consensac.engine.peaks import LEEWAY
from consensac.engine.preparation import distinct
from consensac.engine.rivals import Contest, enter_broader
from consensac.engine.settling import Rival
from consensac.engine.state import Search
from consensac.engine.submodels import Collapse, find_collapse, is_submodel
from consensac.numerics.arena import new
from consensac.numerics.memory import scratch
from consensac.numerics.order import count_within
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Record


class Status(StrEnum):
    """The verdict on a fit: "ok", "no_model", "degenerate" or, in a batch, "invalid"."""

    OK = "ok"
    NO_MODEL = "no_model"
    DEGENERATE = "degenerate"
    INVALID = "invalid"


# Causes: of "ok", of "degenerate", and of "no_model".
SUPPORTED, UNJUDGED, TIGHT = range(3)
COLLAPSED, COINCIDENT, FADING, UNCONFIRMED, UNDETERMINED, TOO_SIMPLE, TIED = range(3, 10)
CHANCE, TOO_FEW, NOTHING_FOUND, UNRESOLVED = range(10, 14)


def status_of(cause: int) -> Status:
    return Status.OK if cause < COLLAPSED else Status.DEGENERATE if cause < CHANCE else Status.NO_MODEL


@record
class Verdict(Record):
    search: Search  # as it was judged
    cause: int
    measure: (
        float  # the model's degeneracy; or the threshold that the noise calls for, if the given one is far under it
    )
    collapse: Collapse | None
    tied: Rival | None

    @property
    def status(self) -> Status:
        return status_of(self.cause)


@routine
def judge(search: Search, findings: Findings | None = None) -> Verdict:
    judged = search.parts.verdict
    if judged and not search.parts.prune:
        search, findings = search.moved_to(distinct(search.problem, search.key)), None
    problem, verdict = search.problem, new(search.problem.arena, Verdict, search)
    if search.best and not judged:
        verdict.cause = UNJUDGED
    elif problem.count <= problem.kind.sample_size:
        verdict.cause = (
            COINCIDENT if problem.dataset.finite_count > problem.kind.sample_size > problem.count else TOO_FEW
        )
    elif not search.best:
        verdict.cause = COLLAPSED if judged and _all_collapse(verdict) else NOTHING_FOUND
    elif search.parts.score.doubt(search):
        verdict.cause = NOTHING_FOUND
    else:
        verdict.cause = _weigh(verdict, findings)
    return verdict


@routine
def _weigh(verdict: Verdict, known: Findings | None) -> int:
    search, problem, best = verdict.search, verdict.search.problem, verdict.search.best
    assert best
    # The polish may have left out rows that it could not confirm. They still count against chance.
    supported = known.leader.parameters if known else best.parameters
    real = best.inliers > problem.kind.sample_size and beyond_chance(problem, supported, search.threshold)
    findings = known or examine(search)
    leader, collapse = findings.leader, findings.collapse
    # On a submodel, wrong pairings may fit as well as right ones. The collapse is then the cause to name.
    unsupported = bool(collapse) and collapse.odds < DECISIVE  # type: ignore[union-attr]
    if unsupported and (real or 2 * count_within(collapse.squares, leader.band**2) > problem.count):  # type: ignore[union-attr]
        verdict.collapse = collapse
        return COLLAPSED
    if not real:
        verdict.measure = _noise_beyond(search, _hidden_by_threshold(search, leader))
        return COLLAPSED if _all_collapse(verdict) else CHANCE
    if search.automatic and not leader.peak.significant and leader.peak.scale > LEEWAY * leader.threshold:
        return FADING
    confirmed = 1 - search.unconfirmed / max(len(leader.inliers), 1)
    if confirmed < 1 and not beyond_chance(problem, supported, search.threshold, confirmed):
        return UNCONFIRMED
    verdict.measure = problem.kind.degeneracy(search.fitted or problem, best.parameters, search.threshold)
    if verdict.measure:
        return UNDETERMINED
    if is_submodel(search, leader):
        return TOO_SIMPLE
    verdict.tied, verdict.measure = findings.tied, _noise_beyond(search, leader)
    return TIED if findings.tied else TIGHT if verdict.measure else SUPPORTED


@routine
def _all_collapse(verdict: Verdict) -> bool:
    """Rows that lie exactly on a submodel give no sample a solution, or only a wild one."""
    search, problem = verdict.search, verdict.search.problem
    verdict.collapse = find_collapse(search, problem.rows(), scratch(np.float32(np.inf), problem.count), search.finest)
    return bool(verdict.collapse)


@routine
def _hidden_by_threshold(search: Search, leader: Rival) -> Rival:
    """A broader structure, if the caller's threshold hides one; else the leader."""
    if search.automatic or leader.peak.isolated or search.late:
        return leader
    contest = new(search.problem.arena, Contest, search.moved_to(search.problem), leader, False)
    contest.search.automatic = True
    enter_broader(contest)
    return contest.losers or leader


@routine
def _noise_beyond(search: Search, leader: Rival) -> float:
    """The threshold that the noise calls for, if the caller's is far under it; else zero."""
    return leader.band if leader.peak.isolated and leader.sigma >= search.threshold and not search.automatic else 0.0
