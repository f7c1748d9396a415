"""The keywords that every fitting call takes."""

import math
import numbers
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from consensac.engine.method import Method
from consensac.errors import InputError

_REAL = float, int, numbers.Real  # the abstract class alone is slow to test
_WHOLE = int, numbers.Integral


class Keywords(TypedDict, total=False):
    """What `**keywords` stands for in every `find` function.

    threshold
        The largest inlier residual: a plain distance in the data's units. None (the default) estimates it.
    quality
        A number for each row, higher is better. Only the order counts.
    sampling_weights
        A sampling probability for each row. They need not sum to one.
    method
        A preset's name, or a `Method`.
    confidence, max_samples, time_limit
        Stop when a clean sample has been drawn with this probability (0.999), after so many samples
        (the model's own budget), or after so many seconds (no limit).
    seed
        An integer (0), a `numpy.random.Generator`, or None for fresh entropy.
    accept
        A predicate on models. Only a model for which it is true can be returned.
    """

    threshold: float | None
    quality: ArrayLike | None
    sampling_weights: ArrayLike | None
    method: str | Method
    confidence: float
    max_samples: int | None
    time_limit: float | None
    seed: int | np.random.Generator | None
    accept: Callable[[Any], bool] | None


@dataclass(slots=True)
class Options:
    """`Keywords` with their defaults, checked."""

    threshold: float | None = None
    quality: ArrayLike | None = None
    sampling_weights: ArrayLike | None = None
    method: str | Method = "default"
    confidence: float = 0.999
    max_samples: int | None = None
    time_limit: float | None = None
    seed: int | np.random.Generator | None = 0
    accept: Callable[[Any], bool] | None = None

    def __post_init__(self) -> None:
        threshold, samples, limit = self.threshold, self.max_samples, self.time_limit
        if threshold is not None and not (isinstance(threshold, _REAL) and 0 < threshold < math.inf):
            raise InputError(f"threshold must be a finite distance above zero, or None, not {threshold!r}")
        if not (isinstance(self.confidence, _REAL) and 0 < self.confidence <= 1):
            raise InputError(f"confidence must be above 0 and at most 1, not {self.confidence!r}")
        if samples is not None and not (isinstance(samples, _REAL) and 1 <= samples < 2**62 and samples % 1 == 0):
            raise InputError(f"max_samples must be a positive integer, or None, not {samples!r}")
        if limit is not None and not (isinstance(limit, _REAL) and limit > 0):
            raise InputError(f"time_limit must be a number of seconds above zero, or None, not {limit!r}")
        if self.quality is not None and self.sampling_weights is not None:
            raise InputError("give quality or sampling_weights, not both")
        if self.accept is not None and not callable(self.accept):
            raise InputError(f"accept must be a function of a model, not {self.accept!r}")

    @property
    def guide(self) -> str | None:
        """The keyword that guides the sampling, if any."""
        if self.quality is not None:
            return "quality"
        return None if self.sampling_weights is None else "sampling_weights"

    def key(self) -> int:
        """The seed as the key of a random stream. A generator advances."""
        if isinstance(self.seed, _WHOLE):
            return int(self.seed) % 2**62
        if isinstance(self.seed, np.random.Generator):
            return int(self.seed.integers(2**62))
        if self.seed is None:
            return secrets.randbits(62)
        raise InputError(f"seed must be an integer, a numpy.random.Generator or None, not {self.seed!r}")
