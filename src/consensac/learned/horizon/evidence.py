"""What the horizon network sees of a photograph: line geometry and coarse appearance, on a levelled grid.

Lengths are in units of the image's longer side, from its centre. The grid is turned so that the scene's
verticals point down it, which leaves the network mainly the horizon's height to find.
"""

from typing import NamedTuple

import numpy as np

from consensac.errors import require

cv2 = require("cv2", "vision")

ROWS, STRIPS = 64, 8
ROW_HEIGHT = 5 / 256
ROW_Y = ((np.arange(ROWS) - (ROWS - 1) / 2) * ROW_HEIGHT).astype(np.float32)
STRIP_X = ((np.arange(STRIPS) + 0.5) / STRIPS - 0.5).astype(np.float32)
ROW_CHANNELS, CELL_CHANNELS = 36, 7

_WORKING_SIDE = 512
_AZIMUTHS, _SECTORS = 120, 6
_MOST_SEGMENTS = 200


class Evidence(NamedTuple):
    rows: np.ndarray  # (ROWS, ROW_CHANNELS): how well each height suits the vanishing points
    cells: np.ndarray  # (ROWS, STRIPS, CELL_CHANNELS): colour and edges
    pixel_from_grid: np.ndarray  # 3 x 3 similarity


def gather_evidence(image: np.ndarray) -> Evidence:
    """The evidence in an RGB image of bytes."""
    height, width = image.shape[:2]
    pixel_from_centred = _pixel_from_centred(width, height)
    shrink = _WORKING_SIDE / max(width, height)
    if shrink < 1:
        size = max(1, round(width * shrink)), max(1, round(height * shrink))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    working_from_centred = _pixel_from_centred(image.shape[1], image.shape[0])
    lines, lengths = _line_segments(image, np.linalg.inv(working_from_centred))
    lean, convergence, zenith_support = _zenith(lines, lengths)
    cosine, sine = np.array([1, lean]) / np.hypot(1, lean)
    centred_from_grid = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    lines, convergence = lines @ centred_from_grid, convergence * cosine
    not_vertical = np.abs(lines @ [0, 1, convergence]) > 0.06
    rows = np.column_stack(
        [
            _vanishing_channels(lines[not_vertical], lengths[not_vertical]),
            _zenith_channels(convergence, zenith_support),
        ]
    )
    cells = _appearance(image, working_from_centred @ centred_from_grid)
    return Evidence(rows.astype(np.float32), cells, pixel_from_centred @ centred_from_grid)


def _pixel_from_centred(width: int, height: int) -> np.ndarray:
    side = max(width, height)
    return np.array([[side, 0, (width - 1) / 2], [0, side, (height - 1) / 2], [0, 0, 1]])


def _line_segments(image: np.ndarray, centred_from_pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's line (a, b, c), with a unit normal, and its length; longest first."""
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD)
    found = detector.detect(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))[0]
    ends = np.ones((0 if found is None else len(found), 2, 3))
    if found is not None:
        ends[..., :2] = found.reshape(-1, 2, 2)
    ends = ends @ centred_from_pixel.T
    lines = np.cross(ends[:, 0], ends[:, 1])
    lengths = np.hypot(lines[:, 0], lines[:, 1])
    kept = np.argsort(-lengths)[: np.count_nonzero(lengths > 0.025)]
    return lines[kept] / lengths[kept, None], lengths[kept]


