"""What the runs of one method on one pair gave."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# What is measured in each run: its name in code and in CSV, and its label in a report.
QUANTITIES = {
    "inliers": "inliers",
    "inlier_percent": "inliers, %",
    "samples": "samples",
    "time_ms": "time, ms",
    "error": "held-out error",
    "local_optimizations": "LO count",
    "threshold": "threshold",
    "ok_percent": "verdict ok, %",
}
STABILITY_BINS = 10


class Summary(NamedTuple):
    """A quantity over the runs in which it is finite. `runs` counts those; without any, the rest is NaN."""

    mean: float
    deviation: float
    minimum: float
    maximum: float
    runs: int

    @classmethod
    def of(cls, values: np.ndarray) -> "Summary":
        finite = values[np.isfinite(values)]
        if not len(finite):
            return cls(math.nan, math.nan, math.nan, math.nan, 0)
        least, most = float(finite.min()), float(finite.max())
        if least == most:  # where a sum would add rounding noise
            return cls(least, 0.0, least, most, len(finite))
        return cls(float(finite.mean()), float(finite.std(ddof=1)), least, most, len(finite))


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's runs on one pair. In a sweep, the setting named `swept` had this `value`.

    per_run
        For each quantity, an array with the value of run i, which had seed i, at index i.
    rows, inlier_probability
        The pair's rows that passed the ratio cut, and for each the share of runs in which it was an inlier.
    residuals, threshold
        Those of a typical run: the one with the median number of inliers.

    The quantities are these:

    inliers, inlier_percent
        The rows with a residual within the threshold, repeated ones included.
    samples, local_optimizations, time_ms
        The work done, and the elapsed time of the whole fit with its verdict.
    error
        The root mean square of the model's own residual on the held-out rows. A run has none if it found no candidate,
        or if its candidate cannot explain a held-out row at all, as with a point behind the camera.
    threshold, ok_percent
        Reports show the first where it was estimated, and the second where some run's status was not ok.
    """

    pair: str
    method: str
    per_run: dict[str, np.ndarray] = field(repr=False)
    rows: np.ndarray = field(repr=False)
    inlier_probability: np.ndarray = field(repr=False)
    residuals: np.ndarray = field(repr=False)
    threshold: float
    swept: str | None = None
    value: float | None = None

    def summary(self, quantity: str) -> Summary:
        """The mean, deviation, minimum and maximum of one of the keys of `per_run`."""
        return Summary.of(self.per_run[quantity])

    @property
    def stability_profile(self) -> np.ndarray:
        """The inlier probabilities in falling order (the thesis's figure B.1). A stable method gives one step."""
        return np.sort(self.inlier_probability)[::-1]

    @property
    def stability_histogram(self) -> np.ndarray:
        """The rows in each tenth of inlier probability (figure B.2). A stable method fills only the ends."""
        edges = np.arange(STABILITY_BINS + 1) / STABILITY_BINS  # `linspace` would put 0.3 in the bin below
        return np.histogram(self.inlier_probability, edges)[0]
