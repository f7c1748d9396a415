"""Points or an edge image, brought to the one form that the voting kernels take."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from consensac.engine.arrays import as_numbers
from consensac.errors import InputError
from consensac.hough.flags import new_flags, true_indices
from consensac.numerics.kernel import kernel

STEPS_ON_DIAGONAL = 200
PIXEL_EXTENTS = (32, 8192)  # Whole-numbered points that span this much are taken for pixels.
FAR = 20  # A point this many spreads away from the rest would set the grid for all of them.
TILE = 8.0  # The side of a tile of the spatial index, in steps.


@dataclass(frozen=True, eq=False)
class Edges:
    """A photograph's edge pixels: `points` and `gradients` of shape (n, 2), found `spacing` pixels apart."""

    points: np.ndarray
    gradients: np.ndarray
    spacing: float = 1.0


class Tiles(NamedTuple):
    """Voters sorted by tile, row after row, so that a run of tiles in a row is one slice."""

    table: np.ndarray  # Rows of x, y in steps, and the unit gradient, which is zero where unknown.
    starts: np.ndarray  # Where each tile begins in the table.
    columns: int
    rows: int
    side: float


@dataclass(frozen=True, eq=False)
class Voters:
    """The usable points, at `(point - origin) / step` inside a box of `size` steps."""

    points: np.ndarray
    rows: np.ndarray  # Each voter's row in `points`.
    tiles: Tiles
    origin: np.ndarray
    step: float
    size: tuple[float, float]
    pixel: float  # A pixel's side in steps, or zero where the points are not pixels.
    directed: bool

    def labels_of_points(self, labels: np.ndarray) -> np.ndarray:
        """Put the voters' labels in the order of `points`."""
        ordered = np.zeros(len(self.points), np.int32)
        ordered[self.rows] = labels
        return ordered


def read_voters(data: Any, gradients: Any, step: float | None) -> Voters:
    """Check the arguments of `lines` or `circles`, and index their points."""
    if isinstance(data, Edges):
        if gradients is not None:
            raise InputError("these edges have their own gradients: leave `gradients` out")
        points, gradients, pixel = as_numbers(data.points, "points"), data.gradients, data.spacing
        return _from_points(points, gradients, step, pixel)
    data = as_numbers(data, "data")
    if data.size == 0:
        return _from_points(np.empty((0, 2)), None, step, None)
    if data.shape[1:] == (1, 2):  # As OpenCV gives points.
        data = data[:, 0]
    if data.ndim != 2 or data.shape[1] < 2:
        raise InputError(f"expected points of shape (n, 2) or an edge image of shape (height, width), not {data.shape}")
    if data.shape[1] == 2 and data.dtype != bool:
        return _from_points(data, gradients, step, None)
    return _from_image(data, gradients, step)


