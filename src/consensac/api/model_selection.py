"""Which geometry two images support, after PLUNDER (Torr, Zisserman and Maybank 1998)."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from consensac.api.calls import conclude, search_for
from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, public_fit
from consensac.engine.arrays import as_numbers
from consensac.engine.odds import DECISIVE
from consensac.engine.peaks import SAME_SCALE
from consensac.engine.preference import paired_odds
from consensac.engine.problem import ROWS
from consensac.engine.state import Search
from consensac.engine.submodels import odds_beyond
from consensac.engine.verdict import Status
from consensac.errors import InputError
from consensac.models.camera_choice import camera_pair
from consensac.models.two_view.affine_fundamental import AffineFundamental
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.models.two_view.ray_homography import RayHomography
from consensac.models.two_view.relative_pose import Motion, RelativePose
from consensac.models.two_view.rotation import Rotation
from consensac.models.two_view.triangulation import triangulate
from consensac.numerics.memory import Array

_STRAY_SHARE = 0.03  # of the epipolar inliers: a plane that misses fewer is the whole scene
_AS_CLOSE = 1.25  # a rotation's median residual over a homography's: chance in a few dozen matches reaches this
_ORIGIN = np.eye(4)


@dataclass(frozen=True, eq=False)
class Selection:
    """`name` is "homography", "affine_fundamental", "fundamental", or None; `fit` is that entry of `fits`.

    With cameras it is "rotation", "homography" or "relative_pose". `motion` is then the likeliest motion, whose t is
    zero for a rotation, and `angle` is its inliers' median triangulation angle in degrees.
    With no name, the selection and its fit are false.
    """

    name: str | None
    fit: Fit[Any]
    fits: dict[str, Fit[Any]]
    reason: str
    motion: Motion | None = None
    angle: float = math.nan

    def __bool__(self) -> bool:
        return self.name is not None


@public_fit
def select_two_view(
    x1: ArrayLike,
    x2: ArrayLike,
    K1: Any = None,
    K2: Any = None,
    *,
    distortion: Any = None,
    **keywords: Unpack[Keywords],
) -> Selection:
    """The most general of three models that the matches determine. A simpler one that explains as much wins.

    Calibrated cameras, or bearing vectors, are as in `find_relative_pose`.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> cs.select_two_view(x1, 2 * x1 + 7).name
    'homography'
    """
    options = Options(**keywords)
    if options.initial is not None:
        raise InputError("select_two_view fits three kinds of model, so it takes no initial one")
    if options.time_limit is not None:
        keywords["time_limit"] = options.time_limit = options.time_limit / 3
    if not (K1 is None and K2 is None and distortion is None) or as_numbers(x1, "x1").shape[1:] == (3,):
        return _select_calibrated(x1, x2, (K1, K2, distortion), options, keywords)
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


def _select_calibrated(
    x1: Any, x2: Any, cameras: tuple[Any, Any, Any], options: Options, keywords: Keywords
) -> Selection:
    flat = find(RayHomography(*camera_pair(*cameras)), x1, x2, **keywords)
    search = search_for(RelativePose(*cameras), (x1, x2), options)
    full, turn = conclude(search, options.threshold), find(Rotation(*cameras), x1, x2, **keywords)
    fits = {"rotation": turn, "homography": flat, "relative_pose": full}
    if turn and not full and (not flat or _median(turn, flat) <= _AS_CLOSE * max(_median(flat, flat), _finest(search))):
        reason = "a rotation explains the matches: the camera did not move or only turned"
        return Selection("rotation", turn, fits, reason, Motion(turn.model, np.zeros(3)), 0.0)  # type: ignore[arg-type]
    if flat and not (full and _has_depth(search, full, flat)):
        name, reason = "homography", "one homography explains the matches, and no rotation does: a flat scene"
    elif full:
        name, reason = "relative_pose", "the scene has depth, and the camera moved"
    else:
        return Selection(None, full, fits, full.reason)
    if not full.inliers.any():
        return Selection(name, fits[name], fits, reason)
    angles = triangulate(x1, x2, _ORIGIN, full.candidate, cameras[0], cameras[1], distortion=cameras[2]).angles
    return Selection(name, fits[name], fits, reason, full.candidate, float(np.nanmedian(angles[full.inliers])))


def _median(fit: Fit[Any], flat: Fit[Array]) -> float:
    """Of a fit's residuals, over the homography's inliers."""
    return float(np.median(fit.residuals[flat.inliers]))


def _finest(search: Search) -> float:
    return search.finest * search.problem.dataset.unit


def _has_depth(search: Search, full: Fit[Any], flat: Fit[Array]) -> bool:
    misses = flat.residuals / np.sqrt(2)  # a transfer distance holds the noise of both images
    if np.median(misses[full.inliers]) > full.threshold:
        return True
    # A dominant plane, then. Misses near the homography's own threshold may be lens distortion.
    problem, reach = search.problem, SAME_SCALE * max(flat.threshold, full.threshold) / search.problem.dataset.unit
    squares, apart = _squares(search, full.residuals), _squares(search, misses)
    inlying, sides = squares <= search.threshold**2, problem.dataset.layout[:, :2]
    points = np.stack([problem.fine[start:stop, : problem.count] for start, stop in sides])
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
