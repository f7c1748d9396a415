import numpy as np
from camera_scenes import K as K
from camera_scenes import project

R = np.array([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])
T = np.array([-1.6, 0.3, 0.2])


def spoiled(points, rng, noise, outliers):
    """With noise, and the last rows replaced by outliers."""
    points = points + rng.normal(0, noise, points.shape)
    points[len(points) - outliers :] = rng.uniform(points.min(0), points.max(0), (outliers, points.shape[1]))
    return points


def two_views(seed=0, count=120, outliers=30, noise=0.3, flat=False):
    rng = np.random.default_rng(seed)
    X = rng.uniform([-2, -2, 5], [2, 2, 5 if flat else 9], (count, 3))
    return X, project(X), spoiled(project(X @ R.T + T), rng, noise, outliers)
