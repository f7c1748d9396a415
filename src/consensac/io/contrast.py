"""The range of an image's values, and a copy in 8 bits that shows them."""

import numpy as np

from consensac.errors import require

cv2 = require("cv2", "vision")

# Floats run to 1 or to 255, and cameras put 10 to 14 bits in a 16-bit file.
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_SAMPLES = 100_000
_TAIL = 0.002
# In spans of the bulk. Sparse bright things, such as stars or beads, need room above a noisy background.
_FENCE = 3


def full_scale(value: float) -> float:
    """The least of the usual values of white that is no less than `value`."""
    return next((white for white in _FULL_SCALES if value <= white), value)


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The least and greatest values of a grey or RGB image, but for hot pixels, glare and fill values."""
    known = np.isfinite(values)
    if values.dtype not in (np.uint8, np.uint16):
        values = values.astype(np.float32)
    if not known.all():
        values[~known] = np.median(values[known]) if known.any() else 0
    smooth = cv2.medianBlur(values, 3)
    low, high = float(smooth.min()), float(smooth.max())
    if low == high:  # Nothing but specks, which are then the subject.
        return float(values.min()), float(values.max())
    step = max(1, round(np.sqrt(values.size / _SAMPLES)))
    sample = smooth[::step, ::step][known[::step, ::step]]
    # Clipped and filled areas may be large, but they hold the extremes.
    sample = sample[(sample > low) & (sample < high)]
    lower, upper = np.quantile(sample, [_TAIL, 1 - _TAIL]).tolist() if sample.size else (low, high)
    if lower == upper:
        return low, high
    return max(low, lower - _FENCE * (upper - lower)), min(high, upper + _FENCE * (upper - lower))


def stretched(values: np.ndarray) -> np.ndarray:
    """A grey or RGB image in 8 bits, with its `value_range` from black to white. What is not finite is black.

    An image that fills half of its full scale keeps its brightness.
    """
    low, high = value_range(values)
    white = 255 if values.dtype == np.uint8 else full_scale(high)
    if low == high or (low >= 0 and high - low >= white / 2):
        if values.dtype == np.uint8:
            return values
        low, high = 0, white
    scaled = (values - np.float32(low)) * np.float32(255 / (high - low))
    return np.nan_to_num(scaled, copy=False, posinf=0).clip(0, 255).round().astype(np.uint8)
