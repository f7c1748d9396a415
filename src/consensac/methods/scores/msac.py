"""The truncated quadratic score of MSAC (Torr and Zisserman 2000), and the thesis's wider one."""

from dataclasses import dataclass

from consensac.engine.state import Scoring, Search
from consensac.errors import InputError
from consensac.methods.parts import Score
from consensac.numerics.lanes import WIDEST, maximum, splat, total
from consensac.numerics.memory import load
from consensac.numerics.routines import routine
from consensac.numerics.words import Squares


@routine
def _truncated(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    return gain


@dataclass(frozen=True)
class TruncatedQuadratic(Score):
    """MSAC (Torr and Zisserman 2000): the truncated quadratic score.

    An inlier gains `1 - (residual / threshold)^2`. Kernels sum this as they measure, at no extra cost.
    """

    routines = {"gain": _truncated}


@routine
def hinge(squares: Squares, peak: float, slope: float) -> float:
    """The sum of `max(peak - slope r^2, 0)`."""
    sums = splat(squares, 0)
    for row in range(0, len(squares), WIDEST):
        sums += maximum(peak - slope * load(squares, row), 0)
    return total(sums)


@routine
def _widened(
    score: Scoring, search: Search, squares: Squares, rows: int, gain: float, inliers: float, bar: float
) -> float:
    return hinge(squares, 1.0, 1 / (score.settings[0] * search.threshold) ** 2)


@dataclass(frozen=True)
class WidenedQuadratic(Score):
    """MSAC's score out to `width` thresholds (Lebeda 2013, section 6.2); at 3/2 it has the inlier count's area.

    The thesis's least squares then also take their rows out to that width.
    """

    width: float = 1.5
    routines = {"gain": _widened}

    def __post_init__(self) -> None:
        if not self.width > 0:
            raise InputError(f"width must be above zero, not {self.width}")

    def routine_settings(self) -> tuple[float, ...]:
        return (self.width,)