def marked_pixels(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of an image's nonzero pixels, and their (x, y)."""
    flags = new_flags(image.size)
    np.not_equal(image, 0, out=flags[: image.size].reshape(image.shape))
    return _scan(flags, image.shape[1])


def _from_image(image: np.ndarray, gradients: Any, step: float | None) -> Voters:
    marked, points = marked_pixels(image)
    values = image.take(marked)
    if np.count_nonzero(values != values[:1]):
        raise InputError(
            f"an array of shape {image.shape} is read as an edge image, which holds zero and one other "
            "value. Points have shape (n, 2), and consensac.vision.find_edges takes a photograph"
        )
    if gradients is not None:
        if not isinstance(gradients, tuple | list | np.ndarray) or len(gradients) != 2:
            raise InputError("an edge image's gradients are a pair of images, (along x, along y)")
        pair = [as_numbers(gradient, "gradients") for gradient in gradients]
        if any(gradient.shape != image.shape for gradient in pair):
            raise InputError(f"both gradient images must have the edge image's shape, {image.shape}")
        gradients = np.empty((len(marked), 2))
        gradients[:, 0], gradients[:, 1] = (gradient.take(marked) for gradient in pair)
    height, width = image.shape
    return _index(points, gradients, (0, 0), (width - 1, height - 1), step or 1.0, 1.0)


def _from_points(points: np.ndarray, gradients: Any, step: float | None, pixel: float | None) -> Voters:
    points = np.array(points, np.float64, order="C")
    if gradients is not None:
        gradients = np.ascontiguousarray(as_numbers(gradients, "gradients"), np.float64)
        if gradients.shape != points.shape:
            raise InputError(f"gradients must have the points' shape, {points.shape}, not {gradients.shape}")
    usable = points if pixel else _without_strays(points)
    low, high = _bounds(usable)
    extent = float((high - low).max())
    if pixel is None:
        whole = PIXEL_EXTENTS[0] <= extent <= PIXEL_EXTENTS[1] and bool((usable == np.rint(usable)).all())
        pixel = 1.0 if whole else 0.0
    step = step or pixel or float(np.hypot(*(high - low))) / STEPS_ON_DIAGONAL or 1.0
    if low.min() >= 0 and low.max() <= extent:  # The user's own origin makes the accumulator easier to read.
        low = np.zeros(2)
    return _index(points, gradients, low, high, step, pixel)


def _without_strays(points: np.ndarray) -> np.ndarray:
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 8:
        return points
    trimmed = 1 + len(points) // 50
    low, high = np.partition(points, (trimmed, -1 - trimmed), axis=0)[[trimmed, -1 - trimmed]]
    margin = FAR * (high - low).max() or np.inf
    return points[((points >= low - margin) & (points <= high + margin)).all(axis=1)]


def _index(points: np.ndarray, gradients: Any, low: Any, high: Any, step: float, pixel: float) -> Voters:
    step, origin = float(step), np.array(low, np.float64)
    width, height = float(high[0] - low[0]) / step, float(high[1] - low[1]) / step
    if not max(width, height) < 2**24:
        raise InputError(f"the points span {max(width, height):.3g} steps, too many for any grid in memory")
    # Tiles grow where points are few, so that the index is never much larger than the points.
    side = max(TILE, max(width, height) / (len(points) + 1) ** 0.5)
    columns, rows = int(width / side) + 1, int(height / side) + 1
    directions = np.empty((0, 2)) if gradients is None else gradients
    table, starts, order = _sort_by_tile(points, directions, origin, step, width, height, side, columns, rows)
    tiles = Tiles(table, starts, columns, rows, side)
    return Voters(points, order, tiles, origin, step, (width, height), pixel / step, gradients is not None)


@kernel(allocates=True)
def _bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.zeros(2), np.zeros(2)
    for i in range(len(points)):
        for axis in range(2):
            low[axis] = min(low[axis], points[i, axis]) if i else points[i, axis]
            high[axis] = max(high[axis], points[i, axis]) if i else points[i, axis]
    return low, high


@kernel(allocates=True)
def _scan(flags: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    marked = true_indices(flags)
    points = np.empty((len(marked), 2))
    row = 0
    for i in range(len(marked)):
        while marked[i] >= (row + 1) * width:
            row += 1
        points[i, 0], points[i, 1] = marked[i] - row * width, row
    return marked, points


@kernel(allocates=True)
def _sort_by_tile(
    points: np.ndarray,
    gradients: np.ndarray,
    origin: np.ndarray,
    step: float,
    width: float,
    height: float,
    side: float,
    columns: int,
    rows: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort, which leaves out the points that are not finite or not in the box."""
    left, top, scale, tile_scale = origin[0], origin[1], 1 / step, 1 / side
    tile_of = np.empty(len(points), np.int32)
    starts = np.zeros(columns * rows + 2, np.int64)
    for i in range(len(points)):
        x, y = (points[i, 0] - left) * scale, (points[i, 1] - top) * scale
        tile_of[i] = -1
        if 0 <= x <= width + 1e-6 and 0 <= y <= height + 1e-6:
            tile_of[i] = min(int(y * tile_scale), rows - 1) * columns + min(int(x * tile_scale), columns - 1)
            starts[tile_of[i] + 2] += 1
    for tile in range(2, len(starts)):
        starts[tile] += starts[tile - 1]
    table = np.zeros((4, starts[-1]), np.float32)
    order = np.empty(starts[-1], np.int64)
    for i in range(len(points)):
        if tile_of[i] < 0:
            continue
        slot = np.uint64(tile_of[i] + 1)
        place = np.uint64(starts[slot])
        starts[slot] += 1
        order[place] = i
        table[0, place] = (points[i, 0] - left) * scale
        table[1, place] = (points[i, 1] - top) * scale
        if len(gradients):
            shrink = 1 / np.sqrt(gradients[i, 0] ** 2 + gradients[i, 1] ** 2)
            if 0 < shrink < np.inf:
                table[2, place], table[3, place] = gradients[i, 0] * shrink, gradients[i, 1] * shrink
    return table, starts, order
