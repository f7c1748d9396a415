"""Tentative matches between two images' features."""

from dataclasses import dataclass, field

import numpy as np

from consensac.errors import InputError
from consensac.io.images import ImageSource
from consensac.public import public
from consensac.vision.features import MAX_FEATURES, Features, detect_features
from consensac.vision.planar import Size

MAX_RATIO = 0.8
_SIMILARITIES_PER_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class FeatureMatches:
    """Matching points in full-size pixels, with Lowe's ratio (lower is better) and the images' sizes."""

    x1: np.ndarray = field(repr=False)
    x2: np.ndarray = field(repr=False)
    ratio: np.ndarray = field(repr=False)
    size1: Size
    size2: Size

    def __len__(self) -> int:
        return len(self.x1)

    @property
    def quality(self) -> np.ndarray:
        """The ratio turned around, for the `quality` keyword of any fit."""
        return 1 - self.ratio


@public
def match_features(
    image1: ImageSource | Features,
    image2: ImageSource | Features,
    *,
    max_ratio: float | None = MAX_RATIO,
    max_features: int = MAX_FEATURES,
) -> FeatureMatches:
    """Match two images, given as paths, arrays or `Features`.

    A match is kept if its distance is below `max_ratio` times that of the second nearest feature, and no
    better match ends at the same point. `max_ratio=None` keeps every feature's nearest neighbour.
    Each image gives at most `max_features` features.
    """
    if max_ratio is not None and not 0 < max_ratio <= 1:
        raise InputError(f"the largest ratio must be above 0 and at most 1, not {max_ratio}")
    first, second = (
        image if isinstance(image, Features) else detect_features(image, max_features=max_features)
        for image in (image1, image2)
    )
    rows1, rows2, ratio = matching_rows(first, second, max_ratio)
    return FeatureMatches(first.points[rows1], second.points[rows2], ratio, first.size, second.size)


def matching_rows(
    first: Features, second: Features, max_ratio: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each match's row in `first`, its row in `second`, and its ratio."""
    nearest, ratio = nearest_with_ratio(first.descriptors, second.descriptors)
    rows = np.arange(len(nearest))
    if max_ratio is not None:
        rows = rows[ratio < max_ratio]
        rows = rows[best_at_each_point(second.points[nearest[rows]], ratio[rows])]
    return rows, nearest[rows], ratio[rows]


def best_at_each_point(points: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The rows to keep, in order, so that no point is counted twice as support for a model."""
    order = np.argsort(ratio, kind="stable")
    _, first = np.unique(points[order] @ [1, 1j], return_index=True)
    return np.sort(order[first])


def nearest_with_ratio(queries: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit-length query's nearest candidate, and its distance over that of the second nearest.

    For two images a BLAS product is exact and beats a search tree, which pays off only over many images.
    """
    count = len(queries) if len(candidates) >= 2 else 0
    nearest, cosines = np.empty(count, np.intp), np.empty((2, count))
    step = max(64, _SIMILARITIES_PER_BLOCK // max(1, len(candidates)))
    for start in range(0, count, step):
        block = slice(start, start + step)
        similarity = queries[block] @ candidates.T
        nearest[block] = similarity.argmax(axis=1)
        best = np.arange(len(similarity)), nearest[block]
        cosines[0, block] = similarity[best]
        similarity[best] = -1
        cosines[1, block] = similarity.max(axis=1)
    closest, second = (1 - cosines).clip(min=1e-6)
    return nearest, np.sqrt(closest / second)
