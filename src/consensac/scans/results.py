"""What `find_shapes` returns."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from consensac.api.fit import Fit
from consensac.engine.callbacks import callbacks_for
from consensac.engine.covariance import Uncertainty
from consensac.engine.dataset import Frame
from consensac.engine.kinds import kind_of
from consensac.engine.model import Model
from consensac.engine.verdict import Status
from consensac.numerics.memory import Array, padded
from consensac.scans.extents import Cap, Ends, Outline, extent_of
from consensac.scans.kinds import MODELS, NAMES, constants_of
from consensac.scans.members import evenly
from consensac.scans.refitting import FITTED_POINTS


class ShapeFit(Fit[Any]):
    """One shape of a scan. It is a `Fit` whose status is always "ok", and whose `model` is as in the single fits.

    kind
        "plane", "cylinder", "sphere" or "cone".
    rows
        The indices of its points.
    extent
        For a plane, the `corners`, `area` and `centroid` of its outline. For a cylinder or a cone, `start` and `end`
        on the axis, `length`, `start_radius` and `end_radius`.
        For a sphere, the `direction` and `half_angle` of the cap that was seen.
    sigma, threshold
        The root mean square of its points' distances from it, and the largest.
    inliers, residuals
        The mask of its points, and every row's distance from the endless shape. These are computed each time
        that they are read, so that a scan of many shapes takes no more memory than one of few.
    """

    kind: str
    rows: Array
    _shape: Array
    _points: Array

    def __init__(self, shape: Array, rows: Array, points: Array) -> None:
        facts = {"status": Status.OK, "reason": "", "kind": NAMES[shape["kind"]], "sigma": float(shape["sigma"])}
        vars(self).update(facts, rows=rows, _shape=shape, _points=points)  # a `Fit` is frozen

    @cached_property
    def candidate(self) -> Any:  # type: ignore[override]
        return self._model.export(self._parameters, self._frame)

    @cached_property
    def extent(self) -> Outline | Ends | Cap:
        return extent_of(self.kind, self.candidate, self._points[self.rows].astype(np.float64))

    @property
    def inliers(self) -> Array:  # type: ignore[override]
        mask = np.zeros(len(self._points), bool)
        mask[self.rows] = True
        return mask

    @property
    def residuals(self) -> Array:  # type: ignore[override]
        return self._distances(self._points)

    @cached_property
    def threshold(self) -> float:  # type: ignore[override]
        return float(self._distances(self._points[self.rows]).max())

    @cached_property
    def covariance(self) -> Array:
        """As for the single fit of this kind."""
        model, points = self._model, self._points[evenly(self.rows, FITTED_POINTS)]
        points = np.unique(points, axis=0)  # a repeated point is no new measurement
        dataset = model.load(*[points] * len(model.sides))  # normals play no part in it
        dataset.frame, limit = self._frame, 2 * self.threshold / self._shape["scale"] + np.finfo(float).eps
        dataset.kind = kind_of(model)
        return Uncertainty(dataset, self._table(points), self._parameters, limit).covariance()

    @property
    def _model(self) -> Model:
        return MODELS[NAMES.index(self.kind)]

    @property
    def _parameters(self) -> Array:
        return self._shape["parameters"][: self._model.formulas.size].copy()

    @property
    def _frame(self) -> Frame:
        return Frame(self._shape["origin"], np.full(3, self._shape["scale"]))

    def _table(self, points: Array) -> Array:
        table = np.full((self._model.formulas.columns, padded(len(points))), np.nan)
        with np.errstate(over="ignore"):  # a wild row is infinitely far off
            table[:3, : len(points)] = (points - self._shape["origin"]).T / self._shape["scale"]
        return table

    def _distances(self, points: Array) -> Array:
        measure = callbacks_for(self._model.formulas).measure_fine
        parameters, constants, squares = (
            self._parameters,
            constants_of(NAMES.index(self.kind)),
            np.empty(padded(len(points))),
        )
        for start in range(0, len(points), FITTED_POINTS):
            table = self._table(points[start : start + FITTED_POINTS])
            measure(parameters, constants, table, 0, table.shape[1], 1.0, squares[start:])
        return np.sqrt(squares[: len(points)]) * self._shape["scale"]

    def __repr__(self) -> str:
        return f"ShapeFit({self.kind}, {len(self.rows)} points, sigma={self.sigma:.3g})"


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """What `find_shapes` found. It is true where there is at least one shape.

    fits
        A `ShapeFit` for each shape, the one with the most points first.
    labels
        For each row, k for a point of `fits[k - 1]`, and 0 for any other.
    missing
        How many rows are no measurement: those that are not finite and, if there are several, those at (0, 0, 0),
        as depth cameras write them. Their label is 0, but they are not among the `outliers`.
    reason
        Why the search ended.
    complete
        False if the time limit cut it short.
    """

    fits: list[ShapeFit]
    labels: Array
    missing: int
    reason: str
    complete: bool = True

    @property
    def outliers(self) -> int:
        """How many measured points are in no shape."""
        return len(self.labels) - self.missing - sum(len(fit.rows) for fit in self.fits)

    @property
    def census(self) -> str:
        """How many there are of each kind, in words."""
        counts = Counter(fit.kind for fit in self.fits).most_common()
        return ", ".join(f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts) or "no shapes"

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        return f"Shapes({self.census}, {self.outliers} outliers)" if self else f"Shapes(none: {self.reason})"
