"""The shift between two views that overlap in part, from their cross-correlation at every shift.

This needs no feature to be distinct: among look-alike cells or grains, only their arrangement is.
"""

from dataclasses import dataclass

import numpy as np

from consensac.io.images import cv2
from consensac.vision.planar import resizing, shift, size_of
from consensac.vision.tracking import Preview

_PIXELS = 60_000
# Between these blurs lies the detail: finer is noise, and coarser is shading.
_FINE, _COARSE = 0.6, 1.2
_PEAK_RADIUS = 6
# The next peak over the best. A pattern that repeats has many equal peaks, and so no answer.
_MAX_RATIO = 0.8


@dataclass(frozen=True, eq=False)
class Spectra:
    """The Fourier transforms of a reduced image's detail and of its square, padded so that no shift wraps."""

    detail: np.ndarray
    energy: np.ndarray
    from_full: np.ndarray  # To the pixels of the reduced image.


def detail_of(grey: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """A difference of Gaussians."""
    values = grey.astype(np.float32)
    return cv2.GaussianBlur(values, (0, 0), fine) - cv2.GaussianBlur(values, (0, 0), coarse)


def spectra_of(previews: list[Preview]) -> list[Spectra]:
    """The spectra of images, all reduced by one factor and padded to one size."""
    sizes = np.array([preview.size for preview in previews])
    factor = min(1, np.sqrt(_PIXELS / sizes.max(axis=0).prod()))
    sizes = np.round(sizes * factor).astype(int).clip(min=1)
    padded = [cv2.getOptimalDFTSize(2 * side) for side in sizes.max(axis=0).tolist()]
    spectra = []
    for preview, size in zip(previews, sizes.tolist(), strict=True):
        detail = detail_of(cv2.resize(preview.grey, size, interpolation=cv2.INTER_AREA), _FINE, _COARSE)
        detail = np.pad(detail, [(0, padded[1] - size[1]), (0, padded[0] - size[0])])
        spectra.append(Spectra(cv2.dft(detail), cv2.dft(detail**2), resizing(preview.size, size)))
    return spectra


def find_shift(first: Spectra, second: Spectra) -> np.ndarray | None:
    """The transform from the first image's pixels to the second's, if one shift clearly correlates best."""
    products, squares = (
        cv2.idft(cv2.mulSpectrums(b, a, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        for a, b in ((first.detail, second.detail), (first.energy, second.energy))
    )
    # A sum over the root of its terms' squares is a t statistic, which puts overlaps of all sizes on one scale.
    # The floor is the transforms' rounding.
    score = np.fft.fftshift(products / np.sqrt(squares.clip(min=0) + 1e-5 * squares.max() + 1e-9))
    unshifted = np.array(size_of(score)) // 2
    # Dust and the sensor's own pattern agree at no shift at all.
    cv2.circle(score, unshifted.tolist(), _PEAK_RADIUS, 0, cv2.FILLED)
    _, best, _, peak = cv2.minMaxLoc(score)
    cv2.circle(score, peak, _PEAK_RADIUS, 0, cv2.FILLED)
    if score.max() >= _MAX_RATIO * best:
        return None
    return np.linalg.inv(second.from_full) @ shift(peak - unshifted) @ first.from_full
