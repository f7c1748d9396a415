"""Which geometry two images support, after PLUNDER (Torr, Zisserman and Maybank 1998)."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from consensac.api.calls import conclude, search_for
from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.odds import DECISIVE
from consensac.engine.peaks import SAME_SCALE
from consensac.engine.preference import paired_odds
from consensac.engine.problem import ROWS
from consensac.engine.state import Search
from consensac.engine.submodels import odds_beyond
from consensac.engine.verdict import Status
from consensac.models.two_view.affine_fundamental import AffineFundamental
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.numerics.memory import Array

_STRAY_SHARE = 0.03  # of the epipolar inliers: a plane that misses fewer is the whole scene


@dataclass(frozen=True, eq=False)
class Selection:
    """`name` is "homography", "affine_fundamental", "fundamental", or None; `fit` is that entry of `fits`.

    With no name, the selection and its fit are false.
    """

    name: str | None
    fit: Fit[Array]
    fits: dict[str, Fit[Array]]
    reason: str

    def __bool__(self) -> bool:
        return self.name is not None


@public_fit
def select_two_view(x1: ArrayLike, x2: ArrayLike, **keywords: Unpack[Keywords]) -> Selection:
    """The most general of three models that the matches determine. A simpler one that explains as much wins.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> cs.select_two_view(x1, 2 * x1 + 7).name
    'homography'
    """
    options = Options(**keywords)
    if options.time_limit is not None:
        keywords["time_limit"] = options.time_limit = options.time_limit / 3
    search = search_for(Fundamental(), (x1, x2), options)
    full, flat = conclude(search, options.threshold), find(Homography(), x1, x2, **keywords)
    if full:
        keywords["threshold"] = full.threshold
    affine = find(AffineFundamental(), x1, x2, **keywords)
    fits = {"homography": flat, "affine_fundamental": affine, "fundamental": full}
    if flat and not (full and _has_depth(search, full, flat)):
        name, reason = "homography", "one homography explains the matches: a flat scene, or a camera that only turned"
    elif affine and (not full or not _has_perspective(search, full, affine)):
        name, reason = "affine_fundamental", "the scene has depth, but the cameras show no perspective"
    elif full:
        name, reason = "fundamental", "the scene has depth, seen in perspective"
    else:
        refusal = flat if flat.status is Status.DEGENERATE else full
        return Selection(None, refusal, fits, refusal.reason)
    return Selection(name, fits[name], fits, reason)


def _has_depth(search: Search, full: Fit[Array], flat: Fit[Array]) -> bool:
    misses = flat.residuals / np.sqrt(2)  # a transfer distance holds the noise of both images
    if np.median(misses[full.inliers]) > full.threshold:
        return True
    # A dominant plane, then. Misses near the homography's own threshold may be lens distortion.
    problem, reach = search.problem, SAME_SCALE * max(flat.threshold, full.threshold) / search.problem.dataset.unit
    squares, apart = _squares(search, full.residuals), _squares(search, misses)
    inlying, points = squares <= search.threshold**2, problem.fine[:4, : problem.count].reshape(2, 2, -1)
    on_plane = points[..., apart <= reach**2]
    apart[apart <= reach**2] = 0
    # A point has one true match. Where that is on the plane, another is a look-alike, such as the next window.
    for row in (inlying & (apart > 0)).nonzero()[0][:ROWS]:
        apart[row] *= not (np.square(on_plane - points[..., row, None]).sum(axis=1) <= reach**2).any()
    sigma = max(full.sigma / problem.dataset.unit, search.finest)
    return (
        float(np.mean(apart[inlying] > 0)) >= _STRAY_SHARE and odds_beyond(problem, squares, apart, sigma, 2) > DECISIVE
    )


def _has_perspective(search: Search, full: Fit[Array], affine: Fit[Array]) -> bool:
    """Each parameter more is worth about one nat on its own."""
    squares = _squares(search, full.residuals), _squares(search, affine.residuals)
    return (
        sum(paired_odds(search, *squares, search.threshold))
        > DECISIVE + Fundamental.freedom - AffineFundamental.freedom
    )


def _squares(search: Search, residuals: Array) -> Array:
    """Residuals of the input's rows, as the search has them."""
    return np.square(residuals[search.problem.input_rows] / search.problem.dataset.unit).astype(np.float32)
