"""The keywords that every fitting call takes."""

import math
import numbers
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import Parameter, Signature, cleandoc, signature
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from consensac.errors import InputError
from consensac.methods.method import Method
from consensac.public import P, R, public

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
    sigma
        Each row's noise, up to a common factor. Residuals and the threshold are then in these units.
    initial
        A model to try first, as a fit returns it. A good one ends the search early.
    method
        A preset's name, such as "default" or "magsac++", or a `Method`.
    confidence
        Stop when a sample of inliers alone has been drawn with this probability (0.999).
    max_samples
        Stop after so many samples. None (the default) is the model's own budget.
    time_limit
        Stop after so many seconds. None (the default) sets no limit.
    seed
        An integer (0), a `numpy.random.Generator`, or None for fresh entropy.
    accept
        A predicate on models. Only a model for which it is true can be returned.
    """

    threshold: float | None
    quality: ArrayLike | None
    sampling_weights: ArrayLike | None
    sigma: ArrayLike | None
    initial: Any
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
    sigma: ArrayLike | None = None
    initial: Any = None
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

    def deadline(self) -> float:
        """For `time.perf_counter`, of a call that starts now."""
        return math.inf if self.time_limit is None else time.perf_counter() + self.time_limit

    def key(self) -> int:
        """The seed as the key of a random stream. A generator advances."""
        if isinstance(self.seed, _WHOLE):
            return int(self.seed) % 2**62
        if isinstance(self.seed, np.random.Generator):
            return int(self.seed.integers(2**62))
        if self.seed is None:
            return secrets.randbits(62)
        raise InputError(f"seed must be an integer, a numpy.random.Generator or None, not {self.seed!r}")


_PARAMETERS = [Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default) for field in fields(Options)]
_DESCRIPTIONS = cleandoc(Keywords.__doc__ or "").partition("\n\n")[2]


def spelt_out(function: Callable[..., Any]) -> Signature:
    """The function's signature, with each of the `Keywords` in place of `**keywords: Unpack[Keywords]`."""
    parameters: dict[str, Parameter] = {}
    for parameter in signature(function).parameters.values():
        for each in _PARAMETERS if parameter.annotation in (Unpack[Keywords], "Unpack[Keywords]") else [parameter]:
            parameters.setdefault(each.name, each)
    return Signature(list(parameters.values()))


def public_fit(function: Callable[P, R]) -> Callable[P, R]:
    """`public`, for a function that takes the `Keywords`: its `help()` lists and describes them."""
    function.__signature__ = spelt_out(function)  # type: ignore[attr-defined]
    function.__doc__ = f"{cleandoc(function.__doc__ or '')}\n\nThe keywords of every fit:\n\n{_DESCRIPTIONS}"
    return public(function)
