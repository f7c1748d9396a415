"""Where matches leave a calibrated motion in doubt: a plane allows two, and a camera that only turns allows any t."""

import math

import numpy as np

from consensac.engine.parts import Candidate
from consensac.engine.search import Search
from consensac.models.homography import Homography
from consensac.models.parallax import (
    dominant_transfer,
    has_parallax,
    holding_noise,
    parallax_is_significant,
    rows_with_parallax,
)
from consensac.models.rotation import Rotation
from consensac.models.rotations import aligning, mapped
from consensac.models.vectors import minus, plus, times
from consensac.numerics.algebra import cross, dot
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, head, put

_SAME_DIRECTION = math.cos(math.radians(10))  # noise alone splits a motion along the normal into twins this far apart
_DECISIVE = 3.0  # standard errors


class DominantPlane:
    """The plane, perhaps at infinity, that holds most of the best motion's inliers."""

    squares: Array | None = None  # of each row's transfer distance; None if there is no such plane
    turn: tuple[Array, Array] | None = None  # the rotation that explains the plane, and its squares
    twin: Candidate | None = None  # the other motion that the plane allows, if that is a rival

    def __init__(self, search: Search, rotation: Rotation) -> None:
        assert search.best is not None
        problem, best = search.problem, search.best
        view = holding_noise(search)
        self.threshold = view.threshold
        found = dominant_transfer(view, Homography())
        if found is None:
            return
        H, self.squares = found
        _, values, directions = np.linalg.svd(H.reshape(3, 3))
        # A rotation's singular values are equal. The bound is generous, and only spares most fits a search.
        if values[0] - values[2] < 10 * values[1] * self.threshold / min(problem.dataset.spread, 0.3) ** 2:
            self.turn = dominant_transfer(view, rotation, rotation.constants)
        motions = np.empty((2, 12))
        _decompose(H, values, directions, problem.fine, self.squares, 2 * self.threshold, motions)
        twin = motions[(motions[:, 9:] @ best.parameters[9:]).argmin()]
        if problem.measure(twin, search.threshold)[1] >= 0.7 * best.inliers:
            twin = problem.minimize(twin, search.threshold, 1.0, 4)
            self.twin = search.method.score.assess(search, twin) if problem.admits(twin) else None

    def view(self, search: Search, best: Candidate | None) -> Search:
        """The search as it would be with this best motion, and with a threshold that holds the noise."""
        view = search.view()
        view.best, view.threshold = best, self.threshold
        return view

    def choose_motion(self, search: Search) -> None:
        if self.twin and self._preference(search) < 0:
            search.best, self.twin = self.twin, search.best

    def only_turns(self, search: Search) -> bool:
        return self.turn is not None and not has_parallax(self.view(search, search.best), self.turn[1])

    def is_ambiguous(self, search: Search) -> bool:
        if self.twin is None or search.best is None:
            return False
        distinct = self.twin.parameters[9:] @ search.best.parameters[9:] < _SAME_DIRECTION
        return bool(distinct) and self._preference(search) < _DECISIVE

    def _preference(self, search: Search) -> float:
        """The evidence for the best motion against its twin, in standard errors."""
        assert search.best is not None and self.twin is not None and self.squares is not None
        rivals, plane = (search.best, self.twin), self.squares
        ours, theirs = (search.problem.precise_squares(rival.parameters) for rival in rivals)
        views = [self.view(search, rival) for rival in rivals]
        ours_has_parallax, theirs_has_parallax = (parallax_is_significant(view, plane) for view in views)
        if ours_has_parallax and theirs_has_parallax:
            return math.copysign(math.inf, search.best.score - self.twin.score)
        if ours_has_parallax or theirs_has_parallax:
            return math.inf if ours_has_parallax else -math.inf
        # Chance hardly ever puts a match on the plane, so a few of those behind a camera rule a motion out.
        on_plane = np.ones(len(plane), bool)
        on_plane[rows_with_parallax(views[0], plane)] = False
        ours_behind, theirs_behind = (np.count_nonzero(np.isinf(squares) & on_plane) for squares in (ours, theirs))
        if abs(theirs_behind - ours_behind) > 1 + _DECISIVE * math.sqrt(min(ours_behind, theirs_behind)):
            return math.copysign(math.inf, theirs_behind - ours_behind)
        return _relief(np.minimum(ours, self.threshold**2), np.minimum(theirs, self.threshold**2), plane, on_plane)


def _relief(ours: Array, theirs: Array, plane: Array, on_plane: Array) -> float:
    """A paired test of two motions' squared residuals, for relief that no single match shows."""
    ours, theirs = ours[on_plane], theirs[on_plane]
    # On a true plane a squared transfer distance is four times a Sampson one; any gap is then a stray inlier's pull.
    if plane[on_plane].sum() <= 4 * min(ours.sum(), theirs.sum()) + 1e-12 * len(ours):
        return 0.0
    gaps = theirs - ours
    return float(gaps.sum() / math.sqrt(gaps @ gaps + 1e-300))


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
