"""Dense, precise matches between two views of a plane that are already roughly aligned."""

from dataclasses import dataclass

import numpy as np

from consensac.io.images import cv2
from consensac.vision.planar import Size, contains, magnification, resizing, shift, shrink, size_of, transfer

_WINDOW = 13
_CORNERS = 160
_CORNER_SEARCH_PIXELS = 40_000
_MIN_CORRELATION = 0.75
_LIGHTING_WINDOW = (41, 41)
_GRID_SIDE = 48
_GRID = np.stack(np.meshgrid(*[(np.arange(_GRID_SIDE) + 0.5) / _GRID_SIDE] * 2), axis=-1).reshape(-1, 2)
_PATCH = np.mgrid[:_WINDOW, :_WINDOW].reshape(2, -1).T - _WINDOW // 2


@dataclass(frozen=True, eq=False)
class Preview:
    """A grey copy of an image, perhaps reduced, and the image's full size."""

    grey: np.ndarray
    size: Size

    @classmethod
    def of(cls, grey: np.ndarray, max_pixels: float) -> "Preview":
        return cls(shrink(grey, max_pixels), size_of(grey))

    @property
    def from_full(self) -> np.ndarray:
        return resizing(self.size, size_of(self.grey))

    def reduced(self, area_factor: float) -> "Preview":
        """A copy with fewer pixels, where the factor is small enough for aliasing to matter."""
        return Preview(shrink(self.grey, self.grey.size * area_factor), self.size) if area_factor < 0.5 else self


@dataclass(frozen=True, eq=False)
class Tracks:
    """Corners that look alike in both views, in full-size pixels, and how many corners were tried."""

    x1: np.ndarray
    x2: np.ndarray
    ranks: np.ndarray  # Among the corners tried, from 0 for the strongest.
    tried: int


_NO_TRACKS = Tracks(np.empty((0, 2)), np.empty((0, 2)), np.empty(0, int), 0)


def overlap(size1: Size, size2: Size, second_from_first: np.ndarray) -> np.ndarray:
    """The points of an even grid over the first image that land, unmirrored, in the second."""
    grid = _GRID * size1 - 0.5
    grid = grid[magnification(second_from_first, grid) > 0]
    return grid[contains(size2, transfer(second_from_first, grid))]


def track(first: Preview, second: Preview, second_from_first: np.ndarray) -> Tracks:
    """Warp the second view onto the first, and follow the first's corners there by Lucas-Kanade."""
    shared = overlap(first.size, second.size, second_from_first)
    if len(shared) == 0:
        return _NO_TRACKS
    zoom = np.median(magnification(second_from_first, shared))
    zoom *= np.linalg.det(second.from_full) / np.linalg.det(first.from_full)
    first, second = first.reduced(zoom), second.reduced(1 / zoom)

    shared, cell = transfer(first.from_full, shared), np.divide(size_of(first.grey), _GRID_SIDE)
    left, top = (shared.min(axis=0) - cell).clip(min=0).astype(int)
    right, bottom = (shared.max(axis=0) + cell + 1).astype(int)
    template = first.grey[top:bottom, left:right]
    if min(template.shape) <= _WINDOW:
        return _NO_TRACKS
    first_from_template = np.linalg.inv(first.from_full) @ shift(np.array([left, top]))
    second_from_template = second_from_first @ first_from_template
    warp = second.from_full @ second_from_template, size_of(template)
    warped = cv2.warpPerspective(
        second.grey, *warp, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
    )
    seen = cv2.warpPerspective(np.full_like(second.grey, 255), *warp, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)

    starts = _corners(template, seen)
    if len(starts) == 0:
        return _NO_TRACKS
    template, warped = _evenly_lit(template, seen), _evenly_lit(warped, seen)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(template, warped, starts, None, winSize=(_WINDOW, _WINDOW), maxLevel=2)
    correlation = np.sum(_patches(template, starts) * _patches(warped, ends), axis=1)
    alike = (found[:, 0] == 1) & (correlation > _MIN_CORRELATION)
    x1, x2 = transfer(first_from_template, starts[alike]), transfer(second_from_template, ends[alike])
    return Tracks(x1, x2, np.flatnonzero(alike), len(starts))


def _corners(image: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Well spread, textured spots whose windows lie in both views, strongest first. They need not be placed exactly."""
    inner = cv2.erode(seen, np.ones((_WINDOW + 2, _WINDOW + 2), np.uint8), borderValue=0)
    small = shrink(image, max(_CORNER_SEARCH_PIXELS, image.size / 16))
    inner = cv2.resize(inner, size_of(small), interpolation=cv2.INTER_NEAREST_EXACT)
    spacing = max(4.0, 0.65 * np.sqrt(cv2.countNonZero(inner) / _CORNERS))
    spots = cv2.goodFeaturesToTrack(small, _CORNERS, 0.01, spacing, mask=inner)
    if spots is None:
        return np.empty((0, 2), np.float32)
    spots = transfer(resizing(size_of(small), size_of(image)), spots.reshape(-1, 2))
    return spots.round().astype(np.float32)


def _evenly_lit(image: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Remove local brightness and contrast, which Lucas-Kanade assumes equal in both views."""
    detail = cv2.subtract(
        image,
        cv2.blur(image, _LIGHTING_WINDOW),
        dtype=cv2.CV_16S,
        mask=seen,
        dst=np.zeros(image.shape, np.int16),
    )
    contrast = cv2.boxFilter(cv2.convertScaleAbs(detail), cv2.CV_32F, _LIGHTING_WINDOW)
    return cv2.add(cv2.divide(detail, contrast + 1, scale=32, dtype=cv2.CV_16S), 128, dtype=cv2.CV_8U)


def _patches(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The window around each centre as a row, with zero mean and unit length."""
    positions = (centres[:, None] + _PATCH).astype(np.float32)
    patches = cv2.remap(image, positions, None, cv2.INTER_LINEAR).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / np.linalg.norm(patches, axis=1, keepdims=True).clip(min=1)
