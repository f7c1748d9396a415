"""The edges of a photograph, with thresholds taken from the photograph itself."""

import math

import numpy as np

from consensac.hough.checks import check_positive
from consensac.hough.voters import Edges, marked_pixels
from consensac.io.images import ImageSource, cv2, read_image
from consensac.public import public

WORKING_SIDE = 1200
BLUR = 1.2
FAINTEST = 12.0  # A Sobel response: that of a step of about five grey levels.
LEGIBLE_RADIUS = 10  # In the pixels of the image that edges are found in.


@public
def find_edges(image: ImageSource, *, spacing: float | None = None) -> Edges:
    """Canny's edges of a file or an array, with their gradients, for `cs.hough.lines` and `circles`.

    The image is first shrunk by the factor `spacing`: by default the least whole number that leaves no
    side above 1200 pixels. The points are in the coordinates of the full image all the same.
    """
    check_positive(spacing=spacing)
    is_grey = isinstance(image, np.ndarray) and image.ndim == 2
    pixels = read_image(image, grey=is_grey)
    spacing = spacing or _default_spacing(pixels)
    if spacing != 1:
        shrink = 1 / spacing
        if min(pixels.shape[:2]) * shrink < 2:
            return Edges(np.empty((0, 2)), np.empty((0, 2)), spacing)
        method = cv2.INTER_AREA if spacing > 1 else cv2.INTER_CUBIC
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=method)
    pixels = cv2.GaussianBlur(pixels, (7, 7), BLUR)
    along_x, along_y = cv2.Sobel(pixels, cv2.CV_16S, 1, 0), cv2.Sobel(pixels, cv2.CV_16S, 0, 1)
    high = _strong_response(along_x, along_y)
    marked, points = marked_pixels(cv2.Canny(along_x, along_y, high / 2, high, L2gradient=True))

    # Canny follows the colour channel that changes most, so the gradients do too.
    channels = 1 if is_grey else 3
    gradients = np.stack([along.reshape(-1, channels)[marked] for along in (along_x, along_y)], -1).astype(float)
    strongest = 0 if is_grey else np.einsum("ijk,ijk->ij", gradients, gradients).argmax(axis=1)
    return Edges((points + 0.5) * spacing - 0.5, gradients[np.arange(len(marked)), strongest], float(spacing))


def spacing_for_circles(pixels: np.ndarray, least: float | None, greatest: float | None) -> float:
    """The `spacing` at which circles with radii in this range stay legible: small ones need a larger image."""
    if greatest and greatest < LEGIBLE_RADIUS:
        return 0.5
    if smallest := least or (greatest and greatest / 2):
        return min(_default_spacing(pixels), max(1, smallest // LEGIBLE_RADIUS))
    return _default_spacing(pixels)


def _default_spacing(pixels: np.ndarray) -> int:
    return math.ceil(max(pixels.shape[:2]) / WORKING_SIDE)


def _strong_response(along_x: np.ndarray, along_y: np.ndarray) -> float:
    """Canny's upper threshold: above the noise of the smooth parts, and a share of the strongest edges."""
    stride = max(1, round(math.sqrt(along_x.size / 4000)))
    responses = np.sort(np.hypot(along_x[::stride, ::stride], along_y[::stride, ::stride]), axis=None)
    noise, common, strong = (float(responses[len(responses) * percent // 100]) for percent in (25, 75, 99))
    if strong < 1.4 * common:  # Not the long tail of noise: a pattern that fills the image.
        return max(FAINTEST, strong / 2)
    return max(FAINTEST, 6 * noise, strong / 5)
