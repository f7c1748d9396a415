"""Exposure, seams and the coarse bands of the blend, all settled on a small draft of the panorama."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from consensac.io.images import cv2
from consensac.vision.stitching.canvas import Box

_BANDS = 5
_FIXED_POINT = 16  # OpenCV's blender works in 16-bit integers, and truncates at every level.
_MIN_SHARED_CELLS = 16
_SHOULDER = 6


@dataclass(eq=False)
class Piece:
    """An image's part of the draft, and what is decided for it there."""

    image: int
    box: Box
    colours: np.ndarray  # Float RGB.
    covered: np.ndarray
    gain: np.ndarray = field(init=False)
    owned: np.ndarray = field(init=False)  # 255 on this piece's side of the seams.
    correction: np.ndarray = field(init=False)  # To add, after the gain, so that the seams vanish.

    @property
    def window(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)


def exposed(colours: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply by a gain, but ease off near white: highlights neither burn out nor turn grey."""
    return colours * gain / (1 + (gain**_SHOULDER - 1) * (colours / 255) ** _SHOULDER) ** (1 / _SHOULDER)


def even_exposure(pieces: list[Piece]) -> None:
    """Give each image the gain per channel under which the overlaps agree, keeping the mean brightness."""
    count = 1 + max(piece.image for piece in pieces)
    normal, right_side = 1e-3 * np.eye(count), np.zeros((count, 3))
    for first, second in itertools.combinations(pieces, 2):
        if first.image == second.image or not (windows := _shared_windows(first.box, second.box)):
            continue
        shared = first.covered[windows[0]] & second.covered[windows[1]]
        colours = np.array([first.colours[windows[0]][shared], second.colours[windows[1]][shared]])
        # Clipped and nearly black pixels say nothing of the gain, and a median ignores what moved.
        colours = colours[:, (colours.max(axis=(0, 2), initial=0) < 230) & (colours.sum(axis=2).min(axis=0) > 24)]
        if colours.shape[1] >= _MIN_SHARED_CELLS:
            difference = np.eye(count)[first.image] - np.eye(count)[second.image]
            log_ratio = np.log(np.median((colours[1] + 1) / (colours[0] + 1), axis=0))
            normal += colours.shape[1] * np.outer(difference, difference)
            right_side += colours.shape[1] * np.outer(difference, log_ratio)
    gains = np.exp(np.linalg.solve(normal, right_side)).clip(1 / 8, 8).astype(np.float32)
    for piece in pieces:
        piece.gain = gains[piece.image]
        piece.colours = exposed(piece.colours, piece.gain)


def cut_seams(pieces: list[Piece], shape: tuple[int, int]) -> None:
    """Share out the overlaps along the paths where the images differ least."""
    depths = [
        cv2.distanceTransform(np.pad(piece.covered, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] for piece in pieces
    ]
    deepest = np.zeros(shape, np.float32)
    for piece, depth in zip(pieces, depths, strict=True):
        np.maximum(deepest[piece.window], depth, out=deepest[piece.window])
    # Seams keep away from the images' borders, so that there is something to blend on both sides.
    masks = [(depth > 0.4 * deepest[piece.window]) * np.uint8(255) for piece, depth in zip(pieces, depths, strict=True)]
    finder = cv2.detail_GraphCutSeamFinder("COST_COLOR")
    masks = finder.find([piece.colours for piece in pieces], [piece.box[:2] for piece in pieces], masks)
    for piece, mask in zip(pieces, masks, strict=True):
        piece.owned = cv2.UMat(mask).get()


def blend_bands(pieces: list[Piece], shape: tuple[int, int]) -> None:
    """Blend the draft band by band (Burt and Adelson 1983), and note how that changes each piece."""
    cut, shown = np.zeros((*shape, 3), np.float32), np.zeros(shape, bool)
    for piece in pieces:
        cv2.copyTo(piece.colours, piece.owned, cut[piece.window])
        shown[piece.window] |= piece.owned > 0
    blender = cv2.detail_MultiBandBlender(0, _BANDS)
    blender.prepare((0, 0, shape[1], shape[0]))
    for piece in pieces:
        # Beyond its seams a piece differs from the others as it does at them, so what moved leaves no halo.
        others = shown[piece.window] & (piece.owned == 0)
        rim = others & piece.covered & (cv2.dilate(piece.owned, None, iterations=2) > 0)
        beyond = cut[piece.window] + _continued(piece.colours - cut[piece.window], rim)
        colours = _continued(np.where(others[..., None], beyond, piece.colours), shown[piece.window])
        blender.feed((colours * _FIXED_POINT).astype(np.int16), piece.owned, piece.box[:2])
    blended, _ = blender.blend(None, None)
    for piece in pieces:
        change = blended[piece.window] * np.float32(1 / _FIXED_POINT) - piece.colours
        # Only the piece's own side counts; from there the change is smoothed, and carried past the seam.
        piece.correction = cv2.blur(_continued(change, piece.owned > 0), (3, 3))


def _continued(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known values, with ever wider means of them everywhere else."""
    weights = known.astype(np.float32)
    levels = [cv2.merge([cv2.copyTo(values, known.view(np.uint8)), weights])]
    while levels[-1].size > 4:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = levels.pop()
    for level in levels[:0:-1]:
        # The coarser level has a small weight, and so counts only where this one knows nothing.
        filled = cv2.scaleAdd(cv2.pyrUp(filled, dstsize=level.shape[1::-1]), 0.1, level)
    filled = cv2.resize(filled, known.shape[::-1])
    return cv2.copyTo(values, known.view(np.uint8), filled[..., :3] / (filled[..., 3:] + np.float32(1e-20)))


def _shared_windows(first: Box, second: Box) -> list[tuple[slice, slice]]:
    """The common part of two boxes as an index into each, or nothing."""
    left, top = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = min(first[2], second[2]), min(first[3], second[3])
    if right <= left or bottom <= top:
        return []
    return [(slice(top - y, bottom - y), slice(left - x, right - x)) for x, y, _, _ in (first, second)]
