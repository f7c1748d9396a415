"""The result of a fit."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from consensac.engine.verdict import Status
from consensac.numerics.memory import Array

M = TypeVar("M")


class _Uncertainty(Protocol):
    def covariance(self) -> Array: ...


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Fit(Generic[M]):
    """What a `find` function found. It is true only where `status` is "ok".

    status, reason
        "ok", "no_model", "degenerate" or, in a batch, "invalid"; and why, in words.
    candidate
        The best model found, whatever the verdict, or None. `model` is None unless the status is ok.
    residuals, threshold
        The candidate's, in the data's units and order. A residual is infinite for a row that is not
        finite, and for a point behind a camera. The threshold is NaN if none was given or estimated.
    inliers
        The mask `residuals <= threshold`, but all false for "no_model".
    samples, local_optimizations, confidence
        The work done, and the probability that it included a sample of inliers alone.
    sigma
        The inliers' noise along one axis of the residual, in the data's units. NaN for "no_model".
    alternatives
        Other, clearly different models that explain the inliers about as well. The status is then "degenerate".
    """

    status: Status
    reason: str
    candidate: M | None
    residuals: Array
    threshold: float
    inliers: Array
    samples: int = 0
    local_optimizations: int = 0
    confidence: float = 0.0
    sigma: float = math.nan
    alternatives: tuple[M, ...] = ()
    _uncertainty: _Uncertainty | None = field(default=None)

    def __init__(
        self, status: Status, reason: str, candidate: M | None, residuals: Array, threshold: float, inliers: Array,
        samples: int = 0, local_optimizations: int = 0, confidence: float = 0.0, sigma: float = math.nan,
        alternatives: tuple[M, ...] = (), _uncertainty: _Uncertainty | None = None,
    ) -> None:  # fmt: skip
        fields = locals()  # a frozen dataclass would set them one by one, which costs a tenth of the smallest fit
        del fields["self"]
        object.__setattr__(self, "__dict__", dict(fields))

    @classmethod
    def failure(cls, status: Status, reason: str, rows: int = 0, threshold: float | None = None) -> "Fit[M]":
        """A fit with no candidate."""
        return cls(status, reason, None, np.full(rows, np.inf), threshold or np.nan, np.zeros(rows, bool))

    @property
    def model(self) -> M | None:
        return self.candidate if self else None

    @cached_property
    def covariance(self) -> Array | None:
        """Of the model's parameters; each model's documentation says which those are. None without a model."""
        return self._uncertainty.covariance() if self._uncertainty else None

    def __bool__(self) -> bool:
        return self.status is Status.OK

    def __repr__(self) -> str:
        if not self:
            return f"Fit({self.status}: {self.reason})"
        counts = f"{np.count_nonzero(self.inliers)} of {len(self.inliers)} inliers"
        return f"Fit(ok, {counts}, threshold={self.threshold:.3g}, samples={self.samples})"
