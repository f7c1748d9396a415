"""Pixels for which a depth camera has no depth."""

import numpy as np


def blank_pixels(points: np.ndarray) -> np.ndarray:
    """The rows at (0, 0, 0), as many cameras write them. A single one may be a true point."""
    maybe = np.flatnonzero(points[:, 2] == 0)
    rows = maybe[~points[maybe].any(axis=1)]
    return rows if len(rows) > 1 else rows[:0]
