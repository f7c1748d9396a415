"""Depth for frames that came without any, from SIFT matches with the frames around them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from consensac.errors import require
from consensac.learned.scene.frames import Frame

cv2 = require("cv2", "vision")
spatial = require("scipy.spatial", "vision")

# Places in the list of other frames, nearest camera first: near ones match well, far ones fix the depth.
_PARTNER_RANKS = (0, 1, 3, 6, 10, 15, 22)
_LEAST_PARALLAX = np.radians(2)
_LARGEST_MISS = 0.004  # radians between a keypoint and the point triangulated from it
_REACH = 0.03  # how far from a keypoint its depth is taken to hold, as a share of the longer side


def with_depth(frames: Sequence[Frame]) -> list[Frame]:
    """The frames, with triangulated depth in those that had none."""
    if all(frame.depth is not None for frame in frames):
        return list(frames)
    sift = cv2.SIFT_create(1000, contrastThreshold=0.02)
    features = [sift.detectAndCompute(frame.image, None) for frame in tqdm(frames, "features", disable=None)]
    pixels = [np.array([(*point.pt, 1) for point in keypoints]).reshape(-1, 3) for keypoints, _ in features]
    rays = [x @ np.linalg.inv(frame.K).T @ frame.R for x, frame in zip(pixels, frames, strict=True)]
    centres = np.array([-frame.R.T @ frame.t for frame in frames])
    axes = np.array([frame.R[2] for frame in frames])

    def triangulated(i: int) -> np.ndarray:
        order = np.argsort(np.linalg.norm(centres - centres[i], axis=1))
        partners = [j for j in order if j != i and axes[j] @ axes[i] > 0.7 and len(pixels[j]) > 1]
        depths = np.full((len(_PARTNER_RANKS), len(pixels[i])), np.nan)
        for row, rank in enumerate(_PARTNER_RANKS):
            if rank < len(partners) and len(pixels[i]):
                j = partners[rank]
                nearest = cv2.BFMatcher().knnMatch(features[i][1], features[j][1], 2)
                pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.8 * b.distance]
                here, there = np.array(pairs, int).reshape(-1, 2).T
                depths[row, here] = _depths_along(rays[i][here], rays[j][there], centres[j] - centres[i])
        found = np.isfinite(depths).any(0)
        return _spread(pixels[i][found, :2], np.nanmedian(depths[:, found], 0), frames[i].image.shape[:2])

    return [
        frame if frame.depth is not None else replace(frame, depth=triangulated(i))
        for i, frame in enumerate(tqdm(frames, "triangulation", disable=None))
    ]


def _depths_along(rays: np.ndarray, other_rays: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """The multiple of each ray at which the other camera's ray meets it, or NaN if they do not meet well."""
    other_rays = other_rays / np.linalg.norm(other_rays, axis=1, keepdims=True)
    normals = np.cross(rays, other_rays)
    sines = np.linalg.norm(normals, axis=1)
    depths = (np.cross(baseline, other_rays) * normals).sum(1) / np.maximum(sines, 1e-9) ** 2
    from_other = depths[:, None] * rays - baseline
    miss = np.linalg.norm(np.cross(from_other, other_rays), axis=1)
    meet = (miss < _LARGEST_MISS * (from_other * other_rays).sum(1)) & (depths > 0)
    return np.where(meet & (sines > _LEAST_PARALLAX), depths, np.nan)


def _spread(pixels: np.ndarray, depths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A quarter-size depth map in which each pixel near a keypoint takes the nearest one's depth."""
    height, width = shape
    x, y = (np.linspace(0, side - 1, max(side // 4, 1)) for side in (width, height))
    _, nearest = spatial.KDTree(pixels).query(np.dstack(np.meshgrid(x, y)), distance_upper_bound=_REACH * max(shape))
    return np.append(depths, 0).astype(np.float32)[nearest]
