"""The result of `find_multiple`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.api.fit import Fit
from consensac.numerics.memory import Array


@dataclass(frozen=True, eq=False, repr=False)
class Instances:
    """What `find_multiple` found. It is true where there is at least one instance.

    fits
        A `Fit` for each instance, the one with the most rows first. All are ok, except that a flat object
        that moves is "degenerate": its rows are labelled, but do not determine its fundamental matrix.
    labels
        For each row, 0 for an outlier and k for a row of `fits[k - 1]`. A row can be an inlier of several
        fits, as where two planes meet; its label is the one that suits it best.
    reason
        Why there are no more instances.
    missing
        How many rows are not finite, such as pixels with no depth. Their label is 0, but they are no `outliers`.
    """

    fits: list[Fit[Any]]
    labels: Array
    reason: str
    missing: int = 0

    @property
    def outliers(self) -> int:
        """How many finite rows are in no instance."""
        return int(np.count_nonzero(self.labels == 0)) - self.missing

    def __bool__(self) -> bool:
        return bool(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        if not self.fits:
            return f"Instances(none: {self.reason})"
        sizes = np.bincount(self.labels, minlength=len(self.fits) + 1)[1:].tolist()
        return f"Instances({len(sizes)} with {sizes} rows, {self.outliers} outliers)"
