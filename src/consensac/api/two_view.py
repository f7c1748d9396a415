"""Geometry between two uncalibrated images."""

from typing import Unpack

from numpy.typing import ArrayLike

from consensac.api.find import fit_model
from consensac.api.fit import Fit
from consensac.api.options import Keywords, public_fit
from consensac.models.two_view.fundamental import Fundamental
from consensac.models.two_view.homography import Homography
from consensac.numerics.memory import Array


@public_fit
def find_homography(x1: ArrayLike, x2: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[Array]:
    """The 3x3 matrix with `x2 ~ H x1`, from `(N, 2)` matches. `H[2, 2]` is 1, unless it is near zero.

    The residual is the transfer distance in image 2. The covariance is of the nine entries, by rows.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> fit = cs.find_homography(x1, 2 * x1 + 7)
    >>> fit.model[0].round(6) + 0
    array([2., 0., 7.])
    """
    return fit_model(Homography(), (x1, x2), keywords)


@public_fit
def find_fundamental(x1: ArrayLike, x2: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[Array]:
    """The 3x3 matrix with `x2' F x1 = 0`, from `(N, 2)` matches: rank 2, unit norm, largest entry positive.

    The residual is the Sampson distance. The covariance is of the nine entries, by rows, and has rank 7.
    A flat scene, or a camera that only turns, does not determine F and gives "degenerate".
    """
    return fit_model(Fundamental(), (x1, x2), keywords)
