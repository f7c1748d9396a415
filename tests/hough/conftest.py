import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def on_line(rng):
    """Noisy points on a stretch of `distance = x cos(angle) + y sin(angle)`, around the point nearest (50, 50)."""

    def on_line(distance, angle, count=60, noise=0.2):
        normal, along = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        positions = along.sum() * 50 + rng.uniform(-45, 45, count)
        return np.outer(distance + rng.normal(0, noise, count), normal) + np.outer(positions, along)

    return on_line


@pytest.fixture
def on_circle(rng):
    def on_circle(center, radius, count=80, noise=0.2, turn=1.0):
        angles = rng.uniform(0, 2 * np.pi * turn, count)
        return center + (radius + rng.normal(0, noise, (count, 1))) * np.c_[np.cos(angles), np.sin(angles)]

    return on_circle
