"""Which geometry two images support, after PLUNDER (Torr, Zisserman and Maybank 1998)."""

import math
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from consensac.engine.options import Keywords, Options, public_fit
from consensac.engine.search import Search
from consensac.engine.verdict import Status
from consensac.fit import Fit
from consensac.fitting import find, report, search_for
from consensac.models.affine_fundamental import AffineFundamental
from consensac.models.fundamental import Fundamental
from consensac.models.homography import Homography
from consensac.models.parallax import parallax_is_significant
from consensac.numerics.memory import Array

_CLEAR_PARALLAX = 6.0  # epipolar thresholds
_OFF_PLANE_SHARE = 0.2  # of the epipolar inliers: a homography that misses more is just one plane of the scene
_STRAY_SHARE = 0.02  # and one that misses fewer is the scene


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
    full, flat = report(search, options.threshold), find(Homography(), x1, x2, **keywords)
    if full:
        keywords["threshold"] = full.threshold
    affine = find(AffineFundamental(), x1, x2, **keywords)
    fits = {"homography": flat, "affine_fundamental": affine, "fundamental": full}
    if flat and not (full and _has_depth(search, full, flat)):
        name, reason = "homography", "one homography explains the matches: a flat scene, or a camera that only turned"
    elif affine and (not full or _explains_as_much(affine, full)):
        name, reason = "affine_fundamental", "the scene has depth, but the cameras show no perspective"
    elif full:
        name, reason = "fundamental", "the scene has depth, seen in perspective"
    else:
        refusal = flat if flat.status is Status.DEGENERATE else full
        return Selection(None, refusal, fits, refusal.reason)
    return Selection(name, fits[name], fits, reason)


def _has_depth(search: Search, full: Fit[Array], flat: Fit[Array]) -> bool:
    misses = flat.residuals[full.inliers]
    if (
        np.mean(misses > _CLEAR_PARALLAX * full.threshold) > _OFF_PLANE_SHARE
        or np.median(misses) > 1.5 * full.threshold
    ):
        return True
    # A dominant plane, then. Misses near the homography's own threshold may be lens distortion.
    near = flat.residuals <= max(2 * flat.threshold, 4 * full.threshold)
    if np.mean(~near[full.inliers]) < _STRAY_SHARE:
        return False
    problem = search.problem
    transfers = np.where(near & (flat.residuals > 2 * full.threshold), np.inf, flat.residuals / problem.dataset.unit)
    return parallax_is_significant(search, np.square(transfers[problem.input_rows]).astype(np.float32))


def _explains_as_much(affine: Fit[Array], full: Fit[Array]) -> bool:
    """Whether three more parameters save less than the Bayesian information criterion asks of them."""
    inlying = full.residuals[full.inliers]
    variance = max(float(inlying @ inlying) / max(len(inlying) - 7, 1), (1e-3 * full.threshold) ** 2)
    cap = min(full.threshold**2, 9 * variance)
    saved = (np.minimum(affine.residuals**2, cap) - np.minimum(full.residuals**2, cap)).sum() / variance
    # Free parameters can also catch an outlier each.
    return bool(saved < 3 * math.log(len(inlying)) + 3 * cap / variance)
