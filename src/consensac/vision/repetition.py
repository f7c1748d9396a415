"""Whether an overlap says where an image belongs. On a pattern that repeats, the pixels confirm every period."""

import numpy as np

from consensac.io.images import cv2
from consensac.vision.correlation import detail_of
from consensac.vision.planar import shift, shrink, size_of, transfer
from consensac.vision.tracking import Preview, overlap

_PIXELS = 60_000
_BLURS = 1.0, 3.0  # Broad enough for a twin half a pixel off the grid to correlate as well.
_PATCH = 1 / 4  # Of the image's side: it holds an arrangement of features, and leaves room for a twin.
_LEAST_SIDE = 4
_PEAK_RADIUS = 4
_MIN_CORRELATION = 0.5
# A twin correlates nearly as well as the patch's own place, and misfits by no more than noise and the grid explain.
_TWIN_SHARE, _TWIN_MISFIT, _GRID_MISFIT = 0.9, 2.0, 0.04


def repeats(first: Preview, second: Preview, second_from_first: np.ndarray) -> bool:
    """Whether all that two images share recurs elsewhere in one of them."""
    first, second = (Preview(shrink(view.grey, _PIXELS), view.size) for view in (first, second))
    return _has_twins(first, second, second_from_first) or _has_twins(second, first, np.linalg.inv(second_from_first))


def _has_twins(first: Preview, second: Preview, second_from_first: np.ndarray) -> bool:
    """Whether every patch that the second image shares with the first has a twin elsewhere in the first."""
    size, detail = np.array(size_of(first.grey)), detail_of(first.grey, *_BLURS)
    shared = transfer(first.from_full, overlap(first.size, second.size, second_from_first))
    if not len(shared):
        return False
    low, high = np.ceil(shared.min(axis=0)).astype(int), shared.max(axis=0).astype(int)
    patch = np.minimum(high - low, _PATCH * size).astype(int)
    if patch.min() < _LEAST_SIDE:
        return False
    to_second = second.from_full @ second_from_first @ np.linalg.inv(first.from_full)
    counts, theirs, twins = -(-(high - low) // patch), detail_of(second.grey, *_BLURS), False
    for place in np.ndindex(*counts):
        x, y = corner = low + (high - low - patch) * place // np.maximum(counts - 1, 1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        template = cv2.warpPerspective(theirs, to_second @ shift(corner), patch.tolist(), flags=flags)
        scores = cv2.matchTemplate(detail, template, cv2.TM_CCORR_NORMED)
        if (own := scores[y, x]) > _MIN_CORRELATION:
            cv2.circle(scores, corner.tolist(), _PEAK_RADIUS, 0, cv2.FILLED)
            if scores.max() < max(_TWIN_SHARE * own, 1 - _TWIN_MISFIT * (1 - own) - _GRID_MISFIT):
                return False
            twins = True
    return twins
