"""How many samples it takes to draw a clean one (Lebeda 2013, section 2.1)."""

import math

from consensac.errors import InputError
from consensac.numerics.routines import routine
from consensac.public import public


@routine
def clean_sample_probability(inliers: int, rows: int, sample_size: int) -> float:
    """Equation 2.1: rows are drawn without replacement."""
    probability = 1.0
    for member in range(sample_size):
        probability *= max(inliers - member, 0) / (rows - member)
    return probability


@routine
def samples_for(success: float, confidence: float) -> float:
    """Equation 2.4, not rounded. Infinite if no number of samples will do."""
    if success >= 1:
        return 1.0
    if success <= 0 or confidence >= 1:
        return math.inf
    return math.log1p(-confidence) / math.log1p(-success)


@public
def required_samples(inlier_ratio: float, sample_size: int, confidence: float = 0.99) -> int:
    """The samples needed to draw one without outliers, with this confidence, from very many rows.

    >>> required_samples(0.5, 8, 0.99)
    1177
    """
    if not 0 < inlier_ratio <= 1:
        raise InputError(f"inlier_ratio must be above 0 and at most 1, not {inlier_ratio}")
    if not (sample_size >= 1 and float(sample_size).is_integer()):
        raise InputError(f"sample_size must be a positive integer, not {sample_size}")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be between 0 and 1, not {confidence}")
    samples = samples_for(inlier_ratio**sample_size, confidence)
    if samples == math.inf:
        raise InputError(f"inlier_ratio {inlier_ratio} is too small for a sample of {sample_size}")
    return math.ceil(samples)
