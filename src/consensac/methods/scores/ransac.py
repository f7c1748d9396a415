"""The inlier count."""

from dataclasses import dataclass

from consensac.engine.state import Scoring, Search
from consensac.methods.parts import Score
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares


@routine
def _count(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    return inliers + score.settings[0] * gain / (inliers + 1)


@dataclass(frozen=True)
class InlierCount(Score):
    """RANSAC's score (Fischler and Bolles 1981): the number of inliers.

    With `tie_break`, the smaller sum of squares decides between equal counts.
    """

    tie_break: bool = False
    routines = {"gain": _count}

    def routine_settings(self) -> tuple[float, ...]:
        return (self.tie_break,)
