"""Inliers that a simpler model explains do not determine the full one: a plane of matches, say, or a line of points.

One routine serves every such collapse. It finds the submodel, weighs the inliers that lie off it, and searches the
rows off it for more, as DEGENSAC (Chum, Werner and Matas 2005) does for a fundamental matrix.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from consensac.engine.flats import FLATS, squares_from_flat
from consensac.engine.inner_search import inner_search
from consensac.engine.model import Submodel
from consensac.engine.odds import DECISIVE, binomial_odds, log_choose
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.problem import ROWS, Problem
from consensac.engine.rivals import Rival, settle
from consensac.engine.search import FIRST_BLOCK, KEPT, Search
from consensac.methods.method import Method
from consensac.methods.samplers.multiscale import Multiscale
from consensac.methods.samplers.uniform import Uniform
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, float_bits, scratch

_ON = 4.0  # sigmas, within which a row is on a submodel
_UNEVEN = 0.6  # sigmas: noise may be so much wider one way than another, which is no relief
_SAMPLES, _OBSTACLES = 6000, 16  # for each search past a submodel, and how many of them may hide a model
_STAGES = np.array([(SAME_SCALE, 1, 1, ROWS // 8), (1.0, 0, 2, ROWS // 2)])  # of `Problem.refine`
_OCTAVES = 24


class Collapse(NamedTuple):
    reason: str
    squares: Array  # of every row from the submodel, in the units of the model's residual
    free: int
    odds: float  # that the model's inliers off the submodel are no accident
    completion: Problem | None  # whose models all contain the submodel


def find_collapse(search: Search, inliers: Array, squares: Array, sigma: float) -> Collapse | None:
    """The submodel that holds most of these inliers, if there is one. One with no support beyond it comes first."""
    collapse = None
    for reason, apart, free, completion in _holding(search, inliers, _ON * sigma):
        collapse = Collapse(reason, apart, free, odds_beyond(search.problem, squares, apart, sigma, free), completion)
        if collapse.odds < DECISIVE:
            break
    return collapse


def _holding(search: Search, inliers: Array, tolerance: float) -> Iterator[tuple[str, Array, int, Problem | None]]:
    problem, model = search.problem, search.problem.model
    for index, side in enumerate(model.sides):
        if side.span and (squares := squares_from_flat(problem, index, inliers, tolerance)) is not None:
            reason = f"the inliers of `{side.name}` {FLATS[side.span - 1]}, which does not determine the {model.name}"
            yield reason, squares, max(model.sample_size - side.span, 1), None
    for submodel in model.submodels():
        if len(inliers) > submodel.model.sample_size + 1 and (found := _fit(search, submodel, inliers, tolerance)):
            completion = submodel.completion and problem.recast(*submodel.completion(problem.constants, found[0]))
            yield submodel.reason, found[1], submodel.free, completion


def _fit(search: Search, submodel: Submodel, inliers: Array, tolerance: float) -> tuple[Array, Array] | None:
    whole, threshold = search.problem.recast(submodel.model, submodel.constants), tolerance * submodel.magnification
    part = whole.subset(inliers[: ROWS // 4], search.key)
    # A model from a minimal sample is rough, so a wider threshold must show it.
    if not (found := inner_search(search, part, FIRST_BLOCK, SAME_SCALE * threshold)) or 2 * found.inliers < part.count:
        return None
    parameters, _, held = whole.refine(found.parameters, _STAGES, threshold)
    squares = whole.buffer[: whole.count] / np.float32(submodel.magnification**2)
    # One that is no simpler explains the inliers away only if they are a mere slice of its own.
    if not submodel.free and held < SAME_SCALE * len(inliers):
        return None
    return (parameters, squares) if 2 * np.count_nonzero(squares[inliers] <= tolerance**2) > len(inliers) else None


def complete(search: Search, leader: Rival) -> tuple[Rival, Collapse | None]:
    """The leader or, if it rests on a submodel, the best model that the other rows support; and that one's collapse."""
    collapse = find_collapse(search, leader.inliers, leader.squares, leader.sigma)
    if collapse and collapse.completion:
        return _extend(search, leader, collapse, collapse.completion)
    misled = (collapse and collapse.odds < DECISIVE) or _cuts_through(search, leader)
    return (misled and _look_past(search, leader, collapse)) or (leader, collapse)


def _cuts_through(search: Search, rival: Rival) -> bool:
    """A surface that cannot lie flat on a wall or a road may gather many points by crossing it."""
    model = search.problem.model
    held = model.local and (model.sides[0].span == model.sides[0].width or model.submodels())
    nearby = np.count_nonzero(rival.squares <= (LEEWAY * rival.band) ** 2) if held and rival.peak.significant else 0
    return bool(KEPT * nearby > len(rival.inliers))


