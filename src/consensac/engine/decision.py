"""From a finished search to the final model: its rivals, its submodels, its threshold and its polish."""

from typing import NamedTuple

from consensac.engine import rivals
from consensac.engine.crowds import without_crowds
from consensac.engine.odds import DECISIVE
from consensac.engine.preference import beats, ties
from consensac.engine.rivals import Rival
from consensac.engine.search import Search
from consensac.engine.submodels import Collapse, complete, find_collapse, odds_beyond


class Findings(NamedTuple):
    leader: Rival
    collapse: Collapse | None
    tied: list[Rival]


def finish(search: Search) -> Findings | None:
    """Leave the final model as `search.best`. Returns what was found on the way, if the method looks."""
    findings = challenge(search) if search.best and search.method.repair else None
    search.reached = search.method.stopping.reached(search)
    if search.best and search.automatic and not search.method.score.own_threshold(search, search.best):
        search.retune((findings.leader if findings else rivals.as_rival(search, search.best.parameters)).end)
    if search.method.polish:
        search.method.polish.polish(search)
    return findings


def challenge(search: Search) -> Findings:
    """Let the best model's rivals and submodels replace it."""
    assert search.best is not None
    if (
        not search.late
        and (rows := without_crowds(search.problem, search.best.parameters, search.threshold)) is not None
    ):
        search.start_afresh(search.problem.restricted(rows, search.key))
    leader = first = rivals.settle(search, search.best.parameters, search.final_threshold)
    losers = []
    for source in rivals.completed, rivals.sharper, rivals.proposed, rivals.broader:
        for rival in () if search.late else source(search, leader):
            if search.problem.admits(rival.parameters):
                leader, rival = (rival, leader) if beats(search, rival, leader) else (leader, rival)
                losers.append(rival)
    leader, collapse = complete(search, leader)
    unrefined = leader is first and not search.method.polish  # a method without a polish asks for its model as it is
    search.adopt(
        search.best.parameters if unrefined else leader.parameters, leader.threshold if search.automatic else None
    )
    return _findings(search, leader, losers, collapse)


def examine(search: Search) -> Findings:
    """The same questions, for a method that keeps its best model whatever the answers."""
    assert search.best is not None
    leader = rivals.settle(search, search.best.parameters, search.final_threshold)
    collapse = find_collapse(search, leader.inliers, leader.squares, leader.sigma)
    return _findings(search, leader, list(rivals.proposed(search, leader)), collapse)


def _findings(search: Search, leader: Rival, losers: list[Rival], collapse: Collapse | None) -> Findings:
    if collapse:  # a model that holds the submodel alone is no alternative to one that holds more
        bar, apart = max(collapse.odds - DECISIVE, DECISIVE), (collapse.squares, leader.sigma, collapse.free)
        losers = [rival for rival in losers if odds_beyond(search.problem, rival.squares, *apart) > bar]
    return Findings(leader, collapse, ties(search, leader, losers))
