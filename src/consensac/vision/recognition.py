"""Flat objects found in a photograph (Lowe 2004, section 7)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from consensac.io.images import ImageSource, cv2, read_image
from consensac.io.output import StrPath
from consensac.public import public
from consensac.vision.features import MAX_PIXELS, Features, detect_in_reduced
from consensac.vision.object_index import KnownObject, ObjectIndex, as_index
from consensac.vision.planar import contains, corners, magnification, transfer
from consensac.vision.progress import with_progress
from consensac.vision.registration import pose_clusters, register_cluster
from consensac.vision.tracking import Preview

_SCENE_FEATURES = 16_000
_TOLERANCE = 2.0  # In pixels of the scene's preview.
_FAILURES_ALLOWED = 3  # To an object, before its remaining clusters are given up.
_SAME_PLACE = 0.6  # Intersection over union.


@dataclass(frozen=True, eq=False)
class Detection:
    """One copy of an object in a scene."""

    name: str
    outline: np.ndarray  # The picture's corners in the scene, clockwise from its top left.
    homography: np.ndarray = field(repr=False)  # From the picture's pixels to the scene's.
    inliers: int  # The picture's corners that were tracked to their places in the scene.
    score: float  # Their share of those tried: less than 1 where the object is hidden, blurred or different.


@public
def recognize(scene: ImageSource, objects: ObjectIndex | StrPath | Mapping[str, ImageSource]) -> list[Detection]:
    """Find every copy of every object, best first. The list is empty when there is none.

    `objects` is an `ObjectIndex`, its saved file, a folder of pictures, or a mapping from names to images.
    """
    grey = read_image(scene, grey=True)
    index = as_index(objects)
    preview = Preview.of(grey, MAX_PIXELS)
    features = detect_in_reduced(preview.grey, preview.size, _SCENE_FEATURES)
    candidates: list[Detection] = []
    for number, (own_rows, scene_rows, ratio) in with_progress(index.matches(features).items(), "verifying"):
        known = index.objects[number]
        candidates += _copies(known, preview, known.features[own_rows], features[scene_rows], ratio)

    # Objects that look alike are all found in one place; the most alike has it.
    detections: list[Detection] = []
    for candidate in sorted(candidates, key=lambda detection: -detection.score):
        if all(_shared_area(candidate.outline, better.outline) < _SAME_PLACE for better in detections):
            detections.append(candidate)
    return detections


def _copies(
    known: KnownObject, scene: Preview, own: Features, seen: Features, ratio: np.ndarray
) -> Iterator[Detection]:
    tolerance, size = _TOLERANCE / scene.from_full[0, 0], known.preview.size
    free, failures = np.ones(len(ratio), bool), 0
    for rows in pose_clusters(own, seen, ratio, free):
        found = register_cluster(known.preview, scene, own.points[rows], seen.points[rows], ratio[rows], tolerance)
        # A real object lies wholly in front of the camera.
        if found and np.all(magnification(found.homography, corners(size)) > 0):
            outline = transfer(found.homography, corners(size))
            yield Detection(known.name, outline, found.homography, len(found.x1), found.share)
            back = transfer(np.linalg.inv(found.homography), seen.points)
            free &= ~(contains(size, back) & (np.linalg.norm(back - own.points, axis=1) < 0.1 * max(size)))
        elif (failures := failures + 1) == _FAILURES_ALLOWED:
            return


def _shared_area(first: np.ndarray, second: np.ndarray) -> float:
    outlines = first.astype(np.float32), second.astype(np.float32)
    shared, _ = cv2.intersectConvexConvex(*outlines)
    return shared / (sum(map(cv2.contourArea, outlines)) - shared)
