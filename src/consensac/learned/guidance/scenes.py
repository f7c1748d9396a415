"""Generated image pairs with the faults of real nearest-neighbour matches.

Keypoints come in clumps, some twice; a few keypoints attract many wrong matches; and repeated structure
gives groups of wrong matches that agree with each other.
"""

import numpy as np

from consensac.learned.guidance.pairs import Pair, log_uniform
from consensac.public import public

WIDTH = 1000.0
DISTANCE = 1.0  # from the first camera to the middle of the scene


@public
def generate_pair(rng: np.random.Generator, matches: int = 2000, inlier_share: float | None = None) -> Pair:
    """A random scene seen by two cameras, and unfiltered matches with a ratio, in random order.

    About `inlier_share` of them are right, or fewer where the views barely overlap. By default the share
    is itself random, from 1.5% to 60%.
    """
    share = log_uniform(rng, 0.015, 0.6) if inlier_share is None else inlier_share
    size = np.array([WIDTH, WIDTH * rng.uniform(0.3, 1.3)])
    focal = WIDTH * log_uniform(rng, 0.5, 3.0)
    K1, K2 = (
        np.array([[f, 0, size[0] / 2], [0, f, size[1] / 2], [0, 0, 1]])
        for f in (focal, focal * np.exp(rng.normal(0, rng.choice([0.0, 0.4]))))
    )
    R, t = _motion(rng)
    x1 = _keypoints(rng, matches, size)
    rays = np.column_stack([x1, np.ones(matches)]) @ np.linalg.inv(K1).T
    seen = (_depths(rng, rays)[:, None] * rays @ R.T + t) @ K2.T
    projected = seen[:, :2] / np.maximum(seen[:, 2:], 1e-6)
    visible = (seen[:, 2] > 0.05) & (projected > 0).all(1) & (projected < size).all(1)

    # Whole regions match well or badly, as surfaces turn away or are hidden.
    ease = _smooth_field(rng, x1 / WIDTH) * rng.uniform(0.3, 2.0) + rng.gumbel(size=matches)
    right = np.argsort(np.where(visible, -ease, np.inf))[: min(round(share * matches), visible.sum())]
    noise = log_uniform(rng, 0.15, 0.8)
    projected += rng.normal(0, noise, (matches, 2)) * np.exp(rng.normal(0.2, 0.5, (matches, 1)))

    targets = _keypoints(rng, matches, size)
    targets[right] = projected[right]
    attraction = np.exp(rng.normal(0, rng.uniform(0.5, 1.4), matches))
    x2 = targets[rng.choice(matches, matches, p=attraction / attraction.sum())]
    ratio = 1 - rng.exponential(rng.uniform(0.03, 0.07) * np.exp(rng.normal(0, 0.4, matches)))
    distinctness = rng.uniform(0.08, 0.5)
    for _ in range(rng.poisson(3)):
        rows, shifted = _repeated_structure(rng, x1, projected, visible, size)
        x2[rows], ratio[rows] = shifted, 1 - distinctness * rng.gamma(1.3, 0.35, len(rows))
    x2[right], ratio[right] = projected[right], 1 - distinctness * rng.gamma(3.0, 0.3, len(right))

    # A keypoint with two orientations is matched twice, and often to the same place if rightly.
    originals, copies = rng.permutation(matches)[: 2 * int(matches * rng.uniform(0, 0.2))].reshape(2, -1)
    x1[copies] = x1[originals]
    again = rng.random(len(copies)) < np.where(np.isin(originals, right), 0.5, 0.03)
    wrong = np.flatnonzero(~np.isin(np.arange(matches), right))
    donors = np.where(again, originals, rng.choice(wrong, len(copies)) if len(wrong) else originals)
    x2[copies], ratio[copies] = x2[donors], 1 - (1 - ratio[donors]) * rng.uniform(0.7, 1.3, len(copies))
    return Pair(x1, x2, ratio.clip(0.1, 1), K1, K2, R, t, threshold=max(1.0, 2.5 * noise))


def _motion(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The second camera drives forward, or moves around the scene and looks back at it."""
    if rng.random() < 0.25:
        center = np.array([*rng.normal(0, 0.1, 2), rng.choice([-1, 1])]) * log_uniform(rng, 0.03, 0.4)
        forward = np.array([rng.normal(0, 0.15), rng.normal(0, 0.02), 1])
    else:
        azimuth, elevation = rng.normal(0, 0.45), rng.normal(0, 0.15)
        forward = np.array([np.sin(azimuth), np.sin(elevation), np.cos(azimuth)])
        center = DISTANCE * (np.array([0, 0, 1]) - forward * np.exp(rng.normal(0, 0.25)))
        forward = forward + rng.normal(0, 0.04, 3)
    forward /= np.linalg.norm(forward)
    right = np.cross([rng.normal(0, 0.15), 1, 0], forward)
    right /= np.linalg.norm(right)
    R = np.array([right, np.cross(forward, right), forward])
    return R, -R @ center


def _keypoints(rng: np.random.Generator, count: int, size: np.ndarray) -> np.ndarray:
    clumps = rng.integers(10, 80)
    centers = 0.5 + rng.uniform(-0.5, 0.5, (clumps, 2)) * rng.uniform(0.5, 1)
    spreads = WIDTH * log_uniform(rng, 0.02, 0.1) * np.exp(rng.normal(0, 0.6, (clumps, 2)))
    clump = rng.integers(clumps, size=count)
    points = centers[clump] * size + spreads[clump] * rng.normal(size=(count, 2))
    return size - np.abs(points % (2 * size) - size)  # reflected at the borders


def _depths(rng: np.random.Generator, rays: np.ndarray) -> np.ndarray:
    """Patches of slanted, rough planes."""
    patches = rng.integers(2, 12)
    centers = rays[rng.integers(len(rays), size=patches), :2]
    patch = np.argmin((centers**2).sum(1) - 2 * rays[:, :2] @ centers.T, axis=1)
    relief = log_uniform(rng, 0.15, 1.5) * rays[:, 0].std() + 0.01
    slant = (rng.normal(0, 0.7, (patches, 2))[patch] * (rays[:, :2] - centers[patch])).sum(1)
    roughness = rng.normal(0, relief * log_uniform(rng, 0.01, 0.3), len(rays))
    return DISTANCE * np.exp(rng.normal(0, relief, patches)[patch] + roughness) / (1 + slant).clip(0.1)


def _smooth_field(rng: np.random.Generator, points: np.ndarray) -> np.ndarray:
    return np.sin(points @ rng.normal(0, 6, (2, 4)) + rng.uniform(0, 2 * np.pi, 4)).sum(1) / np.sqrt(2)


def _repeated_structure(
    rng: np.random.Generator, x1: np.ndarray, projected: np.ndarray, visible: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some matches around one place, and where they land if all mistake it for its twin."""
    distances = ((x1 - x1[rng.integers(len(x1))]) ** 2).sum(1)
    around = np.argsort(distances)[: int(len(x1) * log_uniform(rng, 0.005, 0.06))]
    rows = around[visible[around] & (rng.random(len(around)) < 0.25)]
    return rows, (projected[rows] + rng.normal(0, 0.1, 2) * size) % size
