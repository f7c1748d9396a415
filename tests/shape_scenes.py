"""Generated shapes and tables, for the tests and the benchmark."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def segment(rng, start, stop, count, noise=0.3):
    return start + rng.random((count, 1)) * np.subtract(stop, start) + rng.normal(0, noise, (count, len(start)))


def ring(rng, center, semi_axes, count, noise=0.3, angle=0.0):
    """A circle, an ellipse or, with three semi-axes, a sphere."""
    directions = rng.normal(size=(count, len(center)))
    points = semi_axes * (directions / np.linalg.norm(directions, axis=1, keepdims=True))
    points[:, :2] = points[:, :2] @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return center + points + rng.normal(0, noise, points.shape)


def patch(rng, corner, one_side, other_side, count, noise=0.3):
    return corner + rng.random((count, 2)) @ [one_side, other_side] + rng.normal(0, noise, (count, 3))


def pipe(rng, point, direction, radius, count, noise=0.3):
    """Points and their normals. The direction's length is half the pipe's."""
    turns = rng.uniform(0, 2 * np.pi, count)
    normals = np.column_stack([np.cos(turns), np.sin(turns)]) @ np.linalg.svd([direction])[2][1:]
    points = point + rng.uniform(-1, 1, (count, 1)) * direction + radius * normals
    return points + rng.normal(0, noise, points.shape), normals


def cluttered(rng, structures, outliers):
    """The structures after uniform clutter, and the true labels."""
    clutter = rng.uniform(0, 100, (outliers, structures[0].shape[1]))
    sizes = [outliers, *map(len, structures)]
    return np.vstack([clutter, *structures]), np.repeat(np.arange(len(sizes)), sizes)


def staircase(rng):
    """A line across the steps holds more points than any step."""
    return cluttered(rng, [segment(rng, (25 * i, 8 * i), (25 * i + 25, 8 * i), 60, 0.5) for i in range(4)], 100)


def table(rng, rows, features, outlying, noise=0.1, X=None):
    """X, y, the true values of y, and which rows are sound."""
    X = rng.normal(size=(rows, features)) if X is None else X
    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    truth = (X - X.mean(axis=0)) @ (rng.normal(size=X.shape[1]) / spread) + 3
    sound = rng.random(rows) >= outlying
    return X, truth + np.where(sound, rng.normal(0, noise, rows), rng.uniform(-20, 20, rows)), truth, sound


def misclassification(found, true):
    """The share of rows with a wrong label, once instances are paired at best. Outliers pair with outliers."""
    counts = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(counts, (found, true), 1)
    return 1 - (counts[0, 0] + counts[1:, 1:][linear_sum_assignment(-counts[1:, 1:])].sum()) / len(true)
