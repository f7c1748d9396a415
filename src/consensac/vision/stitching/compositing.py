"""Painting the panorama: one image at a time and tile by tile, as the draft prescribes."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from consensac.io.images import cv2
from consensac.vision.planar import size_of
from consensac.vision.progress import with_progress
from consensac.vision.stitching.canvas import Box, Canvas
from consensac.vision.stitching.photo import Photo
from consensac.vision.stitching.pixel_format import PixelFormat
from consensac.vision.stitching.seams import Piece, cut_seams, exposed, exposure_gains, seam_corrections
from consensac.vision.warping import as_type, blank_outside, float_type, resample

_DRAFT_CELLS = 12_000  # To an image.
_TILE_SIDE = 256
# Where the draft gives a pixel to an image that just misses it, any image that shows it will do.
_LEAST_WEIGHT, _FULL_WEIGHT = 1.0, 1e4


def composite(photos: list[Photo], canvas: Canvas, even_exposure: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """The panorama, in the images' type and channels, and the mask of the pixels that some image shows."""
    form = PixelFormat.of(photos)
    areas = [np.prod(photo.size) * canvas.zoom(image) ** 2 for image, photo in enumerate(photos)]
    step = max(1, round(np.sqrt(np.mean(areas) / _DRAFT_CELLS)))
    width, height = canvas.size
    shape = -(-height // step), -(-width // step)
    pieces = [piece for image, photo in enumerate(photos) for piece in _draft(photo, image, form, canvas, step)]
    if even_exposure is None:
        even_exposure = not form.is_measurement
    low, high = form.value_range
    gains = np.ones((len(photos), 3), np.float32)
    if even_exposure:
        gains = exposure_gains(pieces, len(photos), high)
        for piece in pieces:
            piece.colours = exposed(piece.colours, gains[piece.image], form.ceiling)
    cut_seams(pieces, shape, high - low)
    corrections = seam_corrections(pieces, shape) if even_exposure else [np.zeros_like(p.colours) for p in pieces]

    unowned = np.ones(shape, bool)
    for piece in pieces:
        unowned[piece.window] &= piece.owned == 0
    channels = 1 if form.is_grey else 3
    panorama, total = np.zeros((height, width, channels), form.dtype), np.zeros((height, width), np.float32)
    for image, photo in enumerate(with_progress(photos, "painting")):
        samples = photo.samples(canvas.zoom(image))
        expose = _exposure(samples.dtype, form.factors[image], gains[image, :channels], form)
        for piece, correction in zip(pieces, corrections, strict=True):
            if piece.image != image:
                continue
            for box, weight, offset in _tiles(piece, correction[..., :channels], unowned, canvas, step):
                values, covered = resample(samples, *canvas.sources(image, size_of(samples), box), cv2.INTER_CUBIC)
                _mix(panorama, total, box, expose(values) + offset, weight * covered)
    mask = total > 0
    blank_outside(panorama, mask)
    return panorama[..., 0] if form.is_grey else panorama, mask


def _draft(photo: Photo, image: int, form: PixelFormat, canvas: Canvas, step: int) -> list[Piece]:
    samples = photo.samples(canvas.zoom(image) / step, clipped=True).astype(np.float32) * form.factors[image]
    if photo.is_grey:  # OpenCV's seam finder and blender take only colour.
        samples = cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB)
    return [
        Piece(image, box, *resample(samples, *canvas.sources(image, size_of(samples), box, step), cv2.INTER_LINEAR))
        for box in canvas.boxes(image, step)
    ]


def _exposure(
    dtype: np.dtype, factor: float, gain: np.ndarray, form: PixelFormat
) -> Callable[[np.ndarray], np.ndarray]:
    """The map from an image's values to the panorama's, as floats with an axis of channels."""

    def expose(values: np.ndarray) -> np.ndarray:
        values = np.atleast_3d(values).astype(float_type(form.dtype)) * factor
        return values if np.all(gain == 1) else exposed(values.clip(max=form.ceiling), gain, form.ceiling)

    if dtype != np.uint8:
        return expose
    table = expose(np.arange(256)[:, None])
    return lambda values: np.atleast_3d(cv2.LUT(cv2.merge([values] * len(gain)) if values.ndim == 2 else values, table))


def _tiles(
    piece: Piece, correction: np.ndarray, unowned: np.ndarray, canvas: Canvas, step: int
) -> Iterator[tuple[Box, np.ndarray, np.ndarray]]:
    """The boxes of the panorama that a piece has a part in, with its weight and correction at their pixels."""
    # Cubing narrows the feather, so that fine detail is not doubled where the images disagree.
    weights = cv2.blur(piece.owned * np.float32(1 / 255), (3, 3)) ** 3 * _FULL_WEIGHT
    needed = cv2.dilate(((weights > 0) | unowned[piece.window]).view(np.uint8), None)
    weights, correction = (
        cv2.copyMakeBorder(a, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for a in (weights + _LEAST_WEIGHT, correction)
    )
    side = max(1, _TILE_SIDE // step)
    for row, column in itertools.product(range(0, needed.shape[0], side), range(0, needed.shape[1], side)):
        x, y, columns, rows = cv2.boundingRect(needed[row : row + side, column : column + side])
        x, y = x + column, y + row
        left, top = (piece.box[0] + x) * step, (piece.box[1] + y) * step
        right, bottom = min(left + columns * step, canvas.size[0]), min(top + rows * step, canvas.size[1])
        if right > left:
            box, cells = (left, top, right, bottom), (slice(y, y + rows + 2), slice(x, x + columns + 2))
            yield box, _enlarged(weights[cells], step, box), np.atleast_3d(_enlarged(correction[cells], step, box))


def _mix(panorama: np.ndarray, total: np.ndarray, box: Box, values: np.ndarray, weight: np.ndarray) -> None:
    """Mix values into the panorama, which holds a weighted mean, and into the `total` of its weights."""
    left, top, right, bottom = box
    tile = slice(top, bottom), slice(left, right)
    if total[tile].any():
        share = weight / np.maximum(total[tile] + weight, _LEAST_WEIGHT / 2)
        values = panorama[tile] + (values - panorama[tile]) * share[..., None]
    panorama[tile] = as_type(values, panorama.dtype)
    total[tile] += weight


def _enlarged(cells: np.ndarray, step: int, box: Box) -> np.ndarray:
    """Values of the draft, given with a margin of one cell, at the pixels of a box."""
    left, top, right, bottom = box
    return cv2.resize(cells, None, fx=step, fy=step)[step : step + bottom - top, step : step + right - left]
