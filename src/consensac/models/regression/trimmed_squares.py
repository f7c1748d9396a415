"""Regressions that sampling misses: of tables so wide that no sample is clean, and of rows far from the others."""

import numpy as np

from consensac.numerics.memory import Array

_STEPS = 30


class Design:
    """Normalized `[column, row]` data as a design matrix of this size, with the intercept last, and a response.

    One more column, if there is one, weighs the rows.
    """

    def __init__(self, columns: Array, size: int) -> None:
        self.design, self.y = columns[:size].T.copy(), columns[size - 1]
        self.design[:, -1] = 1
        if len(columns) > size:
            self.design, self.y = self.design * columns[size, :, None], self.y * columns[size]
        self.rows, self.size = self.design.shape

    def errors(self, parameters: Array) -> Array:
        return self.y - self.design @ parameters

    def fit(self, rows: Array) -> Array:
        return _inverse_gram(self.design[rows]) @ (self.y[rows] @ self.design[rows])

    def leverages(self, rows: Array | slice = slice(None)) -> Array:
        """For every row, the variance of its prediction from these rows, over that of the noise."""
        return np.einsum("ij,ij->i", self.design @ _inverse_gram(self.design[rows]), self.design)


def _inverse_gram(design: Array) -> Array:
    """By eigenvalues, which stay regular, and take far less of a small thread's stack than a threaded LU."""
    values, vectors = np.linalg.eigh(design.T @ design)
    return vectors / (values + 1e-13 * values.sum()) @ vectors.T


def with_predicted_rows(table: Design, parameters: Array, threshold: float) -> list[Array]:
    """A sound row far from the inliers may miss their fit by more than the threshold. Refit with any such."""
    errors = abs(table.errors(parameters))
    inlying = errors <= threshold
    if inlying.sum() <= table.size:
        return []
    predicted = inlying | (errors <= threshold * np.sqrt(table.leverages(inlying) / 2))
    return [table.fit(predicted)] if (predicted & ~inlying).any() else []


def trimmed_fits(table: Design) -> list[Array]:
    """Least trimmed squares (Rousseeuw and Van Driessen 2006), started from all rows and from the central ones."""
    half, offsets = (table.rows + table.size + 1) // 2, table.design - np.median(table.design, axis=0)
    fits = []
    for rows in np.arange(table.rows), np.einsum("ij,ij->i", offsets, offsets).argpartition(half - 1)[:half]:
        cost = np.inf
        for _ in range(_STEPS):
            squares = table.errors(parameters := table.fit(rows)) ** 2
            rows, before = squares.argpartition(half - 1)[:half], cost
            if not (cost := squares[rows].sum()) < 0.98 * before:
                break
        fits.append(parameters)
    return fits
