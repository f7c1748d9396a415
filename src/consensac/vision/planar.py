"""Points and images under 3x3 transforms. Pixel centres are at integers; sizes are (width, height)."""

import numpy as np

from consensac.io.images import cv2

Size = tuple[int, int]


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def homogeneous(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)


def transfer(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where a homography takes points."""
    mapped = homogeneous(points) @ matrix.T
    return mapped[..., :2] / mapped[..., 2:]


def corners(size: Size) -> np.ndarray:
    """An image's outer corners, clockwise from the top left."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size - 0.5


def border(size: Size, per_side: int = 32) -> np.ndarray:
    """Points all around an image, for transforms that bend its sides."""
    ends = corners(size)
    return np.linspace(ends, np.roll(ends, -1, axis=0), per_side, endpoint=False, axis=1).reshape(-1, 2)


def contains(size: Size, points: np.ndarray) -> np.ndarray:
    return np.all((points >= -0.5) & (points <= np.array(size) - 0.5), axis=-1)


def shift(offset: np.ndarray) -> np.ndarray:
    return np.array([[1.0, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


def resizing(source: Size, target: Size) -> np.ndarray:
    """The transform between the pixels of one picture at two sizes."""
    x, y = np.divide(target, source)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def normalizing(size: Size) -> np.ndarray:
    """The transform that puts an image's centre at zero and its corners on the unit circle."""
    scale = 2 / np.hypot(*size)
    return np.diag([scale, scale, 1]) @ shift((1 - np.array(size)) / 2)


def magnification(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How much a homography grows areas at points. Negative where it mirrors them, or past its horizon."""
    return np.linalg.det(matrix) / (homogeneous(points) @ matrix[2]) ** 3


def facing(matrix: np.ndarray, point: np.ndarray) -> np.ndarray:
    """A homography with the sign that tells the sides of its horizon apart: `point` is in front."""
    return matrix * np.sign(matrix[2] @ homogeneous(point))


def shrink(image: np.ndarray, max_pixels: float) -> np.ndarray:
    """The image itself if it is small enough, or else an averaged copy with about `max_pixels`."""
    factor = np.sqrt(max_pixels / (image.shape[0] * image.shape[1]))
    if factor >= 1:
        return image
    size = [max(1, round(side * factor)) for side in size_of(image)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
