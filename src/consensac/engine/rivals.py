"""Other models that may explain the data better than the search's best.

A search stops in the first good basin, at one scale. So its best model is challenged by what the model proposes, from
a finer scale and from a broader one. Each rival is refined in full before `preference` compares it.
"""

import math
from collections.abc import Iterator

import numpy as np

from consensac.engine.evidence import Peak
from consensac.engine.inner_search import inner_search
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.problem import ROWS, Parameters, Problem
from consensac.engine.search import FIRST_BLOCK, KEPT, ROUNDS, STEPS, Search
from consensac.numerics.memory import Array

APART = math.radians(15)  # models this far apart, in radians and in the data's spread, are clearly different
_AHEAD = 1.05  # refining at a finer threshold alone makes a model about this much sharper
_NEARBY = 5  # rows for each inlier, among which the rest of a partial model lies
# Stages of `Problem.refine`: to reach for inliers under a soft loss, and to converge on them.
_REACH, _CONVERGE = (SAME_SCALE, SAME_SCALE**2, 2, ROWS), (1.0, 1.0, STEPS, ROWS)
FROM_ROUGH, _FROM_CLOSE = np.array([_REACH, _CONVERGE]), np.array([_CONVERGE] * 2)


class Rival:
    """A refined model, with what its residuals say. `squares` are those of the search's rows."""

    def __init__(self, search: Search, parameters: Parameters, threshold: float, peak: Peak, squares: Array) -> None:
        self.parameters, self.peak, self.squares = parameters, peak, squares
        self.threshold = max(threshold, search.finest)  # to refine and compare at
        believed = peak.significant or 0 < peak.threshold < threshold
        self.end = peak.threshold if believed else threshold  # of its noise, whatever threshold the caller gave
        self.band = max(self.end, search.finest)
        self.sigma = max(peak.sigma if believed else threshold / LEEWAY, search.finest / LEEWAY)
        self.inlying = squares <= self.band**2
        self.inliers = self.inlying.nonzero()[0]
        self._core = max(peak.scale, search.finest)

    @property
    def core(self) -> Array:
        """The inliers without their tail, which may be a broader structure's."""
        return self.squares <= self._core**2


def as_rival(search: Search, parameters: Parameters) -> Rival:
    """Just as it is."""
    peak = search.evidence.peak_of(search.problem, parameters, search.final_threshold)
    return Rival(search, parameters, search.final_threshold, peak, search.problem.squares(parameters).copy())


def settle(search: Search, parameters: Parameters, threshold: float, rows: Problem | None = None) -> Rival:
    """Refine a model on these rows, and read its noise, until the two agree."""
    problem, evidence = rows or search.problem, search.evidence
    for _ in range(ROUNDS):
        radius = max(threshold, search.finest)
        before = problem.measure(parameters, radius)[1]
        refined, _, held = problem.refine(parameters, _FROM_CLOSE, radius)
        if held >= KEPT * before and search.problem.admits(refined := problem.model.oriented(problem, refined, radius)):
            parameters = refined
        peak = evidence.peak_of(problem, parameters, threshold)
        if not (peak.sharpness and search.automatic):
            break
        if evidence.agree(radius, threshold := evidence.working_threshold(peak)):
            break
    return Rival(search, parameters, threshold, peak, search.problem.squares(parameters).copy())


def completed(search: Search, leader: Rival) -> Iterator[Rival]:
    """A search cut short may have only a part of a model. The rest is near it, among far fewer outliers."""
    problem, held = search.problem, 0
    for _ in range(ROUNDS * (search.samples >= search.budget)):
        before, held = held, int(np.count_nonzero(leader.squares <= leader.threshold**2))
        count = min(_NEARBY * held, problem.count // 2)
        if held <= before or count <= held:
            return
        nearest = problem.subset(np.sort(leader.squares.argpartition(count)[:count]), search.key + count)
        if found := inner_search(search, nearest, search.budget // _NEARBY**2 + 1, leader.threshold):
            yield (leader := settle(search, found.parameters, leader.threshold))


def proposed(search: Search, leader: Rival) -> Iterator[Rival]:
    """The model's own proposals. Each is rough, so it starts from a threshold that holds the leader's inliers."""
    problem = search.problem
    for parameters in problem.model.rivals(problem, leader.parameters, leader.band) if len(leader.inliers) else ():
        threshold = math.sqrt(np.sort(problem.squares(parameters)[leader.inliers])[int(KEPT * len(leader.inliers))])
        while leader.threshold < threshold < np.inf:
            parameters, threshold = problem.refine(parameters, FROM_ROUGH, threshold)[0], threshold / LEEWAY
        yield settle(search, parameters, leader.threshold)


def sharper(search: Search, leader: Rival) -> Iterator[Rival]:
    """The leader may be a blend that the automatic threshold grew to hold, or an epipolar model in the wrong basin."""
    problem, evidence = search.problem, search.evidence
    hollow = max(leader.peak.fullness, 1 / LEEWAY)  # then a model can cross from layer to layer, unless it is tight
    fine = hollow * min(leader.threshold, leader.peak.scale) / LEEWAY ** (1 / problem.model.residual_dimension)
    if fine < search.finest or not (search.automatic or problem.model.epipolar):
        return
    inliers = problem.subset(leader.inliers[: ROWS // 2], search.key)
    for turn in range(round(1 / hollow)):  # even then a crossing model may win one search by luck
        if found := inner_search(search, inliers, int(FIRST_BLOCK / hollow), fine, turn=1 + turn):
            parameters = inliers.refine(found.parameters, FROM_ROUGH, fine)[0]
            lead = (peak := evidence.read(problem.squares(parameters))).sharpness / leader.peak.sharpness
            if lead > _AHEAD or (lead > KEPT and problem.apart(parameters, leader.parameters, APART / 2)):
                threshold = evidence.working_threshold(peak) if search.automatic else leader.threshold
                yield settle(search, parameters, threshold)


def broader(search: Search, leader: Rival) -> Iterator[Rival]:
    """Most rows may be noisier than the leader's, or than any threshold that the search has tried."""
    problem, evidence, peak = search.problem, search.evidence, leader.peak
    if not search.automatic or (peak.isolated and 2 * peak.rows > problem.count):
        return
    others = (~leader.core).nonzero()[0] if peak.significant else np.arange(problem.count)
    held = problem.count - len(others)
    starts, rest = [(leader.parameters, leader.squares[others[:ROWS]])], None
    # Another model must be much larger to beat a real peak, unless that one is exact.
    if len(others) > held * (1 if peak.sigma < search.finest else 2):
        rest, broad = problem.subset(others[:ROWS], search.key), problem.dataset.spread / LEEWAY
        if found := inner_search(search, rest, FIRST_BLOCK, problem.model.null_radius * broad):
            parameters = rest.refine(found.parameters, FROM_ROUGH, problem.model.null_radius * broad)[0]
            starts.append((parameters, rest.buffer[: rest.count].copy()))
    for parameters, squares in starts:
        peak = evidence.read(squares)
        if peak.isolated and peak.rows / len(squares) * len(others) > held:
            rest = rest or problem.subset(others[:ROWS], search.key)
            rival = settle(search, parameters, evidence.working_threshold(peak), rest)
            if rival.peak.isolated and evidence.beyond_chance(rest, rival.parameters, rival.threshold):
                yield rival
