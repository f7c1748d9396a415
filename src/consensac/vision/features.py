"""RootSIFT features (Lowe 2004; Arandjelovic and Zisserman 2012)."""

from dataclasses import dataclass, field

import numpy as np

from consensac.errors import InputError
from consensac.io.contrast import stretched
from consensac.io.images import ImageSource, cv2, read_image
from consensac.public import public
from consensac.vision.planar import Size, resizing, shrink, size_of, transfer

MAX_PIXELS = 2_000_000
MAX_FEATURES = 8000
# A quarter of OpenCV's default: pale images keep their features, and the rest keep their strongest.
_CONTRAST_THRESHOLD = 0.01
# SIFT doubles the image first, and OpenCV halves the positions without undoing that step's shift.
_DOUBLING_SHIFT = 0.25


@dataclass(frozen=True, eq=False)
class Features:
    """An image's keypoints, in its full-size pixels, and their unit-length descriptors."""

    points: np.ndarray = field(repr=False)
    scales: np.ndarray = field(repr=False)  # Diameters.
    angles: np.ndarray = field(repr=False)  # Degrees, clockwise.
    descriptors: np.ndarray = field(repr=False)
    size: Size

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.points[rows], self.scales[rows], self.angles[rows], self.descriptors[rows], self.size)


@public
def detect_features(
    image: ImageSource, *, max_features: int = MAX_FEATURES, max_pixels: float = MAX_PIXELS
) -> Features:
    """Find an image's `max_features` strongest features. A larger image than `max_pixels` is searched at that size."""
    if not (max_features >= 1 and max_pixels >= 1):
        raise InputError("max_features and max_pixels must be at least 1")
    grey = read_image(image, grey=True)
    return detect_in_reduced(shrink(grey, max_pixels), size_of(grey), max_features)


def detect_in_reduced(small: np.ndarray, size: Size, max_features: int) -> Features:
    """The features of an image of `size`, from a smaller grey copy."""
    sift = cv2.SIFT_create(min(max_features, small.size), contrastThreshold=_CONTRAST_THRESHOLD)
    keypoints, histograms = sift.detectAndCompute(stretched(small), None)
    if not keypoints:
        histograms = np.empty((0, 128), np.float32)
    frames = np.array([(*keypoint.pt, keypoint.size, keypoint.angle) for keypoint in keypoints]).reshape(-1, 4)
    full_from_small = resizing(size_of(small), size)
    return Features(
        points=transfer(full_from_small, frames[:, :2] - _DOUBLING_SHIFT),
        scales=frames[:, 2] * full_from_small[0, 0],
        angles=frames[:, 3],
        descriptors=np.sqrt(histograms / histograms.sum(axis=1, keepdims=True).clip(min=1)),
        size=size,
    )