def _extend(search: Search, leader: Rival, collapse: Collapse, completion: Problem) -> tuple[Rival, Collapse]:
    """Search the models that contain the submodel. Rows off it may be rougher than those on it."""
    problem, threshold = search.problem, LEEWAY * leader.threshold
    off = _off(collapse, leader)
    if search.late or np.count_nonzero(off & ~leader.inlying) <= collapse.free:
        return leader, collapse  # no other can gather more
    rest = completion.subset(off.nonzero()[0], search.key)
    rest.accept = problem.accept
    if found := inner_search(search, rest, _SAMPLES, threshold):
        rival = settle(search, found.parameters, threshold if search.automatic else leader.threshold)
        # With its epipole free, a wrong model gains by fitting the plane's noise, so only the rows off it can choose.
        if (odds := odds_beyond(problem, rival.squares, collapse.squares, leader.sigma, collapse.free)) > collapse.odds:
            return rival, collapse._replace(odds=odds)
    return leader, collapse


def _look_past(search: Search, latest: Rival, collapse: Collapse | None) -> tuple[Rival, Collapse | None] | None:
    """Set aside what the best model rests on or cuts through, and search again, until one stands on rows of its own."""
    problem, remaining = search.problem, np.ones(search.problem.count, bool)
    sampler = Multiscale(delay=0) if problem.model.local else Uniform()
    threshold = search.evidence.usual if search.automatic else search.threshold
    for turn in range(_OBSTACLES):
        remaining &= ~latest.inlying & (_off(collapse, latest) if collapse else True)
        rest = problem.subset(remaining.nonzero()[0], search.key + turn)
        rest.accept = problem.accept
        if search.late or not (found := inner_search(search, rest, _SAMPLES, threshold, Method(), sampler)):
            break
        latest = settle(search, found.parameters, threshold)
        collapse = find_collapse(search, latest.inliers, latest.squares, latest.sigma)
        own = 2 * np.count_nonzero(remaining[latest.inliers]) > len(latest.inliers)
        if own and not (collapse and collapse.odds < DECISIVE) and not _cuts_through(search, latest):
            if search.evidence.beyond_chance(problem, latest.parameters, latest.threshold):
                return latest, collapse
            if not problem.model.local:
                break  # only a surface can cut through something that is no submodel
    return None


def _off(collapse: Collapse, rival: Rival) -> Array:
    return collapse.squares > (SAME_SCALE * LEEWAY * rival.sigma) ** 2


def misfit(search: Search, leader: Rival) -> str | None:
    """Why a broad leader is itself a mere submodel: a fuller one fits its inliers far more sharply."""
    problem = search.problem
    if not (search.automatic and leader.band > search.evidence.usual and (declared := problem.model.supermodel())):
        return None
    inliers = problem.subset(leader.inliers[: ROWS // 2], search.key, declared[0])
    twin = inliers.recast(next(iter(declared[0].submodels())).model)  # the leader, in the fuller model's metric
    fine = math.sqrt(np.median(twin.squares(leader.parameters)) / problem.model.residual_dimension) / SAME_SCALE
    if not (found := inner_search(search, inliers, FIRST_BLOCK, fine)):
        return None
    held = inliers.refine(found.parameters, _STAGES, fine)[2]
    return declared[1] if inliers.count - held < (inliers.count - inliers.model.freedom) / _ON**2 * 2 else None


def odds_beyond(problem: Problem, squares: Array, apart: Array, sigma: float, free: int) -> float:
    """Against chance, for the rows that a model holds and its submodel does not. The model can fit any `free`."""
    return _odds_beyond(
        squares, apart, sigma, problem.dataset.spread, problem.model.residual_dimension, free, problem.model.local
    )


@kernel
def _odds_beyond(
    squares: Array, apart: Array, sigma: float, spread: float, dimension: int, free: int, local: bool
) -> float:
    """A row at some distance from the submodel is near the model by chance as often as its direction happens to fit.

    That holds for noise of any size, and for outliers. True support lies in some range of distances, so each is tried.
    """
    best, base, sums = 0.0, float_bits(sigma * sigma) >> 53, scratch(0.0, _OCTAVES, 3)
    for radius in (2.5 * sigma * LEEWAY, 2.5 * sigma, 2.5 * sigma / LEEWAY):
        sums[:] = 0.0
        for row in range(len(squares)):
            if (SAME_SCALE * radius) ** 2 < apart[row] < np.inf and (
                squares[row] < SAME_SCALE**2 * apart[row] or not local
            ):
                octave = sums[min(max((float_bits(apart[row]) >> 53) - base, 0), _OCTAVES - 1)]
                distance = min(math.sqrt(apart[row]), spread)
                chance = 2 / math.pi * (radius + _UNEVEN * sigma) / distance
                octave[0], octave[1] = octave[0] + 1, octave[1] + (squares[row] <= radius * radius)
                octave[2] += chance**dimension
        for low in range(_OCTAVES):
            rows = held = expected = 0.0
            for high in range(low, _OCTAVES if sums[low, 1] else 0):
                rows, held, expected = rows + sums[high, 0], held + sums[high, 1], expected + sums[high, 2]
                if sums[high, 1] and held > free:
                    best = max(best, binomial_odds(held - free, rows - free, expected / rows) - log_choose(rows, free))
    return best - math.log(3)  # for the three radii
