"""What a model's residuals say: its noise, its threshold, and whether chance made them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from consensac.engine import peaks
from consensac.engine.chi import threshold_from_sigma
from consensac.engine.dataset import Dataset
from consensac.engine.odds import DECISIVE
from consensac.engine.pairings import null_of_pairings
from consensac.engine.peaks import FEW, LEEWAY, SAME_SCALE, Setting
from consensac.engine.problem import Parameters, Problem
from consensac.numerics.memory import Array

COVERAGE = 0.999  # the share of Gaussian inliers that the automatic threshold keeps
_USUAL_CHANCE = 0.004  # the search starts where a wrong match is an inlier about this often
_USUAL_SHARE = 0.02  # of the data's spread, where it starts on other data, and under which a grid is mere rounding
FINEST = 2e-5  # the least threshold that float32 can resolve, over the data's spread


class Peak(NamedTuple):
    """The inliers' part of the residuals. With no sharpness, there is none."""

    sharpness: float  # the root of the integrated squared density, which only a better model raises (Scott 2001)
    fullness: float  # under one if it is hollow
    scale: float  # the radius at which it is sharpest
    threshold: float  # where it ends
    sigma: float  # the noise, along one axis of the residual
    rows: float
    significant: bool
    isolated: bool  # it ends as Gaussian noise does, with few rows just beyond


class Evidence:
    """Reads the residuals of one dataset's models."""

    def __init__(self, dataset: Dataset) -> None:
        model, spread = dataset.model, dataset.spread
        self._bounded, dimension = model.bounded, model.residual_dimension
        self.finest, self.least = FINEST * spread, max(1e-10 * spread, dataset.grid * (dataset.grid < FINEST * spread))
        self.usual = spread * (_USUAL_CHANCE ** (1 / dimension) if model.matched else _USUAL_SHARE)
        # A coarse grid is a pattern, such as a chessboard, unless it is a response's.
        self.rounding = 1.1 * dataset.grid * (dataset.grid < SAME_SCALE * _USUAL_SHARE * spread or not model.bounded)
        known = (
            dimension,
            model.freedom,
            _quantile(dimension),
            dataset.grid,
            self.rounding,
            self.usual if model.bounded else np.inf,
        )
        self._settings = {  # by the size of a float: rounding makes residuals of its own
            size: np.array(Setting(*known, least, model.null_radius * spread))
            for size, least in ((4, self.finest / LEEWAY**2), (8, self.least))
        }

    @classmethod
    def of(cls, dataset: Dataset) -> "Evidence":
        """Made once, since a fit holds many searches."""
        dataset.evidence = dataset.evidence or cls(dataset)
        return dataset.evidence

    def read(self, squares: Array) -> Peak:
        setting = self._settings[squares.itemsize]
        peak = Peak(*peaks.read(squares, setting))
        if peak.significant or self._bounded:
            return peak
        # A regression holds, however weak, if most rows make one peak around it.
        weak = Peak(*peaks.read(squares, np.append(setting[:-1], 1 / FINEST)))
        return weak._replace(isolated=False) if weak.significant and 2 * weak.rows > len(squares) else peak

    def peak_of(self, problem: Problem, parameters: Parameters, threshold: float) -> Peak:
        """Of a model that was fitted at this threshold, which says what precision its residuals need."""
        return self.read((problem.squares if threshold > self.finest else problem.precise_squares)(parameters))

    def working_threshold(self, peak: Peak) -> float:
        """The threshold to search and refine with, which is nearer the usual one than the peak's own may be.

        No scene fits its model exactly, so at a fine threshold a part of the scene would beat the whole.
        """
        threshold = min(peak.threshold, peak.scale * (1 + FEW / peak.rows))
        if threshold < self.usual:
            return min(LEEWAY * threshold, self.usual)
        return threshold if peak.significant else min(threshold, SAME_SCALE * self.usual)

    def agree(self, threshold: float, other: float) -> bool:
        """Whether a model refined at one threshold would hardly change at the other."""
        return abs(math.log(max(threshold, self.finest) / max(other, self.finest), SAME_SCALE)) < 1 / LEEWAY

    def beyond_chance(self, problem: Problem, parameters: Parameters, threshold: float, share: float = 1.0) -> bool:
        """Whether chance fails to explain a model's support, within this threshold or a little beyond.

        Of matches, only this `share` of the inliers count.
        """
        if not problem.model.matched:
            peak = self.read(problem.squares(parameters))
            return peak.significant and peak.sigma <= LEEWAY * threshold
        needed = DECISIVE + math.log(problem.model.formulas.max_solutions) / 2  # about the root of them are admissible
        for thorough in False, True:  # most fits are far beyond chance, and a few wrong pairings show it
            null, votes = null_of_pairings(problem, parameters, threshold, thorough)
            squares = problem.buffer[: problem.count]
            if peaks.odds_against_null(squares, self._settings[4], null, share * votes, LEEWAY * threshold) > needed:
                return True
        return False


@cache
def _quantile(dimension: int) -> float:
    return threshold_from_sigma(1, dimension, COVERAGE) ** 2
