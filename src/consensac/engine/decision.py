"""From a finished search to the final model: its rivals, its submodels, its threshold and its polish."""

from consensac.engine.crowds import without_crowds
from consensac.engine.odds import DECISIVE
from consensac.engine.preference import ties
from consensac.engine.rivals import Contest, enter_broader, enter_completed, enter_proposed, enter_sharper
from consensac.engine.search import ransac
from consensac.engine.settling import Rival, as_rival, settle
from consensac.engine.state import Search
from consensac.engine.submodels import Collapse, complete, find_collapse, odds_beyond
from consensac.numerics.arena import new
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Record


@record
class Findings(Record):
    leader: Rival
    collapse: Collapse | None
    tied: Rival | None  # the first of a list


@routine
def finish(search: Search) -> Findings | None:
    """Leave the final model as `search.best`. Returns what was found on the way, if the method looks."""
    if search.problem.count < search.problem.kind.sample_size:
        return None
    findings = challenge(search) if search.best and search.parts.repair else None
    search.reached = search.confidence_reached
    if search.best and search.automatic and not search.parts.score.own_threshold(search):
        search.retune(findings.leader.end if findings else as_rival(search, search.best.parameters).end)
    if search.parts.polish:
        search.parts.polish.polish(search)
    return findings


@routine
def challenge(search: Search) -> Findings:
    """Let the rivals and submodels of the best model, which must exist, replace it."""
    if not search.late:
        _avoid_crowds(search)
    contest = _contest(search, True)
    original = contest.leader
    if search.samples >= search.budget and not search.late:
        enter_completed(contest)
    if (search.automatic or search.problem.kind.epipolar) and not search.late:
        enter_sharper(contest)
    if not search.late:
        enter_proposed(contest)
    if search.automatic and not search.late:
        enter_broader(contest)
    collapse, leader = complete(contest), contest.leader
    unrefined = leader is original and not search.parts.polish  # a method with no polish asks for its model as it is
    parameters = search.best.parameters if unrefined else leader.parameters  # type: ignore[union-attr]
    search.adopt(parameters, leader.threshold if search.automatic else 0.0)
    return _findings(contest, collapse)


@routine
def examine(search: Search) -> Findings:
    """The same questions, for a method that keeps its best model whatever the answers."""
    contest = _contest(search, False)
    enter_proposed(contest)
    leader = contest.leader
    return _findings(contest, find_collapse(search, leader.inliers, leader.squares, leader.sigma))


@routine
def _contest(search: Search, open: bool) -> Contest:
    leader = settle(search, search.best.parameters, search.final_threshold)  # type: ignore[union-attr]
    return new(search.problem.arena, Contest, search, leader, open)


@routine
def _avoid_crowds(search: Search) -> None:
    """Search afresh without the spots that hold many of the inliers. The samples so far do not count there."""
    problem = search.problem
    rows = without_crowds(problem, search.best.parameters, search.threshold)  # type: ignore[union-attr]
    if len(rows):
        rest = problem.subset(rows, search.key)
        rest.constrained, rest.subsampled = problem.constrained, problem.subsampled
        search.record, search.wasted = None, search.samples
        search.move_to(rest)
        ransac(search)


@routine
def _findings(contest: Contest, collapse: Collapse | None) -> Findings:
    """With the losers that tie. A regression has only one answer."""
    search, leader, problem = contest.search, contest.leader, contest.search.problem
    findings, loser = new(problem.arena, Findings, leader, collapse), contest.losers
    while loser and problem.kind.bounded:
        following, serious = loser.next, True
        if collapse:  # a model that holds the submodel alone is no alternative to one that holds more
            odds = odds_beyond(problem, loser.squares, collapse.squares, leader.sigma, collapse.free)
            serious = odds > max(collapse.odds - DECISIVE, DECISIVE)
        if serious and ties(search, leader, loser, findings.tied):
            loser.next, findings.tied = findings.tied, loser
        loser = following
    return findings
