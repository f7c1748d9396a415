"""The scores that the thesis compares (Lebeda 2013, section 6.2)."""

from dataclasses import dataclass

from consensac.engine.search import Search
from consensac.errors import InputError
from consensac.methods.scores.compiled import CompiledScore, hinge_score
from consensac.numerics.kernel import callback
from consensac.numerics.memory import Array


@callback
def _count(squares: Array, rows: int, gain: float, inliers: float, bar: float, settings: Array) -> float:
    return inliers + settings[0] * gain / (inliers + 1)


@dataclass(frozen=True)
class InlierCount(CompiledScore):
    """RANSAC's score (Fischler and Bolles 1981): the number of inliers.

    With `tie_break`, the smaller sum of squares decides between equal counts.
    """

    tie_break: bool = False
    function = _count

    def settings(self, search: Search) -> tuple[float, ...]:
        return (self.tie_break,)


@dataclass(frozen=True)
class WidenedQuadratic(CompiledScore):
    """MSAC's score out to `width` thresholds; at 3/2 it has the same area as the inlier count.

    The thesis's least squares then also take their rows out to that width.
    """

    width: float = 1.5
    function = hinge_score

    def __post_init__(self) -> None:
        if not self.width > 0:
            raise InputError(f"width must be above zero, not {self.width}")

    def settings(self, search: Search) -> tuple[float, ...]:
        return 1.0, (self.width * search.threshold) ** -2
