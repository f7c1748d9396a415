"""Painting the panorama: one image at a time and tile by tile, as the draft prescribes."""

import itertools

import numpy as np

from consensac.io.images import cv2
from consensac.vision.planar import size_of
from consensac.vision.progress import with_progress
from consensac.vision.stitching.canvas import Box, Canvas
from consensac.vision.stitching.photo import Photo
from consensac.vision.stitching.seams import Piece, blend_bands, cut_seams, even_exposure, exposed

_DRAFT_CELLS = 12_000  # To an image.
_TILE_SIDE = 256
# Where the draft gives a pixel to an image that just misses it, any image that shows it will do.
_LEAST_WEIGHT, _FULL_WEIGHT = 1.0, 1e4


def composite(photos: list[Photo], canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """The RGB panorama, and the mask of the pixels that some image shows."""
    areas = [np.prod(photo.size) * canvas.zoom(image) ** 2 for image, photo in enumerate(photos)]
    step = max(1, round(np.sqrt(np.mean(areas) / _DRAFT_CELLS)))
    width, height = canvas.size
    shape = -(-height // step), -(-width // step)
    pieces = [piece for image, photo in enumerate(photos) for piece in _draft(photo, image, canvas, step)]
    even_exposure(pieces)
    cut_seams(pieces, shape)
    blend_bands(pieces, shape)

    unowned = np.ones(shape, bool)
    for piece in pieces:
        unowned[piece.window] &= piece.owned == 0
    panorama, total = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)
    for image, photo in enumerate(with_progress(photos, "painting")):
        pixels = photo.pixels(canvas.zoom(image))
        for piece in pieces:
            if piece.image == image:
                _paint(panorama, total, pixels, piece, unowned[piece.window], canvas, step)
    return panorama, total > 0


def _draft(photo: Photo, image: int, canvas: Canvas, step: int) -> list[Piece]:
    pixels = photo.pixels(canvas.zoom(image) / step)
    pieces = []
    for box in canvas.boxes(image, step):
        colours, covered = _warp(pixels, canvas.sources(image, size_of(pixels), box, step), cv2.INTER_LINEAR)
        pieces.append(Piece(image, box, colours.astype(np.float32), covered))
    return pieces


def _warp(
    pixels: np.ndarray, sources: tuple[np.ndarray, np.ndarray], interpolation: int
) -> tuple[np.ndarray, np.ndarray]:
    """The colours at source positions, and which of those lie on an opaque part of the image."""
    (x, y), (width, height) = sources, size_of(pixels)
    covered = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)
    x, y = x.clip(-1, width), y.clip(-1, height)
    colours = cv2.remap(pixels, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)
    if pixels.shape[2] == 4:
        return np.ascontiguousarray(colours[..., :3]), covered & (colours[..., 3] >= 250)
    return colours, covered


def _paint(
    panorama: np.ndarray,
    total: np.ndarray,
    pixels: np.ndarray,
    piece: Piece,
    unowned: np.ndarray,
    canvas: Canvas,
    step: int,
) -> None:
    """Mix a piece into the panorama, which holds a weighted mean, and into the `total` of its weights."""
    # Cubing narrows the feather, so that fine detail is not doubled where the images disagree.
    weights = cv2.blur(piece.owned * np.float32(1 / 255), (3, 3)) ** 3 * _FULL_WEIGHT
    needed = cv2.dilate(((weights > 0) | unowned).view(np.uint8), None)
    weights, corrections = (
        cv2.copyMakeBorder(a, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for a in (weights + _LEAST_WEIGHT, piece.correction)
    )
    corrections = corrections.round().astype(np.int16)
    table = exposed(np.arange(256)[:, None, None], piece.gain).round().clip(max=255).astype(np.uint8)
    side = max(1, _TILE_SIDE // step)
    for row, column in itertools.product(range(0, needed.shape[0], side), range(0, needed.shape[1], side)):
        x, y, columns, rows = cv2.boundingRect(needed[row : row + side, column : column + side])
        x, y = x + column, y + row
        left, top = (piece.box[0] + x) * step, (piece.box[1] + y) * step
        right, bottom = min(left + columns * step, canvas.size[0]), min(top + rows * step, canvas.size[1])
        if right == left:
            continue
        box = left, top, right, bottom
        colours, covered = _warp(pixels, canvas.sources(piece.image, size_of(pixels), box), cv2.INTER_CUBIC)
        cells = slice(y, y + rows + 2), slice(x, x + columns + 2)
        colours = cv2.add(cv2.LUT(colours, table), _enlarged(corrections[cells], step, box), dtype=cv2.CV_8U)
        weight = _enlarged(weights[cells], step, box) * covered
        tile = slice(top, bottom), slice(left, right)
        panorama[tile] = cv2.blendLinear(panorama[tile], colours, total[tile], weight)
        total[tile] += weight


def _enlarged(cells: np.ndarray, step: int, box: Box) -> np.ndarray:
    """Values of the draft, given with a margin of one cell, at the pixels of a box."""
    left, top, right, bottom = box
    return cv2.resize(cells, None, fx=step, fy=step)[step : step + bottom - top, step : step + right - left]
