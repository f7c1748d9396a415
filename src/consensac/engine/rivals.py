"""Other models that may explain the data better than the search's best.

A search stops in the first good basin, at one scale. So its best model is challenged by what the model proposes, from
a finer scale and from a broader one.
"""

import math

import numpy as np

from consensac.engine.evidence import beyond_chance, read, working_threshold
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.preference import APART, beats
from consensac.engine.problem import ROWS, Problem
from consensac.engine.search import FIRST_BLOCK, KEPT, ROUNDS, inner_search
from consensac.engine.settling import FROM_ROUGH, Rival, settle
from consensac.engine.state import Parts, Search
from consensac.numerics.arena import empty, first
from consensac.numerics.order import count_within, smallest
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Rows, Squares

_AHEAD = 1.05  # refining at a finer threshold alone makes a model about this much sharper
_THOROUGH = 6 * FIRST_BLOCK  # samples at a fine threshold: more gain little, and soon cost more than the search
_NEARBY = 5  # rows for each inlier, among which the rest of a partial model lies


@record
class Contest(Record):
    search: Search
    leader: Rival
    open: bool  # a rival can take the lead
    losers: Rival | None

    @routine
    def enter(self, rival: Rival) -> None:
        if self.search.problem.admits(rival.parameters):
            if self.open and beats(self.search, rival, self.leader):
                self.leader, rival = rival, self.leader
            rival.next, self.losers = self.losers, rival


@routine
def enter_completed(contest: Contest) -> None:
    """A search cut short may have only a part of a model. The rest is near it, among far fewer outliers."""
    search, latest, problem, held = contest.search, contest.leader, contest.search.problem, 0
    for _ in range(ROUNDS):
        before, held = held, count_within(latest.squares, latest.threshold**2)
        count = min(_NEARBY * held, problem.count // 2)
        if held <= before or count <= held:
            return
        rows = first(problem.rows_between(latest.squares, -1.0, smallest(latest.squares, count)), count)
        nearest = problem.subset(rows, search.key + count)
        found = inner_search(search, nearest, search.budget // _NEARBY**2 + 1, latest.threshold)
        if found:
            latest = settle(search, found.parameters, latest.threshold)
            contest.enter(latest)


@routine
def enter_proposed(contest: Contest) -> None:
    """The model's own proposals."""
    leader, problem = contest.leader, contest.search.problem
    if len(leader.inliers):
        proposals = problem.kind.rivals(problem, leader.parameters, leader.band)
        for index in range(len(proposals)):
            contest.enter(_from_rough(contest.search, proposals[index], leader))


@routine
def _from_rough(search: Search, parameters: Floats, leader: Rival) -> Rival:
    """Narrow down from a threshold that holds the leader's inliers."""
    problem = search.problem
    squares = _of_rows(problem, problem.squares(parameters), leader.inliers)
    threshold = math.sqrt(smallest(squares, int(KEPT * len(squares)) + 1))
    while leader.threshold < threshold < np.inf:
        parameters, threshold = problem.refine(parameters, FROM_ROUGH, threshold).parameters, threshold / LEEWAY
    return settle(search, parameters, leader.threshold)


@routine
def enter_sharper(contest: Contest) -> None:
    """The leader may be a blend that the automatic threshold grew to hold, or an epipolar model in the wrong basin."""
    search, leader, problem = contest.search, contest.leader, contest.search.problem
    hollow = max(leader.peak.fullness, 1 / LEEWAY)  # then a model can cross from layer to layer, unless it is tight
    fine = hollow * min(leader.threshold, leader.peak.scale) / LEEWAY ** (1 / problem.kind.dimension)
    if search.automatic and problem.kind.epipolar:
        # A line's band catches wrong matches so cheaply that the leader may lack half of the right ones.
        fine = min(leader.peak.scale, problem.setting.usual) / SAME_SCALE
        _try_sharp(contest, problem, search.parts, _THOROUGH, fine, 1, 1.0)
    else:
        inliers = problem.subset(first(leader.inliers, ROWS // 2), search.key)
        for turn in range(int(1 / hollow + 0.5)):  # even then a crossing model may win one search by luck
            _try_sharp(contest, inliers, search.parts.quick, int(FIRST_BLOCK / hollow), fine, 1 + turn, _AHEAD)


@routine
def _try_sharp(
    contest: Contest, rows: Problem, parts: Parts, samples: int, fine: float, turn: int, ahead: float
) -> None:
    """Search some rows at a fine threshold. The model enters if it is so much sharper, or if it is another one."""
    search, leader, problem = contest.search, contest.leader, contest.search.problem
    found = inner_search(search, rows, samples, fine, parts, turn) if fine >= search.finest else None
    if found:
        parameters = rows.refine(found.parameters, FROM_ROUGH, fine).parameters
        peak = read(problem, problem.squares(parameters))
        lead = peak.sharpness / leader.peak.sharpness
        if lead > ahead or (lead > KEPT and problem.apart(parameters, leader.parameters, APART / 2)):
            threshold = working_threshold(problem, peak) if search.automatic else leader.threshold
            contest.enter(settle(search, parameters, threshold))


@routine
def enter_broader(contest: Contest) -> None:
    """Most rows may be noisier than the leader's, or than any threshold that the search has tried."""
    search, leader, problem = contest.search, contest.leader, contest.search.problem
    if leader.peak.isolated and 2 * leader.peak.rows > problem.count:
        return
    others = problem.rows_between(leader.squares, leader.core**2 if leader.peak.significant else -1.0, np.inf)
    _try_broad(contest, others, leader.parameters, _of_rows(problem, leader.squares, first(others, ROWS)))
    # Another model must be much larger to beat a real peak, unless that one is exact.
    if len(others) > (problem.count - len(others)) * (1 if leader.peak.sigma < search.finest else 2):
        rest, broad = problem.subset(first(others, ROWS), search.key), problem.setting.null / LEEWAY
        found = inner_search(search, rest, FIRST_BLOCK, broad)
        if found:
            parameters = rest.refine(found.parameters, FROM_ROUGH, broad).parameters
            _try_broad(contest, others, parameters, first(rest.buffer, rest.count))


@routine
def _try_broad(contest: Contest, others: Rows, parameters: Floats, squares: Squares) -> None:
    """A model with these squares at the first of the rows that the leader leaves."""
    search, problem = contest.search, contest.search.problem
    peak = read(problem, squares)
    if peak.isolated and peak.rows / len(squares) * len(others) > problem.count - len(others):
        rest = problem.subset(first(others, ROWS), search.key)
        rival = settle(search, parameters, working_threshold(problem, peak), rest)
        if rival.peak.isolated and beyond_chance(rest, rival.parameters, rival.threshold):
            contest.enter(rival)


@routine
def _of_rows(problem: Problem, squares: Squares, rows: Rows) -> Squares:
    chosen = empty(problem.arena, np.float32, len(rows))
    for index in range(len(rows)):
        chosen[np.uint64(index)] = squares[np.uint64(rows[np.uint64(index)])]
    return chosen
