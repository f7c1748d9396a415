"""The chi distribution: the length of a residual under Gaussian noise."""

import math

from consensac.errors import InputError
from consensac.public import public


def chi_cdf(radius: float, dof: int) -> float:
    """The probability that `dof` standard normal numbers make a vector no longer than this."""
    half = radius * radius / 2
    odd = dof % 2
    probability = math.erf(math.sqrt(half)) if odd else 1.0
    for twice in range(odd, dof, 2):
        probability -= math.exp(twice / 2 * math.log(half or 1e-300) - half - math.lgamma(twice / 2 + 1))
    return probability


@public
def threshold_from_sigma(sigma: float, dof: int, coverage: float = 0.95) -> float:
    """The threshold that keeps this share of inliers under Gaussian noise (Lebeda 2013, equation 6.1).

    `dof` is the residual's dimension: 1 for epipolar geometry, 2 for a homography.
    `sigma` is the noise's standard deviation in each coordinate, and `coverage` is the share.

    >>> round(threshold_from_sigma(1.0, 2), 3)
    2.448
    """
    if not 0 < sigma < math.inf:
        raise InputError(f"sigma must be finite and above zero, not {sigma}")
    if not (dof >= 1 and float(dof).is_integer()):
        raise InputError(f"dof must be a positive integer, not {dof}")
    if not 0 < coverage < 1:
        raise InputError(f"coverage must be between 0 and 1, not {coverage}")
    low, high = 0.0, math.sqrt(dof) + 10
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if chi_cdf(middle, int(dof)) < coverage else (low, middle)
    return sigma * high
