"""Features that float32 can work with, in place of constant, sparse, collinear or nearly collinear ones."""

import numpy as np

from consensac.engine.dataset import Dataset
from consensac.numerics.memory import Array

_WELL_POSED = 1e-5  # the least eigenvalue of the covariance that needs no change of basis, over the largest
_DEPENDENT = 1e-13  # and the least that is more than rounding
_ROUNDING = 1e-14  # relative: values closer than this are one value
_FAR = 10.0  # typical deviations, at which a row stops gaining weight


def is_well_posed(dataset: Dataset) -> bool:
    """Whether centring and scaling each feature was enough, as far as a few rows tell."""
    probe = dataset.table[:-1, : dataset.count : dataset.count // (256 + 8 * len(dataset.table)) + 1]
    probe = probe[:, np.isfinite(probe[0])]
    if probe.shape[1] <= len(probe):
        return True  # too few rows to fit
    centre, scale = dataset.frame.centre[:-1], dataset.frame.scale[:-1]
    if ((scale == 1) | (scale < 1e3 * _ROUNDING * abs(centre))).any():
        return False  # the rows that set a column's scale all had one value
    values = np.linalg.eigvalsh(_covariance(probe.T))
    return bool(values[0] > _WELL_POSED * values[-1])


def independent_basis(X: Array) -> tuple[Array, Array]:
    """An origin and a matrix for which `(X - origin) @ matrix` has uncorrelated columns, none of them constant."""
    origin = np.partition(X, len(X) // 2, axis=0)[len(X) // 2].astype(np.float64)
    offsets = X - origin
    offsets[abs(offsets) <= _ROUNDING * abs(origin)] = 0
    scale = np.array([np.median(abs(column[column != 0])) if column.any() else np.inf for column in offsets.T])
    offsets /= scale
    covariance = _covariance(offsets)
    deviations = np.sqrt(covariance.diagonal())
    deviations[deviations == 0] = np.inf
    values, vectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    kept = values > _DEPENDENT * values[-1]
    return origin, vectors[:, kept] / np.sqrt(values[kept]) / (scale * deviations)[:, None]


def _covariance(rows: Array) -> Array:
    """With far rows drawn in, so that they cannot drown the others."""
    weights = _FAR / np.maximum(abs(rows).max(axis=1), _FAR)
    offsets = rows - weights**2 @ rows / (weights @ weights)
    offsets *= weights[:, None]
    return offsets.T @ offsets / len(rows)
