"""Exposure, seams and the coarse bands of the blend, all settled on a small draft of the panorama."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from consensac.io.images import cv2
from consensac.vision.stitching.canvas import Box

_BANDS = 5
_FIXED_POINT_PEAK = 4096  # OpenCV's blender works in 16-bit integers, and truncates at every level.
_MIN_SHARED_CELLS = 16
_SHOULDER = 6
_NEARLY_BLACK, _NEARLY_WHITE = 8 / 255, 230 / 255


@dataclass(eq=False)
class Piece:
    """An image's part of the draft, and what is decided for it there."""

    image: int
    box: Box
    colours: np.ndarray  # Float RGB, in the panorama's units.
    covered: np.ndarray
    owned: np.ndarray = field(init=False)  # 255 on this piece's side of the seams.

    @property
    def window(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)


def exposed(colours: np.ndarray, gain: np.ndarray, ceiling: float) -> np.ndarray:
    """Multiply by a gain, but ease off near the ceiling: highlights neither burn out nor turn grey."""
    return colours * gain / (1 + (gain**_SHOULDER - 1) * (colours / ceiling) ** _SHOULDER) ** (1 / _SHOULDER)


def exposure_gains(pieces: list[Piece], count: int, white: float) -> np.ndarray:
    """Each image's gain per channel under which the overlaps agree, keeping the mean brightness."""
    normal, right_side = 1e-3 * np.eye(count), np.zeros((count, 3))
    for first, second in itertools.combinations(pieces, 2):
        if first.image == second.image or not (windows := _shared_windows(first.box, second.box)):
            continue
        shared = first.covered[windows[0]] & second.covered[windows[1]]
        colours = np.array([first.colours[windows[0]][shared], second.colours[windows[1]][shared]])
        # Clipped and nearly black pixels say nothing of the gain, and a median ignores what moved.
        unclipped = colours.max(axis=(0, 2), initial=0) < _NEARLY_WHITE * white
        colours = colours[:, unclipped & (colours.mean(axis=2).min(axis=0) > _NEARLY_BLACK * white)]
        if colours.shape[1] >= _MIN_SHARED_CELLS:
            difference = np.eye(count)[first.image] - np.eye(count)[second.image]
            colours = colours.clip(min=0) + white / 255
            log_ratio = np.log(np.median(colours[1] / colours[0], axis=0))
            normal += colours.shape[1] * np.outer(difference, difference)
            right_side += colours.shape[1] * np.outer(difference, log_ratio)
    return np.exp(np.linalg.solve(normal, right_side)).clip(1 / 8, 8).astype(np.float32)


def cut_seams(pieces: list[Piece], shape: tuple[int, int], span: float) -> None:
    """Share out the overlaps along the paths where the images differ least. Their values range over `span`."""
    depths = [
        cv2.distanceTransform(np.pad(piece.covered, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] for piece in pieces
    ]
    deepest = np.zeros(shape, np.float32)
    for piece, depth in zip(pieces, depths, strict=True):
        np.maximum(deepest[piece.window], depth, out=deepest[piece.window])
    # Seams keep away from the images' borders, so that there is something to blend on both sides.
    masks = [(depth > 0.4 * deepest[piece.window]) * np.uint8(255) for piece, depth in zip(pieces, depths, strict=True)]
    finder = cv2.detail_GraphCutSeamFinder("COST_COLOR")
    # The finder's penalties are set for values of 8 bits.
    colours = [piece.colours * np.float32(255 / span) for piece in pieces]
    masks = finder.find(colours, [piece.box[:2] for piece in pieces], masks)
    for piece, mask in zip(pieces, masks, strict=True):
        piece.owned = cv2.UMat(mask).get()


def seam_corrections(pieces: list[Piece], shape: tuple[int, int]) -> list[np.ndarray]:
    """What a blend of the draft band by band (Burt and Adelson 1983) adds to each piece.

    The blend is linear, so it is enough to blend how the pieces differ from the cut draft. Rounding is then
    a share of those differences and not of the values, however many bits they have.
    """
    cut, shown = np.zeros((*shape, 3), np.float32), np.zeros(shape, bool)
    for piece in pieces:
        cv2.copyTo(piece.colours, piece.owned, cut[piece.window])
        shown[piece.window] |= piece.owned > 0
    differences = []
    for piece in pieces:
        # Beyond its seams a piece differs from the others as it does at them, so what moved leaves no halo.
        others = shown[piece.window] & (piece.owned == 0)
        rim = others & piece.covered & (cv2.dilate(piece.owned, None, iterations=2) > 0)
        beyond = _continued(piece.colours - cut[piece.window], rim)
        differences.append(_continued(beyond * others[..., None], shown[piece.window]))
    unit = max(np.abs(difference).max() for difference in differences) / _FIXED_POINT_PEAK or np.float32(1)
    blender = cv2.detail_MultiBandBlender(0, _BANDS)
    blender.prepare((0, 0, shape[1], shape[0]))
    for piece, difference in zip(pieces, differences, strict=True):
        blender.feed((difference / unit).astype(np.int16), piece.owned, piece.box[:2])
    blended, _ = blender.blend(None, None)
    # Only the piece's own side counts; from there the change is smoothed, and carried past the seam.
    return [cv2.blur(_continued(blended[piece.window] * unit, piece.owned > 0), (3, 3)) for piece in pieces]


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
