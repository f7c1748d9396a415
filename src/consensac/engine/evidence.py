"""What a model's residuals say: its noise, its threshold, and whether chance made them."""

import math

import numpy as np

from consensac.engine.odds import DECISIVE
from consensac.engine.pairings import null_of_pairings
from consensac.engine.peaks import FEW, LEEWAY, SAME_SCALE, Peak, Setting, find_peak, outnumbers_chance
from consensac.engine.problem import Problem
from consensac.numerics.arena import clone, empty, first, new
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Squares

_USUAL_CHANCE = 0.004  # the search starts where a wrong match is an inlier about this often
_USUAL_SHARE = 0.02  # of the data's spread, where it starts on other data, and under which a grid is mere rounding
FINEST = 2e-5  # the least threshold that float32 can resolve, over the data's spread,
_FINEST_DOUBLE = 1e-10  # and float64
_AGREEMENT = SAME_SCALE ** (1 / LEEWAY)


@routine
def setting_of(problem: Problem) -> Setting:
    kind, spread, grid = problem.kind, problem.dataset.spread, problem.dataset.grid
    setting = new(problem.arena, Setting, kind.dimension, kind.freedom, kind.freedom / kind.dimension, kind.quantile)
    setting.grid, setting.finest, setting.null = grid, FINEST * spread, kind.null_radius * spread
    setting.usual = spread * (_USUAL_CHANCE ** (1 / kind.dimension) if kind.matched else _USUAL_SHARE)
    setting.broad = setting.usual if kind.bounded else np.inf
    setting.least = setting.finest / (LEEWAY * LEEWAY)
    setting.exact = max(_FINEST_DOUBLE * spread, grid if grid < setting.finest else 0.0)
    # A coarse grid is a pattern, such as a chessboard, unless it is a response's.
    setting.rounding = 1.1 * grid if grid < SAME_SCALE * _USUAL_SHARE * spread or not kind.bounded else 0.0
    return setting


@routine
def read(problem: Problem, squares: Squares, precise: bool = False) -> Peak:
    """The peak of squared residuals, which were computed in float32 unless they are `precise`."""
    arena, setting = problem.arena, clone(problem.arena, problem.setting)
    setting.least = setting.exact if precise else setting.least
    peak = find_peak(arena, squares, setting)
    if peak.significant or setting.broad < np.inf:
        return peak
    # A regression holds, however weak, if most rows make one peak around it.
    setting.null = 1 / FINEST
    weak = find_peak(arena, squares, setting)
    weak.isolated = False
    return weak if weak.significant and 2 * weak.rows > len(squares) else peak


@routine
def peak_of(problem: Problem, parameters: Floats, threshold: float) -> Peak:
    """Of a model that was fitted at this threshold, which says what precision its residuals need."""
    if threshold > problem.setting.finest:
        return read(problem, problem.squares(parameters))
    return read(problem, _precise_squares(problem, parameters), True)


@routine
def _precise_squares(problem: Problem, parameters: Floats) -> Squares:
    precise, squares = problem.near[0], empty(problem.arena, np.float32, len(problem.buffer))
    problem.measure_finely(parameters, False, 0.0, precise)
    for row in range(problem.count):
        squares[row] = precise[row]
    return first(squares, problem.count)


@routine
def working_threshold(problem: Problem, peak: Peak) -> float:
    """The threshold to search and refine with, which is nearer the usual one than the peak's own may be.

    No scene fits its model exactly, so at a fine threshold a part of the scene would beat the whole.
    """
    threshold, usual = min(peak.threshold, peak.scale * (1 + FEW / peak.rows)), problem.setting.usual
    if threshold < usual:
        return min(LEEWAY * threshold, usual)
    return threshold if peak.significant else min(threshold, SAME_SCALE * usual)


@routine
def agree(problem: Problem, threshold: float, other: float) -> bool:
    """Whether a model refined at one threshold would hardly change at the other."""
    return 1 / _AGREEMENT < max(threshold, problem.setting.finest) / max(other, problem.setting.finest) < _AGREEMENT


@routine
def beyond_chance(problem: Problem, parameters: Floats, threshold: float, share: float = 1.0) -> bool:
    """Whether chance fails to explain a model's support, within this threshold or a little beyond.

    Of matches, only this `share` of the inliers count.
    """
    if not problem.kind.matched:
        peak = read(problem, problem.squares(parameters))
        return peak.significant and peak.sigma <= LEEWAY * threshold
    needed = DECISIVE + math.log(problem.kind.max_solutions) / 2  # about the root of them are admissible
    setting = clone(problem.arena, problem.setting)
    for thorough in range(2):  # most fits are far beyond chance, and a few wrong pairings show it
        setting.null, votes = null_of_pairings(problem, parameters, threshold, thorough > 0)
        squares = first(problem.buffer, problem.count)
        if outnumbers_chance(problem.arena, squares, setting, share * votes, LEEWAY * threshold, needed):
            return True
    return False
