"""Features that float32 can work with, in place of constant, collinear or nearly collinear ones."""

import numpy as np

from consensac.numerics.memory import Array

_WELL_POSED = 1e-3  # the least eigenvalue of the covariance that needs no change of basis, over the largest
_DEPENDENT = 1e-13  # and the least that is more than rounding


def independent_basis(features: Array) -> Array | None:
    """Rows that turn normalized `[column, row]` features into uncorrelated ones. None if they will do as they are."""
    columns, rows = features.shape
    values = np.linalg.eigvalsh(_covariance(features[:, :: rows // (256 + 8 * columns) + 1]))
    if values[0] > _WELL_POSED * values[-1] and values[-1] > _WELL_POSED:
        return None
    covariance = _covariance(features)
    deviations = np.sqrt(covariance.diagonal())
    deviations[deviations == 0] = np.inf
    values, vectors = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    kept = values > _DEPENDENT * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T / deviations


def _covariance(features: Array) -> Array:
    """Of the finite rows, with far ones drawn in so that they cannot drown the others."""
    features = features[:, np.isfinite(features[0])]
    if not features.shape[1]:
        return np.zeros((len(features), len(features)))
    reach = abs(features).max(axis=0)
    features -= features[:, [reach.argmin()]]  # a constant column is now exactly zero
    weights = 10 / np.maximum(reach, 10)
    features -= (features @ weights**2 / (weights @ weights))[:, None]
    features *= weights
    return features @ features.T / len(weights)
