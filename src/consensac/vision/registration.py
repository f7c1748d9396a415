"""Where one view of a plane lies in another: proposed by features, confirmed and refined by the pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import consensac as cs
from consensac.vision.features import Features
from consensac.vision.planar import magnification, transfer
from consensac.vision.tracking import Preview, overlap, track

MIN_CLUSTER = 3
MIN_CONFIRMED = 12
# Of the corners in the overlap. The rest may be hidden, moving or off the plane.
MIN_CONFIRMED_SHARE = 0.25
_MAX_SEEDS = 300
_MAX_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Registration:
    """A homography, the tracked corners that confirm it, and their share of the corners tried."""

    homography: np.ndarray
    x1: np.ndarray
    x2: np.ndarray
    share: float


def pose_clusters(first: Features, second: Features, ratio: np.ndarray, free: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows of matches that roughly agree on scale, turn and position, largest group first.

    One match implies a whole similarity, so a group stands out even where it is too small a share of the
    matches for four-point samples to hit it (Lowe 2004, section 7.3). Only rows that are true in `free`
    are used; each group's rows are cleared there, and the caller may clear more between groups.
    """
    z1, z2 = first.points @ [1, 1j], second.points @ [1, 1j]
    similarity = second.scales / first.scales * np.exp(1j * np.radians(second.angles - first.angles))
    while free.sum() >= MIN_CLUSTER:
        rows = np.flatnonzero(free)
        seeds = rows[np.argsort(ratio[rows], kind="stable")[:_MAX_SEEDS], None]
        predicted = similarity[seeds] * (z1[rows] - z1[seeds])
        # The tolerances leave room for a plane seen at a slant.
        agree = np.abs(z2[rows] - z2[seeds] - predicted) <= 0.4 * np.abs(predicted) + 0.3 * second.scales[seeds]
        agree &= np.abs(similarity[rows] - similarity[seeds]) < 0.6 * np.abs(similarity[seeds])
        cluster = rows[agree[agree.sum(axis=1).argmax()]]
        if len(cluster) < MIN_CLUSTER:
            return
        free[cluster] = False
        yield cluster


def register_cluster(
    first: Preview, second: Preview, x1: np.ndarray, x2: np.ndarray, ratio: np.ndarray, threshold: float
) -> Registration | None:
    """What a cluster of matches proposes, if the pixels bear it out."""
    guess = _rough_homography(x1, x2, ratio, 2 * threshold)
    return None if guess is None else register(first, second, guess, threshold)


def register(
    first: Preview, second: Preview, homography: np.ndarray, threshold: float, *, tiles: bool = False
) -> Registration | None:
    """Refine a rough homography from `first` to `second`, or return None if the pixels do not bear it out.

    `tiles` differ by no more than a similarity, which even a narrow overlap determines.
    """
    options: cs.Keywords = {"threshold": threshold, "max_samples": 500}
    for _ in range(_MAX_ROUNDS):
        tracks = track(first, second, homography)
        if len(tracks.x1) < MIN_CONFIRMED:
            return None
        if tiles:
            fit = cs.find_transform(tracks.x1, tracks.x2, "similarity", **options)
        else:
            fit = cs.find_homography(tracks.x1, tracks.x2, **options)
        if fit.model is None or np.any(magnification(fit.model, tracks.x1[fit.inliers]) <= 0):
            return None
        shared = overlap(first.size, second.size, homography)
        moved = np.linalg.norm(transfer(fit.model, shared) - transfer(homography, shared), axis=1)
        homography = fit.model
        if np.quantile(moved, 0.9) < threshold:
            break
    confirmed = int(fit.inliers.sum())
    # Between a tile's cells there is only noise, whose corners cannot agree. So half of the strongest will do.
    strongest_agree = tiles and np.sum(tracks.ranks[fit.inliers] < 2 * MIN_CONFIRMED) >= MIN_CONFIRMED
    if confirmed < max(MIN_CONFIRMED, MIN_CONFIRMED_SHARE * tracks.tried) and not strongest_agree:
        return None
    return Registration(homography, tracks.x1[fit.inliers], tracks.x2[fit.inliers], confirmed / tracks.tried)


def _rough_homography(x1: np.ndarray, x2: np.ndarray, ratio: np.ndarray, threshold: float) -> np.ndarray | None:
    """The richest transform that a cluster of matches determines: a proposal, still to be confirmed."""
    options: cs.Keywords = {"threshold": threshold, "quality": -ratio, "max_samples": 2000}
    if len(x1) >= 12 and (fit := cs.find_homography(x1, x2, **options)).inliers.sum() >= 10 and fit:
        return fit.model
    if len(x1) >= 6 and (fit := cs.find_transform(x1, x2, "affine", **options)).inliers.sum() >= 6 and fit:
        return fit.model
    fit = cs.find_transform(x1, x2, "similarity", **options)
    return fit.candidate if np.sum(fit.residuals <= threshold) >= MIN_CLUSTER else None
