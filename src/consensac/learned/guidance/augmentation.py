"""Random variations of a training pair, so that a few scenes stand for many cameras and matchers."""

from dataclasses import replace

import numpy as np

from consensac.learned.guidance.pairs import Pair, log_uniform

FEWEST_ROWS = 40
MOST_ROWS = 3000
FEWEST_INLIERS = 25
WITHOUT_RATIO = 0.3


def vary(pair: Pair, rng: np.random.Generator) -> Pair:
    """The pair as another photographer and another matcher might have given it."""
    for chance, change in (
        (0.3, _crop),
        (0.5, _lose_inliers),
        (0.4, _blur),
        (0.1, _keep_mutual),
        (0.07, _keep_distinctive),
    ):
        if rng.random() < chance and len((changed := change(pair, rng)).x1) >= FEWEST_ROWS:
            pair = changed
    fewest = rng.choice([FEWEST_ROWS, 400, MOST_ROWS], p=[0.15, 0.6, 0.25])
    count = round(log_uniform(rng, fewest, MOST_ROWS))
    pair = pair.take(rng.permutation(len(pair.x1))[:count])
    if rng.random() < 0.07:
        pair = pair.reversed()
    return replace(pair, ratio=None) if rng.random() < WITHOUT_RATIO else pair


def _crop(pair: Pair, rng: np.random.Generator) -> Pair:
    """Zoom in on a part of the first image."""
    reach = pair.x1.std(0) * rng.uniform(0.7, 2.0, 2)
    return pair.take(np.flatnonzero((np.abs(pair.x1 - rng.choice(pair.x1)) < reach).all(1)))


def _lose_inliers(pair: Pair, rng: np.random.Generator) -> Pair:
    """Make a harder pair: most right matches go astray, and the others are less distinctive."""
    if pair.true_fundamental is None:
        return pair
    is_right = pair.true_residuals < 3 * pair.threshold
    right, wrong = np.flatnonzero(is_right), np.flatnonzero(~is_right)
    if len(right) <= FEWEST_INLIERS or len(wrong) == 0:
        return pair
    remoteness = np.linalg.norm(pair.x1[right] - pair.x1[rng.choice(right)], axis=1) / pair.x1.std(0).mean()
    order = right[np.argsort(rng.uniform(0, 3) * remoteness + rng.gumbel(size=len(right)))]
    kept, lost = np.split(order, [int(log_uniform(rng, FEWEST_INLIERS, len(right)))])
    donors = rng.choice(wrong, len(lost))
    x2 = pair.x2.copy()
    x2[lost] = x2[donors]
    if pair.ratio is None:
        return replace(pair, x2=x2)
    ratio = pair.ratio.copy()
    ratio[lost], ratio[kept] = ratio[donors], 1 - (1 - ratio[kept]) * rng.uniform(0.4, 1)
    return replace(pair, x2=x2, ratio=ratio)


def _blur(pair: Pair, rng: np.random.Generator) -> Pair:
    """Misplace keypoints as a coarser image would. The error depends on the place, so twins stay twins."""
    amplitude = pair.threshold * rng.uniform(0.2, 1.2)
    x1, x2 = (x + amplitude * np.sin(x @ rng.normal(0, 3, (2, 2))) for x in (pair.x1, pair.x2))
    return replace(pair, x1=x1, x2=x2, threshold=float(np.hypot(pair.threshold, 1.5 * amplitude)))


def _keep_mutual(pair: Pair, rng: np.random.Generator) -> Pair:
    """One match for each point of the second image."""
    order = rng.permutation(len(pair.x1)) if pair.ratio is None else np.argsort(pair.ratio)
    return pair.take(order[np.unique(pair.x2[order] @ [1, 1j], return_index=True)[1]])


def _keep_distinctive(pair: Pair, rng: np.random.Generator) -> Pair:
    return pair if pair.ratio is None else pair.take(np.flatnonzero(pair.ratio < rng.uniform(0.75, 0.95)))
