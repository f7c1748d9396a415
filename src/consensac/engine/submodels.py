"""Inliers that a simpler model explains do not determine the full one: a plane of matches, say, or a line of points.

One routine serves every such collapse. It finds the submodel, weighs the inliers that lie off it, and searches the
rows off it for more, as DEGENSAC (Chum, Werner and Matas 2005) does for a fundamental matrix.
"""

import math

import numpy as np

from consensac.engine.evidence import beyond_chance
from consensac.engine.flats import squares_from_flat
from consensac.engine.odds import DECISIVE, log_choose, surprise
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.problem import ROWS, Collapsible, Problem
from consensac.engine.rivals import Contest
from consensac.engine.search import FIRST_BLOCK, KEPT, inner_search
from consensac.engine.settling import Rival, settle
from consensac.engine.state import Search
from consensac.numerics.arena import copy, empty, first, new
from consensac.numerics.memory import float_bits, scratch
from consensac.numerics.order import count_within, smallest
from consensac.numerics.records import record
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Record, Rows, Squares

_ON = 4.0  # sigmas, within which a row is on a submodel
_HELD = 2.5  # sigmas, within which a row off it supports the model
_UNEVEN = 0.6  # sigmas: noise may be so much wider one way than another, which is no relief
_SAMPLES, _OBSTACLES = 6000, 16  # for each search past a submodel, and how many of them may hide a model
_STAGES = np.array([(SAME_SCALE, 1, 1, ROWS // 8), (1.0, 0, 2, ROWS // 2)])  # of `Problem.refine`
_OCTAVES = 24


@record
class Collapse(Record):
    squares: Squares  # of every row from the submodel, in the units of the model's residual
    free: int
    side: int  # that lies on a flat,
    submodel: Collapsible | None  # or else what the model declared,
    parameters: Floats  # with its parameters
    odds: float  # that the model's inliers off the submodel are no accident


@routine
def find_collapse(search: Search, inliers: Rows, squares: Squares, sigma: float) -> Collapse | None:
    """The submodel that holds most of these inliers, if there is one. One with no support beyond it comes first."""
    problem, layout, tolerance = search.problem, search.problem.dataset.layout, _ON * sigma
    found, submodel, side = new(problem.arena, Collapse), problem.kind.submodel, 0
    while side < len(layout) or submodel:
        if side < len(layout):
            span = layout[side, 3]
            apart = squares_from_flat(problem, side, inliers, tolerance) if span else first(squares, 0)
            collapse, side = (
                new(problem.arena, Collapse, apart, max(problem.kind.sample_size - span, 1), side),
                side + 1,
            )
        else:
            collapse, submodel = _fit(search, submodel, inliers, tolerance), submodel.next  # type: ignore[arg-type, union-attr]
        if len(collapse.squares):
            found, collapse.odds = collapse, odds_beyond(problem, squares, collapse.squares, sigma, collapse.free)
            if found.odds < DECISIVE:
                break
    return found if len(found.squares) else None


@routine
def _fit(search: Search, submodel: Collapsible, inliers: Rows, tolerance: float) -> Collapse:
    """Its squares are empty unless the submodel holds most inliers."""
    problem, collapse = search.problem, new(search.problem.arena, Collapse)
    if len(inliers) <= submodel.kind.sample_size + 1:
        return collapse
    constants, magnification = submodel.constants(problem)
    magnification = magnification or 1.0
    whole, threshold = problem.recast(submodel.kind, constants), tolerance * magnification
    part = whole.subset(first(inliers, ROWS // 4), search.key)
    # A model from a minimal sample is rough, so a wider threshold must show it.
    found = inner_search(search, part, FIRST_BLOCK, SAME_SCALE * threshold)
    if not found or 2 * found.inliers < part.count:
        return collapse
    refined, held = whole.refine(found.parameters, _STAGES, threshold), 0
    squares = copy(problem.arena, first(whole.buffer, whole.count))
    for row in range(len(squares)):
        squares[np.uint64(row)] /= np.float32(magnification**2)
    for row in inliers:
        held += squares[row] <= tolerance**2
    # One that is no simpler explains the inliers away only if they are a mere slice of its own.
    if 2 * held > len(inliers) and (submodel.free > 0 or refined.inliers >= SAME_SCALE * len(inliers)):
        collapse.squares, collapse.free = squares, submodel.free
        collapse.submodel, collapse.parameters = submodel, refined.parameters
    return collapse


@routine
def complete(contest: Contest) -> Collapse | None:
    """If the leader rests on a submodel, let the best model that the other rows support lead. Returns its collapse."""
    search, leader = contest.search, contest.leader
    collapse = find_collapse(search, leader.inliers, leader.squares, leader.sigma)
    if collapse and collapse.submodel and collapse.submodel.completion:
        _extend(contest, collapse)
    elif (collapse and collapse.odds < DECISIVE) or _cuts_through(search.problem, leader):
        return _look_past(contest, collapse)
    return collapse


@routine
def _cuts_through(problem: Problem, rival: Rival) -> bool:
    """A surface that cannot lie flat on a wall or a road may gather many points by crossing it."""
    curved = problem.dataset.layout[0, 3] == problem.dataset.layout[0, 1]
    if problem.kind.local and rival.peak.significant and (curved or problem.kind.submodel):
        return KEPT * count_within(rival.squares, (LEEWAY * rival.band) ** 2) > len(rival.inliers)
    return False


@routine
def _extend(contest: Contest, collapse: Collapse) -> None:
    """Search the models that contain the submodel. Rows off it may be rougher than those on it."""
    search, leader, problem = contest.search, contest.leader, contest.search.problem
    off, missed = problem.rows_between(collapse.squares, _off(leader), np.inf), 0
    for row in off:
        missed += not leader.squares[row] <= leader.band**2
    if search.late or missed <= collapse.free:
        return  # no other can gather more
    known, threshold = len(problem.constants), LEEWAY * leader.threshold
    constants = empty(problem.arena, np.float64, known + len(collapse.parameters))
    for index in range(len(constants)):
        constants[index] = problem.constants[index] if index < known else collapse.parameters[index - known]
    rest = problem.recast(collapse.submodel.completion, constants).subset(off, search.key)  # type: ignore[arg-type, union-attr]
    rest.constrained = problem.constrained
    found = inner_search(search, rest, _SAMPLES, threshold)
    if found:
        rival = settle(search, found.parameters, threshold if search.automatic else leader.threshold)
        # With its epipole free, a wrong model gains by fitting the plane's noise, so only the rows off it can choose.
        odds = odds_beyond(problem, rival.squares, collapse.squares, leader.sigma, collapse.free)
        if odds > collapse.odds:
            contest.leader, collapse.odds = rival, odds


@routine
def _look_past(contest: Contest, original: Collapse | None) -> Collapse | None:
    """Set aside what the best model rests on or cuts through, and search again, until one stands on rows of its own.

    A rough model on a submodel also crosses the rows of others. So a later one owns all but those on that submodel,
    as judged by its own noise.
    """
    search, problem, latest, collapse = contest.search, contest.search.problem, contest.leader, original
    aside, apart = scratch(np.float32(0), problem.count), scratch(np.float32(np.inf), problem.count)
    threshold = problem.setting.usual if search.automatic else search.threshold
    for turn in range(_OBSTACLES):
        for row in range(problem.count):
            if latest.squares[row] <= latest.band**2 or (collapse and not collapse.squares[row] > _off(latest)):
                aside[row], apart[row] = 1, min(apart[row], collapse.squares[row]) if collapse else 0
        rest = problem.subset(problem.rows_between(aside, -1.0, 0.0), search.key + turn)
        rest.constrained = problem.constrained
        if search.late:
            break
        found = inner_search(search, rest, _SAMPLES, threshold, search.parts.thorough)
        if not found:
            break
        latest, old = settle(search, found.parameters, threshold), 0.0
        collapse = find_collapse(search, latest.inliers, latest.squares, latest.sigma)
        for row in latest.inliers:
            old += not apart[row] > _off(latest)
        if 2 * old >= len(latest.inliers) or (collapse and collapse.odds < DECISIVE) or _cuts_through(problem, latest):
            continue
        if beyond_chance(problem, latest.parameters, latest.threshold):
            contest.leader = latest
            return collapse
        if not problem.kind.local:
            break  # only a surface can cut through something that is no submodel
    return original


@routine
def _off(rival: Rival) -> float:
    """The square beyond which a row is clearly off a submodel."""
    return (SAME_SCALE * LEEWAY * rival.sigma) ** 2


@routine
def is_submodel(search: Search, leader: Rival) -> bool:
    """Whether a broad leader is itself a mere submodel: a fuller one fits its inliers far more sharply."""
    problem, fuller = search.problem, search.problem.kind.supermodel
    if not (fuller and search.automatic and leader.band > problem.setting.usual):
        return False
    inliers = problem.subset(first(leader.inliers, ROWS // 2), search.key).recast(fuller, problem.constants)
    # The leader, in the fuller model's metric.
    squares = inliers.recast(fuller.submodel.kind, problem.constants).squares(leader.parameters)  # type: ignore[union-attr]
    fine = math.sqrt(smallest(squares, len(squares) // 2 + 1) / problem.kind.dimension) / SAME_SCALE
    found = inner_search(search, inliers, FIRST_BLOCK, fine)
    if not found:
        return False
    missed = inliers.count - inliers.refine(found.parameters, _STAGES, fine).inliers
    return missed < (inliers.count - fuller.freedom) / _ON**2 * 2


@routine
def odds_beyond(problem: Problem, squares: Squares, apart: Squares, sigma: float, free: int) -> float:
    """Against chance, for the rows that a model holds and its submodel does not. The model can fit any `free`.

    A row at some distance from the submodel is near the model by chance as often as its direction happens to fit.
    That holds for noise of any size, and for outliers. True support lies in some range of distances, so each is tried.
    """
    kind, best, base, sums = problem.kind, 0.0, float_bits(sigma * sigma) >> 53, scratch(0.0, 3, _OCTAVES, 3)
    for turn in range(3):
        radius, octaves = _HELD * sigma * LEEWAY ** (1.0 - turn), sums[turn]
        for row in range(len(squares)):
            if (SAME_SCALE * radius) ** 2 < apart[row] < np.inf:
                if kind.local and not squares[row] < SAME_SCALE**2 * apart[row]:
                    continue
                octave = octaves[min(max((float_bits(apart[row]) >> 53) - base, 0), _OCTAVES - 1)]
                chance = 2 / math.pi * (radius + _UNEVEN * sigma) / min(math.sqrt(apart[row]), problem.dataset.spread)
                octave[0], octave[1] = octave[0] + 1, octave[1] + (squares[row] <= radius * radius)
                octave[2] += chance**kind.dimension
        for low in range(_OCTAVES):
            rows = held = expected = 0.0
            for high in range(low, _OCTAVES if octaves[low, 1] else 0):
                rows, held, expected = rows + octaves[high, 0], held + octaves[high, 1], expected + octaves[high, 2]
                if octaves[high, 1] and held > free:
                    best = max(best, surprise(held - free, rows - free, expected / rows) - log_choose(rows, free))
    return best - math.log(3)  # for the three radii
