"""Random scenes with known cameras."""

import numpy as np
from scipy.spatial.transform import Rotation

K = np.array([[800.0, 0, 500], [0, 800, 400], [0, 0, 1]])
ODD_K = np.array([[1500.0, 12, 520], [0, 1250, 380], [0, 0, 1]])


def rotation(rng, size=0.15):
    return Rotation.from_rotvec(size * rng.normal(size=3)).as_matrix()


def direction(rng):
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def points(rng, count=200, view=0.5, normal=None):
    """In front of a camera at the origin: 4 to 8 deep, or on a plane 6 deep."""
    rays = np.column_stack([rng.uniform(-view, view, (count, 2)), np.ones(count)])
    depths = rng.uniform(4, 8, count) if normal is None else 6 * normal[2] / (rays @ normal)
    return rays * depths[:, None]


def project(X, K=K):
    return (X @ K.T)[:, :2] / X[:, 2:]


def spoil(rng, x, noise=0.5, outliers=0.3):
    """Add noise, and scatter the first rows over the others' extent."""
    x = x + rng.normal(0, noise, x.shape)
    wrong = int(outliers * len(x))
    x[:wrong] = rng.uniform(x.min(0), x.max(0), x[:wrong].shape)
    return x


def views(rng, X, R, t, K1=K, K2=K, noise=0.5, outliers=0.3):
    return spoil(rng, project(X, K1), noise, 0), spoil(rng, project(X @ R.T + t, K2), noise, outliers)


def degrees_apart(a, b):
    """Between two rotations, or two unit vectors."""
    if a.ndim == 2:
        return np.degrees(Rotation.from_matrix(a @ b.T).magnitude())
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))
