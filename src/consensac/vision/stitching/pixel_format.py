"""The type and channels of a panorama: the least that lose nothing of its images."""

from dataclasses import dataclass

import numpy as np

from consensac.io.contrast import full_scale
from consensac.vision.stitching.photo import Photo


@dataclass(frozen=True)
class PixelFormat:
    """What a panorama's pixels hold, and how each image's values become them."""

    dtype: np.dtype
    is_grey: bool
    factors: tuple[float, ...]  # For each image: 1, unless images of another type have a greater full scale.
    value_range: tuple[float, float]
    is_measurement: bool  # Not a photograph, whose exposure may be changed.

    @classmethod
    def of(cls, photos: list[Photo]) -> "PixelFormat":
        types = {photo.dtype for photo in photos}
        whites = {
            dtype: full_scale(max(photo.value_range[1] for photo in photos if photo.dtype == dtype)) for dtype in types
        }
        factors = tuple(max(whites.values()) / whites[photo.dtype] for photo in photos)
        ranges = np.array([photo.value_range for photo in photos]) * np.array(factors)[:, None]
        dtype, is_grey = np.result_type(*types), all(photo.is_grey for photo in photos)
        low, high = float(ranges.min()), float(ranges.max())
        # Instruments give deep grey tiles of one type, and values well below zero are not light at all.
        is_measurement = (is_grey and len(types) == 1 and dtype != np.uint8) or low < -high / 2
        return cls(dtype, is_grey, factors, (low, high), is_measurement)

    @property
    def ceiling(self) -> float:
        """The value at which a gain would burn highlights out."""
        return np.iinfo(self.dtype).max if self.dtype.kind == "u" else np.inf