def _zenith(lines: np.ndarray, lengths: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The verticals' vanishing point (lean, 1, convergence), and two measures of its support.

    A coarse vote starts a reweighted fit. Both are drawn weakly towards an upright camera.
    """
    steep = np.abs(lines[:, 1]) < 0.6
    lines, lengths = lines[steep][:_MOST_SEGMENTS], lengths[steep][:_MOST_SEGMENTS]
    design, target = lines[:, ::2], -lines[:, 1]
    starts = np.stack(np.meshgrid(np.linspace(-0.4, 0.4, 33), np.linspace(-1, 1, 21)), -1).reshape(-1, 2)
    votes = np.clip(1 - np.abs(starts @ design.T - target) / 0.04, 0, None) @ lengths
    zenith = starts[np.argmax((votes + 0.1) / (1 + np.square(starts / [0.3, 1.0]).sum(1)))]
    prior = np.diag([0.002, 0.0002])
    for tolerance in (0.04, 0.03, 0.02, 0.015, 0.015):
        weights = lengths / (1 + np.square((design @ zenith - target) / tolerance)) ** 2
        information = design.T @ (design * weights[:, None]) + prior
        zenith = np.linalg.solve(information, design.T @ (weights * target))
    precision = 1 / np.diag(np.linalg.inv(information))
    return zenith[0], zenith[1], np.log(precision / np.diag(prior)) / 5


def _zenith_channels(convergence: float, support: np.ndarray) -> np.ndarray:
    """With focal length f the horizon lies at -convergence f^2. As f is unknown, several are offered."""
    offsets = ROW_Y[:, None] + convergence * np.square([0.65, 0.9, 1.25])
    constants = np.broadcast_to([*support, np.tanh(2 * convergence)], (ROWS, 3))
    return np.column_stack([np.tanh(4 * offsets), 1 / (1 + np.square(offsets / 0.05)), constants, 2 * ROW_Y])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def _candidate_directions() -> np.ndarray:
    """Vanishing points along each row, out to infinity on both sides, as unit vectors."""
    azimuth, y = np.meshgrid((np.arange(_AZIMUTHS) + 0.5) * np.pi / _AZIMUTHS - np.pi / 2, ROW_Y)
    return _unit(np.stack([np.sin(azimuth), y * np.cos(azimuth), np.cos(azimuth)], -1).reshape(-1, 3))


_DIRECTIONS = _candidate_directions()


def _vanishing_channels(lines: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each row, the support of its best vanishing point in each sector of azimuth."""
    normals, lengths = _unit(lines[:_MOST_SEGMENTS]), lengths[:_MOST_SEGMENTS].astype(np.float32)
    agreement = np.abs(_DIRECTIONS @ (normals.T / np.float32(0.015)))
    np.subtract(1, np.minimum(agreement, 1, out=agreement), out=agreement)
    # Pieces of one long edge agree with every point along it. Only lines that cross fix a point,
    # and the spread of the agreeing normals (the root of their scatter's second invariant) measures that.
    outer = (normals[:, :, None] * normals[:, None, :]).reshape(-1, 9)
    scatter = agreement @ (outer * lengths[:, None])
    support = scatter[:, 0] + scatter[:, 4] + scatter[:, 8]
    crossing = np.sqrt(np.maximum(support**2 - np.einsum("ij,ij->i", scatter, scatter), 0))
    maps = np.stack([support, 3 * crossing]).reshape(2, ROWS, _SECTORS, -1)
    best = maps.max(-1)
    relative = np.square(best / (best.max((1, 2), keepdims=True) + 0.05))
    total = np.full((ROWS, 1), np.log1p(lengths.sum()) / 2)
    sector_peaks = best[1] / (best[1].max(0) + 0.2)
    return np.column_stack([*relative, np.log1p(best[1]), sector_peaks**4, relative[1].max(1), total])


def _appearance(image: np.ndarray, pixel_from_grid: np.ndarray) -> np.ndarray:
    """Per cell: how much of it is in the picture, its colour, and its edges by orientation."""
    width, height = 256, round(ROWS * ROW_HEIGHT * 256)
    grid_from_canvas = np.array([[1, 0, (1 - width) / 2], [0, 1, (1 - height) / 2], [0, 0, 256]]) / 256
    warp, flags = (pixel_from_grid @ grid_from_canvas)[:2], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    canvas = cv2.warpAffine(image, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones(image.shape[:2], np.float32), warp, (width, height), flags=flags)
    grey = cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = (grey - grey.mean()) / (grey.std() + 8)
    across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    slant = across * down / (np.abs(across) + np.abs(down) + 0.01)

    def pooled(channel: np.ndarray) -> np.ndarray:
        return cv2.resize(channel, (STRIPS, ROWS), interpolation=cv2.INTER_AREA)

    red, green, blue = np.moveaxis(pooled(canvas).astype(np.float32), -1, 0) / 64
    edges = [np.tanh(pooled(edge)) for edge in (np.abs(across), np.abs(down), 3 * slant)]
    channels = [np.ones_like(red), pooled(grey), blue - red, 2 * green - red - blue, *edges]
    return np.stack(channels, -1) * pooled(inside)[..., None]
