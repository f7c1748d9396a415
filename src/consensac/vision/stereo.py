"""Bring the rows of a nearly rectified stereo pair into line."""

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

import consensac as cs
from consensac.api.options import Keywords, public_fit
from consensac.io.images import ImageSource, read_pixels
from consensac.vision.matching import FeatureMatches, match_features
from consensac.vision.planar import Size, corners, magnification, normalizing, transfer
from consensac.vision.warping import warp

_MAX_ROLL = np.radians(20)
_MAX_MAGNIFICATION = 2.0


@dataclass(frozen=True, eq=False)
class AlignedRows:
    """The result of `align_rows`. It is false, with a `reason`, when the pair could not be corrected."""

    fit: cs.Fit
    matches: FeatureMatches
    reason: str = ""
    parameters: np.ndarray | None = None  # a, b, c, d and e, in normalized coordinates.
    homography: np.ndarray | None = field(default=None, repr=False)  # From the right image to `right`.
    right: np.ndarray | None = field(default=None, repr=False)  # Corrected, in its own type, at the left's size.
    # The median vertical disparity in pixels. It is over all matches: the inliers alone would flatter.
    before: float | None = None
    after: float | None = None

    def __bool__(self) -> bool:
        return self.right is not None


@public_fit
def align_rows(left: ImageSource, right: ImageSource, **keywords: Unpack[Keywords]) -> AlignedRows:
    """Warp the right image so that every point lies on the row that it has in the left one.

    The model is `v1 = (a u2 + b v2 + c) / (d u2 + e v2 + 1)`, with each image's centre at zero and its
    corners on the unit circle.
    """
    image = read_pixels(right)
    matches = match_features(left, image)
    fit = cs.find(cs.models.RowAlignment(), matches.x1, matches.x2, **keywords)
    if fit.model is None:
        return AlignedRows(fit, matches, fit.reason)
    correction = _completed(fit.model, matches.size1, matches.size2)
    (a, b, c), (d, e, _) = correction[1:]
    growth = magnification(correction, transfer(normalizing(matches.size2), corners(matches.size2)))
    if (
        abs(np.arctan2(a, b)) > _MAX_ROLL
        or not 1 / _MAX_MAGNIFICATION < growth.min() <= growth.max() < _MAX_MAGNIFICATION
    ):
        return AlignedRows(fit, matches, "the pair is far from rectified: no small correction aligns its rows")

    homography = np.linalg.inv(normalizing(matches.size1)) @ correction @ normalizing(matches.size2)
    before, after = (
        float(np.median(np.abs(x2[:, 1] - matches.x1[:, 1]))) for x2 in (matches.x2, transfer(homography, matches.x2))
    )
    corrected, _ = warp(image, np.linalg.inv(homography), matches.size1)
    return AlignedRows(
        fit, matches, "", np.array([a, b, c, d, e]), homography / homography[2, 2], corrected, before, after
    )


def _completed(rows: np.ndarray, size1: Size, size2: Size) -> np.ndarray:
    """The normalized homography with these lower rows that only turns and zooms the image's centre.

    Matches cannot tell a horizontal shift from depth, so the centre keeps its column.
    """
    lower = normalizing(size1)[1:, 1:] @ rows @ np.linalg.inv(normalizing(size2))
    (a, b, c), (d, e, _) = lower = lower / lower[1, 2]
    return np.vstack([[b - c * e, c * d - a, 0], lower])
