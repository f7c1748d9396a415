"""Where matches leave a calibrated motion in doubt: a plane allows two, and a camera that only turns allows any t."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.parts import Candidate
from consensac.engine.search import Search
from consensac.models.homography import Homography
from consensac.models.parallax import dominant_transfer, parallax_is_significant, rows_with_parallax
from consensac.models.rotation import Rotation
from consensac.models.rotations import aligning, mapped, plus
from consensac.models.vectors import minus, times
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, head, put

_SAME_DIRECTION = math.cos(math.radians(5))
_DECISIVE = 3.0  # standard errors


def only_turns(search: Search, rotation: Rotation) -> bool:
    """Whether a rotation explains all that the best motion does, or most rows if there is none."""
    if search.best is None:
        turn = search.nested(search.problem.recast(rotation, rotation.constants), 100).best
        return turn is not None and 2 * turn.inliers > search.problem.count
    transfer = dominant_transfer(search, rotation, rotation.constants)
    return transfer is not None and not parallax_is_significant(search, transfer[1])


@dataclass
class DominantPlane:
    """A plane that holds most of the best motion's inliers."""

    squares: Array  # of each row's transfer distance
    stretch: float  # of the homography: the baseline over the plane's distance
    twin: Candidate | None  # the other motion that it allows, if that is a rival

    @classmethod
    def of(cls, search: Search) -> "DominantPlane | None":
        found = dominant_transfer(search, Homography())
        if found is None or not np.isfinite(found[0]).all():
            return None
        assert search.best is not None
        (H, squares), problem, best = found, search.problem, search.best
        _, values, directions = np.linalg.svd(H.reshape(3, 3))
        motions = np.empty((2, 12))
        _decompose(H, values, directions, problem.fine, squares, 2 * search.threshold, motions)
        twin = search.method.score.assess(search, motions[(motions[:, 9:] @ best.parameters[9:]).argmin()])
        return cls(squares, (values[0] - values[2]) / values[1], _refined_rival(search, twin))

    def may_be_at_infinity(self, search: Search) -> bool:
        """A generous test, which spares most fits the search for a rotation."""
        return self.stretch < 10 * search.threshold / min(search.problem.dataset.spread, 0.3) ** 2

    def choose_motion(self, search: Search) -> None:
        if self.twin and self._preference(search) < 0:
            search.best, self.twin = self.twin, search.best

    def is_ambiguous(self, search: Search) -> bool:
        if self.twin is None or search.best is None:
            return False
        distinct = self.twin.parameters[9:] @ search.best.parameters[9:] < _SAME_DIRECTION
        return bool(distinct) and self._preference(search) < _DECISIVE

    def _preference(self, search: Search) -> float:
        """The evidence for the best motion against its twin, in standard errors."""
        assert search.best is not None and self.twin is not None
        problem, limit = search.problem, search.threshold**2
        ours, theirs = problem.precise_squares(search.best.parameters), problem.precise_squares(self.twin.parameters)
        # Chance hardly ever puts a match on the plane, so a few of those behind a camera rule a motion out.
        on_plane = np.ones(problem.count, bool)
        on_plane[rows_with_parallax(search, self.squares)] = False
        ours_behind, theirs_behind = (np.count_nonzero(np.isinf(squares) & on_plane) for squares in (ours, theirs))
        if abs(theirs_behind - ours_behind) > 1 + _DECISIVE * math.sqrt(min(ours_behind, theirs_behind)):
            return math.copysign(math.inf, theirs_behind - ours_behind)
        both = np.maximum(ours, theirs) <= limit
        if both.any():  # a generous threshold must not hide a difference that is clear beside the noise
            limit = min(limit, max(16 * min(ours[both].mean(), theirs[both].mean()), search.finest**2))
        gaps = np.minimum(theirs, limit) - np.minimum(ours, limit)
        return float(gaps.sum() / math.sqrt(gaps @ gaps + 0.01 * limit**2))


def _refined_rival(search: Search, twin: Candidate) -> Candidate | None:
    assert search.best is not None
    if twin.inliers < 0.7 * search.best.inliers:
        return None
    parameters = search.problem.minimize(twin.parameters, search.threshold, 1.0, 4)
    return search.method.score.assess(search, parameters) if search.problem.admits(parameters) else None


@kernel
def _decompose(
    homography: Array, values: Array, directions: Array, table: Array, squares: Array, radius: float, motions: Array
) -> None:
    """The two motions with `H ~ R + t n'` that have the plane's rows in front (Ma et al. 2004, section 5.3.3)."""
    seen = 0.0, 0.0, 0.0
    for row in range(len(squares)):
        if squares[row] <= radius * radius:
            seen = plus(seen, (table[0, row], table[1, row], 1.0))
    H, V = head(homography, 9), head(directions, 9)
    scale = math.copysign(1 / values[1], dot(H[6:9], seen))
    largest, least = (values[0] / values[1]) ** 2, (values[2] / values[1]) ** 2
    a, b = math.sqrt((1 - least) / (largest - least)), math.sqrt((largest - 1) / (largest - least))
    for index in range(2):
        # H keeps the lengths of u and v, which span the plane.
        u, v = plus(times(V[0:3], a), times(V[6:9], b * (1 - 2 * index))), V[3:6]
        normal, Hu, Hv = cross(u, v), times(mapped(H, u), scale), times(mapped(H, v), scale)
        t = minus(times(mapped(H, normal), scale), cross(Hu, Hv))
        R = aligning(u + v + normal, Hu + Hv + cross(Hu, Hv))
        put(motions[index], R + times(t, math.copysign(dot(t, t) ** -0.5, dot(normal, seen))))
